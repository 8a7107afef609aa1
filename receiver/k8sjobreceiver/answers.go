package k8sjobreceiver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/answers/kubeanswers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// This file turns what the receiver knows into the answers of fabric_api.

// answerer is what the receiver registers with fabric_api.
type answerer struct {
	*watches
	queue *keyqueue.Queue[tracker.Key]
}

func (a *answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindReceiver, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.Check}, Stage: a, Watcher: a})
}

// Find also reads a pod from the API server, as those that can be in no job are not kept.
func (a *answerer) Find(ctx context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	found := a.tracker.Find(name.Matches)
	var subjects []fabricapi.Subject
	for key, job := range found.Jobs {
		subjects = append(subjects, fabricapi.Subject{Type: fabricapi.SubjectJob, Kind: job.Kind.Name, Namespace: job.Namespace, Name: job.Name, UID: job.UID, JobKey: key})
	}
	for _, pod := range found.Pods {
		subjects = append(subjects, fabricapi.Subject{Type: fabricapi.SubjectPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, JobKey: pod.JobKey})
	}
	if subjects != nil {
		return subjects, nil
	}
	pod, err := a.readPod(ctx, name)
	if pod == nil {
		return nil, err
	}
	return []fabricapi.Subject{{Type: fabricapi.SubjectPod, Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)}}, nil
}

func (a *answerer) readPod(ctx context.Context, name fabricapi.Name) (*corev1.Pod, error) {
	if len(validation.IsDNS1123Label(name.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(name.Name)) > 0 || !a.tracker.Watches(name.Namespace) {
		return nil, nil
	}
	return a.client.FindPod(ctx, name.Namespace, name.Name)
}

func (a *answerer) Names(context.Context) []string { return a.tracker.Names() }

func (a *answerer) Explain(ctx context.Context, subject fabricapi.Subject) (steps []fabricapi.Step) {
	var found tracker.Inspection
	switch subject.Type {
	case fabricapi.SubjectNode:
		return nil
	case fabricapi.SubjectPod:
		found = a.tracker.InspectPod(subject.UID)
	default:
		found = a.tracker.InspectJob(cmp.Or(subject.JobKey, subject.UID))
	}
	switch {
	case found.Job != nil && subject.Type == fabricapi.SubjectPod:
		steps = append(steps, explainMember(found.Job, found.Pods[0]))
		steps = append(steps, explainObstacles(found.Job, found.Pods)...)
	case found.Job != nil:
		steps = append(steps, explainJob(found.Job, found.Pods))
		steps = append(steps, explainObstacles(found.Job, found.Pods)...)
	case found.NoJob != nil:
		steps = explainAllNoJob(found.NoJob)
	default:
		return []fabricapi.Step{a.explainUnkept(ctx, subject)}
	}
	if !slices.ContainsFunc(steps, func(step fabricapi.Step) bool { return step.State == fabricapi.Skipped }) {
		steps = append(steps, explainWaits(found.Pods, time.Now())...)
	}
	steps = append(steps, a.explainNodes(ctx, found.Pods)...)
	if found.Job != nil {
		steps = append(steps, answers.ExplainRefusal(a.queue.Refusal(found.Job.Key))...)
	}
	return steps
}

// phaseTerminating is what kubectl shows for such a pod. No record has it.
const phaseTerminating record.Phase = "terminating"

func shownPhase(p tracker.PodStatus) record.Phase {
	if p.Terminating {
		return phaseTerminating
	}
	return p.Phase
}

func explainJob(job *tracker.JobStatus, pods []tracker.PodStatus) fabricapi.Step {
	phases := map[record.Phase]int{}
	for _, p := range pods {
		phases[shownPhase(p)]++
	}
	var facts []string
	for _, phase := range []record.Phase{record.PodRunning, record.PodPending, phaseTerminating, record.PodSucceeded, record.PodFailed} {
		if phases[phase] > 0 {
			facts = append(facts, fmt.Sprint(fabricapi.Count(phases[phase], "pod"), " ", phase))
		}
	}
	detail := fmt.Sprintf("%s has %s", job.Workload, cmp.Or(strings.Join(facts, ", "), "no pod"))
	switch {
	case job.Outcome != "":
		detail += ", and has ended as " + string(job.Outcome)
	case job.Deleted || job.Deleting:
		detail += ", and has been deleted"
	case job.Suspended:
		detail += ", and is suspended"
	case job.ExpectedPods > 0:
		detail += fmt.Sprintf(", and asks for %d", job.ExpectedPods)
	}
	return fabricapi.Step{State: fabricapi.Seen, Detail: detail}
}

func explainMember(job *tracker.JobStatus, p tracker.PodStatus) fabricapi.Step {
	detail := fmt.Sprintf("It is a pod of %s, and is %s", job.Workload, shownPhase(p))
	switch {
	case p.Helper:
		detail += ". It only helps the job, and holds nothing"
	case p.Node != "":
		detail += fmt.Sprintf(" on %s with %s", p.Node, fabricapi.Count(p.NICs, "fabric NIC"))
	}
	if p.Problem.Reason != "" {
		detail += fmt.Sprintf(" (%s: %s)", p.Problem.Reason, p.Problem.Message)
	}
	return fabricapi.Step{State: fabricapi.Seen, Detail: detail}
}

const fixLeftover = "Delete them, or have their controller clean up after the job"

// explainObstacles says what keeps the job, or some of these pods of it, from being reported.
func explainObstacles(job *tracker.JobStatus, pods []tracker.PodStatus) (steps []fabricapi.Step) {
	if job.Ignored {
		return []fabricapi.Step{{
			State: fabricapi.Skipped, Reason: string(tracker.SkipIgnored), Detail: "Its annotation asks for it to be left out", Fix: "Remove the annotation `fabric-jobs/ignore`",
		}}
	}
	if job.AwaitedWatch != "" {
		steps = append(steps, awaitsWatch(job.AwaitedWatch))
	}
	if job.PodsHidden {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.HeldBack, Reason: string(tracker.SkipForbiddenKind), Fix: fabricapi.FixByCheck,
			Detail: "A kind that may lie between it and its pods may not be read, so some of them may be missing",
		})
	}
	var unresolved, leftover []string
	for _, p := range pods {
		if p.Phase == record.PodRunning && p.UnresolvedNICs > 0 {
			unresolved = append(unresolved, p.Name)
		}
		if p.Leftover {
			leftover = append(leftover, p.Name)
		}
	}
	if unresolved != nil {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: "unresolved_nics", Names: unresolved, Detail: "These pods ask for NICs that have no usable MAC: " + fabricapi.List(unresolved),
			Fix: "Look at their k8s.v1.cni.cncf.io/network-status annotation, or their ResourceClaims",
		})
	}
	if leftover != nil {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Leftover, Fix: fixLeftover,
			Names: leftover, Detail: "These pods outlive their finished job, so CloudVision shows their nodes and NICs as free: " + fabricapi.List(leftover),
		})
	}
	return steps
}

