package tracker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/podgroups"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// watch plays a watch to its handler.
type watch[O runtime.Object, T any] struct{ kube.Handler[O, T] }

func (w watch[O, T]) trimAll(objects []O) (items []*T) {
	for _, object := range objects {
		if item := w.Trim(object); item != nil {
			items = append(items, item)
		}
	}
	return items
}

func (w watch[O, T]) list(objects ...O) { w.Listed(w.trimAll(objects)) }

func (w watch[O, T]) put(objects ...O) {
	for _, item := range w.trimAll(objects) {
		w.Changed(item)
	}
}

func (w watch[O, T]) remove(objects ...O) {
	for _, item := range w.trimAll(objects) {
		w.Deleted(item)
	}
}

// rig is a tracker that watches pods, claims, Jobs, JobSets and TrainJobs, with a real queue.
type rig struct {
	t                     testing.TB
	tracker               *Tracker
	queue                 *keyqueue.Queue[Key]
	pods                  watch[*corev1.Pod, pods.Pod]
	claims                watch[*unstructured.Unstructured, nics.Claim]
	jobs, sets, trainJobs watch[*unstructured.Unstructured, Workload]

	mu       sync.Mutex
	refuse   bool
	accepted []record.Observation
	reports  []string
	// sightings and watermarks are kept apart from the snapshots and markers.
	sightings  []*record.Sightings
	watermarks []record.Watermark
	refusals   int
}

func newRig(tb testing.TB, changes ...func(*Settings)) *rig {
	tb.Helper()
	catalogue, err := kinds.New(nil)
	require.NoError(tb, err)
	groups, err := podgroups.New(nil)
	require.NoError(tb, err)
	r := &rig{t: tb}
	settings := Settings{
		Receiver: "k8s_job", Catalogue: catalogue, Groups: groups, Namespaces: []string{""}, OtherWorkloads: true, Reporter: r,
		Schedule: func(key Key, delay time.Duration) { r.queue.Schedule(key, delay) },
	}
	for _, change := range changes {
		change(&settings)
	}
	r.tracker = New(settings)
	r.queue = keyqueue.New(r.tracker, r, "test", zap.NewNop())
	var watched []*kinds.Kind
	for name, w := range map[string]*watch[*unstructured.Unstructured, Workload]{
		"Job.batch": &r.jobs, "JobSet.jobset.x-k8s.io": &r.sets, "TrainJob.trainer.kubeflow.org": &r.trainJobs,
	} {
		kind := catalogue.All()[slices.IndexFunc(catalogue.All(), func(kind *kinds.Kind) bool { return kind.ID.String() == name })]
		watched, w.Handler = append(watched, kind), r.tracker.WorkloadHandler(kind, "")
	}
	reader := &pods.Reader{Catalogue: catalogue, Groups: groups, NICs: &nics.Reader{Drivers: []string{"dra.net"}}, RDMADevices: settings.RDMAResources}
	r.pods.Handler, r.claims.Handler = r.tracker.PodHandler("", reader, nil), r.tracker.ClaimHandler("", reader.NICs)
	r.tracker.SetWatched(watched, true)
	r.tracker.StartWatermarks()
	go r.queue.Run(tb.Context())
	return r
}

// onEmptyCluster runs a test on a fake clock, once every watch has listed nothing.
func onEmptyCluster(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.listNothing()
		r.expect(time.Second, "marker Job JobSet TrainJob:")
		test(t, r)
	})
}

func (r *rig) listNothing() {
	r.pods.list()
	r.claims.list()
	r.jobs.list()
	r.sets.list()
	r.trainJobs.list()
}

func (*rig) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (r *rig) ConsumeLogs(_ context.Context, logs plog.Logs) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refuse {
		// A loop without a pause would keep the fake clock from moving, and the test from ending.
		if r.refusals++; r.refusals == maxRefusals {
			r.t.Errorf("%d calls were refused", r.refusals)
			r.refuse = false
		}
		return errors.New("refused")
	}
	for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		observation, err := record.ReadObservation(log)
		require.NoError(r.t, err)
		switch {
		case observation.Sightings != nil:
			r.sightings = append(r.sightings, observation.Sightings)
		case observation.Watermark != nil:
			r.watermarks = append(r.watermarks, *observation.Watermark)
		default:
			r.accepted = append(r.accepted, observation)
		}
	}
	return nil
}

