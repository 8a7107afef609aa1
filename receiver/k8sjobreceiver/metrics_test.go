package k8sjobreceiver

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/gaugetest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// jobAttributes are on every series.
func jobAttributes() []string {
	return []string{"fabric.job.key", "fabric.job.name", "fabric.job.kind", "k8s.namespace.name"}
}

func newReceiver(tb testing.TB, settings string) *jobReceiver {
	tb.Helper()
	config, err := loadConfig(settings)
	require.NoError(tb, err)
	r, err := newJobReceiver(receivertest.NewNopSettings(metadata.Type), config)
	require.NoError(tb, err)
	return r.(*jobReceiver)
}

// rig is a receiver in a metrics pipeline alone. The test plays its watches of pods and Jobs.
type rig struct {
	*jobReceiver
	tb   testing.TB
	pods kube.Handler[*corev1.Pod, pods.Pod]
	jobs kube.Handler[*unstructured.Unstructured, tracker.Workload]
	logs consumertest.LogsSink
}

func newRig(tb testing.TB, settings string) *rig {
	tb.Helper()
	r := &rig{jobReceiver: newReceiver(tb, settings), tb: tb}
	r.tracker.GaugesOnly = true
	r.queue = keyqueue.New(r.tracker, &r.logs, "test", zap.NewNop())
	go r.queue.Run(tb.Context())
	all := r.catalogue.All()
	job := all[slices.IndexFunc(all, func(kind *kinds.Kind) bool { return kind.ID.String() == "Job.batch" })]
	r.tracker.SetWatched([]*kinds.Kind{job}, false)
	r.pods, r.jobs = r.tracker.PodHandler("", r.newPodReader(sharedreceiver.Uses{Metrics: true}), nil), r.tracker.WorkloadHandler(job, "")
	r.pods.Listed(nil)
	r.jobs.Listed(nil)
	return r
}

// job reads the Job "train", with the given fields.
func (r *rig) job(fields string) *tracker.Workload {
	object := &unstructured.Unstructured{}
	require.NoError(r.tb, yaml.Unmarshal([]byte("{apiVersion: batch/v1, kind: Job, "+fields+"}"), object))
	object.SetNamespace("ml")
	object.SetName("train")
	object.SetUID("uid")
	return r.jobs.Trim(object)
}

// pod reads a pod of that Job on gpu-1, with the given fields laid over it.
func (r *rig) pod(name string, phase corev1.PodPhase, fields string) *pods.Pod {
	pod := trainingpod.SmallPod(name, &metav1.ObjectMeta{Namespace: "ml", Name: "train", UID: "uid"}, batchv1.SchemeGroupVersion.WithKind("Job"))
	pod.UID, pod.Spec.NodeName, pod.Status.Phase = types.UID(name+"-uid"), "gpu-1", phase
	require.NoError(r.tb, yaml.Unmarshal([]byte("{"+fields+"}"), pod))
	return r.pods.Trim(pod)
}

func (r *rig) scrape() pmetric.Metrics {
	metrics, err := r.Scrape(r.tb.Context())
	require.NoError(r.tb, err)
	return metrics
}

// holders gives the pods that hold a node.
func (r *rig) holders() []string {
	return gaugetest.Lines(r.scrape(), "fabric.job.pod.info", append(jobAttributes(), "k8s.pod.uid", "k8s.node.name", "fabric.job.host_network")...)
}

func attached(status string) string {
	return fmt.Sprintf("metadata: {annotations: {k8s.v1.cni.cncf.io/network-status: %q}}", status)
}

