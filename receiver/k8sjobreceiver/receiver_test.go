package k8sjobreceiver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/goleak"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver/gaugetest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadatatest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// running is a receiver in both pipelines, with all that it has said.
type running struct {
	sides     [2]component.Component
	logs      consumertest.LogsSink
	metrics   consumertest.MetricsSink
	telemetry *componenttest.Telemetry
}

func start(t *testing.T, kubeconfig, namespace string) *running {
	t.Helper()
	t.Setenv("KUBECONFIG", kubeconfig)
	config, err := loadConfig(fmt.Sprintf("{auth_type: kubeConfig, namespaces: [%s], collection_interval: 50ms, initial_delay: 0s}", namespace))
	require.NoError(t, err)
	r := &running{telemetry: componenttest.NewTelemetry()}
	factory, settings := NewFactory(), metadatatest.NewSettings(r.telemetry)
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

// awaitNICs waits for a scrape, from the last reset on, with exactly these series.
func (r *running) awaitNICs(t *testing.T, want ...string) {
	t.Helper()
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		var got []string
		for _, scrape := range r.metrics.AllMetrics() {
			if got = gaugetest.Lines(scrape, "fabric.job.nic.info", jobAttributes()...); slices.Equal(want, got) {
				return nil
			}
		}
		return fmt.Errorf("the last scrape has %q, not %q", got, want)
	}))
}

func (r *running) lastSnapshot(t *testing.T) (last *record.JobSnapshot) {
	t.Helper()
	for _, logs := range r.logs.AllLogs() {
		for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			observation, err := record.ReadObservation(log)
			require.NoError(t, err)
			if observation.Job != nil {
				last = observation.Job
			}
		}
	}
	return last
}

// count reads a counter, but only under the receiver's own id.
func (r *running) count(name string) int64 {
	metric, err := r.telemetry.GetMetric(name)
	if err != nil {
		return 0
	}
	point := metric.Data.(metricdata.Sum[int64]).DataPoints[0]
	if id, _ := point.Attributes.Value("receiver"); id.AsString() != "k8s_job" {
		return 0
	}
	return point.Value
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

	r := start(t, kubeconfig, "")
	<-asked
	require.NoError(t, r.shutdown())
	assert.Zero(t, r.logs.LogRecordCount())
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
		config          string
		uses            sharedreceiver.Uses
		details, states bool
	}{
		"logs":                     {config: "{}", uses: sharedreceiver.Uses{Logs: logs}},
		"logs with all":            {config: "{nic_details: true, pod_events: true}", uses: sharedreceiver.Uses{Logs: logs}, details: true, states: true},
		"metrics":                  {config: "{pod_events: true}", uses: sharedreceiver.Uses{Metrics: true}, details: true},
		"both, but no NIC metrics": {config: "metrics: {fabric.job.nic.info: {enabled: false}}", uses: sharedreceiver.Uses{Logs: logs, Metrics: true}},
	} {
		t.Run(name, func(t *testing.T) {
			reader := newReceiver(t, test.config).newPodReader(test.uses)
			assert.Equal(t, test.details, reader.NICs.Details)
			assert.Equal(t, test.states, reader.States)
		})
	}
}

func TestBothPipelinesOnOneSetOfWatches(t *testing.T) {
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	ctx := t.Context()
	cluster, err := lab.StartCluster(ctx, lab.ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	namespace, err := cluster.CreateNamespace(ctx, "ml")
	require.NoError(t, err)
	r := start(t, cluster.Kubeconfig, namespace)

	job, err := cluster.Client.BatchV1().Jobs(namespace).Create(ctx, lab.NewJob("train", 1), metav1.CreateOptions{})
	require.NoError(t, err)
	pod, err := cluster.Client.CoreV1().Pods(namespace).Create(ctx, lab.NewPod("train-0", job, batchv1.SchemeGroupVersion.WithKind("Job")), metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, cluster.Kubelet().Run(ctx, pod, "gpu-1", "02:00:00:00:00:01"))

	const series = "fabric.nic.mac=02:00:00:00:00:01 fabric.nic.name=net1 k8s.node.name=gpu-1 k8s.pod.name=train-0 "
	r.awaitNICs(t, series+"1")
	require.NoError(t, lab.WaitFor(ctx, func(context.Context) error {
		if s := r.lastSnapshot(t); s == nil || len(s.Pods) == 0 || len(s.Pods[0].MACs) == 0 || r.count("otelcol_receiver_accepted_log_records") == 0 {
			return fmt.Errorf("no counted snapshot has the NIC: %+v", s)
		}
		return nil
	}))
	assert.Empty(t, r.lastSnapshot(t).Pods[0].NICs, "the metric's details are not for records")

	text, err := cluster.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	require.NoError(t, err)
	for _, resource := range []string{"pods", "jobs"} {
		watches := regexp.MustCompile(`apiserver_longrunning_requests\{.*resource="` + resource + `",scope="namespace".*verb="WATCH".*\} (\d+)`).FindSubmatch(text)
		require.NotNil(t, watches, resource)
		assert.Equal(t, "1", string(watches[1]), "watches of %s", resource)
	}

	cluster.StopAPIServer()
	require.NoError(t, lab.WaitFor(ctx, func(context.Context) error {
		if r.count("otelcol_receiver_k8s_job_watch_errors") == 0 {
			return errors.New("the outage has not been noticed")
		}
		return nil
	}))
	r.metrics.Reset()
	r.awaitNICs(t, series+"1")

	require.NoError(t, cluster.StartAPIServer(ctx))
	require.NoError(t, cluster.Kubelet().Succeed(ctx, pod))
	r.awaitNICs(t, series+"ended")
}
