package jobrules

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// Status is what was last reported of a job, and what it waits for.
type Status struct {
	// Reported is the stage of its last record, or StageWaiting if it has none of its open run.
	Reported Stage
	// Nodes and NICs count what it was last reported to run on.
	Nodes, NICs int
	Wait        Wait
	// Since is when the wait began, and Until when it ends at the latest. Either may be zero.
	Since, Until time.Time
	Blocked      []BlockedPod
}

// Wait is what a job waits for.
type Wait int

// The things that a job can wait for.
const (
	NoWait Wait = iota
	// WaitSnapshot is an open run that has had none since the start.
	WaitSnapshot
	// WaitSuspension is an open run whose suspension has yet to stop a pod.
	WaitSuspension
	WaitIdleTimeout
	WaitResume
	// WaitNIC is a job whose last run was released.
	WaitNIC
	// WaitPod has no pod that is pending, and WaitRunningPod has one.
	WaitPod
	WaitRunningPod
	WaitPendingTimeout
	WaitStabilityDelay
)

// BlockedPod is a pod that cannot run.
type BlockedPod struct {
	Reason              record.BlockReason
	Since               time.Time
	Name, Node, Message string
}

// Status changes nothing.
func (r Rules) Status(s *State) Status {
	status := Status{Reported: StageWaiting}
	switch {
	case s.Run.started():
		status.Reported, status.Nodes, status.NICs = StageRunning, len(s.Run.Reported.Nodes), len(s.Run.Reported.MACs)
	case s.Run == nil && s.Runs > 0:
		status.Reported = StageFinished
	}
	if s.Run == nil {
		status.Wait = s.waitForRun()
	} else {
		status.Wait, status.Since, status.Until = r.waitOfRun(s)
	}
	for _, p := range s.observed.problems {
		status.Blocked = append(status.Blocked, BlockedPod{Reason: p.reason, Since: p.since, Name: p.pod.Name, Node: p.pod.Node, Message: p.pod.Message})
	}
	return status
}

func (s *State) waitForRun() Wait {
	switch v := &s.observed; {
	case !v.active && s.LastStop.Suspended && s.Gone.IsZero():
		return WaitResume
	case !v.active:
		return NoWait
	case !s.NICsReleased.IsZero():
		return WaitNIC
	case v.pending:
		return WaitRunningPod
	}
	return WaitPod
}

func (r Rules) waitOfRun(s *State) (wait Wait, since, until time.Time) {
	switch v := &s.observed; {
	case !s.hasSnapshot:
		return WaitSnapshot, since, until
	case s.Run.Suspension.InForce:
		return WaitSuspension, s.Run.Suspension.Began, times.Earlier(r.suspensionDue(s), r.releaseDue(s))
	case s.Idle():
		return WaitIdleTimeout, s.Run.LetGo.IdleSince, r.releaseDue(s)
	case v.waiting.IsZero():
		return NoWait, since, until
	case !s.Run.started() && v.pending && !v.complete:
		return WaitPendingTimeout, v.waiting, r.reportDue(s)
	default:
		return WaitStabilityDelay, v.waiting, r.reportDue(s)
	}
}