func TestSeriesOfAJob(t *testing.T) {
	r := newRig(t, "labels: [team, absent]")
	r.jobs.Changed(r.job("metadata: {labels: {team: vision, other: x, kueue.x-k8s.io/queue-name: research}}"))
	r.pods.Changed(r.pod("vf", corev1.PodRunning, attached(`[{"name": "a", "mac": "02:00:00:00:00:02"},
		{"name": "b", "interface": "net1", "mac": "02:00:00:00:00:01", "device-info": {"pci": {"pci-address": "0000:3b:00.2", "rdma-device": "mlx5_2"}}}]`)))
	r.pods.Changed(r.pod("host", corev1.PodRunning, "spec: {hostNetwork: true, containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}"))
	r.pods.Changed(r.pod("waiting", corev1.PodPending, attached(trainingpod.NetworkStatus("02:00:00:00:00:03"))))
	r.pods.Changed(r.pod("done", corev1.PodSucceeded, attached(trainingpod.NetworkStatus("02:00:00:00:00:04"))))

	scrape := r.scrape()
	assert.Equal(t, []string{"fabric.job.api_group=batch fabric.job.key=uid fabric.job.kind=Job fabric.job.label.team=vision fabric.job.name=train " +
		"fabric.job.queue=research fabric.job.uid=uid k8s.namespace.name=ml 1"}, gaugetest.Lines(scrape, "fabric.job.info"))
	const job = "fabric.job.key=uid fabric.job.kind=Job fabric.job.name=train "
	assert.Equal(t, []string{
		job + "fabric.pod.state=failed k8s.namespace.name=ml 0",
		job + "fabric.pod.state=pending k8s.namespace.name=ml 1",
		job + "fabric.pod.state=running k8s.namespace.name=ml 2",
		job + "fabric.pod.state=succeeded k8s.namespace.name=ml 1",
	}, gaugetest.Lines(scrape, "fabric.job.pods"))
	assert.Equal(t, []string{
		"fabric.job.host_network=false " + job + "k8s.namespace.name=ml k8s.node.name=gpu-1 k8s.pod.name=vf k8s.pod.uid=vf-uid 1",
		"fabric.job.host_network=true " + job + "k8s.namespace.name=ml k8s.node.name=gpu-1 k8s.pod.name=host k8s.pod.uid=host-uid 1",
	}, gaugetest.Lines(scrape, "fabric.job.pod.info"))
	assert.Equal(t, []string{
		job + "fabric.nic.mac=02:00:00:00:00:01 fabric.nic.name=net1 fabric.nic.pci_address=0000:3b:00.2 fabric.nic.rdma_device=mlx5_2 " +
			"k8s.namespace.name=ml k8s.node.name=gpu-1 k8s.pod.name=vf 1",
		job + "fabric.nic.mac=02:00:00:00:00:02 k8s.namespace.name=ml k8s.node.name=gpu-1 k8s.pod.name=vf 1",
	}, gaugetest.Lines(scrape, "fabric.job.nic.info"))
}

// oneNode has an inventory of gpu-1 alone.
type oneNode record.Node

func (n *oneNode) InventoryOf(node string) *record.Node {
	return map[string]*record.Node{"gpu-1": (*record.Node)(n)}[node]
}

func TestPortsOfAJob(t *testing.T) {
	r := newRig(t, "{}")
	r.inventories = &oneNode{
		Name:       "gpu-1",
		Interfaces: []record.Interface{{Name: "vf0", MAC: mac.Addr{2, 0, 0, 0, 0, 1}, PCIAddress: "0000:3b:00.2", RDMADevice: "mlx5_2", Parent: "rail0"}},
		Ports:      []record.Port{{Name: "eno1", Role: record.RoleManagement}, {Name: "rail0", Switch: "leaf-7", SwitchPort: "Et1"}, {Name: "rail1"}},
	}
	ports := func() []string {
		return gaugetest.Lines(r.scrape(), "fabric.job.port.info", append(jobAttributes(), "k8s.node.name")...)
	}
	const onRail0 = "fabric.nic.name=rail0 fabric.port.inferred=false fabric.switch.name=leaf-7 fabric.switch.port=Et1 1"
	r.jobs.Changed(r.job(""))
	r.pods.Changed(r.pod("no-nic", corev1.PodRunning, ""))
	r.pods.Changed(r.pod("elsewhere", corev1.PodRunning, "spec: {nodeName: gpu-2}, "+attached(trainingpod.NetworkStatus("02:00:00:00:00:09"))))
	assert.Empty(t, ports())

	r.pods.Changed(r.pod("vf", corev1.PodRunning, attached(`[{"name": "a", "mac": "02:00:00:00:00:01"}]`)))
	assert.Equal(t, []string{onRail0}, ports())
	assert.Contains(t, gaugetest.Lines(r.scrape(), "fabric.job.nic.info", append(jobAttributes(), "k8s.node.name", "k8s.pod.name")...),
		"fabric.nic.mac=02:00:00:00:00:01 fabric.nic.parent=rail0 fabric.nic.pci_address=0000:3b:00.2 fabric.nic.rdma_device=mlx5_2 1")

	r.pods.Changed(r.pod("host", corev1.PodRunning, "spec: {hostNetwork: true, containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}"))
	assert.Equal(t, []string{onRail0, "fabric.nic.name=rail1 fabric.port.inferred=true 1"}, ports())
}

func TestAGroupWithoutAnOwnerHasAKey(t *testing.T) {
	r := newRig(t, "{}")
	const member = "metadata: {ownerReferences: [], labels: {kueue.x-k8s.io/pod-group-name: gang}}"
	r.pods.Changed(r.pod("a", corev1.PodRunning, member))
	assert.Equal(t, []string{"fabric.job.key=KueuePodGroup/ml/gang fabric.job.kind=KueuePodGroup fabric.job.name=gang k8s.namespace.name=ml 1"},
		gaugetest.Lines(r.scrape(), "fabric.job.info"))
	r.pods.Changed(r.pod("a", corev1.PodSucceeded, member))
	assert.Zero(t, r.scrape().DataPointCount())
}

