package pipeline_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// newPipeline gives a pipeline whose cluster has a node, and a Job with one running pod.
func newPipeline(t *testing.T, config *pipeline.Config) (*pipeline.Pipeline, *cvsim.Server, *batchv1.Job) {
	t.Helper()
	job := trainingpod.Job("team", "train", 1, time.Now())
	job.UID = "job-uid"
	pod := trainingpod.Running(trainingpod.Place{Namespace: "team", Job: "train", JobUID: "job-uid", Node: "gpu-1"}, time.Now())
	pod.UID = "pod-uid"
	state := &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"namespace": "agent", "name": "gpu-1", "uid": "state-uid"},
		"status":   map[string]any{"interfaces": []any{map[string]any{"name": "rail0", "mac": "02:00:00:00:01:00"}}},
	}}
	state.SetGroupVersionKind(schema.GroupVersionKind{Group: "cloudvision.arista.io", Version: "v1", Kind: "NodeInterfaceState"})

	api := apisim.New(job.GroupVersionKind(), state.GroupVersionKind())
	for _, object := range []apisim.Object{job, pod, state, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gpu-1", UID: "node-uid"}}} {
		require.NoError(t, api.Put(object))
	}
	cloudVision := cvsim.New(cvsim.Options{Token: pipeline.Token})
	p := &pipeline.Pipeline{Config: config, APIServer: api, CloudVision: cloudVision.RoundTripper(), Storage: filehost.New(t).Disk}
	t.Cleanup(func() { assert.NoError(t, p.Stop(context.WithoutCancel(t.Context()))) })
	return p, cloudVision, job
}

func TestJobAndNodeAcrossRestart(t *testing.T) {
	apisim.SetKubeconfig(t)
	config, err := pipeline.ParseConfig("processors::lifecycle::stability_delay: 2s")
	require.NoError(t, err)
	for name, paged := range map[string]bool{"streamed lists": false, "paged lists": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				p, cloudVision, job := newPipeline(t, config)
				p.APIServer.SetPagedListsOnly(paged)
				require.NoError(t, p.Start(t.Context()))
				time.Sleep(time.Second)
				assert.Len(t, cloudVision.Jobs()["job-uid"].Interfaces, trainingpod.NICs)
				assert.Contains(t, cloudVision.Nodes(), "gpu-1")

				require.NoError(t, p.Stop(t.Context()))
				require.NoError(t, p.APIServer.Delete(job))
				require.NoError(t, p.Start(t.Context()))
				time.Sleep(time.Hour)
				var names []record.Name
				for _, event := range p.Events() {
					names = append(names, event.Name)
				}
				assert.ElementsMatch(t, []record.Name{record.NodeUpdated, record.JobStarted, record.JobFinished}, names)
				assert.Equal(t, cvsim.StateCancelled, cloudVision.Jobs()["job-uid"].State)
			})
		})
	}
}

func TestInterceptorsCanRefuse(t *testing.T) {
	apisim.SetKubeconfig(t)
	config, err := pipeline.ParseConfig("{}")
	require.NoError(t, err)
	for name, install := range map[string]func(*pipeline.Pipeline, pipeline.Interceptor){
		"before the processor": func(p *pipeline.Pipeline, i pipeline.Interceptor) { p.BeforeProcessor = i },
		"before the exporter":  func(p *pipeline.Pipeline, i pipeline.Interceptor) { p.BeforeExporter = i },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, cloudVision, _ := newPipeline(t, config)
				var open atomic.Bool
				install(p, func(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
					if !open.Load() {
						return assert.AnError
					}
					return next.ConsumeLogs(ctx, logs)
				})
				require.NoError(t, p.Start(t.Context()))
				time.Sleep(time.Minute)
				assert.Empty(t, cloudVision.Calls())
				open.Store(true)
				time.Sleep(time.Minute)
				assert.Len(t, cloudVision.Calls(), 2)
			})
		})
	}
}

func TestHistoryBesideCloudVisionAndInAGateway(t *testing.T) {
	apisim.SetKubeconfig(t)
	config, err := pipeline.ParseConfig("{}")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		own, gateway := t.TempDir(), &pipeline.Gateway{HistoryDirectory: t.TempDir()}
		t.Cleanup(func() { assert.NoError(t, gateway.Stop(context.WithoutCancel(t.Context()))) })
		p, cloudVision, _ := newPipeline(t, config)
		p.HistoryDirectory, p.Forward = own, gateway.ConsumeLogs
		require.NoError(t, gateway.Start(t.Context()))
		require.NoError(t, p.Start(t.Context()))
		time.Sleep(time.Minute)
		assert.Contains(t, cloudVision.Jobs(), "job-uid")
		for _, history := range []fabricapi.History{p.History(), gateway.History()} {
			answer, err := history.Who(t.Context(), fabricapi.Query{Name: "gpu-1"})
			require.NoError(t, err)
			require.Len(t, answer.Holders, 1)
			assert.Equal(t, "job-uid", answer.Holders[0].ID)
		}

		before := len(p.Events())
		require.NoError(t, p.Resend(t.Context()))
		time.Sleep(time.Second)
		assert.Len(t, p.Events(), before+2, "the job and the node are sent again")

		require.NoError(t, p.Stop(t.Context()))
		assert.Nil(t, p.History())
		assert.Error(t, p.Resend(t.Context()))
		assert.NotNil(t, gateway.History())
	})
}

func TestResendingLeavesNoGapInTheHistory(t *testing.T) {
	apisim.SetKubeconfig(t)
	config, err := pipeline.ParseConfig("{}")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		p, _, _ := newPipeline(t, config)
		p.HistoryDirectory = t.TempDir()
		require.NoError(t, p.Start(t.Context()))
		knownSince := func() time.Time {
			answer, err := p.History().Who(t.Context(), fabricapi.Query{Name: "gpu-1"})
			require.NoError(t, err)
			require.True(t, answer.Known)
			return answer.KnownSince
		}
		time.Sleep(time.Minute)
		before := knownSince()

		// Several fall between two watermarks.
		for range 10 {
			time.Sleep(2 * time.Second)
			require.NoError(t, p.Resend(t.Context()))
			time.Sleep(time.Second)
			assert.Equal(t, before, knownSince())
		}
		time.Sleep(time.Minute)
		assert.Equal(t, before, knownSince())
	})
}

func TestARefusalByOneExporterIsRetriedForAll(t *testing.T) {
	apisim.SetKubeconfig(t)
	config, err := pipeline.ParseConfig("{}")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		p, cloudVision, _ := newPipeline(t, config)
		p.Forward = new(pipeline.Gateway).ConsumeLogs
		require.NoError(t, p.Start(t.Context()))
		time.Sleep(time.Minute)
		assert.NotEmpty(t, cloudVision.Calls())
		assert.Greater(t, len(p.Events()), 2)
	})
}

func TestStartFailsWithoutTheSimulatorsKubeconfig(t *testing.T) {
	config, err := pipeline.ParseConfig("{}")
	require.NoError(t, err)
	p, _, _ := newPipeline(t, config)
	t.Setenv("KUBECONFIG", t.TempDir()+"/missing")
	assert.ErrorContains(t, p.Start(t.Context()), "SetKubeconfig")
}

func TestParseConfigValidates(t *testing.T) {
	_, err := pipeline.ParseConfig("processors::lifecycle::max_wait: 1s")
	assert.ErrorContains(t, err, "processors::lifecycle: max_wait")
}
