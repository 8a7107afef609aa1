package pods

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Sandbox is what a pod's node says of the time for which the pod has its NICs. That is longer than the time for which it runs.
type Sandbox struct {
	// Since is the earliest time that shows it to exist, and Until when its last container stopped. Either may be unknown.
	Since, Until UnixTime
	// Made is set if it exists or has existed, and Stopped once the node has said that the pod is over.
	Made, Stopped bool
	// IP is its primary address in the cluster's network. It is zero on the host network, where that is the node's.
	IP netip.Addr
}

func sandboxOf(pod *corev1.Pod) (s Sandbox) {
	if !pod.Spec.HostNetwork && pod.Status.PodIP != "" {
		s.IP, _ = record.ParseIP(pod.Status.PodIP) // The API server has checked it.
	}
	phase, running := pod.Status.Phase, false
	note := func(at UnixTime) {
		if at != 0 && (s.Since == 0 || at < s.Since) {
			s.Made, s.Since = true, at
		}
	}
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue {
			note(UnixTimeOf(c.LastTransitionTime.Time))
		}
	}
	for status := range containerStatuses(pod) {
		if state := status.State; state.Running != nil {
			running = true
			note(UnixTimeOf(state.Running.StartedAt.Time))
		} else if state.Terminated != nil {
			note(UnixTimeOf(state.Terminated.StartedAt.Time))
		}
	}
	if s.Made = s.Made || phase == corev1.PodRunning || phase == corev1.PodUnknown || phase == corev1.PodSucceeded; s.Made && s.Since == 0 && pod.Status.StartTime != nil {
		s.Since = UnixTimeOf(pod.Status.StartTime.Time)
	}
	// The garbage collector fails the pods of a lost node before it deletes them, and leaves their containers as running.
	failedByOthers := running && pod.DeletionTimestamp != nil
	if s.Stopped = (phase == corev1.PodSucceeded || phase == corev1.PodFailed) && !failedByOthers; s.Stopped {
		s.Until = stoppedAt(pod, s.Since)
	}
	return s
}

// stoppedAt is 0 if the pod does not tell. An evicted pod's containers often have no times, and its init containers' say nothing of its end.
func stoppedAt(pod *corev1.Pod, since UnixTime) (last UnixTime) {
	initFailed, allTimed := false, len(pod.Status.ContainerStatuses) > 0
	for status := range containerStatuses(pod) {
		if ended := status.State.Terminated; ended != nil && UnixTimeOf(ended.FinishedAt.Time) != 0 {
			last = max(last, UnixTimeOf(ended.FinishedAt.Time))
		} else {
			allTimed = false
		}
	}
	for i := range pod.Status.InitContainerStatuses {
		ended := pod.Status.InitContainerStatuses[i].State.Terminated
		initFailed = initFailed || ended != nil && ended.ExitCode != 0 && UnixTimeOf(ended.FinishedAt.Time) == last
	}
	if allTimed || initFailed {
		return last
	}
	for i := range pod.Status.Conditions {
		c := &pod.Status.Conditions[i]
		if gone := UnixTimeOf(c.LastTransitionTime.Time); c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionFalse && gone > since {
			return max(gone, last)
		}
	}
	return 0
}
