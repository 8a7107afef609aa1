package lifecycleprocessor

import (
	"maps"
	"slices"
	"unique"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// attachedNICs has the NICs of the pods on each node. The receivers send them again after a restart, so they are not
// stored, and need not be undone if a transaction fails.
type attachedNICs struct {
	// byNode has an item for each receiver.
	byNode map[string][]attachedBy
	// listed has each receiver of jobs that has been heard, and says whether it has listed them.
	listed map[string]bool
}

func (a *attachedNICs) noteReceiver(id string, listed bool) { a.listed[id] = a.listed[id] || listed }

// anyListed reports whether a receiver has listed its jobs.
func (a *attachedNICs) anyListed() bool {
	return slices.Contains(slices.Collect(maps.Values(a.listed)), true)
}

// complete reports whether all pods have been listed. One receiver's list says nothing of the NICs that another's pods hold.
func (a *attachedNICs) complete() bool {
	for _, listed := range a.listed {
		if !listed {
			return false
		}
	}
	return len(a.listed) > 0
}

type attachedBy struct {
	origin  record.Origin
	macs    mac.Set
	masters map[mac.Addr]string
	// pciAddresses is empty, or as long as macs.
	pciAddresses []unique.Handle[string]
	withoutMAC   map[string]record.PackedNICs
}

func newAttachedBy(origin record.Origin, attached *record.Attached) attachedBy {
	by := attachedBy{origin: origin, macs: attached.MACs, masters: attached.Masters, withoutMAC: attached.WithoutMAC}
	if len(attached.PCIAddresses) == len(attached.MACs) {
		by.pciAddresses = make([]unique.Handle[string], len(attached.MACs))
		for i, address := range attached.PCIAddresses {
			by.pciAddresses[i] = unique.Make(address)
		}
	}
	return by
}

func (a attachedBy) nic(i int) record.HeldNIC {
	nic := record.HeldNIC{Interface: record.Interface{MAC: a.macs[i], Parent: a.masters[a.macs[i]]}}
	if a.pciAddresses != nil {
		nic.PCIAddress = a.pciAddresses[i].Value()
	}
	return nic
}

func (tx *txn) observeAttached(origin record.Origin, attached *record.Attached) {
	byNode := tx.store.attached.byNode
	all := byNode[attached.Node]
	origin.Receiver, origin.Session = record.Intern(origin.Receiver), record.Intern(origin.Session)
	if i := slices.IndexFunc(all, func(a attachedBy) bool { return a.origin.Receiver == origin.Receiver }); i < 0 {
		byNode[attached.Node] = append(all, newAttachedBy(origin, attached))
	} else if origin.Follows(all[i].origin) {
		all[i] = newAttachedBy(origin, attached)
	}
	if !slices.ContainsFunc(byNode[attached.Node], func(a attachedBy) bool { return len(a.macs)+len(a.withoutMAC) > 0 }) {
		delete(byNode, attached.Node)
	}
	tx.recheckPFs(nodeKey(attached.Node))
}

func (tx *txn) recheckPFs(k key) {
	if e := tx.get(k); e != nil && len(e.Node.Unlisted) > 0 {
		tx.setNode(k, tx.store.nodeRules.Tick(*e.Node, tx.heldOn(e.Node.Name), tx.now))
	}
}

func (tx *txn) heldOn(node string) noderules.Held {
	return func(pf noderules.UnlistedPF) bool {
		attached := &tx.store.attached
		return !attached.complete() && pf.Kept && pf.FreeSince.IsZero() ||
			slices.ContainsFunc(attached.byNode[node], func(a attachedBy) bool {
				return (&record.Attached{MACs: a.macs, WithoutMAC: a.withoutMAC}).Includes(pf.Interface)
			})
	}
}
