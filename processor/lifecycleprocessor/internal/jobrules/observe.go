package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// step is one application of the rules, to its own copy of the state.
type step struct {
	State
	rules      Rules
	now        time.Time
	events     []record.Event
	overflowed bool
}

func (s *step) result() Result {
	return Result{State: s.State, Events: s.events, Overflowed: s.overflowed}
}

// Observe applies a snapshot.
func (r Rules) Observe(state State, snapshot *record.JobSnapshot, now time.Time) Result {
	status := snapshot.Status
	if !snapshot.Ownerless() && status.Deleted && !state.Gone.IsZero() && state.Runs > 0 {
		// Its pods are forgotten, so a repeat of its last snapshot would pass for a new run.
		return Result{State: state}
	}
	s := &step{State: state, rules: r, now: now}
	s.Workload = snapshot.Workload
	fresh := s.setAsideSpent(snapshot.Pods)

	if s.Run != nil && s.GroupBy != snapshot.GroupBy && status.Active() && !anyPod(fresh, s.Run.has) {
		s.release(ReasonGroupByChanged)
	}
	s.GroupBy = snapshot.GroupBy

	if snapshot.Ownerless() {
		s.followGroup(status, fresh)
	} else {
		s.followWorkload(status, s.finishMissedSuspension(status, fresh))
	}

	if status.Deleted && !anyPod(snapshot.Pods, func(pod *record.Pod) bool { return !pod.Gone }) {
		s.markGone()
		if snapshot.Ownerless() {
			s.Blocked = nil // Pods that take up the name again are another job.
		} else {
			s.Spent = nil
		}
	} else {
		s.Gone = time.Time{}
	}
	s.fireTimers()
	return s.result()
}

// Vanish applies the news that the job is no longer there, and that nothing says how it ended.
func (r Rules) Vanish(state State, reason string, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	if s.Run != nil {
		s.release(reason)
	}
	s.markGone()
	return s.result()
}

func (s *step) markGone() {
	s.view = view{}
	if s.Gone.IsZero() {
		s.Gone = s.now.UTC()
	}
}

// setAsideSpent returns the pods of no earlier run, and forgets the spent pods that are no longer there.
// A snapshot without any pod proves nothing: the kind between the workload and its pods may be unreadable.
func (s *step) setAsideSpent(pods []record.Pod) []record.Pod {
	if len(s.Spent) == 0 || len(pods) == 0 {
		return pods
	}
	spent, fresh := partition(pods, func(pod *record.Pod) bool { return contains(s.Spent, pod.UID) })
	s.Spent = nil
	s.spend(spent)
	return fresh
}

func (s *step) spend(pods []record.Pod) {
	if len(pods) == 0 {
		return
	}
	spent := slices.Clone(s.Spent)
	for i := range pods {
		spent = append(spent, pods[i].UID)
	}
	s.Spent = sortedSet(spent)
}

func (s *step) followWorkload(status record.Status, pods []record.Pod) {
	if s.Run == nil {
		s.considerNewRun(status, pods)
	}
	if s.Run != nil {
		if status.Suspended && !status.End.IsZero() {
			// A controller makes the pods of a resume before its status stops saying suspended.
			_, pods = partition(pods, func(pod *record.Pod) bool {
				return running(pod) && staying(pod) && !s.Run.has(pod) && !pod.Start.Before(status.End)
			})
		}
		s.absorb(pods, s.now)
		// On a resume the controller writes its new start time after it has made the pods, so the first one seen may be the old run's.
		stale := s.Pause.Suspended && !status.Activated.After(s.Pause.Activated)
		if !stale && status.Activated.After(s.Run.Activated) {
			s.Run.Activated = status.Activated
		}
	}
	switch {
	case status.Active():
		s.look(status, pods, s.Workload.UID)
	case s.Run != nil:
		s.stop(status, pods, s.now)
	default:
		if status.Outcome == record.Failed && !status.Ignored && s.Runs == 0 {
			s.reportFailureToStart(pods, s.Workload.UID)
		}
		s.Pause.Suspended = status.Suspended && status.Outcome == ""
		s.Pause.Activated = latest(s.Pause.Activated, status.Activated)
		s.view = view{}
	}
}

func (s *step) considerNewRun(status record.Status, pods []record.Pod) {
	if status.Ignored {
		if status.Outcome != "" && s.Runs > 0 {
			s.spend(pods) // Its run was cancelled, and heeding it again must not make another of the same pods.
		}
		return
	}
	ran, _ := partition(pods, func(pod *record.Pod) bool {
		// A pod that runs undisturbed in a suspended workload is ahead of the news of a resume.
		return pod.Ran() && (!status.Suspended || !staying(pod))
	})
	if s.Runs > 0 {
		if s.Pause.Over = s.Pause.endedBy(status); !s.Pause.Over {
			s.spend(ran)
			return
		}
	}
	if anyPod(ran, claims) {
		s.open(s.Workload.UID)
	}
}

// stop finishes the open run of a workload that is no longer active.
func (s *step) stop(status record.Status, pods []record.Pod, noticed time.Time) {
	outcome, reason := record.Cancelled, ReasonDeleted
	switch {
	case status.Outcome != "":
		outcome, reason = status.Outcome, status.Reason
	case status.Suspended:
		reason = ReasonSuspended
	case status.Ignored:
		s.release(ReasonIgnored)
		return
	}
	s.Pause = Pause{
		Suspended: status.Suspended && status.Outcome == "",
		End:       status.End,
		Activated: latest(latest(s.Pause.Activated, s.Run.Activated), status.Activated),
	}
	s.finish(outcome, reason, cmp.Or(status.End, s.endOfPods(anyPod(pods, running), noticed)))
	// A pod that has yet to run may already belong to a resume.
	over, _ := partition(pods, func(pod *record.Pod) bool { return pod.Ran() || !staying(pod) })
	s.spend(over)
}

// finishMissedSuspension ends a run whose workload was suspended and resumed unseen, and returns the pods of the next.
func (s *step) finishMissedSuspension(status record.Status, pods []record.Pod) []record.Pod {
	if s.Run == nil || s.Run.Activated.IsZero() || !status.Activated.After(s.Run.Activated) {
		return pods
	}
	before, after := partition(pods, func(pod *record.Pod) bool {
		return s.Run.has(pod) || pod.Ran() && !staying(pod) && pod.Start.Before(status.Activated) && pod.End.Before(status.Activated)
	})
	if anyPod(before, staying) {
		return pods // A suspension spares no pod.
	}
	noticed := earliest(s.now, status.Activated)
	s.absorb(before, noticed)
	s.stop(record.Status{Suspended: true}, before, noticed)
	s.Pause.Over = true
	return after
}

func running(pod *record.Pod) bool { return pod.Phase == record.PodRunning }

func staying(pod *record.Pod) bool { return !pod.Phase.Ended() && !pod.Terminating }

func claims(pod *record.Pod) bool { return pod.Ran() && !pod.Helper && pod.Node != "" }

func anyPod(pods []record.Pod, test func(*record.Pod) bool) bool { return countPods(pods, test) > 0 }

func countPods(pods []record.Pod, test func(*record.Pod) bool) int {
	count := 0
	for i := range pods {
		if test(&pods[i]) {
			count++
		}
	}
	return count
}

func partition(pods []record.Pod, test func(*record.Pod) bool) (yes, no []record.Pod) {
	for i := range pods {
		if test(&pods[i]) {
			yes = append(yes, pods[i])
		} else {
			no = append(no, pods[i])
		}
	}
	return yes, no
}
