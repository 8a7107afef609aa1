package lab

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
)

// NewJob describes a Job whose pods all run at once, and must all succeed.
func NewJob(name string, pods int32) *batchv1.Job { return trainingpod.SmallJob(name, pods) }

// NewPod describes a pod as its owner's controller would make it, for playing that controller.
func NewPod(name string, owner metav1.Object, ownerKind schema.GroupVersionKind) *corev1.Pod {
	return trainingpod.SmallPod(name, owner, ownerKind)
}

// WaitForNewPods waits until the Job controller has made n pods that are not yet bound to a node, and gives them.
func (c *Cluster) WaitForNewPods(ctx context.Context, job *batchv1.Job, n int) ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	err := WaitFor(ctx, func(ctx context.Context) error {
		list, err := c.Client.CoreV1().Pods(job.Namespace).List(ctx, metav1.ListOptions{
			LabelSelector: batchv1.ControllerUidLabel + "=" + string(job.UID),
			FieldSelector: "spec.nodeName=",
		})
		if err != nil {
			return err
		}
		pods = nil
		for i := range list.Items {
			if pod := &list.Items[i]; pod.DeletionTimestamp == nil {
				pods = append(pods, pod)
			}
		}
		if len(pods) != n {
			return fmt.Errorf("job %s has %d new pods, not %d", job.Name, len(pods), n)
		}
		return nil
	})
	return pods, err
}

// CheckJobCondition gives an error unless a Job has the condition now.
func (c *Cluster) CheckJobCondition(ctx context.Context, namespace, name string, want batchv1.JobConditionType) error {
	job, err := c.Client.BatchV1().Jobs(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, condition := range job.Status.Conditions {
		if condition.Type == want && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("job %s is not %s", name, want)
}
