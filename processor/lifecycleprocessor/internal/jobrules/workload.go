package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// observeWorkload applies the snapshot of a job that has an object of its own.
func (s *step) observeWorkload(status record.Status, pods []record.Pod) {
	if s.Run == nil {
		pods = s.openRunIfDue(status, pods)
	}
	if s.Run == nil {
		s.observeBetweenRuns(status, pods)
		return
	}
	if status.Suspended && (!status.End.IsZero() || s.Run.Suspension.InForce && s.Run.podsStopped(pods)) {
		// A controller makes the pods of a resume before its status stops saying suspended.
		_, pods = partition(pods, func(pod *record.Pod) bool {
			return running(pod) && active(pod) && !s.Run.has(pod) && !pod.Start.Before(status.End)
		})
	}
	inEffect, noticed := s.suspensionTakesEffect(pods), times.Earlier(s.now.UTC(), status.Noticed)
	s.recordPods(pods, noticed)
	if status.Suspended && !inEffect {
		s.Run.Suspension = Suspension{InForce: true, Began: times.Earlier(noticed, status.End).Truncate(time.Second), End: status.End, WorkloadStart: s.Run.WorkloadStart}
		status.Suspended = false
	}
	// On a resume the controller writes its new start time after it has made the pods, so the first one seen may be the old run's.
	stale := s.LastStop.Suspended && !status.StartTime.After(s.LastStop.WorkloadStart)
	if !stale && status.StartTime.After(s.Run.WorkloadStart) {
		s.Run.WorkloadStart = status.StartTime
	}
	switch {
	case status.EndsWithPods && status.Outcome == "" && !anyPod(pods, notEnded):
		s.finishWithPods(s.groupOutcome(status, pods), pods)
	case status.Active():
		s.Run.EarlyOutcome = status.EarlyOutcome
		s.noteActive(status, pods, s.Workload.UID)
	default:
		s.finishStopped(status, pods, noticed)
	}
}

func (s *step) observeBetweenRuns(status record.Status, pods []record.Pod) {
	if status.Active() {
		s.noteActive(status, pods, s.Workload.UID)
		return
	}
	if status.Outcome == record.Failed && !status.Ignored && s.Runs == 0 {
		s.reportFailureToStart(pods, s.Workload.UID)
	}
	s.LastStop.Suspended = status.Suspended && status.Outcome == ""
	s.LastStop.WorkloadStart = times.Later(s.LastStop.WorkloadStart, status.StartTime)
	s.observed = observed{}
}

// openRunIfDue returns the pods that may be in the next run.
func (s *step) openRunIfDue(status record.Status, pods []record.Pod) []record.Pod {
	if status.Ignored {
		if status.Outcome != "" && s.Runs > 0 {
			s.addEarlierPods(pods) // Its run was cancelled, and taking the annotation away must not open another for the same pods.
		}
		return pods
	}
	ran, _ := partition(pods, func(pod *record.Pod) bool {
		// An active pod of a suspended workload was seen before the resume that made it, and waits for that.
		return pod.Ran() && (!status.Suspended || !active(pod))
	})
	if s.Runs > 0 {
		ranUnseen := s.LastStop.endMoved(status) && anyPod(ran, func(pod *record.Pod) bool { return !s.isLate(status, pod) })
		if s.LastStop.ActiveSince = s.LastStop.resumed(status) || ranUnseen; !s.LastStop.ActiveSince {
			stopped, _ := partition(ran, inactive)
			s.addEarlierPods(stopped)
			return pods
		}
	}
	return s.openRunFor(s.Workload.UID, ran, pods)
}

// finishStopped finishes the open run of a workload that is no longer active.
func (s *step) finishStopped(status record.Status, pods []record.Pod, noticed time.Time) {
	outcome, reason := record.Cancelled, ReasonDeleted
	switch {
	case status.Outcome != "":
		outcome, reason = status.Outcome, status.Reason
	case status.Suspended:
		reason = ReasonSuspended
	case status.Ignored:
		s.cancel(ReasonIgnored)
		return
	default:
		outcome = cmp.Or(status.EarlyOutcome, s.Run.EarlyOutcome, outcome)
	}
	s.LastStop = Stop{
		Suspended:     status.Suspended && status.Outcome == "",
		End:           status.End,
		WorkloadStart: times.Later(times.Later(s.LastStop.WorkloadStart, s.Run.WorkloadStart), status.StartTime),
	}
	s.finishCorrectably(outcome, reason, cmp.Or(status.End, s.endOfPods(anyPod(pods, running), noticed)), cmp.Or(status.End, noticed))
	// A pod that has yet to run, or that was made after the end, may already belong to a resume.
	stopped, _ := partition(pods, func(pod *record.Pod) bool {
		return !active(pod) || (pod.Ran() && (status.End.IsZero() || !pod.Created.After(status.End)))
	})
	s.addEarlierPods(stopped)
	s.EarlierPods = sortedSet(slices.Concat(s.EarlierPods, s.LastRun.Ended))
}
