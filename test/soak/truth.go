package main

import (
	"slices"
	"time"
)

const (
	// timeToList is allowed for a new collector to list the cluster, and timeToSave for a change to reach its disk.
	timeToList = 3 * time.Second
	timeToSave = 2 * time.Second
)

// stretch is a time for which something was surely so. A zero until means that it still is.
// If until comes before from, it was so for a moment somewhere between them.
type stretch struct{ from, until time.Time }

// uptime is when the collector ran.
type uptime []stretch

// saw reports whether the collector had the chance to see a fact, and to save it.
func (u uptime) saw(fact stretch) bool {
	return slices.ContainsFunc(u, func(up stretch) bool {
		listed := up.from.Add(timeToList)
		if !fact.until.IsZero() && fact.until.Before(listed) {
			return false
		}
		lastSaved := up.until.Add(-timeToSave)
		return up.until.IsZero() || lastSaved.After(listed) && lastSaved.After(fact.from)
	})
}

type jobTruth struct {
	uid, name string
	runs      []*runTruth
}

type runTruth struct {
	// pods are in the order of their starts.
	pods  []podTruth
	state string
	// stopping is just before the first step towards the run's end.
	stopping time.Time
	// outcome is when the Job showed that it had completed or failed.
	outcome stretch
}

type podTruth struct {
	mac string
	// starting is just before the pod started.
	starting time.Time
	// visible is when the pod had run, and both it and its Job existed.
	visible stretch
}

// stop notes that the run is about to end, and for how long its pods will stay.
func (r *runTruth) stop(state string, podsStay time.Duration) {
	r.state, r.stopping = state, time.Now()
	for i := range r.pods {
		if visible := &r.pods[i].visible; visible.until.IsZero() {
			visible.until = r.stopping.Add(podsStay)
		}
	}
}
