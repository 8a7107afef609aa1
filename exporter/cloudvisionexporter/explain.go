package cloudvisionexporter

import (
	"context"
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// The reasons of steps that are neither a skipReason nor a call's result.
const (
	stepQueued         = "queued"
	stepOutdated       = "outdated"
	stepIncompleteList = "incomplete_list"
	stepReconciled     = "reconciled"
	stepOutcomeKept    = "outcome_kept"
	stepOtherCluster   = "other_cluster"
	stepStorage        = "storage"
)

const (
	fixDryRun  = "Turn `dry_run` (chart: `cloudvision.dryRun`) off to send the nodes and the jobs that still run"
	fixRefusal = "Mend what the reply names. The next record is tried, and `fabricctl resend` tries an open job or node now"
)

// Explain implements fabricapi.Explainer.
func (e *cloudVisionExporter) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	var keys []key
	switch {
	case subject.Type == fabricapi.SubjectNode:
		for _, cluster := range e.possibleClusters(subject.Cluster) {
			keys = append(keys, e.keyOfNode(subject.Name, cluster))
		}
	case subject.RunID != "":
		keys = []key{{jobKey, subject.RunID}}
	default:
		return nil
	}
	for _, k := range keys {
		held, err := e.outbox.lookUp(ctx, k)
		switch {
		case err != nil:
			return []fabricapi.Step{{
				State: fabricapi.HeldBack, Reason: stepStorage, Detail: "What became of it cannot be read: " + err.Error(), Fix: fabricapi.FixByCheck,
			}}
		case k.kind == nodeKey && subject.Cluster != "" && held.Cluster != "" && held.Cluster != subject.Cluster:
			return []fabricapi.Step{{
				State: fabricapi.Skipped, Reason: stepOtherCluster, Fix: "Set `qualify_node_names: true` (chart: `gateway.qualifyNodeNames`)",
				Detail: fmt.Sprintf("The node of the same name in cluster %q has taken its place, as CloudVision keys nodes by name alone", held.Cluster),
			}}
		case !held.Time.IsZero():
			return e.steps(k, held)
		}
	}
	return e.withDryRun(e.notSeenStep())
}

func (e *cloudVisionExporter) steps(k key, held entry) []fabricapi.Step {
	if held.neverQueued(k) {
		return e.withDryRun(fabricapi.Step{
			State: fabricapi.Skipped, Reason: string(held.SkipReason), Detail: "It is not sent to CloudVision: " + held.SkipReason.cause(),
			Since: held.Since, Fix: held.SkipReason.fix(),
		})
	}
	if e.config.DryRun {
		return e.withDryRun()
	}
	var steps []fabricapi.Step
	if held.Outcome.Refusal != "" {
		steps = append(steps, refusedStep(k, held))
	}
	switch {
	case held.Pending != nil:
		return append(steps, e.pendingStep(k, held))
	case held.Outcome.Refusal == "" || held.Outcome.Shortened:
		steps = append(steps, deliveredStep(k, held))
	}
	if held.SkipReason != "" && !held.Final {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Skipped, Reason: string(held.SkipReason), Since: held.Since,
			Detail: "Its last list stands in CloudVision, which takes no empty one, though now " + held.SkipReason.cause(),
		})
	}
	if held.Outdated {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: stepOutdated, Detail: "The settings have changed, and it is sent under the new ones with its next record",
			Fix: "Run `fabricctl resend` on the collector that reports it",
		})
	}
	return steps
}

func (e *cloudVisionExporter) withDryRun(steps ...fabricapi.Step) []fabricapi.Step {
	if !e.config.DryRun {
		return steps
	}
	return append(steps, fabricapi.Step{
		State: fabricapi.Skipped, Reason: string(resultDryRun), Detail: "`dry_run` is on, so nothing is sent to CloudVision", Fix: fixDryRun,
	})
}

func (e *cloudVisionExporter) notSeenStep() fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.NotSeen, Detail: "No record of it has been taken, or it ended longer ago than `retention`"}
	switch size, _ := e.outbox.backlog(); {
	case e.missingProcessor.Load():
		step.Fix = fixProcessor
	case e.refusesForLocation():
		step.Fix = fixLocation
	case size >= e.config.MaxOutboxKeys:
		step.Fix = "The outbox is at `max_outbox_keys` and refuses new ones. `fabricctl check` says what holds it up"
	case e.droppedInvalidLately():
		step.Fix = "Its record may have been dropped as invalid. `fabricctl check` names the last that was"
	case e.config.DryRun:
		step.Detail = "No record of it has been taken, or it ended in a dry run before the last restart"
	}
	return step
}

func refusedStep(k key, held entry) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.Rejected, Since: held.Outcome.Time}
	what := "its newest record"
	switch {
	case held.Outcome.Shortened, held.Pending != nil && held.Pending.Fallback:
		what = "its finish"
	case held.Pending != nil:
		what = "its previous record"
	case !held.Final:
		step.Fix = fixRefusal
	case k.kind == nodeKey:
		what, step.Fix = "its removal", "Delete the node in CloudVision, if it is still there"
	default:
		what, step.Fix = "its finish", "If CloudVision still shows it as running, end it with `fabricctl reconcile`"
	}
	step.Detail = "CloudVision refused " + what + ": " + held.Outcome.Refusal
	return step
}

func (e *cloudVisionExporter) pendingStep(k key, held entry) fabricapi.Step {
	what := "Its newest record"
	if held.Pending.Fallback {
		what = "Its finish, with an incomplete list,"
	}
	obstacle := e.sender.obstacle(k, held.Pending)
	if obstacle.reply == nil {
		return fabricapi.Step{
			State: fabricapi.HeldBack, Reason: stepQueued, Detail: what + " is in the outbox, and waits for its turn or for the reply", Since: held.Since,
		}
	}
	return fabricapi.Step{
		State: fabricapi.HeldBack, Reason: string(obstacle.reply.result), Since: held.Since, Until: obstacle.nextTry, Fix: obstacle.reply.advice(),
		Detail: what + " is in the outbox, and is tried until it is taken. The last call failed: " + obstacle.reply.detail,
	}
}

func deliveredStep(k key, held entry) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.Delivered, Since: held.Outcome.Time}
	switch {
	case held.Outcome.Reconciled:
		step.Reason, step.Detail = stepReconciled, "It was cancelled in CloudVision by `fabricctl reconcile`, and is never sent as running again"
		step.Fix = "If it does run, CloudVision can show only its next run, as after a suspension and resume"
	case held.Outcome.Kept:
		step.Reason, step.Detail = stepOutcomeKept, "CloudVision already had its end, which stands: the collector did not see that, or its state had lost it"
	case held.Outcome.Shortened:
		step.Reason, step.Detail = stepIncompleteList, "So that the job ends, its finish was sent again with an incomplete list, which CloudVision took"
	case k.kind == nodeKey && held.Final:
		step.Detail = "CloudVision took its removal"
	case k.kind == nodeKey && step.Since.IsZero():
		step.Detail = "An earlier release sent its inventory, and stored neither the reply nor its time"
	case k.kind == nodeKey:
		step.Detail = "CloudVision took its inventory"
	case held.Final:
		step.Detail = "CloudVision took its finish"
	default:
		step.Detail = fmt.Sprintf("CloudVision took it as running (%s: %d)", held.List, held.Accepted.len())
	}
	return step
}
