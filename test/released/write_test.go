//go:build writestate

package released

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var (
	binaryFlag  = flag.String("binary", "", "the absolute `path` of the release's collector")
	releaseFlag = flag.String("release", "", "the release's `commit`, which names its folder in testdata")
)

// writeDelay outlasts the collector's gathering of changes and its writes, where nothing shows that they are done.
const writeDelay = 3 * time.Second

func TestWriteOutage(t *testing.T) {
	// With room for one key, the exporter refuses the outage's second finish, which stays with the processor.
	env := startRelease(t, "exporters::cloudvision::max_outbox_keys: 1")
	addNodeWithBusyVF(t, env)

	delivered, pods := runJob(env, "delivered", 0x11)
	env.WaitForJob(labtest.ID(delivered), labtest.Running(labtest.MAC(0x11)))
	env.Succeed(pods...)
	env.WaitForJob(labtest.ID(delivered), labtest.Completed(labtest.MAC(0x11)))

	running, pods := runJob(env, "running", 0x21, 0x22)
	removeFirstPod(env, labtest.ID(running), pods, 0x21, 0x22)

	resumed, pods := runJob(env, "resumed", 0x31, 0x32)
	env.WaitForJob(labtest.ID(resumed), labtest.Running(labtest.MAC(0x31), labtest.MAC(0x32)))
	env.Patch(resumed, `{"spec": {"suspend": true}}`)
	env.FinishDeletion(pods...)
	env.WaitForJob(labtest.ID(resumed), labtest.Cancelled(labtest.MAC(0x31), labtest.MAC(0x32)))
	env.Patch(resumed, `{"spec": {"suspend": false}}`)
	removeFirstPod(env, labtest.ID(resumed)+"-2", runPods(env, resumed, 0x33, 0x34), 0x33, 0x34)

	undelivered, undeliveredPods := runJob(env, "undelivered", 0x41, 0x42)
	env.WaitForJob(labtest.ID(undelivered), labtest.Running(labtest.MAC(0x41), labtest.MAC(0x42)))
	unsent, unsentPods := runJob(env, "unsent", 0x51)
	env.WaitForJob(labtest.ID(unsent), labtest.Running(labtest.MAC(0x51)))
	time.Sleep(writeDelay)
	env.CloudVision.SetFault(cvsim.Down())
	completeAndDelete(t, env, undelivered, undeliveredPods)
	completeAndDelete(t, env, unsent, unsentPods)

	env.StopCollector()
	state, err := env.Collector.ReadState(t.Context(), lab.ProcessorState)
	require.NoError(t, err)
	require.Contains(t, state, "unsent/job/"+labtest.ID(unsent))
	require.NotContains(t, state, "unsent/job/"+labtest.ID(undelivered))
	save(t, env, "outage", stateFiles()...)
}

func TestWriteDryRun(t *testing.T) {
	env := startRelease(t, "exporters::cloudvision::dry_run: true")
	addNodeWithBusyVF(t, env)
	running, _ := runJob(env, "running", 0x21, 0x22)
	env.WaitForLog("would POST .*" + labtest.ID(running))
	finished, pods := runJob(env, "finished", 0x11)
	completeAndDelete(t, env, finished, pods)
	env.WaitForLog("would POST .*" + labtest.ID(finished) + ".*" + cvsim.StateCompleted)
	env.StopCollector()
	save(t, env, "dry-run", stateFiles()...)
}

func startRelease(t *testing.T, override string) *labtest.Env {
	t.Helper()
	env := prepareRelease(t)
	env.StartCollector(override)
	return env
}

func prepareRelease(t *testing.T) *labtest.Env {
	t.Helper()
	require.NotEmpty(t, *binaryFlag, "-binary is missing")
	// The shipped configuration watches all namespaces, so each state needs a cluster of its own.
	env := suite.PrepareAlone(t, lab.ClusterOptions{Controllers: true})
	require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), lab.NodeInterfaceState))
	options := &env.Collector.Options
	options.Binary, options.Config = *binaryFlag, shippedConfig(*releaseFlag)
	options.Namespaces, options.NoEvents = nil, true
	return env
}

