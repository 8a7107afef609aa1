package lifecycleprocessor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// This file turns what the processor knows into the answers of fabric_api.

// answerer is what the processor registers with fabric_api.
type answerer struct {
	*store
	output *keyqueue.Queue[key]
	// refusals is keyqueue.Queue.Refusals for all of the processor's queues.
	refusals func() (int, error)
}

func (a *answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindProcessor, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.Check}, Stage: a, Runs: a, Resender: a})
}

// Find leaves the jobs that have only a tombstone, which has no name, to the history.
func (a *answerer) Find(_ context.Context, name fabricapi.Name) (found []fabricapi.Subject, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for k, e := range a.entries {
		subject := subjectOf(k, e)
		hasAlias := e.Job != nil && name.Namespace == "" && slices.Contains(e.Job.Workload.Aliases, name.Name)
		if subject.Name != "" && (hasAlias || name.Matches(subject.Namespace, subject.Name, subject.RunID)) {
			found = append(found, subject)
		}
	}
	return found, nil
}

func (a *answerer) Names(context.Context) (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for k, e := range a.entries {
		if subject := subjectOf(k, e); subject.Name != "" {
			names = append(names, fabricapi.FullName(subject.Namespace, subject.Name))
		}
	}
	return names
}

func subjectOf(k key, e *entry) fabricapi.Subject {
	if e.Node != nil {
		return fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: e.Resource.Cluster(), Name: e.Node.Name}
	}
	workload := e.Job.Workload
	return fabricapi.Subject{
		Type: fabricapi.SubjectJob, Kind: workload.Kind.Name, Cluster: e.Resource.Cluster(), Namespace: workload.Namespace, Name: workload.Name,
		UID: workload.UID, Alias: fabricapi.FirstAlias(workload.Aliases), JobKey: strings.TrimPrefix(string(k), jobPrefix), RunID: e.Job.RunID(),
	}
}

func (a *answerer) RunID(ctx context.Context, snapshotKey string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e, _ := a.lookUp(ctx, jobKey(snapshotKey)); e != nil { // Explain tells of an error.
		return e.Job.RunID()
	}
	return ""
}

// lookUp needs mu held. It gives nil for a key that is neither in memory nor has a tombstone.
func (s *store) lookUp(ctx context.Context, k key) (*entry, error) {
	restored, err := s.restore(ctx, []key{k})
	return cmp.Or(s.entries[k], restored[k]), err
}

func (a *answerer) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	var k key
	switch {
	case subject.Type == fabricapi.SubjectNode:
		k = nodeKey(subject.Name)
	case subject.JobKey != "" || subject.Type == fabricapi.SubjectJob:
		k = jobKey(cmp.Or(subject.JobKey, subject.UID, subject.RunID))
	default:
		return nil
	}
	return append(a.explain(ctx, k), answers.ExplainRefusal(a.output.Refusal(k))...)
}

func (s *store) explain(ctx context.Context, k key) (steps []fabricapi.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e, err := s.lookUp(ctx, k); {
	case err != nil:
		steps = append(steps, fabricapi.Step{State: fabricapi.NotSeen, Reason: "storage", Detail: "Its state cannot be read: " + err.Error(), Fix: fabricapi.FixByCheck})
	case e == nil:
		steps = append(steps, fabricapi.Step{State: fabricapi.NotSeen, Detail: "No receiver has passed it on, or it has been gone for longer than `retention`"})
	case e.Job != nil:
		rules := s.rulesFor(e)
		if steps = explainJob(e.Job, rules.Status(e.Job), e.LastTime); e.idle() && rules != s.jobRules {
			steps = append(steps, fabricapi.Step{
				State: fabricapi.HeldBack, Reason: "out_of_sight", Fix: fabricapi.FixByCheck, Detail: "`idle_timeout` waits, as the job may have a new pod that cannot be seen yet",
			})
		}
	default:
		steps = explainNode(e.Node, s.nodeRules.Due(e.Node), e.LastTime)
	}
	if s.report.writesFail || s.report.readsFail {
		steps = append(steps, fabricapi.Step{State: fabricapi.HeldBack, Reason: "storage", Detail: "Every change waits, as the state cannot be read or saved", Fix: fabricapi.FixByCheck})
	}
	return steps
}

