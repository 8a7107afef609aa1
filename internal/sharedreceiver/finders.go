package sharedreceiver

import (
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Gauges pass through no processor that could join what the two receivers know, so each can ask the other.

// HolderFinder is a receiver, or the factory of receivers, that knows the NICs of pods.
type HolderFinder interface {
	// IsAttached reports whether a pod on the node has the PF.
	IsAttached(node string, pf record.Interface) bool
}

// IsAttached asks each of the registry's receivers that is a HolderFinder.
func (r *Registry[C]) IsAttached(node string, pf record.Interface) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range r.instances {
		running, _ := i.Running() // A standby has no receiver, and so no finder.
		if finder, ok := running.Receiver.(HolderFinder); ok && finder.IsAttached(node, pf) {
			return true
		}
	}
	return false
}

// JobGauges is the factory of the receivers whose gauges join jobs to the nodes' inventories.
type JobGauges interface {
	HolderFinder
	// Collect has the gauges collected now. It does not block.
	Collect()
}

// Collect implements JobGauges.
func (r *Registry[C]) Collect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range r.instances {
		i.uses.Listed()
	}
}

// InventoryFinder is a receiver, or the factory of receivers, that knows the NICs of nodes.
type InventoryFinder interface {
	// InventoryOf gives all of a node's NICs and its ports, or nil.
	InventoryOf(node string) *record.Node
}

// InventoryOf gives the first that one of the registry's receivers has.
func (r *Registry[C]) InventoryOf(node string) *record.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range r.instances {
		running, _ := i.Running()
		if finder, ok := running.Receiver.(InventoryFinder); ok {
			if inventory := finder.InventoryOf(node); inventory != nil {
				return inventory
			}
		}
	}
	return nil
}
