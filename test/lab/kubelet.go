package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// Bind schedules a pod, and has its kubelet take it up. It stays pending.
func (k Kubelet) Bind(ctx context.Context, pod *corev1.Pod, node string) error {
	err := k.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return k.Update(ctx, pod, func(pod *corev1.Pod) {
		pod.Status.StartTime = new(metav1.Now())
		setCondition(pod, corev1.PodReadyToStartContainers, false)
		setContainers(pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}})
	})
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
		pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, cmp.Or(pod.Status.StartTime, &now)
		setCondition(pod, corev1.PodReadyToStartContainers, true)
		setContainers(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}})
	})
}

// Succeed ends a running pod well.
func (k Kubelet) Succeed(ctx context.Context, pod *corev1.Pod) error {
	return k.end(ctx, pod, 0)
}

// Fail ends a running pod with an error.
func (k Kubelet) Fail(ctx context.Context, pod *corev1.Pod) error {
	return k.end(ctx, pod, 1)
}

// end shows the containers' end first, and the pod's only once its sandbox is gone.
func (k Kubelet) end(ctx context.Context, pod *corev1.Pod, code int32) error {
	err := k.Update(ctx, pod, func(pod *corev1.Pod) { exit(pod, code) })
	if err != nil {
		return err
	}
	return k.Update(ctx, pod, func(pod *corev1.Pod) { removeSandbox(pod, code) })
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
			removeSandbox(pod, killed)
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
	ended := corev1.ContainerStateTerminated{ExitCode: code, Reason: "Completed", FinishedAt: metav1.Now()}
	if code != 0 {
		ended.Reason = "Error"
	}
	for _, container := range pod.Status.ContainerStatuses {
		if running := container.State.Running; running != nil {
			ended.StartedAt = running.StartedAt
		}
	}
	setContainers(pod, corev1.ContainerState{Terminated: &ended})
}

func removeSandbox(pod *corev1.Pod, code int32) {
	if pod.Status.Phase = corev1.PodSucceeded; code != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	setCondition(pod, corev1.PodReadyToStartContainers, false)
}

func setContainers(pod *corev1.Pod, state corev1.ContainerState) {
	running := state.Running != nil
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.PodReady, running)
	setCondition(pod, corev1.ContainersReady, running)
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else if pod.Status.Conditions[i].Status != condition.Status {
		pod.Status.Conditions[i] = condition
	}
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
