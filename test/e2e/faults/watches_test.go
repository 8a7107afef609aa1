package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func prepareWithProxy(t *testing.T) (*labtest.Env, *watchProxy) {
	t.Helper()
	env := suite.Prepare(t)
	proxy := startWatchProxy(t, env.Cluster)
	env.Collector.Options.Kubeconfig = proxy.Kubeconfig
	return env, proxy
}

func TestAFinishGetsThePodsOfAWatchThatLags(t *testing.T) {
	t.Parallel()
	env, proxy := prepareWithProxy(t)
	env.StartCollector()
	job := startJob(env, "train", macA)
	proxy.whileStalled("pods", func() {
		pod := env.AddPod(job, "second")
		env.Run(pod, "gpu-2", macB)
		env.Succeed(pod)
		complete(env, job)
		env.WaitForJob(labtest.ID(job), labtest.Completed(macA))
	})
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA), labtest.Completed(macA, macB))
	events := env.WaitForEvents(3)
	assert.Equal(t, []bool{false, true}, []bool{events[1].Job.Corrected, events[2].Job.Corrected})
	assert.Equal(t, events[1].Job.Start, events[2].Job.Start)
}

func TestAThrottledWatchIsReportedAndHoldsItsJobs(t *testing.T) {
	t.Parallel()
	for name, throttle := range map[string]http.HandlerFunc{
		"by priority and fairness": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "600")
			http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		},
		"inside the stream": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 429, "reason": "TooManyRequests"}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env, proxy := prepareWithProxy(t)
			env.StartCollector()
			job := startJob(env, "train", macA)
			proxy.answerWatches("pods", throttle)
			env.WaitForLog(`\twarn\t.*Cannot read from the API server.*"watch": "pods`)
			env.WaitForMetric(1, "otelcol_receiver_k8s_job_watch_errors", "resource", "pods")
			env.Run(env.AddPod(job, "second"), "gpu-2", macB)
			complete(env, job)

			// A shutdown that waited for the server would have to be killed.
			env.StopCollector()
			env.StartCollector()
			proxy.answerWatches("pods", nil)
			env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA, macB))
		})
	}
}

func TestADeadConversionWebhookHoldsBackOnlyItsOwnKind(t *testing.T) {
	t.Parallel()
	const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rayclusters.ray.io}
spec:
  group: ray.io
  scope: Namespaced
  names: {kind: RayCluster, plural: rayclusters}
  versions:
    - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://%s"}}}`
	env := suite.PrepareAlone(t, lab.ClusterOptions{})
	dead, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(dead.Release)
	env.Apply(fmt.Sprintf(crd, dead.Address()))
	for _, kind := range []schema.GroupVersionKind{
		{Group: "workload.codeflare.dev", Version: "v1beta2", Kind: "AppWrapper"}, {Group: "kubeflow.org", Version: "v1", Kind: "PyTorchJob"},
	} {
		require.NoError(t, env.Cluster.InstallSchemalessCRD(t.Context(), kind))
	}
	env.Apply("{apiVersion: ray.io/v1alpha1, kind: RayCluster, metadata: {name: stored}}")
	wrapper := env.Apply("{apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: {name: wrapper}}")
	wrapped := env.Apply(fmt.Sprintf("{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: train, ownerReferences: "+
		"[{apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, name: wrapper, uid: %s}]}}", wrapper.GetUID()))
	env.Run(env.AddPod(wrapped, "worker"), "gpu-1", macA)

	env.StartCollector()
	env.WaitForLog(`\twarn\t.*Cannot read from the API server.*rayclusters.ray.io`)
	env.WaitForHistory(labtest.ID(wrapper), labtest.Running(macA))
}

func TestAPodThatGoesBeforeTheFirstListsAreInGetsItsFinish(t *testing.T) {
	t.Parallel()
	env, proxy := prepareWithProxy(t)
	job := env.CreatePlayedJob(lab.NewJob("brief", 1))
	pod := env.AddPod(job, "brief")
	env.Run(pod, "gpu-1", macA)
	proxy.whileStalled("jobs", func() {
		env.StartCollector()
		env.WaitFor(func() error { return proxy.checkFollows("pods") })
		env.Succeed(pod)
		require.NoError(t, env.Cluster.Client.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
		complete(env, job)
		reportNode(env, "clock", macB)
	})
	env.WaitForJob(labtest.ID(job), labtest.Completed(macA))
}

func TestTheStatusRecoversWhenAnOptionalWatchIsOnlyForbiddenAgain(t *testing.T) {
	t.Parallel()
	env, proxy := prepareWithProxy(t)
	env.Collector.Options.Flags = []string{componentStatus}
	env.StartCollector()
	for _, step := range []struct {
		code int
		want string
	}{{http.StatusInternalServerError, failing}, {http.StatusForbidden, fine}} {
		proxy.answer("replicasets", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", step.code) })
		waitForStatus(t, env, step.want, "receiver:k8s_job")
	}
}

func TestTheJobsOfARenamedReceiverAreNamed(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	gone, goesOn := startJob(env, "gone", macA), startJob(env, "goes-on", macB)
	env.StopCollector()
	remove(env, gone)
	env.StartCollector(fmt.Sprintf("receivers::k8s_job/renamed: {auth_type: kubeConfig, namespaces: [%s]}", env.Namespace),
		"service::pipelines::logs::receivers: [k8s_job/renamed]")
	env.WaitForLog(`\twarn\t.*Jobs are left open.*"receiver": "k8s_job", "jobs": \["Job ` + env.Namespace + `/gone [^"]*"\]`)
	complete(env, goesOn)
	env.WaitForHistory(labtest.ID(goesOn), labtest.Running(macB), labtest.Completed(macB))
	assert.Equal(t, record.JobFinished, env.WaitForEvents(3)[2].Name)
}