// addNodeWithBusyVF leaves the name and MAC of one VF only in the collector's state.
func addNodeWithBusyVF(t *testing.T, env *labtest.Env) {
	t.Helper()
	require.NoError(t, env.Cluster.CreateNode(t.Context(), "gpu-1"))
	pf := lab.NIC{Name: "rail0", MAC: labtest.MAC(0x100), IP: "192.0.2.1", PCIAddress: "0000:1a:00.0", VFs: []lab.NIC{
		{Name: "rail0v0", MAC: labtest.MAC(0x101), PCIAddress: "0000:1a:00.1"},
		{Name: "rail0v1", MAC: labtest.MAC(0x102), PCIAddress: "0000:1a:00.2"},
	}}
	env.SetNodeState(lab.NodeInterfaceState, "gpu-1", pf)
	time.Sleep(writeDelay)
	pf.VFs[0] = lab.NIC{PCIAddress: pf.VFs[0].PCIAddress}
	env.SetNodeState(lab.NodeInterfaceState, "gpu-1", pf)
}

// runJob runs a Job with a pod for each MAC.
func runJob(env *labtest.Env, name string, macs ...int) (*batchv1.Job, []*corev1.Pod) {
	job := env.CreateJob(lab.NewJob(name, int32(len(macs))))
	return job, runPods(env, job, macs...)
}

// runPods gives each pod a start time of its own, so that a run's start cannot be told from its last pod.
func runPods(env *labtest.Env, job *batchv1.Job, macs ...int) []*corev1.Pod {
	pods := env.NewPods(job, len(macs))
	for i, pod := range pods {
		env.Run(pod, "gpu-1", labtest.MAC(macs[i]))
		time.Sleep(time.Second)
	}
	return pods
}

// removeFirstPod leaves a run's start and its first MAC only in the collector's state.
func removeFirstPod(env *labtest.Env, id string, pods []*corev1.Pod, first, second int) {
	env.WaitForJob(id, labtest.Running(labtest.MAC(first), labtest.MAC(second)))
	env.Succeed(pods[0])
	env.WaitForJob(id, labtest.Running(labtest.MAC(second)))
	env.DeletePod(pods[0])
}

// completeAndDelete leaves a job's finish only in the collector's state.
func completeAndDelete(t *testing.T, env *labtest.Env, job *batchv1.Job, pods []*corev1.Pod) {
	t.Helper()
	env.Succeed(pods...)
	env.WaitFor(func() error {
		return env.Cluster.CheckJobCondition(t.Context(), job.Namespace, job.Name, batchv1.JobComplete)
	})
	env.Delete(job, metav1.DeletePropagationBackground)
	env.FinishDeletion(pods...)
	time.Sleep(writeDelay)
}

// save keeps these files of the collector's storage and a snapshot, and gives their folder.
func save(t *testing.T, env *labtest.Env, name string, files ...string) string {
	t.Helper()
	folder := filepath.Join("testdata", *releaseFlag, name)
	require.NoError(t, os.Mkdir(folder, 0o755), "the state of a release is written once")
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(env.Collector.StorageDir(), file))
		require.NoError(t, err)
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err = packer.Write(content)
		require.NoError(t, err)
		require.NoError(t, packer.Close())
		require.NoError(t, os.WriteFile(filepath.Join(folder, file+".gz"), packed.Bytes(), 0o644))
	}

	s := snapshot{Time: time.Now().UTC(), Jobs: env.CloudVision.Jobs(), Nodes: env.CloudVision.Nodes()}
	for _, kind := range []schema.GroupVersionKind{
		apisim.NodeKind(), lab.NodeInterfaceState.GroupVersionKind(), batchv1.SchemeGroupVersion.WithKind("Job"), apisim.PodKind(),
	} {
		resource, err := env.Cluster.Resource(kind, metav1.NamespaceAll)
		require.NoError(t, err)
		list, err := resource.List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		for _, object := range list.Items {
			object.SetManagedFields(nil)
			s.Objects = append(s.Objects, &object)
		}
	}
	writeJSON(t, filepath.Join(folder, snapshotFile), s)
	return folder
}

func writeJSON(t *testing.T, path string, value any) {
	t.Helper()
	text, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(text, '\n'), 0o644))
}