func (r *rig) refusing(refuse bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuse = refuse
}

func (r *rig) SkippedJob(job record.Workload, reason SkipReason, _ string) {
	r.reports = append(r.reports, fmt.Sprint(job, " ", reason))
}

func (r *rig) SkippedValues(object record.Workload, reason string, count int) {
	r.reports = append(r.reports, fmt.Sprint(object, " ", reason, " ", count))
}

func (r *rig) UnusableField(object record.Workload, key string, _ error) {
	r.reports = append(r.reports, fmt.Sprint(object, " ", key))
}

// after lets time pass, and gives in short what was accepted meanwhile.
func (r *rig) after(d time.Duration) (lines []string) {
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, observation := range r.accepted {
		if observation.Job != nil {
			lines = append(lines, describeSnapshot(observation.Job))
		} else if observation.Marker != nil {
			lines = append(lines, describeMarker(observation.Marker))
		}
	}
	r.accepted = nil
	return lines
}

func (r *rig) expect(d time.Duration, want ...string) {
	r.t.Helper()
	require.Equal(r.t, want, r.after(d))
}

func describeMarker(marker *record.Marker) string {
	var names []string
	for _, kind := range marker.Scope.Kinds {
		if kind.Group != "" {
			names = append(names, kind.Name)
		}
	}
	slices.Sort(names)
	slices.Sort(marker.Keys)
	return strings.TrimSpace("marker " + strings.Join(names, " ") + ": " + strings.Join(marker.Keys, " "))
}

func describeSnapshot(snapshot *record.JobSnapshot) string {
	status := snapshot.Status
	words := []string{
		snapshot.Key, string(status.Outcome), flag(status.Suspended, "suspended"), flag(status.Deleted, "deleted"),
		flag(status.ExpectedPods > 1, fmt.Sprint("of ", status.ExpectedPods)),
	}
	for _, pod := range snapshot.Pods {
		words = append(words, pod.Name+"="+string(pod.Phase)+flag(pod.Gone, ",gone")+
			flag(len(pod.MACs) > 0, fmt.Sprint(",nics:", len(pod.MACs)))+flag(pod.UnresolvedNICs > 0, fmt.Sprint(",unresolved:", pod.UnresolvedNICs)))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

// ownerNamed goes by the name's prefix. An object's name is also its UID.
func ownerNamed(name string) []metav1.OwnerReference {
	for prefix, kind := range map[string]metav1.TypeMeta{
		"job": {APIVersion: "batch/v1", Kind: "Job"}, "set": {APIVersion: "jobset.x-k8s.io/v1alpha2", Kind: "JobSet"},
		"train": {APIVersion: "trainer.kubeflow.org/v1alpha1", Kind: "TrainJob"}, "web": {APIVersion: "apps/v1", Kind: "ReplicaSet"},
		"pod": {APIVersion: "v1", Kind: "Pod"}, "daemon": {APIVersion: "apps/v1", Kind: "DaemonSet"},
	} {
		if strings.HasPrefix(name, prefix) {
			return []metav1.OwnerReference{{APIVersion: kind.APIVersion, Kind: kind.Kind, Name: name, UID: types.UID(name), Controller: new(true)}}
		}
	}
	return nil
}

func (r *rig) object(name, owner, body string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	text, err := yaml.YAMLToJSON([]byte("{apiVersion: x/v1, kind: X, " + body + "}"))
	require.NoError(r.t, err)
	require.NoError(r.t, object.UnmarshalJSON(text))
	object.SetNamespace("ml")
	object.SetName(name)
	object.SetUID(types.UID(name))
	object.SetOwnerReferences(ownerNamed(owner))
	return object
}

func newPod(name, owner string, phase corev1.PodPhase, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name, UID: types.UID(name), OwnerReferences: ownerNamed(owner)},
		Spec:       corev1.PodSpec{NodeName: "gpu-1"},
		Status:     corev1.PodStatus{Phase: phase},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func withStatus(annotation string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Annotations = map[string]string{"k8s.v1.cni.cncf.io/network-status": annotation}
	}
}

const (
	oneNIC   = `[{"name":"a","mac":"02:00:00:00:00:01"}]`
	complete = "status: {conditions: [{type: Complete, status: 'True'}]}"
	running  = corev1.PodRunning

	maxRefusals = 10_000
)
