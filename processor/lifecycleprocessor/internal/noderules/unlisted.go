package noderules

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Held reports whether a job holds the MAC on the node.
type Held func(mac.Addr) bool

// UnlistedPF is a PF that its node no longer lists. It was removed, or a pod took it whole: only the jobs tell which.
// A pod takes it before it runs, so it is remembered for the grace period even if no job holds it.
type UnlistedPF struct {
	record.Interface
	// Kept is set while it is in the inventory: while a job holds it, and for the stability delay in which the node can list it again.
	Kept bool `json:"kept,omitempty"`
	// FreeSince is since when no job has held it, or zero while one does.
	FreeSince time.Time `json:"free_since,omitzero"`
}

func samePF(a, b record.Interface) bool { return a.MAC == b.MAC || a.Name == b.Name }

// listed gives the inventory without the PFs that are only kept.
func (s *State) listed() []record.Interface {
	return slices.DeleteFunc(slices.Clone(s.Interfaces), func(nic record.Interface) bool {
		return slices.ContainsFunc(s.Unlisted, func(pf UnlistedPF) bool { return samePF(pf.Interface, nic) })
	})
}

func (r Rules) unlistedPFs(state *State, listed []record.Interface, held Held, now time.Time) []UnlistedPF {
	known := slices.Clone(state.Unlisted)
	for _, nic := range state.listed() {
		if nic.Parent == "" {
			known = append(known, UnlistedPF{Interface: nic})
		}
	}
	var unlisted []UnlistedPF
	for _, pf := range known {
		switch {
		case slices.ContainsFunc(listed, func(nic record.Interface) bool { return samePF(pf.Interface, nic) }):
			continue
		case held(pf.MAC):
			pf.Kept, pf.FreeSince = true, time.Time{}
		case pf.FreeSince.IsZero():
			pf.FreeSince = now.UTC()
		}
		if !pf.FreeSince.IsZero() {
			pf.Kept = pf.Kept && now.Before(pf.FreeSince.Add(r.StabilityDelay))
		}
		if due := r.pfDue(pf); due.IsZero() || now.Before(due) {
			unlisted = append(unlisted, pf)
		}
	}
	return unlisted[:min(len(unlisted), maxUnlisted)]
}

// maxUnlisted is more PFs than a node has, and bounds what a node that keeps renaming its NICs leaves behind.
const maxUnlisted = 64

// pfDue is when the PF leaves the inventory or, once it has, is forgotten. It is zero while a job holds it.
func (r Rules) pfDue(pf UnlistedPF) time.Time {
	switch {
	case pf.FreeSince.IsZero():
		return time.Time{}
	case pf.Kept:
		return pf.FreeSince.Add(r.StabilityDelay)
	}
	return pf.FreeSince.Add(r.GracePeriod)
}

func (r Rules) unlistedDue(state *State) (first time.Time) {
	for _, pf := range state.Unlisted {
		if due := r.pfDue(pf); !due.IsZero() && (first.IsZero() || due.Before(first)) {
			first = due
		}
	}
	return first
}

func withKeptPFs(listed []record.Interface, unlisted []UnlistedPF) []record.Interface {
	for _, pf := range unlisted {
		if pf.Kept {
			listed = append(listed, pf.Interface)
		}
	}
	slices.SortStableFunc(listed, compare)
	return listed
}
