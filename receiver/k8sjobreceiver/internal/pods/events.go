package pods

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// statesOf gives the state of the pod, and then that of each container.
func statesOf(pod *corev1.Pod) []record.PodDetail {
	base := record.PodDetail{Name: pod.Name, UID: string(pod.UID), Node: pod.Spec.NodeName}
	own := base
	own.State = strings.ToLower(string(cmp.Or(pod.Status.Phase, corev1.PodPending)))
	own.Reason, own.Message = pod.Status.Reason, record.Truncate(pod.Status.Message)
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			own.Reason, own.Message = condition.Reason, record.Truncate(condition.Message)
		}
	}
	states := []record.PodDetail{own}
	for status := range containerStatuses(pod) {
		container := base
		container.Container = status.Name
		switch state := status.State; {
		case state.Running != nil:
			container.State = "running"
		case state.Terminated != nil:
			container.State, container.Reason = "terminated", state.Terminated.Reason
			container.Message = fmt.Sprintf("exit code %d", state.Terminated.ExitCode)
		case state.Waiting != nil:
			container.State, container.Reason, container.Message = "waiting", state.Waiting.Reason, record.Truncate(state.Waiting.Message)
		default:
			continue
		}
		states = append(states, container)
	}
	return states
}