func awaitsWatch(what string) fabricapi.Step {
	return fabricapi.Step{
		State: fabricapi.HeldBack, Reason: "watch", Detail: "Its changes are held back until the watch of " + what + " is in step", Fix: fabricapi.FixByCheck,
	}
}

// explainAllNoJob says each thing once, as the pods of a workload mostly have one reason in common.
func explainAllNoJob(all []tracker.NoJob) (steps []fabricapi.Step) {
	for _, why := range all {
		steps = append(steps, explainNoJob(why))
	}
	slices.SortFunc(steps, func(a, b fabricapi.Step) int {
		return cmp.Or(cmp.Compare(a.Detail, b.Detail), b.Until.Compare(a.Until))
	})
	return slices.CompactFunc(steps, func(a, b fabricapi.Step) bool { return a.Detail == b.Detail })
}

func explainNoJob(why tracker.NoJob) fabricapi.Step {
	switch why.Case {
	case tracker.AwaitsWatch:
		return awaitsWatch(why.Awaited)
	case tracker.AwaitsOwner:
		return fabricapi.Step{
			State: fabricapi.Waiting, Reason: string(tracker.SkipMissingOwner), Until: why.Until,
			Detail: fmt.Sprintf("It waits for an owner of the kind %s, which has not been seen", why.Awaited),
		}
	case tracker.AwaitsNIC:
		return fabricapi.Step{State: fabricapi.Waiting, Reason: "pending_pods", Detail: "It is of no known kind, so it is a job only once a pod of it has a fabric NIC"}
	case tracker.OutlivesOwner:
		return fabricapi.Step{
			State: fabricapi.Leftover, Reason: string(tracker.SkipMissingOwner), Fix: fixLeftover,
			Detail: "Its pods outlive the owner that they name, so CloudVision shows their nodes and NICs as free",
		}
	case tracker.NoFabricPod:
		return fabricapi.Step{
			State: fabricapi.Skipped, Reason: string(tracker.SkipUnknownOwner), Detail: "It is no job, as none of its pods has a fabric NIC",
			Fix: "If they have, check `networks::include` and `networks::exclude`",
		}
	case tracker.OnlyALink:
		return fabricapi.Step{
			State: fabricapi.Skipped, Reason: string(tracker.SkipUnknownOwner), Detail: "Its kind only links pods to a job, and no job is above it",
			Fix: "Explain one of its pods",
		}
	default:
		return fabricapi.Step{State: fabricapi.Skipped, Reason: string(why.Reason), Detail: "It is left out: " + why.Cause, Fix: fabricapi.Sentence(why.Fix)}
	}
}

