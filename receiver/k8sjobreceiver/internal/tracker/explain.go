package tracker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// Explain gives no step if the subject is nothing that is kept. The key is that of its job, if it has one.
func (t *Tracker) Explain(subject fabricapi.Subject) ([]fabricapi.Step, *Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	steps, key := t.explain(subject, now)
	if !slices.ContainsFunc(steps, func(step fabricapi.Step) bool { return step.State == fabricapi.Skipped }) {
		steps = append(steps, explainWaits(t.podsOf(subject, now), now)...)
	}
	return steps, key
}

func (t *Tracker) explain(subject fabricapi.Subject, now time.Time) ([]fabricapi.Step, *Key) {
	key := cmp.Or(subject.JobKey, subject.UID)
	if subject.Type == fabricapi.SubjectPod {
		switch p := t.pods[subject.UID]; {
		case p == nil:
			return nil, nil
		case p.job == nil:
			return []fabricapi.Step{t.explainNoJob(p, new(t.walkFromPod(p, now)))}, nil
		default:
			return append([]fabricapi.Step{explainMember(p)}, explainObstacles(p.job, []*pod{p})...), &Key{job: p.job}
		}
	}
	if j := t.jobs[key]; j != nil {
		return append([]fabricapi.Step{explainJob(j)}, explainObstacles(j, j.pods)...), &Key{job: j}
	}
	var steps []fabricapi.Step
	for p, walk := range t.podsWithoutJob(now) {
		if walk.wouldBeJob(p).UID == key {
			steps = append(steps, t.explainNoJob(p, walk))
		}
	}
	if w := t.workloads[key]; steps == nil && w != nil && !w.deleted {
		steps = append(steps, t.explainWorkloadWithoutJob(w, now))
	}
	// Its pods mostly have one reason in common.
	slices.SortFunc(steps, func(a, b fabricapi.Step) int {
		return cmp.Or(cmp.Compare(a.Detail, b.Detail), b.Until.Compare(a.Until))
	})
	return slices.CompactFunc(steps, func(a, b fabricapi.Step) bool { return a.Detail == b.Detail }), nil
}

// ExplainUnkept is for a pod that was dropped as it was read, since nothing suggests that it is in a job.
func (t *Tracker) ExplainUnkept(unkept *pods.Pod) fabricapi.Step {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &pod{Pod: unkept}
	return t.explainNoJob(p, new(t.walkFromPod(p, time.Now())))
}

// phaseTerminating is what kubectl shows for such a pod. No record has it.
const phaseTerminating record.Phase = "terminating"

func (p *pod) shownPhase() record.Phase {
	if p.terminating() {
		return phaseTerminating
	}
	return p.Phase
}

func explainJob(j *job) fabricapi.Step {
	workload, status := j.describe()
	phases := map[record.Phase]int{}
	for _, p := range j.allPods() {
		phases[p.shownPhase()]++
	}
	var facts []string
	for _, phase := range []record.Phase{record.PodRunning, record.PodPending, phaseTerminating, record.PodSucceeded, record.PodFailed} {
		if phases[phase] > 0 {
			facts = append(facts, fmt.Sprint(fabricapi.Count(phases[phase], "pod"), " ", phase))
		}
	}
	detail := fmt.Sprintf("%s has %s", workload, cmp.Or(strings.Join(facts, ", "), "no pod"))
	switch {
	case status.Outcome != "":
		detail += ", and has ended as " + string(status.Outcome)
	case status.Deleted || status.Deleting:
		detail += ", and has been deleted"
	case status.Suspended:
		detail += ", and is suspended"
	case status.ExpectedPods > 0:
		detail += fmt.Sprintf(", and asks for %d", status.ExpectedPods)
	}
	return fabricapi.Step{State: fabricapi.Seen, Detail: detail}
}

func explainMember(p *pod) fabricapi.Step {
	state := p.snapshot()
	detail := fmt.Sprintf("It is a pod of %s, and is %s", p.job.named(), p.shownPhase())
	switch {
	case state.Helper:
		detail += ". It only helps the job, and holds nothing"
	case p.Node != "":
		detail += fmt.Sprintf(" on %s with %s", p.Node, fabricapi.Count(len(state.MACs), "fabric NIC"))
	}
	if state.Problem.Reason != "" {
		detail += fmt.Sprintf(" (%s: %s)", state.Problem.Reason, state.Problem.Message)
	}
	return fabricapi.Step{State: fabricapi.Seen, Detail: detail}
}

