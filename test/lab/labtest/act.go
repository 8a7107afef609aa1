package labtest

import (
	"cmp"
	"fmt"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// Object is a stored object that knows its kind. All that an Env gives are such.
type Object interface {
	metav1.Object
	GroupVersionKind() schema.GroupVersionKind
}

// MAC gives the nth made-up MAC. They sort in the order of n.
func MAC(n int) string {
	return fmt.Sprintf("02:00:00:%02x:%02x:%02x", byte(n>>16), byte(n>>8), byte(n))
}

// ID gives the id of a workload's first run.
func ID(workload metav1.Object) string { return string(workload.GetUID()) }

// Apply creates or updates the one object of a manifest, by default in the test's namespace.
func (e *Env) Apply(manifest string) *unstructured.Unstructured {
	e.t.Helper()
	objects, err := e.Cluster.Apply(e.t.Context(), e.Namespace, manifest)
	require.NoError(e.t, err)
	require.Len(e.t, objects, 1)
	return objects[0]
}

// Patch applies a JSON merge patch to an object, or to its subresource "status".
func (e *Env) Patch(object Object, patch string, subresource ...string) {
	e.t.Helper()
	resource, err := e.Cluster.Resource(object.GroupVersionKind(), object.GetNamespace())
	require.NoError(e.t, err)
	_, err = resource.Patch(e.t.Context(), object.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(e.t, err)
}

// Delete deletes an object. kubectl's policy is metav1.DeletePropagationBackground.
func (e *Env) Delete(object Object, policy metav1.DeletionPropagation) {
	e.t.Helper()
	resource, err := e.Cluster.Resource(object.GroupVersionKind(), object.GetNamespace())
	require.NoError(e.t, err)
	require.NoError(e.t, resource.Delete(e.t.Context(), object.GetName(), metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// CreateJob submits a Job to the real Job controller, by default in the test's namespace.
func (e *Env) CreateJob(job *batchv1.Job) *batchv1.Job {
	e.t.Helper()
	created, err := e.Cluster.Client.BatchV1().Jobs(cmp.Or(job.Namespace, e.Namespace)).Create(e.t.Context(), job, metav1.CreateOptions{})
	require.NoError(e.t, err)
	created.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	return created
}

// Played has the controller leave a Job alone, so that the test makes its pods with AddPod.
func Played(job *batchv1.Job) *batchv1.Job {
	job.Spec.ManagedBy = new("example.com/test")
	return job
}

// CreatePlayedJob is CreateJob for a Played one.
func (e *Env) CreatePlayedJob(job *batchv1.Job) *batchv1.Job {
	e.t.Helper()
	return e.CreateJob(Played(job))
}

// RunJob submits a Job, and runs its one pod on a node. Unless the Job is Played, the real controller makes that pod.
func (e *Env) RunJob(job *batchv1.Job, node string, macs ...string) (*batchv1.Job, *corev1.Pod) {
	e.t.Helper()
	var pod *corev1.Pod
	if job = e.CreateJob(job); job.Spec.ManagedBy != nil {
		pod = e.AddPod(job, job.Name)
	} else {
		pod = e.NewPods(job, 1)[0]
	}
	e.Run(pod, node, macs...)
	return job, pod
}

// StartJob is RunJob, and waits until CloudVision has the job.
func (e *Env) StartJob(job *batchv1.Job, node string, macs ...string) (*batchv1.Job, *corev1.Pod) {
	e.t.Helper()
	job, pod := e.RunJob(job, node, macs...)
	e.WaitForJob(ID(job), Running(macs...))
	return job, pod
}

// NewPods waits until the Job controller has made n pods that are not yet bound, and gives them.
// After a pod's failure or deletion, the controller waits 10 s before it makes another.
func (e *Env) NewPods(job *batchv1.Job, n int) []*corev1.Pod {
	e.t.Helper()
	pods, err := e.Cluster.WaitForNewPods(e.t.Context(), job, n)
	require.NoError(e.t, err)
	return pods
}

// AddPod makes a pending pod, as the owner's controller would.
func (e *Env) AddPod(owner Object, name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	e.t.Helper()
	pod := lab.NewPod(name, owner, owner.GroupVersionKind())
	for _, change := range changes {
		change(pod)
	}
	created, err := e.Cluster.Client.CoreV1().Pods(pod.Namespace).Create(e.t.Context(), pod, metav1.CreateOptions{})
	require.NoError(e.t, err)
	return created
}

// Run takes a new pod to running on a node, with a fabric NIC for each MAC. Cluster.Kubelet has the single steps.
func (e *Env) Run(pod *corev1.Pod, node string, macs ...string) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.Kubelet().Run(e.t.Context(), pod, node, macs...))
}

// FailToSchedule marks a pending pod as the scheduler does when no node fits.
func (e *Env) FailToSchedule(pod *corev1.Pod, message string) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.Kubelet().Update(e.t.Context(), pod, func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message}}
	}))
}

// Succeed ends running pods well.
func (e *Env) Succeed(pods ...*corev1.Pod) {
	e.t.Helper()
	for _, pod := range pods {
		require.NoError(e.t, e.Cluster.Kubelet().Succeed(e.t.Context(), pod))
	}
}

// Fail ends a running pod with an error.
func (e *Env) Fail(pod *corev1.Pod) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.Kubelet().Fail(e.t.Context(), pod))
}

// DeletePod deletes a pod and finishes the deletion.
func (e *Env) DeletePod(pod *corev1.Pod) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.Client.CoreV1().Pods(pod.Namespace).Delete(e.t.Context(), pod.Name, metav1.DeleteOptions{}))
	e.FinishDeletion(pod)
}

// FinishDeletion waits until a controller deletes the pods, and finishes that as their kubelet would.
func (e *Env) FinishDeletion(pods ...*corev1.Pod) {
	e.t.Helper()
	for _, pod := range pods {
		require.NoError(e.t, e.Cluster.Kubelet().FinishDeletion(e.t.Context(), pod))
	}
}

// CreateNode registers a Node, and gives its name: the given one, made unique to the test.
func (e *Env) CreateNode(name string) string {
	e.t.Helper()
	name += "." + e.Namespace
	require.NoError(e.t, e.Cluster.CreateNode(e.t.Context(), name))
	return name
}

// DeleteNode deletes a Node, and leaves its state.
func (e *Env) DeleteNode(node string) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.Client.CoreV1().Nodes().Delete(e.t.Context(), node, metav1.DeleteOptions{}))
}

// SetNodeState writes a node's NICs in the test's namespace.
func (e *Env) SetNodeState(kind lab.NodeStateKind, node string, nics ...lab.NIC) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.SetNodeState(e.t.Context(), kind, e.Namespace, node, append([]lab.NIC{}, nics...)))
}

// DeleteNodeState deletes a node's state, and leaves the Node.
func (e *Env) DeleteNodeState(kind lab.NodeStateKind, node string) {
	e.t.Helper()
	require.NoError(e.t, e.Cluster.DeleteNodeState(e.t.Context(), kind, e.Namespace, node))
}
