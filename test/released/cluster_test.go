package released

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// cluster serves a snapshot's objects. It is simulated, since a real API server would give them new UIDs.
type cluster struct {
	t       *testing.T
	api     *apisim.Server
	objects []*unstructured.Unstructured
}

func restoreCluster(t *testing.T, s snapshot) *cluster {
	t.Helper()
	c := &cluster{t: t, api: apisim.New(), objects: s.Objects}
	for _, object := range s.Objects {
		c.api.Serve(object.GroupVersionKind())
		c.put(object)
	}
	return c
}

// object gives a copy of one of the snapshot's objects.
func (c *cluster) object(kind, name string) *unstructured.Unstructured {
	c.t.Helper()
	i := slices.IndexFunc(c.objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	require.GreaterOrEqual(c.t, i, 0, "the snapshot has no %s %s", kind, name)
	return c.objects[i].DeepCopy()
}

// typed is cluster.object for a kind that has a Go type.
func typed[T any](c *cluster, kind, name string) *T {
	c.t.Helper()
	object := new(T)
	require.NoError(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(c.object(kind, name).Object, object))
	return object
}

func (c *cluster) put(object apisim.Object) {
	c.t.Helper()
	require.NoError(c.t, c.api.Put(object))
}

func (c *cluster) podsOf(jobName string) (pods []*corev1.Pod) {
	for _, object := range c.objects {
		if object.GetKind() == "Pod" && object.GetLabels()[batchv1.JobNameLabel] == jobName {
			pods = append(pods, typed[corev1.Pod](c, "Pod", object.GetName()))
		}
	}
	return pods
}

// complete ends a Job and its pods well.
func (c *cluster) complete(jobName string, at time.Time) {
	end := metav1.NewTime(at)
	for _, pod := range c.podsOf(jobName) {
		pod.Status.Phase = corev1.PodSucceeded
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{StartedAt: *pod.Status.StartTime, FinishedAt: end},
		}
		c.put(pod)
	}
	job := typed[batchv1.Job](c, "Job", jobName)
	job.Status.Active, job.Status.Succeeded, job.Status.CompletionTime = 0, *job.Spec.Completions, &end
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: end}}
	c.put(job)
}

// remove deletes a Job and its pods.
func (c *cluster) remove(jobName string) {
	c.t.Helper()
	require.NoError(c.t, c.api.Delete(c.object("Job", jobName)))
	for _, pod := range c.podsOf(jobName) {
		require.NoError(c.t, c.api.Delete(pod))
	}
}
