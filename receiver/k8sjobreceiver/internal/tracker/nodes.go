package tracker

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// AttachedOn gives the NICs that the pods of a node have, in a job or not.
func (t *Tracker) AttachedOn(node string) mac.Set {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.attachedOn(node)
}

func (t *Tracker) attachedOn(node string) mac.Set {
	var macs []mac.Addr
	for _, p := range t.nodePods[node] {
		macs = append(macs, p.attachments(false).MACs...)
	}
	return mac.NewSet(macs...)
}

// attachmentsChanged is called whenever a pod may have gained or lost a NIC.
func (t *Tracker) attachmentsChanged(p *pod) {
	attached := p.Node != "" && !p.Phase.Ended() && len(p.attachments(false).MACs) > 0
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
	attached := &record.Attached{Node: node, MACs: t.attachedOn(node), Masters: map[mac.Addr]string{}}
	for _, p := range t.nodePods[node] {
		for nic := range p.attachments(false).NICs.All() {
			i, found := slices.BinarySearchFunc(attached.MACs, nic.MAC, mac.Compare)
			if found && nic.Parent != "" {
				attached.Masters[nic.MAC] = nic.Parent
			}
			if found && nic.PCIAddress != "" {
				if attached.PCIAddresses == nil {
					attached.PCIAddresses = make([]string, len(attached.MACs))
				}
				attached.PCIAddresses[i] = nic.PCIAddress
			}
		}
	}
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Attached: attached}, now)
}
