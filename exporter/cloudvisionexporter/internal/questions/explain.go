package questions

import (
	"context"
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// The reasons of steps that are neither an outbox.SkipReason nor a call's result.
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
	fixDryRun   = "Turn `dry_run` (chart: `cloudvision.dryRun`) off to send the nodes and the jobs that still run"
	fixRefusal  = "Mend what the reply names. The next record is tried, and `fabricctl resend` tries an open job or node now"
	fixOutdated = "A `lifecycle` processor in this collector sends each job and node again once its receiver has seen it. " +
		"For a processor in another collector, run `fabricctl resend` there"
)

// Explain implements fabricapi.Stage.
func (a *Answerer) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	var keys []outbox.Key
	switch {
	case subject.Type == fabricapi.SubjectNode:
		for _, cluster := range a.possibleClusters(subject.Cluster) {
			keys = append(keys, a.Outbox.Settings.NodeKey(subject.Name, cluster))
		}
	case subject.RunID != "":
		keys = []outbox.Key{outbox.JobKey(subject.RunID)}
	default:
		return nil
	}
	for _, k := range keys {
		held, err := a.Outbox.LookUp(ctx, k)
		switch {
		case err != nil:
			return []fabricapi.Step{{
				State: fabricapi.HeldBack, Reason: stepStorage, Detail: "What became of it cannot be read: " + err.Error(), Fix: fabricapi.FixByCheck,
			}}
		case k.Kind == outbox.KindNode && subject.Cluster != "" && held.Cluster != "" && held.Cluster != subject.Cluster:
			return []fabricapi.Step{{
				State: fabricapi.Skipped, Reason: stepOtherCluster, Fix: "Set `qualify_node_names: true` (chart: `gateway.qualifyNodeNames`)",
				Detail: fmt.Sprintf("The node of the same name in cluster %q has taken its place, as CloudVision keys nodes by name alone", held.Cluster),
			}}
		case !held.Time.IsZero():
			return a.steps(k, held)
		}
	}
	step := a.notSeenStep()
	if subject.Type == fabricapi.SubjectNode {
		step.Detail += ". A node is sent only if one of its NICs has a MAC"
	}
	return a.withDryRun(step)
}

func (a *Answerer) steps(k outbox.Key, held outbox.Entry) []fabricapi.Step {
	if held.NeverQueued(k) {
		return a.withDryRun(fabricapi.Step{
			State: fabricapi.Skipped, Reason: string(held.SkipReason), Detail: "It is not sent to CloudVision: " + held.SkipReason.Cause(),
			Since: held.Since, Fix: fixForSkip(held.SkipReason),
		})
	}
	if a.Outbox.Settings.DryRun {
		return a.withDryRun()
	}
	var steps []fabricapi.Step
	if held.Outcome.Refusal != "" {
		steps = append(steps, refusedStep(k, held))
	}
	switch {
	case held.Pending != nil:
		return append(steps, a.pendingStep(k, held))
	case held.Outcome.Refusal == "" || held.Outcome.Shortened:
		steps = append(steps, deliveredStep(k, held))
	}
	if held.SkipReason != "" && !held.Final {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Skipped, Reason: string(held.SkipReason), Since: held.Since,
			Detail: "Its last list stands in CloudVision, which takes no empty one, though now " + held.SkipReason.Cause(),
		})
	}
	if held.Outdated {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: stepOutdated, Detail: "The settings have changed, and it is sent under the new ones with its next record",
			Fix: fixOutdated,
		})
	}
	return steps
}

func (a *Answerer) withDryRun(steps ...fabricapi.Step) []fabricapi.Step {
	if !a.Outbox.Settings.DryRun {
		return steps
	}
	return append(steps, fabricapi.Step{
		State: fabricapi.Skipped, Reason: string(computejob.DryRun), Detail: "`dry_run` is on, so nothing is sent to CloudVision", Fix: fixDryRun,
	})
}

