// Package noderules decides which events one node has. Each rule is a pure function of the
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
	StabilityDelay time.Duration
	GracePeriod    time.Duration
	Retention      time.Duration
}

// State is all that is remembered of a node. Its slices are never changed in place.
type State struct {
	Name string `json:"name"`
	// Kind and Namespace locate its state object.
	Kind      record.Kind `json:"kind"`
	Namespace string      `json:"namespace,omitempty"`
	// Interfaces is the inventory as reported, sorted. It is empty before the first report and after removal.
	Interfaces []record.Interface `json:"interfaces,omitempty"`
	Ports      []record.Port      `json:"cables,omitempty"`
	// Unlisted has the PFs that the state object has lately stopped listing.
	Unlisted []UnlistedPF `json:"unlisted,omitempty"`
	// StateGone is when its last state object was found missing.
	StateGone time.Time `json:"state_gone,omitzero"`
	Removed   time.Time `json:"removed,omitzero"`

	// observed is set once a snapshot or marker has covered the state object since the last restart.
	observed bool
	nodeGone bool
}

// Result is what one step gives. Its events still need a time and a resource.
type Result struct {
	State  State
	Events []record.Event
}

// Observe applies a snapshot.
func (r Rules) Observe(state State, snapshot *record.NodeSnapshot, held Held, now time.Time) Result {
	state.Name, state.nodeGone = snapshot.Name, snapshot.NodeGone
	if snapshot.StateGone {
		return r.StateDeleted(state, now)
	}
	if snapshot.Namespace == "" {
		// The receiver has no state object for the node, but a watch is not synced, so one may exist.
		return r.removeIfDue(state, now)
	}
	state.Kind, state.Namespace, state.StateGone, state.observed = snapshot.Kind, snapshot.Namespace, time.Time{}, true

	restored := record.RestoreBusyVFs(snapshot.Interfaces, state.Interfaces)
	ports := withUnlistedVFs(snapshot.Ports, restored)
	listed := normalize(restored)
	if len(listed) == 0 {
		return Result{State: state}
	}
	if snapshot.CablesUnknown {
		ports = keepCables(ports, state.Ports)
	}
	return r.setInventory(state, listed, keepHeard(ports, state.Ports), held, now)
}

func (r Rules) setInventory(state State, listed []record.Interface, ports []record.Port, held Held, now time.Time) Result {
	before := state
	state.Unlisted = r.unlistedPFs(&state, listed, held, now)
	state.Interfaces, state.Removed = withKeptPFs(listed, state.Unlisted), time.Time{}
	state.Ports = state.presentPorts(ports, before.Ports)

	sameNICs := slices.EqualFunc(before.Interfaces, state.Interfaces, func(a, b record.Interface) bool {
		// The history finds a VF by its RDMA device, whose number can change at a reboot. One that is only missing is no news.
		return compare(a, b) == 0 && a.PCIAddress == b.PCIAddress && a.Parent == b.Parent && (a.RDMADevice == b.RDMADevice || b.RDMADevice == "")
	})
	if sameNICs && slices.EqualFunc(before.Ports, state.Ports, record.Port.Equal) {
		return Result{State: state}
	}
	event := state.describe(record.NodeUpdated)
	// A state that was stored without roles gets them now, though nothing has changed on the node.
	event.CatchUp = sameNICs && (len(before.Ports) == 0 || before.Ports[0].Role == "")
	return Result{state, []record.Event{event}}
}

// normalize drops the NICs that have no name or hardware address, and sorts. It reuses the slice.
func normalize(nics []record.Interface) []record.Interface {
	nics = slices.DeleteFunc(nics, func(nic record.Interface) bool { return !nic.Identified() })
	for i := range nics {
		nic := &nics[i]
		nic.IPs = slices.Compact(slices.SortedFunc(slices.Values(nic.IPs), netip.Addr.Compare))
		nic.Name, nic.Parent = record.Intern(nic.Name), record.Intern(nic.Parent)
		nic.PCIAddress, nic.RDMADevice = record.Intern(nic.PCIAddress), record.Intern(nic.RDMADevice)
	}
	slices.SortStableFunc(nics, compare)
	return slices.CompactFunc(nics, func(a, b record.Interface) bool { return compare(a, b) == 0 })
}

// compare ignores the fields whose change is no change of inventory.
func compare(a, b record.Interface) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), mac.Compare(a.MAC, b.MAC), cmp.Compare(a.GUID.Number(), b.GUID.Number()),
		slices.CompareFunc(a.IPs, b.IPs, netip.Addr.Compare))
}

// StateDeleted applies a snapshot or marker that shows the node to have no state object.
func (r Rules) StateDeleted(state State, now time.Time) Result {
	state.observed = true
	if state.StateGone.IsZero() {
		state.StateGone = now.UTC()
	}
	return r.removeIfDue(state, now)
}

// NodeDeleted applies a marker that shows its Node not to exist.
func (r Rules) NodeDeleted(state State, now time.Time) Result {
	state.nodeGone = true
	return r.removeIfDue(state, now)
}

// Tick applies the passing of time, and any change in what pods have on the node.
func (r Rules) Tick(state State, held Held, now time.Time) Result {
	if len(state.Unlisted) > 0 && state.observed && state.StateGone.IsZero() {
		return r.setInventory(state, state.listed(), state.Ports, held, now)
	}
	return r.removeIfDue(state, now)
}

func (r Rules) removeIfDue(state State, now time.Time) Result {
	if due := r.Due(&state); state.StateGone.IsZero() || due.IsZero() || !state.nodeGone && now.Before(due) {
		return Result{State: state}
	}
	state.Interfaces, state.Ports, state.Unlisted, state.Removed = nil, nil, nil, now.UTC()
	return Result{state, []record.Event{state.describe(record.NodeRemoved)}}
}

// Due is when Tick next has something to do, or zero.
func (r Rules) Due(state *State) time.Time {
	switch {
	case !state.observed || len(state.Interfaces) == 0:
		return time.Time{}
	case state.StateGone.IsZero():
		return r.unlistedDue(state)
	}
	return state.StateGone.Add(r.GracePeriod)
}

// Expiry is when the node may be forgotten, or zero.
func (r Rules) Expiry(state *State) time.Time {
	if !state.NeedsSaving() {
		return time.Unix(0, 0) // No event was sent for it, so it is forgotten at once.
	}
	if state.Removed.IsZero() {
		return time.Time{}
	}
	return state.Removed.Add(r.Retention)
}

// NeedsSaving reports whether a restart would need the state.
func (s *State) NeedsSaving() bool { return len(s.Interfaces) > 0 || !s.Removed.IsZero() }

// HasSnapshot reports whether a snapshot or marker has covered the state object since the last restart.
func (s *State) HasSnapshot() bool { return s.observed }

// Observed reports whether a state object that still exists has confirmed the inventory since the last restart.
func (s *State) Observed() bool { return s.observed && s.StateGone.IsZero() && len(s.Interfaces) > 0 }

// Refresh gives the inventory again, unless the node has not been observed since a restart.
func (s *State) Refresh() (record.Event, bool) {
	return s.describe(record.NodeUpdated), s.observed && len(s.Interfaces) > 0
}

func (s *State) describe(name record.Name) record.Event {
	return record.Event{Name: name, Node: &record.Node{Name: s.Name, Interfaces: s.Interfaces, Ports: s.Ports}}
}
