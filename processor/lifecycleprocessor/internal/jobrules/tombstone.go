package jobrules

import (
	"cmp"
	"time"
)

// goneLinger is how long the whole state of a job that is gone stays in memory. It outlasts the time for which the
// receiver keeps a deleted workload for pods that are seen late.
const goneLinger = 6 * time.Minute

// Tombstone is what is stored of a job that is gone, so that it is not reported again and its next run, should its key come
// back, takes the next number. There may be a million, so its names are short.
type Tombstone struct {
	Runs int `json:"r,omitempty"`
	// BaseID is set only for a group of pods. Any other job has its key as its UID and its base.
	BaseID       string   `json:"b,omitempty"`
	EndsWithPods bool     `json:"e,omitempty"`
	ActiveSince  bool     `json:"a,omitempty"`
	Suspended    bool     `json:"s,omitempty"`
	MayReturn    bool     `json:"m,omitempty"`
	EarlierPods  []string `json:"p,omitempty"`
}

// Tombstone is for a state that is Gone.
func (s *State) Tombstone() Tombstone {
	t := Tombstone{Runs: s.Runs, EndsWithPods: s.EndsWithPods, ActiveSince: s.LastStop.ActiveSince, Suspended: s.LastStop.Suspended, MayReturn: s.MayReturn}
	if s.Workload.UID == "" {
		t.BaseID = s.BaseID
	}
	if s.PodsMayExist {
		t.EarlierPods = s.EarlierPods
	}
	return t
}

// State gives the state of the job with that key.
func (t Tombstone) State(key string, gone time.Time) State {
	s := State{
		Runs: t.Runs, EndsWithPods: t.EndsWithPods, MayReturn: t.MayReturn, EarlierPods: t.EarlierPods, Gone: gone,
		// A workload that starts after it was gone has been active again.
		LastStop: Stop{ActiveSince: t.ActiveSince, Suspended: t.Suspended, WorkloadStart: gone}, PodsMayExist: true,
	}
	if t.Runs > 0 {
		s.BaseID = cmp.Or(t.BaseID, key)
	}
	if t.BaseID == "" {
		s.Workload.UID = key
	}
	return s
}

// Expiry is when the job may be left to its tombstone, or zero.
func (r Rules) Expiry(state *State) time.Time {
	if state.Gone.IsZero() || !state.NeedsSaving() {
		return state.Gone
	}
	return state.Gone.Add(min(goneLinger, r.Retention))
}
