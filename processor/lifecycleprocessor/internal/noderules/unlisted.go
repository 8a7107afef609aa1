package noderules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Held reports whether a pod on the node has the PF.
type Held func(UnlistedPF) bool

// UnlistedPF is a PF that its node no longer lists.
// The node may say so before the pod does, so it is remembered for the grace period even if no pod has it.
type UnlistedPF struct {
	record.Interface
	// Kept is set while it is in the inventory: while a pod has it, and for the stability delay in which the node can list it again.
	Kept bool `json:"kept,omitempty"`
	// FreeSince is since when no pod has had it, or zero while one does.
	FreeSince time.Time `json:"free_since,omitzero"`
}

// unlisted gives what is remembered of a PF, or else the PF alone.
func (s *State) unlisted(nic record.Interface) UnlistedPF {
	if i := slices.IndexFunc(s.Unlisted, func(pf UnlistedPF) bool { return compare(pf.Interface, nic) == 0 }); i >= 0 {
		return s.Unlisted[i]
	}
	return UnlistedPF{Interface: nic}
}

// listed gives the inventory without the PFs that are only kept.
func (s *State) listed() []record.Interface {
	return slices.DeleteFunc(slices.Clone(s.Interfaces), func(nic record.Interface) bool { return s.unlisted(nic).Kept })
}

func (r Rules) unlistedPFs(state *State, listed []record.Interface, held Held, now time.Time) (unlisted []UnlistedPF) {
	known := slices.Clip(state.Interfaces)
	for _, pf := range state.Unlisted {
		if !pf.Kept {
			known = append(known, pf.Interface)
		}
	}
	for _, nic := range record.UnlistedPFs(listed, known) {
		pf := state.unlisted(nic)
		if held(pf) {
			pf.Kept, pf.FreeSince = true, time.Time{}
		} else {
			pf.FreeSince = cmp.Or(pf.FreeSince, now.UTC())
			pf.Kept = pf.Kept && now.Before(r.pfDue(pf))
		}
		if due := r.pfDue(pf); due.IsZero() || now.Before(due) {
			unlisted = append(unlisted, pf)
		}
	}
	return unlisted
}

// pfDue is when the PF leaves the inventory or, once it has, is forgotten. It is zero while a pod has it.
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