func (a *Answerer) notSeenStep() fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.NotSeen, Detail: "No record of it has been taken, or it ended longer ago than `retention`"}
	switch size, _ := a.Outbox.Backlog(); {
	case a.Intake().MissingProcessor:
		step.Fix = fixProcessor
	case a.refusesForLocation():
		step.Fix = fixLocation
	case size >= a.Outbox.Settings.MaxKeys:
		step.Fix = "The outbox is at `max_outbox_keys` and refuses new ones. `fabricctl check` says what holds it up"
	case a.droppedInvalidLately():
		step.Fix = "Its record may have been dropped as invalid. `fabricctl check` names the last that was"
	case a.Outbox.Settings.DryRun:
		step.Detail = "No record of it has been taken, or it ended in a dry run before the last restart"
	}
	return step
}

func refusedStep(k outbox.Key, held outbox.Entry) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.Rejected, Since: held.Outcome.Time}
	what := "its newest record"
	switch {
	case held.Outcome.Shortened, held.Pending != nil && held.Pending.Fallback:
		what = "its finish"
	case held.Pending != nil:
		what = "its previous record"
	case !held.Final:
		step.Fix = fixRefusal
	case k.Kind == outbox.KindNode:
		what, step.Fix = "its removal", "Delete the node in CloudVision, if it is still there"
	default:
		what, step.Fix = "its finish", "If CloudVision still shows it as running, end it with `fabricctl reconcile`"
	}
	step.Detail = "CloudVision refused " + what + ": " + held.Outcome.Refusal
	return step
}

func (a *Answerer) pendingStep(k outbox.Key, held outbox.Entry) fabricapi.Step {
	what := "Its newest record"
	if held.Pending.Fallback {
		what = "Its finish, with an incomplete list,"
	}
	obstacle := a.Sender.Obstacle(k, held.Pending)
	if obstacle.Reply == nil {
		return fabricapi.Step{
			State: fabricapi.HeldBack, Reason: stepQueued, Detail: what + " is in the outbox, and waits for its turn or for the reply", Since: held.Since,
		}
	}
	return fabricapi.Step{
		State: fabricapi.HeldBack, Reason: string(obstacle.Reply.Result), Since: held.Since, Until: obstacle.NextTry, Fix: advice(*obstacle.Reply),
		Detail: what + " is in the outbox, and is tried until it is taken. The last call failed: " + obstacle.Reply.Detail,
	}
}

func deliveredStep(k outbox.Key, held outbox.Entry) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.Delivered, Since: held.Outcome.Time}
	switch {
	case held.Outcome.Reconciled:
		step.Reason, step.Detail = stepReconciled, "It was cancelled in CloudVision by `fabricctl reconcile`, and is never sent as running again"
		step.Fix = "If it does run, CloudVision can show only its next run, as after a suspension and resume"
	case held.Outcome.Kept:
		step.Reason, step.Detail = stepOutcomeKept, "CloudVision already had its end, which stands: the collector did not see that, or its state had lost it"
	case held.Outcome.Shortened:
		step.Reason, step.Detail = stepIncompleteList, "So that the job ends, its finish was sent again with an incomplete list, which CloudVision took"
	case k.Kind == outbox.KindNode && held.Final:
		step.Detail = "CloudVision took its removal"
	case k.Kind == outbox.KindNode:
		step.Detail = "CloudVision took its inventory"
	case held.Final:
		step.Detail = "CloudVision took its finish"
	default:
		step.Detail = fmt.Sprintf("CloudVision took it as running (%s: %d)", held.List, held.Accepted.Len())
	}
	return step
}

func fixForSkip(reason outbox.SkipReason) string {
	switch reason {
	case outbox.SkipNoFabricNIC:
		return "It has no NIC of its own on the fabric. If it should be sent all the same, set `allocation: node`"
	case outbox.SkipUnresolvedNICs:
		return "Look at the pods' `k8s.v1.cni.cncf.io/network-status` annotation, or their ResourceClaims. A job on InfiniBand has no MACs, and needs `allocation: node`"
	case outbox.SkipNoNodes:
		return "The sender gave only MACs. Set `allocation: auto`"
	default:
		return "Most often it has no fabric NIC, and `allocation: node` would send it"
	}
}
