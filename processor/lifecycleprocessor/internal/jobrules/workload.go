package jobrules

import (
	"cmp"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// observeWorkload applies the snapshot of a job that has an object, whose status gives the outcome.
func (s *step) observeWorkload(status record.Status, pods []record.Pod) {
	if s.Run == nil {
		s.openRunIfDue(status, pods)
	}
	if s.Run != nil {
		if status.Suspended && !status.End.IsZero() {
			// A controller makes the pods of a resume before its status stops saying suspended.
			_, pods = partition(pods, func(pod *record.Pod) bool {
				return running(pod) && active(pod) && !s.Run.has(pod) && !pod.Start.Before(status.End)
			})
		}
		s.recordPods(pods, s.now)
		// On a resume the controller writes its new start time after it has made the pods, so the first one seen may be the old run's.
		stale := s.LastStop.Suspended && !status.StartTime.After(s.LastStop.WorkloadStart)
		if !stale && status.StartTime.After(s.Run.WorkloadStart) {
			s.Run.WorkloadStart = status.StartTime
		}
	}
	switch {
	case status.Active():
		s.noteActive(status, pods, s.Workload.UID)
	case s.Run != nil:
		s.finishStopped(status, pods, s.now)
	default:
		if status.Outcome == record.Failed && !status.Ignored && s.Runs == 0 {
			s.reportFailureToStart(pods, s.Workload.UID)
		}
		s.LastStop.Suspended = status.Suspended && status.Outcome == ""
		s.LastStop.WorkloadStart = latest(s.LastStop.WorkloadStart, status.StartTime)
		s.observed = observed{}
	}
}

func (s *step) openRunIfDue(status record.Status, pods []record.Pod) {
	if status.Ignored {
		if status.Outcome != "" && s.Runs > 0 {
			s.addEarlierPods(pods) // Its run was cancelled, and taking the annotation away must not open another for the same pods.
		}
		return
	}
	ran, _ := partition(pods, func(pod *record.Pod) bool {
		// An active pod of a suspended workload was seen before the resume that made it, and waits for that.
		return pod.Ran() && (!status.Suspended || !active(pod))
	})
	if s.Runs > 0 {
		if s.LastStop.ActiveSince = s.LastStop.activeSince(status); !s.LastStop.ActiveSince {
			s.addEarlierPods(ran)
			return
		}
	}
	if anyPod(ran, (*record.Pod).Held) {
		s.openRun(s.Workload.UID)
	}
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
	}
	s.LastStop = Stop{
		Suspended:     status.Suspended && status.Outcome == "",
		End:           status.End,
		WorkloadStart: latest(latest(s.LastStop.WorkloadStart, s.Run.WorkloadStart), status.StartTime),
	}
	s.finish(outcome, reason, cmp.Or(status.End, s.endOfPods(anyPod(pods, running), noticed)))
	// A pod that has yet to run may already belong to a resume.
	stopped, _ := partition(pods, func(pod *record.Pod) bool { return pod.Ran() || !active(pod) })
	s.addEarlierPods(stopped)
}

// finishMissedSuspension ends a run whose workload was suspended and resumed unseen, and returns the pods of the next.
func (s *step) finishMissedSuspension(status record.Status, pods []record.Pod) []record.Pod {
	if s.Run == nil || s.Run.WorkloadStart.IsZero() || !status.StartTime.After(s.Run.WorkloadStart) {
		return pods
	}
	before, after := partition(pods, func(pod *record.Pod) bool {
		return s.Run.has(pod) || pod.Ran() && !active(pod) && pod.Start.Before(status.StartTime) && pod.End.Before(status.StartTime)
	})
	if anyPod(before, active) {
		return pods // A suspension stops every pod, so there was none.
	}
	noticed := earliest(s.now, status.StartTime)
	s.recordPods(before, noticed)
	s.finishStopped(record.Status{Suspended: true}, before, noticed)
	s.LastStop.ActiveSince = true
	return after
}
