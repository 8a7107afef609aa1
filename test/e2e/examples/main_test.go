// Package examples_test runs the configurations under examples/.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// quickRetries shortens the OTLP exporter's waits, and leaves for how long it tries alone.
const quickRetries = "exporters::otlp_http::retry_on_failure: {initial_interval: 200ms, max_interval: 1s}"

// prepare sets up a collector for an example, which must validate with only the variables that it documents.
func prepare(t *testing.T, example string, variables func(*labtest.Env) []string) *labtest.Env {
	t.Helper()
	env := suite.Prepare(t)
	checkout := suite.Checkout(t)
	options := &env.Collector.Options
	options.Config, options.Env = checkout.Path("examples/"+example), variables(env)
	options.Overrides, options.NoEvents = nil, true

	cmd := exec.CommandContext(t.Context(), checkout.Path(lab.CollectorBinary), "validate", "--config="+options.Config)
	cmd.Env = options.Env
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Empty(t, string(output))

	// The lab puts its own reader in place of the example's, so no other test would miss that.
	readers := func(path string) any {
		config, err := confmaptest.LoadConf(path)
		require.NoError(t, err)
		return config.Get("service::telemetry::metrics::readers")
	}
	assert.Equal(t, readers(checkout.Path(lab.CollectorConfig)), readers(options.Config), "%s must serve its own metrics", example)
	return env
}

// Other packages run these.
func TestMetricsAndLogBackendExamplesValidate(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"prometheus/collector.yaml", "log-backend.yaml"} {
		prepare(t, example, func(*labtest.Env) []string {
			return []string{"CV_ENDPOINT=localhost", "CV_TOKEN=token", "CV_LOCATION=west", "OTLP_ENDPOINT=http://localhost:4318"}
		})
	}
}

func reserveAddress(t *testing.T) string {
	t.Helper()
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	return port.Address()
}

func listenOn(address string) string { return "receivers::otlp::protocols::http::endpoint: " + address }

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
