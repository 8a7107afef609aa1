package nodestatereceiver

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.uber.org/goleak"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadatatest"
)

func TestHangingAPIServerHoldsUpNeitherStartNorShutdown(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	asked := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		asked <- request.URL.Path
		<-request.Context().Done()
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		`{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}`, server.URL), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	config, err := loadConfig(map[string]any{"auth_type": "kubeConfig"})
	require.NoError(t, err)

	var sink consumertest.LogsSink
	r, err := NewFactory().CreateLogs(t.Context(), metadatatest.NewSettings(componenttest.NewTelemetry()), config, &sink)
	require.NoError(t, err)
	require.NoError(t, r.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, r.Shutdown(context.Background())) })
	assert.ElementsMatch(t, []string{"/api", "/api/v1/nodes"}, []string{<-asked, <-asked})
	require.NoError(t, r.Shutdown(t.Context()))
	for _, observation := range observationsIn(t, sink.AllLogs()...) {
		assert.Equal(t, record.Observation{Origin: observation.Origin, Watermark: &record.Watermark{Subject: record.SubjectNodes}}, observation,
			"it may only say that it vouches for no time")
	}
}

func TestStartOutsideAPodNamesTheSetting(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	r, err := NewFactory().CreateLogs(t.Context(), metadatatest.NewSettings(componenttest.NewTelemetry()), createDefaultConfig(), consumertest.NewNop())
	require.NoError(t, err)
	require.ErrorContains(t, r.Start(t.Context(), componenttest.NewNopHost()), "auth_type")
	require.NoError(t, r.Shutdown(t.Context()))
}
