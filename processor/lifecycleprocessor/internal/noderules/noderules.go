// Package noderules decides what is news about one node. Each rule is a pure function of the
// node's state, an observation or a timer, and the time.
//
// The JSON tags of State are part of the stored format.
package noderules

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Rules are the timers that the user set.
type Rules struct {
	GracePeriod time.Duration
	Retention   time.Duration
}

// State is all that is remembered of a node. Its slices are never changed in place.
type State struct {
	Name string `json:"name"`
	// Kind and Namespace locate its state object.
	Kind      record.Kind `json:"kind"`
	Namespace string      `json:"namespace,omitempty"`
	// Interfaces is the inventory as reported, sorted. It is empty before the first report and after removal.
	Interfaces []record.Interface `json:"interfaces,omitempty"`
	// StateGone is when its last state object was found missing.
	StateGone time.Time `json:"state_gone,omitzero"`
	Removed   time.Time `json:"removed,omitzero"`

	// current says that the receiver has spoken of the state object since the last restart.
	current  bool
	nodeGone bool
}

// Observe applies a snapshot. Events still need a time and a resource.
func (r Rules) Observe(state State, snapshot *record.NodeSnapshot, now time.Time) (State, []record.Event) {
	state.Name, state.nodeGone = snapshot.Name, snapshot.NodeGone
	if snapshot.StateGone {
		return r.LoseState(state, now)
	}
	if snapshot.Namespace == "" {
		// No state object is in sight, but neither is it known that there is none.
		return r.Tick(state, now)
	}
	state.Kind, state.Namespace, state.StateGone, state.current = snapshot.Kind, snapshot.Namespace, time.Time{}, true

	before, inventory := state.Interfaces, complete(snapshot.Interfaces, state.Interfaces)
	if len(inventory) == 0 {
		return state, nil
	}
	state.Interfaces, state.Removed = inventory, time.Time{}
	if slices.EqualFunc(before, inventory, func(a, b record.Interface) bool { return compare(a, b) == 0 }) {
		return state, nil
	}
	return state, []record.Event{state.describe(record.NodeUpdated)}
}

// complete gives busy VFs their last details, drops what still has no name or MAC, and sorts.
func complete(listed, last []record.Interface) []record.Interface {
	inventory := make([]record.Interface, 0, len(listed))
	for _, nic := range listed {
		if !usable(nic) && nic.PCIAddress != "" {
			if i := slices.IndexFunc(last, func(old record.Interface) bool { return old.PCIAddress == nic.PCIAddress }); i >= 0 {
				nic.Name, nic.MAC = cmp.Or(nic.Name, last[i].Name), cmp.Or(nic.MAC, last[i].MAC)
				nic.RDMADevice = cmp.Or(nic.RDMADevice, last[i].RDMADevice)
				if len(nic.IPs) == 0 {
					nic.IPs = last[i].IPs
				}
			}
		}
		if usable(nic) {
			nic.IPs = slices.Compact(slices.SortedFunc(slices.Values(nic.IPs), netip.Addr.Compare))
			nic.Name, nic.Parent = record.Shared(nic.Name), record.Shared(nic.Parent)
			nic.PCIAddress, nic.RDMADevice = record.Shared(nic.PCIAddress), record.Shared(nic.RDMADevice)
			inventory = append(inventory, nic)
		}
	}
	slices.SortStableFunc(inventory, compare)
	return slices.CompactFunc(inventory, func(a, b record.Interface) bool { return compare(a, b) == 0 })
}

func usable(nic record.Interface) bool { return nic.Name != "" && !nic.MAC.IsZero() }

// compare looks only at what makes an inventory.
func compare(a, b record.Interface) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), mac.Compare(a.MAC, b.MAC), slices.CompareFunc(a.IPs, b.IPs, netip.Addr.Compare))
}

// LoseState applies the news that the node has no state object.
func (r Rules) LoseState(state State, now time.Time) (State, []record.Event) {
	state.current = true
	if state.StateGone.IsZero() {
		state.StateGone = now.UTC()
	}
	return r.Tick(state, now)
}

// LoseNode applies the news that its Node does not exist.
func (r Rules) LoseNode(state State, now time.Time) (State, []record.Event) {
	state.nodeGone = true
	return r.Tick(state, now)
}

// Tick applies the passing of time.
func (r Rules) Tick(state State, now time.Time) (State, []record.Event) {
	if due := r.Due(&state); due.IsZero() || !state.nodeGone && now.Before(due) {
		return state, nil
	}
	state.Interfaces, state.Removed = nil, now.UTC()
	return state, []record.Event{state.describe(record.NodeRemoved)}
}

// Due is when Tick next has something to do, or zero.
func (r Rules) Due(state *State) time.Time {
	if !state.current || state.StateGone.IsZero() || len(state.Interfaces) == 0 {
		return time.Time{}
	}
	return state.StateGone.Add(r.GracePeriod)
}

// Expiry is when the node may be forgotten, or zero.
func (r Rules) Expiry(state *State) time.Time {
	if !state.WorthKeeping() {
		return time.Unix(0, 0) // Long ago: nothing was said of it, so there is nothing to remember.
	}
	if state.Removed.IsZero() {
		return time.Time{}
	}
	return state.Removed.Add(r.Retention)
}

// WorthKeeping reports whether a restart would need the state.
func (s *State) WorthKeeping() bool { return len(s.Interfaces) > 0 || !s.Removed.IsZero() }

// Repeat gives the inventory again, unless nothing has been heard of the node since a restart.
func (s *State) Repeat() (record.Event, bool) {
	return s.describe(record.NodeUpdated), s.current && len(s.Interfaces) > 0
}

func (s *State) describe(name record.Name) record.Event {
	return record.Event{Name: name, Node: &record.Node{Name: s.Name, Interfaces: s.Interfaces}}
}