// explainObstacles says what keeps the job, or some of these pods of it, from being reported.
func explainObstacles(j *job, members []*pod) (steps []fabricapi.Step) {
	_, status := j.describe()
	if status.Ignored {
		return []fabricapi.Step{{
			State: fabricapi.Skipped, Reason: string(SkipIgnored), Detail: "Its annotation asks for it to be left out", Fix: "Remove the annotation `fabric-jobs/ignore`",
		}}
	}
	if watch := j.scope.awaitedBy(j); watch != "" {
		steps = append(steps, awaitsWatch(watch))
	}
	if status.PodsHidden {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.HeldBack, Reason: string(SkipForbiddenKind), Fix: fabricapi.FixByCheck,
			Detail: "A kind that may lie between it and its pods may not be read, so some of them may be missing",
		})
	}
	if names := podNames(members, func(p *pod) bool { return p.Phase == record.PodRunning && p.snapshot().UnresolvedNICs > 0 }); names != nil {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: "unresolved_nics", Detail: "These pods ask for NICs that have no usable MAC: " + fabricapi.Some(names),
			Fix: "Look at their k8s.v1.cni.cncf.io/network-status annotation, or their ResourceClaims",
		})
	}
	if names := leftoverPods(status, members); names != nil {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Leftover, Fix: fixLeftover,
			Detail: "These pods outlive their finished job, so their nodes and NICs show as free: " + fabricapi.Some(names),
		})
	}
	return steps
}

const fixLeftover = "Delete them, or have their controller clean up after the job"

// leftoverPods leaves out those that are being deleted, as any job's are for a moment after its end.
func leftoverPods(status record.Status, members []*pod) []string {
	return podNames(members, func(p *pod) bool {
		return (status.Outcome != "" || status.Deleted) && p.Phase == record.PodRunning && p.Active() && !p.snapshot().Helper
	})
}

func podNames(members []*pod, wanted func(*pod) bool) (names []string) {
	for _, p := range filter(members, wanted) {
		names = append(names, p.Name)
	}
	return names
}

func awaitsWatch(what string) fabricapi.Step {
	return fabricapi.Step{
		State: fabricapi.HeldBack, Reason: "watch", Detail: "Its changes are held back until the watch of " + what + " is in step", Fix: fabricapi.FixByCheck,
	}
}

func (t *Tracker) explainNoJob(p *pod, walk *ownerWalk) fabricapi.Step {
	if step, waits := t.explainUndecided(walk, p.firstSeen); waits {
		return step
	}
	reason, cause, fix := t.explainSkip(p, walk, walk.wouldBeJob(p))
	switch {
	case reason == SkipMissingOwner && p.Phase == record.PodRunning && p.Active():
		return fabricapi.Step{
			State: fabricapi.Leftover, Reason: string(reason), Fix: fixLeftover,
			Detail: "Its pods outlive the owner that they name, so their nodes and NICs show as free",
		}
	case reason == SkipUnknownOwner && p.Phase == record.PodPending && p.WantsFabric():
		return fabricapi.Step{State: fabricapi.Waiting, Reason: "pending_pods", Detail: "It is of no known kind, so it is a job only once a pod of it has a fabric NIC"}
	}
	return fabricapi.Step{State: fabricapi.Skipped, Reason: string(reason), Detail: "It is left out: " + cause, Fix: fabricapi.Sentence(fix)}
}

func (t *Tracker) explainWorkloadWithoutJob(w *Workload, now time.Time) fabricapi.Step {
	walk := ownerWalk{namespace: w.namespace, chain: []*Workload{w}}
	t.walkOwners(&walk, w.owner, w.firstSeen, now)
	if step, waits := t.explainUndecided(&walk, w.firstSeen); waits {
		return step
	}
	step := fabricapi.Step{State: fabricapi.Skipped, Reason: string(SkipUnknownOwner), Detail: "It is no job, as none of its pods has a fabric NIC"}
	if step.Fix = "If they have, check `networks::include` and `networks::exclude`"; !t.settings.OtherWorkloads || !w.kind.Standalone() {
		step.Detail, step.Fix = "Its kind only links pods to a job, and no job is above it", "Explain one of its pods"
	}
	return step
}

// explainUndecided reports whether it is still open which job a walk leads to.
func (t *Tracker) explainUndecided(walk *ownerWalk, firstSeen time.Time) (fabricapi.Step, bool) {
	switch watch := t.scopeOf(walk.namespace).awaitedByAll(); {
	case watch != "":
		return awaitsWatch(watch), true
	case walk.behind:
		return awaitsWatch(walk.missing.Kind.ID.String()), true
	case !walk.undecided:
		return fabricapi.Step{}, false
	}
	if len(walk.chain) > 0 {
		firstSeen = walk.chain[len(walk.chain)-1].firstSeen
	}
	return fabricapi.Step{
		State: fabricapi.Waiting, Reason: string(SkipMissingOwner), Until: firstSeen.Add(ownerTimeout),
		Detail: fmt.Sprintf("It waits for an owner of the kind %s, which has not been seen", walk.missing.Kind.ID),
	}, true
}
