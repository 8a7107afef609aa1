package tracker

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// IsAttached reports whether a pod on the node has the PF, in a job or not.
func (t *Tracker) IsAttached(node string, pf record.Interface) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.attachedOn(node).Includes(pf)
}

// attachmentsChanged is called whenever a pod may have gained or lost a NIC.
func (t *Tracker) attachmentsChanged(p *pod) {
	attached := p.Node != "" && !p.Phase.Ended() && t.nicsOf(p).NICs != ""
	switch {
	case attached && !p.inNodePods:
		t.nodePods[p.Node] = append(t.nodePods[p.Node], p)
	case !attached && p.inNodePods:
		if t.nodePods[p.Node] = slices.DeleteFunc(t.nodePods[p.Node], func(other *pod) bool { return other == p }); len(t.nodePods[p.Node]) == 0 {
			delete(t.nodePods, p.Node)
		}
	case !attached:
		return
	}
	if p.inNodePods = attached; !t.GaugesOnly {
		t.settings.Schedule(Key{node: p.Node}, keyqueue.CoalesceDelay)
	}
}

func (t *Tracker) collectAttached(node string, batch *record.Batch, now time.Time) {
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Attached: t.attachedOn(node)}, now)
}

func (t *Tracker) attachedOn(node string) *record.Attached {
	var macs []mac.Addr
	for _, p := range t.nodePods[node] {
		macs = append(macs, p.attachments(false).MACs...)
	}
	attached := &record.Attached{Node: node, MACs: mac.NewSet(macs...), Masters: map[mac.Addr]string{}, WithoutMAC: map[string]record.PackedNICs{}}
	for _, p := range t.nodePods[node] {
		var withoutMAC []record.HeldNIC
		for nic := range t.nicsOf(p).NICs.All() {
			i, found := slices.BinarySearchFunc(attached.MACs, nic.MAC, mac.Compare)
			if !found {
				withoutMAC = append(withoutMAC, nic)
				continue
			}
			if nic.Parent != "" {
				attached.Masters[nic.MAC] = nic.Parent
			}
			if nic.PCIAddress != "" {
				if attached.PCIAddresses == nil {
					attached.PCIAddresses = make([]string, len(attached.MACs))
				}
				attached.PCIAddresses[i] = nic.PCIAddress
			}
		}
		if withoutMAC != nil {
			attached.WithoutMAC[p.UID] = record.PackNICs(withoutMAC...)
		}
	}
	return attached
}