// explainWaits names the pod that has been pending longest, and the one that should have stopped first.
func explainWaits(pods []tracker.PodStatus, now time.Time) (steps []fabricapi.Step) {
	var pending, terminating []tracker.PodStatus
	for _, p := range pods {
		if p.Phase == record.PodPending && p.Active {
			pending = append(pending, p)
		}
		if p.Terminating {
			terminating = append(terminating, p)
		}
	}
	if pending != nil {
		p := slices.MinFunc(pending, func(a, b tracker.PodStatus) int {
			return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
		})
		steps = append(steps, explainPending(p, len(pending), now))
	}
	if terminating != nil {
		p := slices.MinFunc(terminating, func(a, b tracker.PodStatus) int {
			return cmp.Or(a.Deadline.Compare(b.Deadline), cmp.Compare(a.Name, b.Name))
		})
		steps = append(steps, explainTerminating(p, len(terminating), now))
	}
	return steps
}

func explainPending(p tracker.PodStatus, count int, now time.Time) fabricapi.Step {
	step := fabricapi.Step{
		State: fabricapi.Waiting, Reason: "pod_pending", Since: p.Created,
		Fix: fmt.Sprintf("`kubectl -n %s describe pod %s` has its events", p.Namespace, p.Name),
	}
	var why string
	switch {
	case p.Problem.Reason != "":
		why, step.Fix = p.Problem.Message, p.Problem.Reason.Fix()
	case p.Node == "":
		why = "it has not been scheduled"
	case !p.SandboxMade:
		// Kubernetes 1.34 says that a sandbox is made only once the images are there.
		why = "its node has yet to mount its volumes, attach its networks or pull its images"
	default:
		why = "its images are being pulled, or an init container runs"
	}
	step.Detail = fmt.Sprintf("Pod %s%s has been pending for %s, on %s: %s",
		p.Name, oneOf(count), duration.HumanDuration(now.Sub(p.Created)), cmp.Or(p.Node, "no node"), why)
	return step
}

func explainTerminating(p tracker.PodStatus, count int, now time.Time) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.Waiting, Reason: "pod_terminating"}
	step.Detail = fmt.Sprintf("Pod %s%s is terminating on %s, and keeps its NICs until it has stopped. ", p.Name, oneOf(count), cmp.Or(p.Node, "no node"))
	if now.Before(p.Deadline) {
		step.Until, step.Fix = p.Deadline, "Wait until its grace period is over"
		step.Detail += "It has " + duration.HumanDuration(p.Deadline.Sub(now)) + " left"
	} else {
		step.Since, step.Fix = p.Deadline, fmt.Sprintf("See that its node's kubelet runs. `kubectl -n %s describe pod %s` has its events", p.Namespace, p.Name)
		step.Detail += "That is overdue by " + duration.HumanDuration(now.Sub(p.Deadline))
	}
	return step
}

func oneOf(count int) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf(" (one of %d)", count)
}

// explainNodes names the nodes that are not Ready. Their pods look the same as before.
func (a *answerer) explainNodes(ctx context.Context, pods []tracker.PodStatus) []fabricapi.Step {
	byNode := map[string][]string{}
	for _, p := range pods {
		if p.Node != "" && (p.Active || p.Terminating) {
			byNode[p.Node] = append(byNode[p.Node], p.Name)
		}
	}
	if len(byNode) == 0 {
		return nil
	}
	var nodes, names []string
	notReady, _ := a.client.NodesNotReady(ctx) // `check` tells of an error.
	for _, node := range notReady {
		if byNode[node] != nil {
			nodes, names = append(nodes, node), append(names, byNode[node]...)
		}
	}
	if nodes == nil {
		return nil
	}
	return []fabricapi.Step{{
		State: fabricapi.HeldBack, Reason: kubeanswers.ReasonNodeNotReady, Fix: kubeanswers.FixNodeNotReady,
		Names: names, Detail: fmt.Sprintf("These nodes are not Ready: %s. Their pods may have stopped, or may run on unseen: %s", fabricapi.List(nodes), fabricapi.List(names)),
	}}
}

// explainUnkept is for what the tracker does not have. It reads a pod again, and takes one that it cannot read as not seen.
func (a *answerer) explainUnkept(ctx context.Context, subject fabricapi.Subject) fabricapi.Step {
	var object *corev1.Pod
	if subject.Type == fabricapi.SubjectPod {
		object, _ = a.readPod(ctx, fabricapi.Name{Namespace: subject.Namespace, Name: subject.Name})
	}
	if object == nil {
		return a.explainNotSeen(subject)
	}
	if pod := a.pods.Read(object, nil, time.Now()); pod != nil {
		return explainNoJob(a.tracker.InspectUnkept(pod))
	}
	return fabricapi.Step{State: fabricapi.Skipped, Reason: "placeholder", Detail: "It is a scheduler's placeholder, which only reserves room"}
}

