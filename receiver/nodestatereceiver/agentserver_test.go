package nodestatereceiver

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadatatest"
)

func loadYAML(t *testing.T, text string) (*Config, error) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	return loadConfig(conf.ToStringMap())
}

func TestOTLPSettingsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{source: otlp}`:                                               "otlp::storage: must name",
		`{otlp: {storage: disk}}`:                                      "only with `source: otlp`",
		`{otlp: {endpoint: "localhost:9"}}`:                            "only with `source: otlp`",
		`{source: sriov_operator, otlp: {remove_after: 2h}}`:           "only with `source: otlp`",
		`{source: otlp, namespaces: [a], otlp: {storage: disk}}`:       "namespaces: cannot be used",
		`{source: otlp, otlp: {storage: disk, endpoint: "8902"}}`:      "otlp::endpoint: must be a host and a port",
		`{source: otlp, otlp: {storage: disk, endpoint: ":8902"}}`:     "set otlp::auth::authenticator",
		`{source: otlp, otlp: {storage: disk, remove_after: 7}}`:       "otlp::remove_after: must be 0 or at least 1h",
		`{source: otlp, otlp: {storage: disk, remove_after: 7d}}`:      "write 168h",
		`{source: otlp, otlp: {storage: disk, tsl: {cert_file: crt}}}`: "invalid keys: tsl",
	} {
		_, err := loadYAML(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnEmptyOTLPSectionSuitsAnySource(t *testing.T) {
	for _, text := range []string{`{otlp: {}}`, `{otlp: null}`} {
		_, err := loadYAML(t, text)
		assert.NoError(t, err, text)
	}
}

func TestAStandbyFailsForWhatItWouldLackAsTheLeader(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for setting, want := range map[string]string{
		`auth: {authenticator: nobody}`:                                "nobody",
		`tls: {cert_file: ` + missing + `, key_file: ` + missing + `}`: missing,
	} {
		config, err := loadYAML(t, `{source: otlp, otlp: {storage: disk, `+setting+`}}`)
		require.NoError(t, err)
		r, err := NewFactory().CreateLogs(t.Context(), metadatatest.NewSettings(componenttest.NewTelemetry()), config, consumertest.NewNop())
		require.NoError(t, err)
		host := testhost.New()
		testhost.Elect(host)
		assert.ErrorContains(t, r.Start(t.Context(), host), want)
		require.NoError(t, r.Shutdown(t.Context()))
	}
}

func TestWhatTheServerAnswers(t *testing.T) {
	config, err := loadYAML(t, `{source: otlp, otlp: {storage: disk, endpoint: "127.0.0.1:0"}}`)
	require.NoError(t, err)
	settings, host := metadatatest.NewSettings(componenttest.NewTelemetry()), testhost.New()
	telemetry, err := newTelemetry(settings)
	require.NoError(t, err)
	server, err := openAgentServer(t.Context(), host, settings, newCache(config, telemetry), newHealthCache(settings.Logger))
	require.NoError(t, err)
	defer server.listener.Close()
	server.inbox.replay()
	expect := func(body []byte, status int, text string) {
		t.Helper()
		response := httptest.NewRecorder()
		server.http.Handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/logs", bytes.NewReader(body)))
		assert.Equal(t, status, response.Code)
		assert.Regexp(t, text, response.Body.String())
	}
	report, err := record.MarshalAgentReport(agentReport("gpu-1", "rail0"), "test", time.Now())
	require.NoError(t, err)

	expect([]byte(`{"resourceLogs": []}`), http.StatusBadRequest, "not OTLP logs in protobuf")
	expect(make([]byte, 3<<20), http.StatusRequestEntityTooLarge, "otlp::max_request_body_size")
	host.Disk.Broken.Store(true)
	expect(report, http.StatusServiceUnavailable, `node gpu-1: storage "disk"`)
	host.Disk.Broken.Store(false)
	expect(report, http.StatusOK, "^$")
	require.NoError(t, server.close(t.Context()))
	expect(report, http.StatusServiceUnavailable, "is stopping")
}
