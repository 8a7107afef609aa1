package model

import (
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// history is drawn whole before it is played. Any step may be left out of it, which is how it is shortened.
type history struct {
	settings
	pagedLists bool
	jobHistory placement
	// faultless is set if only the cluster acts.
	faultless bool
	// firstKinds are those of the workloads that exist from the start.
	firstKinds []*kind
	steps      []step
}

type step struct {
	action action
	// target picks a workload or a node, and choice decides whatever else the action leaves open.
	target, choice int
	// late puts the step at the end of its second.
	late bool
	// lagging, unless empty, is a watch that gets the step's events after the others.
	lagging schema.GroupVersionKind
}

func (h history) kinds() []*kind {
	if h.releases {
		return []*kind{jobKind, jobSetKind, trainingKind, deploymentKind, unknownKind, noOwner}
	}
	return []*kind{jobKind, jobSetKind, trainingKind}
}

// drawHistory gives job_history to that share of the seeds. A higher share only adds seeds.
func drawHistory(seed uint64, jobHistoryPercent float64) history {
	random := rand.New(rand.NewPCG(seed, 0))
	h := history{
		settings:   settings{byNode: random.IntN(4) == 0, releases: random.IntN(3) == 0},
		pagedLists: random.IntN(4) == 0,
		steps:      make([]step, 40+random.IntN(120)),
	}
	h.firstKinds = []*kind{pick(random.Int(), h.kinds()...), pick(random.Int(), h.kinds()...)}
	actions := slices.Concat(podActions(), workloadActions(), nodeActions(), timeActions())
	faults := slices.Concat(processActions(), faultActions())
	if 100*random.Float64() < jobHistoryPercent {
		h.jobHistory, h.faultless = pick(random.Int(), inCollector, inCollector, inCollector, inGateway, inGateway), random.IntN(5) == 0
		// Questions must not take the place of changes.
		h.steps = make([]step, len(h.steps)*9/8)
		actions, faults = append(actions, questionAction()), append(faults, databaseFaultActions()...)
	}
	if h.jobHistory == inGateway {
		faults = append(faults, gatewayFaultActions()...)
	}
	if h.releases {
		actions = append(actions, releaseActions()...)
		// The times of a release cannot be judged after a long lag, so most histories have none.
		if seed%3 == 0 {
			faults = append(faults, lagAction())
		}
	}
	if !h.faultless {
		actions = append(actions, faults...)
	}
	var weighted []action
	for _, a := range actions {
		weighted = append(weighted, slices.Repeat([]action{a}, a.weight)...)
	}
	for i := range h.steps {
		h.steps[i] = step{action: pick(random.Int(), weighted...), target: random.IntN(6), choice: random.IntN(840), late: random.IntN(2) == 0}
		if random.IntN(3) == 0 {
			h.steps[i].lagging = pick(random.Int(), apisim.PodKind(), jobGVK, jobSetGVK, trainingGVK, replicaSetGVK)
		}
	}
	return h
}

// shorten leaves out steps, many at a time and then fewer, for as long as the history still fails.
func (h history) shorten(fails func(history) bool) history {
	for size := len(h.steps) / 2; size > 0; {
		before := len(h.steps)
		for from := before - size; from >= 0; from -= size {
			shorter := h
			if shorter.steps = slices.Concat(h.steps[:from], h.steps[from+size:]); fails(shorter) {
				h = shorter
			}
		}
		if size > 1 || len(h.steps) == before {
			size /= 2
		}
	}
	return h
}