func explainJob(job *jobrules.State, status jobrules.Status, lastRecord time.Time) (steps []fabricapi.Step) {
	runID, describe := job.RunID(), describeWait
	if job.Workload.Namespace == "" {
		describe = describeWaitWithoutPods
	}
	switch status.Reported {
	case jobrules.StageRunning:
		steps = append(steps, fabricapi.Step{State: fabricapi.Reported, Since: lastRecord, Detail: fmt.Sprintf("Run %s is running, on %s and %s",
			runID, fabricapi.Count(status.Nodes, "node"), fabricapi.Count(status.NICs, "NIC"))})
	case jobrules.StageFinished:
		steps = append(steps, fabricapi.Step{State: fabricapi.Reported, Since: lastRecord, Detail: "Run " + runID + " has finished"})
	case jobrules.StageWaiting:
	}
	if status.Wait != jobrules.NoWait {
		step := fabricapi.Step{State: fabricapi.Waiting, Since: status.Since, Until: status.Until}
		step.Reason, step.Detail, step.Fix = describe(status.Wait)
		steps = append(steps, step)
	}
	for _, pod := range status.Blocked {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Blocked, Reason: string(pod.Reason), Since: pod.Since, Fix: pod.Reason.Fix(),
			Detail: fmt.Sprintf("Pod %s cannot run on %s: %s", pod.Name, cmp.Or(pod.Node, "any node"), pod.Message),
		})
	}
	if steps == nil {
		return []fabricapi.Step{{State: fabricapi.Skipped, Reason: "no_run", Detail: "It has had no run, and none can open while it is ignored, deleted or over"}}
	}
	return steps
}

func describeWait(wait jobrules.Wait) (reason, detail, fix string) {
	switch wait {
	case jobrules.WaitSnapshot:
		return "no_snapshot", "Its receiver has said nothing of it since the collector started, so its run stays open", fabricapi.FixByCheck
	case jobrules.WaitSuspension:
		return jobrules.ReasonSuspended, "It is suspended, and its run ends once that stops a pod", ""
	case jobrules.WaitIdleTimeout:
		return "idle_timeout", "It holds nothing. Its run ends after `idle_timeout`, or once another job takes one of its NICs", ""
	case jobrules.WaitResume:
		return jobrules.ReasonSuspended, "It is suspended, and a run opens once it is resumed and a pod runs",
			"Resume it. If a queue holds it, `kubectl describe` on the job or its queue's workload says why"
	case jobrules.WaitNIC:
		return jobrules.ReasonReleased, "It has let its NICs go, and the next run opens once a pod holds one", ""
	case jobrules.WaitPod:
		return "no_running_pod", "A run opens once a pod runs", "`kubectl describe` on the job says why its controller makes no pod"
	case jobrules.WaitRunningPod:
		return "no_running_pod", "A run opens once a pod runs", ""
	case jobrules.WaitPendingTimeout:
		return "pending_timeout", "Its start waits for the pods that are pending", "If they cannot run, lower `pending_timeout` to report the rest sooner"
	default:
		return "stability_delay", "Its nodes or NICs have changed, and are reported once they hold still. Further changes put that off, up to `max_wait`", ""
	}
}

// describeWaitWithoutPods is for a job outside Kubernetes.
func describeWaitWithoutPods(wait jobrules.Wait) (reason, detail, fix string) {
	switch wait {
	case jobrules.WaitSuspension:
		return jobrules.ReasonSuspended, "It is suspended, and its run ends once it lets go of a node", ""
	case jobrules.WaitResume:
		return jobrules.ReasonSuspended, "It is suspended or back in its queue, and a run opens once it runs", ""
	case jobrules.WaitNIC, jobrules.WaitPod, jobrules.WaitRunningPod:
		return "not_running", "A run opens once it runs on a node", ""
	case jobrules.WaitPendingTimeout:
		return "pending_timeout", "Its start waits for the nodes that are not ready", ""
	default:
		return describeWait(wait)
	}
}

func explainNode(node *noderules.State, due, lastRecord time.Time) []fabricapi.Step {
	if len(node.Interfaces) == 0 {
		return []fabricapi.Step{{State: fabricapi.Reported, Since: node.Removed, Detail: "It has been removed"}}
	}
	steps := []fabricapi.Step{{State: fabricapi.Reported, Since: lastRecord, Detail: "Its inventory has " + fabricapi.Count(len(node.Interfaces), "NIC")}}
	switch {
	case !node.HasSnapshot():
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: "no_snapshot", Fix: fabricapi.FixByCheck,
			Detail: "Its receiver has said nothing of it since the collector started, so that inventory stands",
		})
	case !node.StateGone.IsZero():
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: "node_grace_period", Since: node.StateGone, Until: due,
			Detail: "Its state object is gone. It is removed after `node_grace_period`, or once its Node is gone too",
		})
	}
	return steps
}

