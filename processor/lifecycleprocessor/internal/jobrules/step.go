package jobrules

import (
	"cmp"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// step is one application of the rules, to its own copy of the state.
type step struct {
	State
	rules      Rules
	now        time.Time
	events     []record.Event
	members    []Membership
	overflowed bool
	// partial is set if the snapshot leaves out pods that have ended.
	partial bool
}

func (s *step) result() Result {
	return Result{State: s.State, Events: s.events, Members: s.members, Overflowed: s.overflowed}
}

// Observe applies a snapshot.
func (r Rules) Observe(state State, snapshot *record.JobSnapshot, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	s.observe(snapshot)
	return s.result()
}

func (s *step) observe(snapshot *record.JobSnapshot) {
	status, group := snapshot.Status, snapshot.IsPodGroup()
	s.hasSnapshot, s.partial = true, status.SettledPods > 0
	pods := s.correctFinish(status, snapshot.Pods)
	if status.Numbered && status.StartTime.After(s.LastStop.WorkloadStart) {
		s.Gone = time.Time{} // The number has been given to another job, which may be gone too by now.
	}
	if s.Runs > 0 && !s.HasOnlyPods() && !s.Gone.IsZero() && (status.Deleted || status.EndsWithPods) {
		// The workload's pods may be forgotten, so a repeat of its last snapshot, or a pod that still names it, would open a new run.
		return
	}
	if status.EndsWithPods && !s.EndsWithPods && s.Run != nil {
		s.Run = new(*s.Run)
		s.Run.PodFailed = false // Its controller has dealt with the failures so far.
	}
	s.Workload, s.EndsWithPods, s.Leader = snapshot.Workload, status.EndsWithPods, status.Leader
	s.MayReturn, s.Numbered = s.MayReturn || status.MayReturn, s.Numbered || status.Numbered

	if s.Run != nil && s.GroupBy != snapshot.GroupBy && status.Active() && !anyPod(pods, s.Run.has) {
		s.cancel(ReasonGroupByChanged)
	}
	s.GroupBy = snapshot.GroupBy

	switch {
	case group:
		s.observeGroup(status, pods)
	case status.PodsHidden && status.Active() && len(snapshot.Pods) == 0 && s.Run != nil && len(s.Run.Live) > 0:
		// Its pods may still run behind the forbidden kind, so the run must not turn idle.
	default:
		s.observeWorkload(status, s.finishLiftedSuspension(status, pods))
	}

	if status.Deleted && !anyPod(snapshot.Pods, exists) {
		s.PodsMayExist = false
		if s.markGone(); group {
			s.Blocked = nil // Pods that take up the name again are another job.
		}
	} else {
		s.Gone = time.Time{}
	}
	s.fireTimers()
}

// Vanish applies a marker that shows the job to be gone. Nothing says how it ended, so an open run is cancelled,
// unless it had an early outcome.
func (r Rules) Vanish(state State, reason string, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	s.vanish(reason)
	return s.result()
}

func (s *step) vanish(reason string) {
	if s.Run != nil && s.Run.EarlyOutcome != "" && reason == ReasonVanished {
		s.finish(s.Run.EarlyOutcome, reason, s.endOfPods(len(s.Run.Live) > 0, s.now))
	} else if s.Run != nil {
		s.cancel(reason)
	}
	s.PodsMayExist = s.HasOnlyPods() || reason != ReasonVanished
	s.markGone()
}

func (s *step) markGone() {
	s.observed = observed{}
	if s.LastRun == nil && !s.HasOnlyPods() && !s.PodsMayExist {
		s.EarlierPods = nil // A deleted workload opens no run, so only a correction needs them.
	}
	if s.Gone.IsZero() {
		s.Gone = s.now.UTC()
	}
}

// dropEarlierPods returns the pods of no earlier run, and forgets those of earlier runs that no longer exist.
// A snapshot without any pod proves nothing: the kind between the workload and its pods may be unreadable.
func (s *step) dropEarlierPods(status record.Status, pods []record.Pod) []record.Pod {
	if len(s.EarlierPods) == 0 || len(pods) == 0 {
		return pods
	}
	earlier, current := partition(pods, func(pod *record.Pod) bool { return contains(s.EarlierPods, pod.UID) })
	if !status.PodsHidden && !s.partial {
		s.EarlierPods = uidsOf(earlier)
	}
	return current
}

func (s *step) addEarlierPods(pods []record.Pod) {
	s.EarlierPods = merge(s.EarlierPods, missing(s.EarlierPods, uidsOf(pods), cmp.Compare), cmp.Compare)
}
