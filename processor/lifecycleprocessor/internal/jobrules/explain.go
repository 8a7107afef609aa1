package jobrules

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Explain says what was last reported of the job, with the record at lastRecord, and what it waits for.
func (r Rules) Explain(s *State, lastRecord time.Time) (steps []fabricapi.Step) {
	switch {
	case s.Run.started():
		held := s.Run.Reported
		steps = append(steps, fabricapi.Step{State: fabricapi.Reported, Since: lastRecord, Detail: fmt.Sprintf("Run %s is running, on %s and %s",
			s.Run.ID, fabricapi.Count(len(held.Nodes), "node"), fabricapi.Count(len(held.MACs), "NIC"))})
	case s.Run == nil && s.Runs > 0:
		steps = append(steps, fabricapi.Step{State: fabricapi.Reported, Since: lastRecord, Detail: "Run " + s.RunID() + " has finished"})
	}
	if step, waits := r.explainWait(s); waits {
		steps = append(steps, step)
	}
	for _, problem := range s.observed.problems {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Blocked, Reason: string(problem.reason), Since: problem.since, Fix: problem.reason.Fix(),
			Detail: fmt.Sprintf("Pod %s cannot run on %s: %s", problem.pod.Name, cmp.Or(problem.pod.Node, "any node"), problem.pod.Message),
		})
	}
	if steps == nil {
		return []fabricapi.Step{{State: fabricapi.Skipped, Reason: "no_run", Detail: "It has had no run, and none can open while it is ignored, deleted or over"}}
	}
	return steps
}

func (r Rules) explainWait(s *State) (step fabricapi.Step, waits bool) {
	v := &s.observed
	step = fabricapi.Step{State: fabricapi.Waiting}
	switch due := r.reportDue(s); {
	case s.Run != nil && !s.hasSnapshot:
		step.Reason, step.Fix = "no_snapshot", fabricapi.FixByCheck
		step.Detail = "Its receiver has said nothing of it since the collector started, so its run stays open"
	case s.Run != nil && s.Run.Suspension.InForce:
		step.Reason, step.Since, step.Until = ReasonSuspended, s.Run.Suspension.Began, earliest(r.suspensionDue(s), r.releaseDue(s))
		step.Detail = "It is suspended, and its run ends once that stops a pod"
	case s.Idle():
		step.Reason, step.Since, step.Until = "idle_timeout", s.Run.LetGo.IdleSince, r.releaseDue(s)
		step.Detail = "It holds nothing. Its run ends after `idle_timeout`, or once another job takes one of its NICs"
	case s.Run == nil && !v.active:
		step.Reason, step.Detail = ReasonSuspended, "It is suspended, and a run opens once it is resumed and a pod runs"
		step.Fix = "Resume it. If a queue holds it, `kubectl describe` on the job or its queue's workload says why"
		return step, s.LastStop.Suspended && s.Gone.IsZero()
	case s.Run == nil && !s.NICsReleased.IsZero():
		step.Reason, step.Detail = ReasonReleased, "It has let its NICs go, and the next run opens once a pod holds one"
	case s.Run == nil:
		step.Reason, step.Detail = "no_running_pod", "A run opens once a pod runs"
		if !v.pending {
			step.Fix = "`kubectl describe` on the job says why its controller makes no pod"
		}
	case v.waiting.IsZero():
		return step, false
	case !s.Run.started() && v.pending && !v.complete:
		step.Reason, step.Since, step.Until = "pending_timeout", v.waiting, due
		step.Detail, step.Fix = "Its start waits for the pods that are pending", "If they cannot run, lower `pending_timeout` to report the rest sooner"
	default:
		step.Reason, step.Since, step.Until = "stability_delay", v.waiting, due
		step.Detail = "Its nodes or NICs have changed, and are reported once they hold still. Further changes put that off, up to `max_wait`"
	}
	return step, true
}
