package sharedreceiver

import (
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// NodeNIC is a NIC on a node.
type NodeNIC struct {
	Node string
	MAC  mac.Addr
}

// HolderFinder is a receiver, or the factory of receivers, that knows the NICs of pods.
type HolderFinder interface {
	// MarkHeld sets to true those of the NICs that a pod has.
	MarkHeld(nics map[NodeNIC]bool)
}

// MarkHeld asks each of the registry's receivers that is a HolderFinder.
func (r *Registry[C]) MarkHeld(nics map[NodeNIC]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range r.instances {
		if finder, ok := i.receiver.(HolderFinder); ok {
			finder.MarkHeld(nics)
		}
	}
}

// FindHolders gives the collector's k8s_job receivers, or nil if it was built without them.
// Gauges pass through no processor that could join what two receivers know, so one asks the other through its factory.
func FindHolders(host component.Host) HolderFinder {
	factories, ok := host.(interface {
		GetFactory(component.Kind, component.Type) component.Factory
	})
	if !ok {
		return nil
	}
	finder, _ := factories.GetFactory(component.KindReceiver, component.MustNewType("k8s_job")).(HolderFinder)
	return finder
}