func (a *answerer) OpenRuns() (ids []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.entries {
		if e.Job != nil && e.Job.Stage() != jobrules.StageFinished {
			ids = append(ids, e.Job.ComingID())
		}
		for _, event := range e.unsent {
			if event.Job != nil {
				ids = append(ids, event.Job.ID)
			}
		}
	}
	return ids
}

func (a *answerer) WaitingJobs() (jobs []fabricapi.WaitingJob) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.entries {
		if e.Job == nil {
			continue
		}
		status := a.rulesFor(e).Status(e.Job)
		if status.Reported == jobrules.StageRunning || status.Wait == jobrules.NoWait {
			continue
		}
		// The last step is a pod that is blocked, if there is one, and else what the job waits for.
		steps, workload := explainJob(e.Job, status, e.LastTime), e.Job.Workload
		step := steps[len(steps)-1]
		jobs = append(jobs, fabricapi.WaitingJob{
			Cluster: e.Resource.Cluster(), Namespace: workload.Namespace, Name: workload.Name, Kind: workload.Kind.Name, Queue: workload.Queue,
			State: step.State, Reason: step.Reason, Detail: step.Detail, Since: step.Since, Fix: step.Fix,
		})
	}
	return jobs
}

func (a *answerer) Resend(context.Context) (keys fabricapi.Keys, _ error) {
	keys.Runs, keys.Nodes = a.repeatAll(resend)
	return keys, nil
}

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	storage := answers.CheckStorage(a.storage.Probe(ctx))
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Concat([]fabricapi.Check{storage, checkJobNICs(a.findUnlistedNICs())}, checkLeftOpen(a.leftOpen()), answers.CheckRefusals(a.refusals()))
}

func checkJobNICs(found unlistedNICs) fabricapi.Check {
	var unlisted []string
	for node, addr := range found.examples {
		unlisted = append(unlisted, addr.String()+" on "+node)
	}
	check := fabricapi.Check{Name: "job_nics", Status: fabricapi.OK, Detail: "Every NIC that a job holds, or its master, is in its node's inventory"}
	switch {
	case !found.anyNode:
		check.Status, check.Detail = fabricapi.NotVerified, "No node has an inventory"
	case found.nodesWithout != nil:
		check.Status, check.Detail = fabricapi.Failed, "Jobs hold NICs on nodes that have no inventory: "+fabricapi.List(found.nodesWithout)
		check.Names = found.nodesWithout
		check.Fix = "Run `fabricctl explain` on one of the nodes. If that network is not the fabric, put it in k8s_job's `networks::exclude`"
	case found.hostsWithout != nil:
		check.Status, check.Detail = fabricapi.Warning, "Jobs run on nodes that have no inventory, so their ports are not known: "+fabricapi.List(found.hostsWithout)
		check.Names = found.hostsWithout
		check.Fix = "Run the agent on those nodes. If it runs there, it reports them under other names: give it `--node-name`"
	case unlisted != nil:
		check.Status, check.Detail = fabricapi.Warning, "Jobs hold NICs that are in no inventory, so their switch ports may only be inferred; one for each node: "+fabricapi.List(unlisted)
		check.Names = unlisted
		check.Fix = "If they are VFs, set node_state's `interface_type: all`. A macvlan needs a `master` in its NetworkAttachmentDefinition. For a network that is not the fabric, use k8s_job's `networks::exclude`"
	}
	return check
}

func checkLeftOpen(jobs []record.Workload) []fabricapi.Check {
	if jobs == nil {
		return nil
	}
	var names []string
	for _, job := range jobs {
		names = append(names, fabricapi.FullName(job.Namespace, job.Name))
	}
	return []fabricapi.Check{{
		Name: "open_runs", Status: fabricapi.Warning, Names: names, Detail: "No receiver has spoken of these jobs since the start, so they stay open: " + fabricapi.List(names),
		Fix: "Until they have ended, run a receiver of the name that reported them, with settings that take them in",
	}}
}
