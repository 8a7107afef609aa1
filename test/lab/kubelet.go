package lab

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
)

const networkStatusAnnotation = "k8s.v1.cni.cncf.io/network-status"

// Kubelet plays the scheduler, the kubelet and Multus, with the writes that they make and in their order.
// Its methods use only the name and namespace of the pod that they are given.
type Kubelet struct {
	client kubernetes.Interface
}

// Kubelet gives the kubelet of all the cluster's nodes.
func (c *Cluster) Kubelet() Kubelet { return Kubelet{c.Client} }

// NetworkStatus gives Multus's annotation for a pod on the default network and one fabric network for each MAC.
func NetworkStatus(macs ...string) string { return trainingpod.NetworkStatus(macs...) }

// Run takes a new pod all the way to running on a node, with a fabric NIC for each MAC.
func (k Kubelet) Run(ctx context.Context, pod *corev1.Pod, node string, macs ...string) error {
	if err := k.Bind(ctx, pod, node); err != nil {
		return err
	}
	if err := k.Attach(ctx, pod, NetworkStatus(macs...)); err != nil {
		return err
	}
	return k.Start(ctx, pod)
}

// Bind schedules a pod. It stays pending.
func (k Kubelet) Bind(ctx context.Context, pod *corev1.Pod, node string) error {
	return k.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

// Attach sets a pod's network-status annotation to any text.
func (k Kubelet) Attach(ctx context.Context, pod *corev1.Pod, networkStatus string) error {
	return k.Update(ctx, pod, func(pod *corev1.Pod) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, networkStatusAnnotation, networkStatus)
	})
}

// Start runs the containers of a bound pod.
func (k Kubelet) Start(ctx context.Context, pod *corev1.Pod) error {
	return k.Update(ctx, pod, func(pod *corev1.Pod) {
		now := metav1.Now()
		pod.Status.StartTime = &now
		setPhase(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}})
	})
}

// Succeed ends a running pod well.
func (k Kubelet) Succeed(ctx context.Context, pod *corev1.Pod) error {
	return k.Update(ctx, pod, func(pod *corev1.Pod) { exit(pod, 0) })
}

// Fail ends a running pod with an error.
func (k Kubelet) Fail(ctx context.Context, pod *corev1.Pod) error {
	return k.Update(ctx, pod, func(pod *corev1.Pod) { exit(pod, 1) })
}

// FinishDeletion waits until somebody deletes a pod, then kills its containers and lets the object go.
func (k Kubelet) FinishDeletion(ctx context.Context, pod *corev1.Pod) error {
	const killed = 137
	pods := k.client.CoreV1().Pods(pod.Namespace)
	err := WaitFor(ctx, func(ctx context.Context) error {
		current, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil && current.DeletionTimestamp == nil {
			return fmt.Errorf("pod %s is not being deleted", pod.Name)
		}
		return ignoreNotFound(err)
	})
	if err != nil {
		return err
	}
	err = k.Update(ctx, pod, func(pod *corev1.Pod) {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			exit(pod, killed)
		}
	})
	if err != nil {
		return ignoreNotFound(err)
	}
	return ignoreNotFound(pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))
}

// Update changes the status or annotations of a pod's newest version, for states that no other method gives.
func (k Kubelet) Update(ctx context.Context, pod *corev1.Pod, change func(*corev1.Pod)) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(current)
		_, err = pods.UpdateStatus(ctx, current, metav1.UpdateOptions{})
		return err
	})
}

func exit(pod *corev1.Pod, code int32) {
	phase, ended := corev1.PodSucceeded, corev1.ContainerStateTerminated{ExitCode: code, Reason: "Completed", FinishedAt: metav1.Now()}
	if code != 0 {
		phase, ended.Reason = corev1.PodFailed, "Error"
	}
	if pod.Status.StartTime != nil {
		ended.StartedAt = *pod.Status.StartTime
	}
	setPhase(pod, phase, corev1.ContainerState{Terminated: &ended})
}

func setPhase(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	running, ready := phase == corev1.PodRunning, corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	pod.Status.Phase = phase
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == condition.Type {
			pod.Status.Conditions[i] = condition
			return
		}
	}
	pod.Status.Conditions = append(pod.Status.Conditions, condition)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
