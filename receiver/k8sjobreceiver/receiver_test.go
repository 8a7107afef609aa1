package k8sjobreceiver

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/goleak"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
)

// running is a receiver in both pipelines, with all that it has said.
type running struct {
	sides   [2]component.Component
	logs    consumertest.LogsSink
	metrics consumertest.MetricsSink
}

func start(t *testing.T, kubeconfig string) *running {
	t.Helper()
	t.Setenv("KUBECONFIG", kubeconfig)
	config, err := loadConfig("{auth_type: kubeConfig, collection_interval: 50ms, initial_delay: 0s}")
	require.NoError(t, err)
	r := &running{}
	factory, settings := NewFactory(), receivertest.NewNopSettings(metadata.Type)
	r.sides[0], err = factory.CreateMetrics(t.Context(), settings, config, &r.metrics)
	require.NoError(t, err)
	r.sides[1], err = factory.CreateLogs(t.Context(), settings, config, &r.logs)
	require.NoError(t, err)
	for _, side := range r.sides {
		require.NoError(t, side.Start(t.Context(), componenttest.NewNopHost()))
	}
	t.Cleanup(func() { assert.NoError(t, r.shutdown()) })
	return r
}

func (r *running) shutdown() error {
	return errors.Join(r.sides[0].Shutdown(context.Background()), r.sides[1].Shutdown(context.Background()))
}

func TestStartDoesNotWaitForTheAPIServerAndShutdownLeaksNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	asked := make(chan struct{}, 100)
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		asked <- struct{}{}
		<-request.Context().Done()
	}))
	defer hanging.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := "{current-context: lab, contexts: [{name: lab, context: {cluster: lab}}], clusters: [{name: lab, cluster: {server: '" + hanging.URL + "'}}]}"
	require.NoError(t, os.WriteFile(kubeconfig, []byte(text), 0o600))

	r := start(t, kubeconfig)
	<-asked
	require.NoError(t, r.shutdown())
	for _, logs := range r.logs.AllLogs() {
		for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			observation, err := record.ReadObservation(log)
			require.NoError(t, err)
			assert.Equal(t, record.Observation{Origin: observation.Origin, Watermark: &record.Watermark{Subject: record.SubjectJobs}}, observation,
				"it may only say that it vouches for no time")
		}
	}
	assert.Zero(t, r.metrics.DataPointCount())
}

func TestStartOutsideAPodNamesTheSetting(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	r, err := NewFactory().CreateMetrics(t.Context(), receivertest.NewNopSettings(metadata.Type), createDefaultConfig(), consumertest.NewNop())
	require.NoError(t, err)
	require.ErrorContains(t, r.Start(t.Context(), componenttest.NewNopHost()), "auth_type")
	require.NoError(t, r.Shutdown(t.Context()))
}

func TestPodsKeepOnlyWhatAPipelineUses(t *testing.T) {
	logs := consumertest.NewNop()
	for name, test := range map[string]struct {
		config string
		uses   sharedreceiver.Uses
		states bool
	}{
		"logs":          {config: "{}", uses: sharedreceiver.Uses{Logs: logs}},
		"logs with all": {config: "{nic_details: true, pod_events: true}", uses: sharedreceiver.Uses{Logs: logs}, states: true},
		"metrics":       {config: "{pod_events: true}", uses: sharedreceiver.Uses{Metrics: true}},
	} {
		t.Run(name, func(t *testing.T) {
			reader := newReceiver(t, test.config).newPodReader(test.uses)
			assert.Equal(t, test.states, reader.States)
		})
	}
}
