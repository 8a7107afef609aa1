package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/gaugetest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// jobReceiver is a k8s_job receiver in both pipelines, with all that it has said.
type jobReceiver struct {
	logs      consumertest.LogsSink
	metrics   consumertest.MetricsSink
	telemetry *componenttest.Telemetry
}

func startJobReceiver(t *testing.T, kubeconfig, namespace string) *jobReceiver {
	t.Helper()
	r, factory := &jobReceiver{telemetry: componenttest.NewTelemetry()}, k8sjobreceiver.NewFactory()
	config := configure(t, factory, kubeconfig, map[string]any{"namespaces": []any{namespace}, "collection_interval": "50ms", "initial_delay": "0s"})
	settings := newSettings(factory, r.telemetry)
	metrics, err := factory.CreateMetrics(t.Context(), settings, config, &r.metrics)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(t.Context(), settings, config, &r.logs)
	require.NoError(t, err)
	start(t, metrics)
	start(t, logs)
	return r
}

// awaitNICs waits for a scrape, from the last reset on, with exactly these series.
func (r *jobReceiver) awaitNICs(t *testing.T, want ...string) {
	t.Helper()
	jobAttributes := []string{"fabric.job.key", "fabric.job.name", "fabric.job.kind", "k8s.namespace.name"}
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		var got []string
		for _, scrape := range r.metrics.AllMetrics() {
			if got = gaugetest.Lines(scrape, "fabric.job.nic.info", jobAttributes...); slices.Equal(want, got) {
				return nil
			}
		}
		return fmt.Errorf("the last scrape has %q, not %q", got, want)
	}))
}

func (r *jobReceiver) lastSnapshot(t *testing.T) (last *record.JobSnapshot) {
	t.Helper()
	for _, observation := range observationsIn(t, &r.logs) {
		if observation.Job != nil {
			last = observation.Job
		}
	}
	return last
}

// count reads a counter, but only under the receiver's own id.
func (r *jobReceiver) count(name string) int64 {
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

func TestK8sJobServesBothPipelinesOnOneSetOfWatches(t *testing.T) {
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	ctx := t.Context()
	cluster, err := lab.StartCluster(ctx, lab.ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	namespace, err := cluster.CreateNamespace(ctx, "ml")
	require.NoError(t, err)
	r := startJobReceiver(t, cluster.Kubeconfig, namespace)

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
