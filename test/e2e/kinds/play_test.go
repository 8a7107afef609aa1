package kinds_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func (s *scene) name(prefix string) string {
	s.made++
	return fmt.Sprintf("%s-%d", strings.ToLower(prefix), s.made)
}

// leastSpec is what the API server demands of a kind. The real controllers leave such Jobs and CronJobs alone.
func leastSpec(k kind) string {
	const jobTemplate = "template: {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}"
	switch k {
	case batchJob:
		return "{managedBy: example.com/test, " + jobTemplate + "}"
	case cronJob:
		return "{schedule: '@yearly', suspend: true, jobTemplate: {spec: {" + jobTemplate + "}}}"
	case statefulSet, replicaSet, deployment:
		return "{selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: server}]}}}"
	}
	return "{}"
}

// create makes an object under an owner, which may be nil.
func (s *scene) create(k kind, owner labtest.Object) *unstructured.Unstructured {
	s.t.Helper()
	return s.createWith(k, owner, "", leastSpec(k))
}

// createWith also takes fields of the metadata and a spec, as YAML.
func (s *scene) createWith(k kind, owner labtest.Object, metadata, spec string) *unstructured.Unstructured {
	s.t.Helper()
	gvk := k.gvk()
	return s.Apply(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, ownerReferences: %s, %s}\nspec: %s",
		gvk.GroupVersion(), gvk.Kind, s.name(gvk.Kind), s.ownerReferences(owner), metadata, spec))
}

func (s *scene) ownerReferences(owner labtest.Object) []byte {
	s.t.Helper()
	references := []*metav1.OwnerReference{}
	if owner != nil {
		references = append(references, metav1.NewControllerRef(owner, owner.GroupVersionKind()))
	}
	text, err := json.Marshal(references)
	require.NoError(s.t, err)
	return text
}

func (s *scene) setOwner(object, owner labtest.Object) {
	s.t.Helper()
	s.Patch(object, fmt.Sprintf(`{"metadata": {"ownerReferences": %s}}`, s.ownerReferences(owner)))
}

// setStatus replaces an object's status with YAML.
func (s *scene) setStatus(object *unstructured.Unstructured, status string) {
	s.t.Helper()
	text, err := yaml.YAMLToJSON([]byte(status))
	require.NoError(s.t, err)
	require.NoError(s.t, s.Cluster.SetStatus(s.t.Context(), object, json.RawMessage(text)))
}

func condition(name string) string {
	return fmt.Sprintf(`conditions: [{type: %s, status: "True"}]`, name)
}

const jobComplete = `{startTime: "2026-01-05T10:00:00Z", completionTime: "2026-01-05T10:09:00Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`

const jobFailed = `{startTime: "2026-01-05T10:00:00Z", conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}`

type podChange = func(*corev1.Pod)

// pod makes a pending pod under an owner, which may be nil.
func (s *scene) pod(owner labtest.Object, changes ...podChange) *corev1.Pod {
	s.t.Helper()
	if owner == nil {
		owner = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace}}
		changes = append([]podChange{func(pod *corev1.Pod) { pod.OwnerReferences = nil }}, changes...)
	}
	pod := s.AddPod(owner, s.name("pod"), changes...)
	pod.SetGroupVersionKind(plainPod.gvk())
	return pod
}

// runPod makes a pod and runs it on a node, with a fabric NIC unless mac is empty.
func (s *scene) runPod(owner labtest.Object, node, mac string, changes ...podChange) *corev1.Pod {
	s.t.Helper()
	pod := s.pod(owner, changes...)
	s.Run(pod, node, strings.Fields(mac)...)
	return pod
}

// runAsIs runs a pod, and leaves its annotations as they are.
func (s *scene) runAsIs(pod *corev1.Pod, node string) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.Kubelet().Bind(s.t.Context(), pod, node))
	require.NoError(s.t, s.Cluster.Kubelet().Start(s.t.Context(), pod))
}

func (s *scene) updatePod(pod *corev1.Pod, change podChange) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.Kubelet().Update(s.t.Context(), pod, change))
}

// job makes a Job of the given size that the test plays.
func (s *scene) job(size int32) labtest.Object {
	s.t.Helper()
	return s.CreatePlayedJob(lab.NewJob(s.name("train"), size))
}

func label(key, value string) podChange {
	return func(pod *corev1.Pod) { metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value) }
}

func annotation(key, value string) podChange {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func asksFor(name corev1.ResourceName) podChange {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{name: resource.MustParse("1")}
	}
}

const gpu = "nvidia.com/gpu"

// waitUntilGone waits for the garbage collector to take its finalizer off an object.
func (s *scene) waitUntilGone(k kind, object labtest.Object) {
	s.t.Helper()
	objects, err := s.Cluster.Resource(k.gvk(), s.Namespace)
	require.NoError(s.t, err)
	s.WaitFor(func() error {
		if _, err := objects.Get(s.t.Context(), object.GetName(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is not gone: %w", object.GetName(), err)
		}
		return nil
	})
}