func (a *answerer) explainNotSeen(subject fabricapi.Subject) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.NotSeen}
	switch behind := a.tracker.WatchesOutOfStep(subject.Namespace); {
	case subject.Namespace != "" && !a.tracker.Watches(subject.Namespace):
		step.Reason, step.Fix = "namespace_not_watched", "Add it to `namespaces`, which is the chart's value too"
		step.Detail = fmt.Sprintf("The namespace %s is not among those watched: %s", subject.Namespace, fabricapi.List(a.config.Namespaces.Names()))
		step.Names = a.config.Namespaces.Names()
	case len(behind) > 0:
		step.Reason, step.Detail, step.Fix = "watch", "It may exist unseen, as "+fabricapi.List(behind), fabricapi.FixByCheck
		step.Names = behind
	case subject.Type == fabricapi.SubjectUnknown:
		step.Detail = "No workload of a watched kind, and no pod, has that name"
		step.Fix = "If it is of another kind, explain one of its pods, as namespace/name"
	default:
		step.Detail = "The cluster no longer has it"
	}
	return step
}

func (a *answerer) OutOfStep(ctx context.Context) []string {
	watches := a.tracker.WatchesOutOfStep("")
	if watches == nil && a.tracker.Undelivered() {
		watches = append(watches, "some of the listed jobs have yet to be passed on")
	}
	for _, namespace := range a.client.MissingNamespaces(ctx, a.tracker.Survey().EmptyNamespaces) {
		watches = append(watches, "the watched namespace "+namespace+" does not exist")
	}
	return watches
}

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	listed, survey := a.tracker.Listed(), a.tracker.Survey()
	missing := a.client.MissingNamespaces(ctx, survey.EmptyNamespaces)
	namespaces := kubeanswers.CheckNamespaces(a.config.Namespaces.Names(), survey.EmptyNamespaces, missing, "job")
	if !listed && namespaces.Status == fabricapi.OK {
		namespaces.Status, namespaces.Detail = fabricapi.NotVerified, "Not every one has been listed"
	}
	return slices.Concat(
		kubeanswers.CheckReads(a.client.FailingReads(), a.tracker.WatchesOutOfStep("")),
		[]fabricapi.Check{a.checkCRDs(survey.Watched), namespaces},
		checkJobs(survey, listed),
		answers.CheckRefusals(a.queue.Refusals()),
	)
}

// checkCRDs misses only the kinds that the settings name, as no cluster has all the built-in ones.
func (a *answerer) checkCRDs(watched sets.Set[record.Kind]) fabricapi.Check {
	var served, missing []string
	for _, kind := range a.pods.Catalogue.All() {
		named := slices.ContainsFunc(a.config.Kinds, func(spec kinds.Spec) bool { return spec.Group == kind.ID.Group && spec.Kind == kind.ID.Name })
		if watched.Has(kind.ID) {
			served = append(served, kind.ID.Name)
		} else if named && !kind.Link {
			missing = append(missing, kind.ID.String())
		}
	}
	switch {
	case served == nil:
		return fabricapi.Check{Name: "crds", Status: fabricapi.NotVerified, Detail: "No kind of workload has been found yet"}
	case missing != nil:
		return fabricapi.Check{
			Name: "crds", Status: fabricapi.Warning, Names: missing, Detail: "The cluster has no namespaced kind " + fabricapi.List(missing),
			Fix: "Correct the group and kind under `kinds` (chart: `extraKinds`), or install the CRD, which needs no restart",
		}
	}
	return fabricapi.Check{Name: "crds", Status: fabricapi.OK, Names: served, Detail: "Watching " + fabricapi.List(served)}
}

func checkJobs(survey tracker.Survey, listed bool) (checks []fabricapi.Check) {
	warn := func(detail string, jobs sets.Set[string]) {
		if len(jobs) > 0 {
			names := sets.List(jobs)
			checks = append(checks, fabricapi.Check{
				Name: "jobs", Status: fabricapi.Warning, Names: names, Detail: detail + fabricapi.List(names), Fix: "Run `fabricctl explain` on each",
			})
		}
	}
	warn("These are left out: ", survey.LeftOut)
	warn("These have finished, but their pods still run: ", survey.WithLeftovers)
	if checks == nil && listed {
		return []fabricapi.Check{{Name: "jobs", Status: fabricapi.OK, Detail: fabricapi.Count(survey.Jobs, "job") + " seen, and none left out unasked"}}
	}
	return checks
}
