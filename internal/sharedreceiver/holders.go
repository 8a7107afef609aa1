package sharedreceiver

import (
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// HolderFinder is a receiver, or the factory of receivers, that knows the NICs of pods.
type HolderFinder interface {
	// AttachedOn gives the NICs that the pods of a node have.
	AttachedOn(node string) mac.Set
}

// AttachedOn asks each of the registry's receivers that is a HolderFinder.
func (r *Registry[C]) AttachedOn(node string) mac.Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	var macs []mac.Addr
	for _, i := range r.instances {
		running, _ := i.Running() // A standby has no receiver, and so no finder.
		if finder, ok := running.Receiver.(HolderFinder); ok {
			macs = append(macs, finder.AttachedOn(node)...)
		}
	}
	return mac.NewSet(macs...)
}
