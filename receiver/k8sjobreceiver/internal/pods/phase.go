package pods

import (
	"cmp"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// readPhase sets the phase and the times. The sandbox must have been read.
func (p *Pod) readPhase(pod *corev1.Pod, now time.Time) {
	switch pod.Status.Phase {
	case corev1.PodRunning, corev1.PodUnknown:
		p.Phase = record.PodRunning
	case corev1.PodSucceeded:
		p.Phase = record.PodSucceeded
	case corev1.PodFailed:
		p.Phase = record.PodFailed
	default:
		p.Phase = record.PodPending
	}

	// A pod that the kubelet rejected has a startTime too, so a failed one must show a container that started.
	containerStart := firstContainerStart(pod)
	if p.Phase == record.PodRunning || p.Phase == record.PodSucceeded || p.Phase == record.PodFailed && containerStart != 0 {
		if pod.Status.StartTime != nil {
			p.Start = UnixTimeOf(pod.Status.StartTime.Time)
		}
		p.Start = cmp.Or(p.Start, containerStart, UnixTimeOf(now))
	}
	p.End = p.Sandbox.Until

	if pod.DeletionTimestamp == nil {
		return
	}
	p.DeletionTime = UnixTimeOf(pod.DeletionTimestamp.Time)
	// The kubelet gives a pod that it stops a phase by its exit codes, which says nothing of the work.
	// CarryOver knows better if the pod was seen before it ended.
	if p.Phase.Ended() && (showsStop(pod) || p.work != workUnfinished) {
		p.Phase = p.PhaseOnceDeleted()
	}
}

// showsStop reports whether a pod that has ended and is terminating was stopped, rather than deleted after it ended by itself.
// Its times cannot tell: they come from two machines, and the kubelet rewrites the deletionTimestamp.
func showsStop(pod *corev1.Pod) bool {
	for status := range mainContainerStatuses(pod) {
		if ended := status.State.Terminated; ended != nil && signalled(ended) {
			return true
		}
	}
	return disrupted(pod)
}

func signalled(ended *corev1.ContainerStateTerminated) bool {
	const firstSignal, lastSignal = 128 + 1, 128 + 64
	return ended.Reason != "OOMKilled" && (ended.Signal != 0 || ended.ExitCode >= firstSignal && ended.ExitCode <= lastSignal)
}

func disrupted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
}

func firstContainerStart(pod *corev1.Pod) UnixTime {
	var first UnixTime
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		for _, state := range []*corev1.ContainerState{&status.State, &status.LastTerminationState} {
			var at UnixTime
			if state.Running != nil {
				at = UnixTimeOf(state.Running.StartedAt.Time)
			} else if state.Terminated != nil {
				at = UnixTimeOf(state.Terminated.StartedAt.Time)
			}
			if at != 0 && (first == 0 || at < first) {
				first = at
			}
		}
	}
	return first
}

// containerStatuses gives the init containers first.
func containerStatuses(pod *corev1.Pod) iter.Seq[*corev1.ContainerStatus] {
	return func(yield func(*corev1.ContainerStatus) bool) {
		for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				if !yield(&statuses[i]) {
					return
				}
			}
		}
	}
}

// mainContainerStatuses leaves out the native sidecars, which the kubelet kills whenever the other containers have ended.
func mainContainerStatuses(pod *corev1.Pod) iter.Seq[*corev1.ContainerStatus] {
	return func(yield func(*corev1.ContainerStatus) bool) {
		for status := range containerStatuses(pod) {
			i := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == status.Name })
			if sidecar := i >= 0 && ptr.Deref(pod.Spec.InitContainers[i].RestartPolicy, "") == corev1.ContainerRestartPolicyAlways; !sidecar && !yield(status) {
				return
			}
		}
	}
}
