package tracker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file names the pods that a job waits for, to start or to stop.

func (p *pod) pending() bool { return p.Phase == record.PodPending && p.Active() }

// terminating lasts until its node says that it has stopped, which may be long after its run has let it go.
func (p *pod) terminating() bool { return p.DeletionTime != 0 && !p.gone && !p.Sandbox.Stopped }

// explainWaits names the pod that has been pending longest, and the one that should have stopped first.
func explainWaits(members []*pod, now time.Time) (steps []fabricapi.Step) {
	if waiting := filter(members, (*pod).pending); waiting != nil {
		p := slices.MinFunc(waiting, func(a, b *pod) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name)) })
		steps = append(steps, explainPending(p, len(waiting)-1, now))
	}
	if waiting := filter(members, (*pod).terminating); waiting != nil {
		p := slices.MinFunc(waiting, func(a, b *pod) int {
			return cmp.Or(cmp.Compare(a.DeletionTime, b.DeletionTime), cmp.Compare(a.Name, b.Name))
		})
		steps = append(steps, explainTerminating(p, len(waiting)-1, now))
	}
	return steps
}

func explainPending(p *pod, others int, now time.Time) fabricapi.Step {
	step := fabricapi.Step{
		State: fabricapi.Waiting, Reason: "pod_pending", Since: cmp.Or(p.Created.Time(), p.firstSeen),
		Fix: fmt.Sprintf("`kubectl -n %s describe pod %s` has its events", p.Namespace, p.Name),
	}
	var why string
	switch problem := p.Extras().Problem; {
	case problem.Reason != "":
		why, step.Fix = problem.Message, problem.Reason.Fix()
	case p.Node == "":
		why = "it has not been scheduled"
	case !p.Sandbox.Made && !p.Multus.Reported:
		// Kubernetes 1.34 says that a sandbox is made only once the images are there.
		why = "its node has yet to mount its volumes, attach its networks or pull its images"
	default:
		why = "its images are being pulled, or an init container runs"
	}
	step.Detail = fmt.Sprintf("Pod %s%s has been pending for %s, on %s: %s",
		p.Name, oneOf(others), duration.HumanDuration(now.Sub(step.Since)), cmp.Or(p.Node, "no node"), why)
	return step
}

func explainTerminating(p *pod, others int, now time.Time) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.Waiting, Reason: "pod_terminating"}
	step.Detail = fmt.Sprintf("Pod %s%s is terminating on %s, and keeps its NICs until it has stopped. ", p.Name, oneOf(others), cmp.Or(p.Node, "no node"))
	if deadline := p.DeletionTime.Time(); now.Before(deadline) {
		step.Until, step.Fix = deadline, "Wait until its grace period is over"
		step.Detail += "It has " + duration.HumanDuration(deadline.Sub(now)) + " left"
	} else {
		step.Since, step.Fix = deadline, fmt.Sprintf("See that its node's kubelet runs. `kubectl -n %s describe pod %s` has its events", p.Namespace, p.Name)
		step.Detail += "That is overdue by " + duration.HumanDuration(now.Sub(deadline))
	}
	return step
}

func oneOf(others int) string {
	if others == 0 {
		return ""
	}
	return fmt.Sprintf(" (one of %d)", others+1)
}

func filter(members []*pod, wanted func(*pod) bool) (some []*pod) {
	for _, p := range members {
		if wanted(p) {
			some = append(some, p)
		}
	}
	return some
}

// PodsByNode names those of a job's pods, or the one pod, that are on a node and have not stopped.
func (t *Tracker) PodsByNode(subject fabricapi.Subject) map[string][]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	byNode := map[string][]string{}
	for _, p := range t.podsOf(subject, time.Now()) {
		if p.Node != "" && (p.Active() || p.terminating()) {
			byNode[p.Node] = append(byNode[p.Node], p.Name)
		}
	}
	return byNode
}

// podsOf also gives those of a workload that is not yet a job.
func (t *Tracker) podsOf(subject fabricapi.Subject, now time.Time) (members []*pod) {
	key := cmp.Or(subject.JobKey, subject.UID)
	if p := t.pods[subject.UID]; p != nil && subject.Type == fabricapi.SubjectPod {
		return []*pod{p}
	}
	if j := t.jobs[key]; j != nil {
		return j.allPods()
	}
	for p, walk := range t.podsWithoutJob(now) {
		if walk.wouldBeJob(p).UID == key {
			members = append(members, p)
		}
	}
	return members
}
