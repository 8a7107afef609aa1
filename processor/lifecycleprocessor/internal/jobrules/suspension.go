package jobrules

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// Suspension is one that has not stopped a pod of the open run, and so has not finished it.
type Suspension struct {
	InForce bool `json:"in_force,omitempty"`
	// Began and Lifted are when it was seen to come, and to be taken back.
	Began  time.Time `json:"began,omitzero"`
	Lifted time.Time `json:"lifted,omitzero"`
	// End and WorkloadStart are from the workload's status while it was in force.
	End           time.Time `json:"end,omitzero"`
	WorkloadStart time.Time `json:"workload_start,omitzero"`
}

// suspensionTakesEffect reports whether a suspension has begun to stop the pods. Their watch may have shown that first.
func (s *step) suspensionTakesEffect(pods []record.Pod) bool {
	justStopped := anyPod(pods, func(pod *record.Pod) bool { return pod.Terminating && !pod.Gone }) ||
		s.Run.LastRemoved && s.now.Sub(s.Run.LastEnd) <= s.rules.MaxWait
	return s.Run.podsStopped(pods) || justStopped && !anyPod(pods, func(pod *record.Pod) bool { return active(pod) && pod.Held() })
}

// suspensionDue is when a suspension takes effect that finds no pod to stop, but keeps the next from coming. It is zero for any other.
func (r Rules) suspensionDue(s *State) time.Time {
	if !s.Idle() || !s.Run.Suspension.InForce || !s.observed.held.empty() {
		return time.Time{}
	}
	return s.Run.Suspension.Began.Add(r.StabilityDelay)
}

// podsStopped reports whether the deletion of a pod has begun since the last snapshot.
func (r *Run) podsStopped(pods []record.Pod) bool {
	wasActive := func(uid string) bool { return !contains(r.Ended, uid) && !contains(r.Terminating, uid) }
	present := uidsOf(pods)
	return anyPod(pods, func(pod *record.Pod) bool { return stopped(pod) && wasActive(pod.UID) }) ||
		slices.ContainsFunc(r.Live, func(uid string) bool { return wasActive(uid) && !contains(present, uid) })
}

// finishLiftedSuspension ends a run whose pods were stopped by a suspension or a restart that is already over, and returns the pods of the next.
func (s *step) finishLiftedSuspension(status record.Status, pods []record.Pod) []record.Pod {
	if s.Run == nil {
		return pods
	}
	if s.Run.Suspension.InForce && !status.Suspended {
		s.Run = new(*s.Run)
		s.Run.Suspension.InForce, s.Run.Suspension.Lifted = false, s.now.UTC()
	}
	run, noticed := s.Run, s.now
	justLifted := s.now.Sub(run.Suspension.Lifted) <= s.rules.MaxWait
	isNew := func(pod *record.Pod) bool { return pod.Held() && !run.has(pod) }
	// A pod that the run never saw is its own if it ran before the given time, and has been stopped.
	splitAt := func(at time.Time) (before, after []record.Pod) {
		return partition(pods, func(pod *record.Pod) bool {
			over := deleted(pod) || (pod.Phase.Ended() && pod.End.Before(at))
			return run.has(pod) || (pod.Ran() && pod.Start.Before(at) && over)
		})
	}
	var before, after []record.Pod
	switch {
	case justLifted && run.podsStopped(pods) && (status.Active() || anyPod(pods, isNew)):
		// The controller acted on the suspension after it was taken back, or the watch of pods is behind.
		// With an outcome and no new pod, the pods were stopped for that.
		before, after = splitAt(times.Later(run.Suspension.Began, status.StartTime))
	case !run.WorkloadStart.IsZero() && status.StartTime.After(run.WorkloadStart):
		// The workload was resumed, perhaps after a suspension that the collector missed.
		before, after = splitAt(status.StartTime)
		hadActivePods, stoppedSome := len(run.Live) > len(run.Terminating), run.podsStopped(before) || anyPod(before, deleted)
		if anyPod(before, active) || (hadActivePods && !stoppedSome) {
			return pods // It stopped no pod.
		}
		noticed = times.Earlier(s.now, status.StartTime)
	default:
		return pods
	}
	s.recordPods(before, noticed)
	stop := record.Status{Suspended: true}
	if status.Restart.Reason != "" {
		stop = record.Status{Outcome: record.Cancelled, Reason: status.Restart.Reason, End: status.Restart.End}
	} else if justLifted {
		stop.End, s.Run.WorkloadStart = run.Suspension.End, run.Suspension.WorkloadStart
	}
	s.finishStopped(stop, before, noticed)
	s.LastStop.ActiveSince = true
	_, pending := partition(before, func(pod *record.Pod) bool { return contains(s.EarlierPods, pod.UID) })
	return append(after, pending...)
}