func TestWhichJobsHaveSeries(t *testing.T) {
	const complete = "status: {conditions: [{type: Complete, status: 'True'}]}"
	for name, test := range map[string]struct {
		job  string
		pod  corev1.PodPhase
		want int
	}{
		"queued":                         {job: "spec: {suspend: true}", want: 1},
		"between two attempts":           {pod: corev1.PodFailed, want: 1},
		"finished":                       {job: complete, pod: corev1.PodSucceeded},
		"finished, with a pod left over": {job: complete, pod: corev1.PodRunning, want: 1},
		"ignored":                        {job: "metadata: {annotations: {fabric-jobs/ignore: 'true'}}", pod: corev1.PodRunning},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "{}")
			r.jobs.Changed(r.job(test.job))
			if test.pod != "" {
				r.pods.Changed(r.pod("a", test.pod, ""))
			}
			assert.Len(t, gaugetest.Lines(r.scrape(), "fabric.job.info"), test.want)
			assert.Len(t, gaugetest.Lines(r.scrape(), "fabric.job.pods"), 4*test.want)
		})
	}
}

func TestALauncherThatClaimsNothingHoldsNoNode(t *testing.T) {
	r := newRig(t, "kinds: [{group: batch, kind: Job, helper_pods: [role=launcher]}]")
	r.jobs.Changed(r.job(""))
	r.pods.Changed(r.pod("launcher", corev1.PodRunning, "metadata: {labels: {role: launcher}}"))
	r.pods.Changed(r.pod("worker", corev1.PodRunning, ""))
	assert.Equal(t, []string{"k8s.pod.name=worker 1"}, r.holders())
}

func TestAMetricCanBeSwitchedOff(t *testing.T) {
	r := newRig(t, "metrics: {fabric.job.pod.info: {enabled: false}}")
	r.jobs.Changed(r.job(""))
	r.pods.Changed(r.pod("a", corev1.PodRunning, attached(trainingpod.NetworkStatus("02:00:00:00:00:01"))))
	assert.Empty(t, r.holders())
	assert.Len(t, gaugetest.Lines(r.scrape(), "fabric.job.nic.info"), 1)
}

func TestAPodOnALostNodeLetsGoAtItsDeletionTimestamp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "{}")
		r.jobs.Changed(r.job(""))
		r.pods.Changed(r.pod("a", corev1.PodRunning, "metadata: {deletionTimestamp: '"+time.Now().Add(time.Minute).Format(time.RFC3339)+"'}"))
		time.Sleep(59 * time.Second)
		assert.Equal(t, []string{"k8s.pod.name=a 1"}, r.holders())
		time.Sleep(time.Second)
		assert.Empty(t, r.holders())
	})
}

func TestWithoutALogsPipelineNothingIsWrittenOrKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "{}")
		r.jobs.Changed(r.job(""))
		// deleted gives a way to see whether the receiver still refers to a deleted pod.
		deleted := func(name string) weak.Pointer[pods.Pod] {
			r.pods.Changed(r.pod(name, corev1.PodRunning, ""))
			time.Sleep(time.Second)
			last := r.pod(name, corev1.PodRunning, "")
			r.pods.Deleted(last)
			return weak.Make(last)
		}
		departed := deleted("a")
		assert.Empty(t, r.holders())
		time.Sleep(time.Second)
		runtime.GC()
		assert.Nil(t, departed.Value())

		r.jobs.Deleted(r.job(""))
		time.Sleep(time.Second)
		assert.Zero(t, r.scrape().DataPointCount())
		assert.Empty(t, r.tracker.Unacked())
		assert.Zero(t, r.logs.LogRecordCount())
	})
}

func BenchmarkScrape(b *testing.B) {
	const nicsPerPod = 8
	for _, size := range []int{1_024, 16_384, 131_072} {
		b.Run(fmt.Sprint(size, " NICs"), func(b *testing.B) {
			r := newRig(b, "{}")
			r.jobs.Changed(r.job(""))
			for p := range size / nicsPerPod {
				macs := make([]string, nicsPerPod)
				for i := range macs {
					macs[i] = fmt.Sprintf("02:00:00:%02x:%02x:%02x", byte(p>>8), byte(p), i)
				}
				r.pods.Changed(r.pod(fmt.Sprint("worker-", p), corev1.PodRunning, attached(trainingpod.NetworkStatus(macs...))))
			}
			require.Greater(b, r.scrape().DataPointCount(), size)
			b.ReportAllocs()
			for b.Loop() {
				r.scrape()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/NIC")
		})
	}
}
