package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

// verdict is how CloudVision compares with the truth.
type verdict struct {
	uptime   uptime
	problems []error
	// exact counts, by state, the runs that needed no excuse.
	exact map[string]int
	// These count the runs that lack what came and went while the collector was down.
	unseenRuns, unseenOutcomes, unseenPods int
}

func compareJobs(truth []*jobTruth, held map[string]cvsim.Job, up uptime) *verdict {
	v := &verdict{uptime: up, exact: map[string]int{}}
	held = maps.Clone(held)
	for _, job := range truth {
		id, number := job.uid, 1
		for i, run := range job.runs {
			got := held[id]
			switch {
			case slices.ContainsFunc(run.pods, func(pod podTruth) bool { return slices.Contains(got.Interfaces, pod.mac) }):
				v.compareRun(job.name, run, got)
				delete(held, id)
				number++
				id = fmt.Sprintf("%s-%d", job.uid, number)
			case slices.ContainsFunc(run.pods, func(pod podTruth) bool { return up.saw(pod.visible) }):
				v.problem("lost: run %d of %s (%s)", i+1, job.name, id)
			default:
				v.unseenRuns++
			}
		}
	}
	for _, got := range held {
		v.problem("made up: %+v", got)
	}
	return v
}

func (v *verdict) problem(format string, args ...any) {
	v.problems = append(v.problems, fmt.Errorf(format, args...))
}

func (v *verdict) compareRun(name string, run *runTruth, got cvsim.Job) {
	var macs []string
	var latestStart time.Time
	podUnseen := false
	for _, pod := range slices.Backward(run.pods) {
		listed, seen := slices.Contains(got.Interfaces, pod.mac), v.uptime.saw(pod.visible)
		if seen || latestStart.IsZero() {
			latestStart = pod.visible.from
		}
		switch {
		case run.state == cvsim.StateRunning && !pod.visible.until.IsZero():
			// A running job lists only what it holds now.
		case listed || seen:
			macs = append(macs, pod.mac)
		default:
			podUnseen = true
		}
	}
	slices.Sort(macs)
	hasOutcome := !run.outcome.from.IsZero()
	outcomeUnseen := hasOutcome && got.State == cvsim.StateCancelled && !v.uptime.saw(run.outcome)

	wrong := func(what string, want any) { v.problem("wrong %s of %s: want %v, got %+v", what, name, want, got) }
	switch {
	case got.Name != name:
		wrong("name", name)
	case got.State != run.state && !outcomeUnseen:
		wrong("state", run.state)
	case !slices.Equal(macs, got.Interfaces):
		wrong("MACs", macs)
	case got.Start.Before(run.pods[0].starting.Truncate(time.Second)) || got.Start.After(latestStart):
		wrong("start", run.pods[0].starting)
	case got.End.Before(run.stopping.Truncate(time.Second)), hasOutcome && !outcomeUnseen && got.End.After(run.outcome.from):
		wrong("end", run.stopping)
	case outcomeUnseen:
		v.unseenOutcomes++
	case podUnseen:
		v.unseenPods++
	default:
		v.exact[got.State]++
	}
}

func (v *verdict) compareNodes(truth map[string]string, held map[string]cvsim.Node) {
	for name, mac := range truth {
		if nics := held[name].Interfaces; len(nics) != 1 || nics[0].MAC != mac {
			v.problem("wrong node %s: want %s, got %+v", name, mac, nics)
		}
	}
	for name := range held {
		if _, exists := truth[name]; !exists {
			v.problem("node %s was not removed", name)
		}
	}
}
