package pods

import (
	"cmp"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// readLife sets the phase and the times.
func (p *Pod) readLife(pod *corev1.Pod, now time.Time) {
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
			p.Start = SecondsOf(pod.Status.StartTime.Time)
		}
		p.Start = cmp.Or(p.Start, containerStart, SecondsOf(now))
	}
	if p.Phase.Ended() {
		for status := range containerStatuses(pod) {
			if ended := status.State.Terminated; ended != nil {
				p.End = max(p.End, SecondsOf(ended.FinishedAt.Time))
			}
		}
	}

	if pod.DeletionTimestamp == nil {
		return
	}
	p.DeleteBy = SecondsOf(pod.DeletionTimestamp.Time)
	asked := p.DeleteBy
	if pod.DeletionGracePeriodSeconds != nil {
		asked -= Seconds(*pod.DeletionGracePeriodSeconds)
	}
	// The kubelet gives a pod that it stops a phase by its exit codes, which says nothing of the work.
	if p.Phase.Ended() && (p.End == 0 || p.End >= asked) {
		p.Phase = record.PodRemoved
	}
}

func firstContainerStart(pod *corev1.Pod) Seconds {
	var first Seconds
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		for _, state := range []*corev1.ContainerState{&status.State, &status.LastTerminationState} {
			var at Seconds
			if state.Running != nil {
				at = SecondsOf(state.Running.StartedAt.Time)
			} else if state.Terminated != nil {
				at = SecondsOf(state.Terminated.StartedAt.Time)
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

// Follow carries over from the pod's last form what Kubernetes forgets or takes back.
func (p *Pod) Follow(last *Pod, now time.Time) {
	p.Start = cmp.Or(last.Start, p.Start)
	p.Multus = p.Multus.After(last.Multus)
	before, problem := last.Details().Problem, p.Details().Problem
	switch {
	case last.Phase.Ended():
		// The first result stands: a restarted kubelet has been known to reject pods that had completed.
		p.Phase, p.End, problem = last.Phase, cmp.Or(last.End, p.End), before
	case p.Phase.Ended():
		p.End = cmp.Or(p.End, SecondsOf(now))
	case last.Phase == record.PodRunning:
		// A pod whose sandbox is rebuilt, as after a reboot, is Pending again and still has its node.
		p.Phase = record.PodRunning
	case problem.Container == before.Container && (problem.Obstacle == before.Obstacle && !last.Details().BackingOff ||
		p.Details().BackingOff && problem.Obstacle == record.ImagePullTimeout && aboutImage(before.Obstacle)):
		// The same trouble in other words, or a back-off that does not repeat its cause.
		problem = before
	}
	if problem != p.Details().Problem {
		p.ownRare().Problem, p.ownRare().BackingOff = problem, last.Details().BackingOff
	}
	// A pod stays in its group, even if it loses the label.
	if group := last.Details().Group; group != nil && p.Details().Group == nil {
		p.ownRare().Group = group
	}
}

func (p *Pod) ownRare() *Rare {
	if p.Rare == nil {
		p.Rare = &Rare{}
	}
	return p.Rare
}

// Overdue reports whether the pod has outlived its deletionTimestamp, as one on a lost node does for ever.
func (p *Pod) Overdue(now time.Time) bool {
	return !p.Phase.Ended() && p.DeleteBy != 0 && !now.Before(p.DeleteBy.Time())
}

// Expire ends an overdue pod, and reports whether it did.
func (p *Pod) Expire(now time.Time) bool {
	if !p.Overdue(now) {
		return false
	}
	p.Phase, p.End = record.PodRemoved, p.DeleteBy
	return true
}

// Same reports whether p and other would be reported alike.
func (p *Pod) Same(other *Pod) bool {
	if p.Facts != other.Facts || !p.Multus.Equal(other.Multus) {
		return false
	}
	a, b := p.Details(), other.Details()
	return a.Problem == b.Problem && slices.Equal(a.Claims, b.Claims) && a.Group.same(b.Group)
}
