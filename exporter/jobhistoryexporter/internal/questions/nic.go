package questions

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file finds nodes, and their NICs.

func (q *question) nodeThings(name string, s fabricapi.Scope) (things []thing, err error) {
	nodes, err := q.NodesCalled(name)
	inScope := slices.DeleteFunc(slices.Clone(nodes), func(n store.Node) bool { return !s.Has(n.Cluster) })
	for _, n := range preferExact(inScope, name, func(n store.Node) string { return n.Name }) {
		shared := slices.ContainsFunc(nodes, func(other store.Node) bool { return other.Cluster != n.Cluster })
		things = append(things, thing{
			kind: fabricapi.ThingNode, name: n.Name + fabricapi.Scope{Cluster: n.Cluster, Set: shared}.Suffix(), nodes: q.noteNodes(n),
			has: func(p *place) bool { return p.node == n.ID },
		})
	}
	return things, err
}

// nicThings gives the NICs in a node's inventory that a name fits best or, if none does, the names of all of them.
func (q *question) nicThings(node thing, name string) (things []thing, all []string, err error) {
	nics, all, err := q.nearestNICs(node.nodes, cabling.NameOfNIC(name).Fit)
	for _, nic := range nics {
		t := thing{kind: fabricapi.ThingNIC, name: node.part("/" + nic.Name), nodes: node.nodes, nic: nic.Interface, nicNode: nic.node}
		t.has = t.hasNIC
		things = append(things, t)
	}
	return things, all, err
}

// hasNIC reports whether the place is on the thing's NIC.
func (t thing) hasNIC(p *place) bool {
	name := t.nic.Name
	return name != "" && p.node == t.nicNode && (p.nic.Name == name || p.port.Name == name || p.port.Bond == name) || t.isUnlisted(p)
}

// isUnlisted reports whether the place is the thing's NIC at a time when its node did not list that, as for a VF that was in a pod at the install.
func (t thing) isUnlisted(p *place) bool {
	return t.nic.Name != "" && p.node == t.nicNode && p.nic.Name == "" &&
		(p.held.SameAddress(t.nic) || p.held.PCIAddress == t.nic.PCIAddress && t.nic.PCIAddress != "")
}

// listedNIC is a NIC in a node's inventory.
type listedNIC struct {
	record.Interface
	node store.NodeID
}

// nearestNICs finds the NICs that fit best in one inventory: that of the window, or else of any time, which is nearest to the time
// asked for and has one. If there is none, it gives the names of all that it has seen.
func (q *question) nearestNICs(nodes []store.NodeID, fit func(record.Interface) portname.Fit) (found []listedNIC, all []string, err error) {
	for _, during := range []span.Span{q.window, span.Always()} {
		if err := q.loadInventories(nodes, during); err != nil {
			return nil, nil, err
		}
		nearest := span.Forever
		for _, node := range nodes {
			for v := range q.inventoriesOf(node, during) {
				nics := listedIn(v)
				best := portname.BestFits(nics, func(nic listedNIC) portname.Fit { return fit(nic.Interface) })
				if distance := max(v.Since-q.at, q.at-v.Until+1, 0); best != nil && distance < nearest {
					found, nearest = best, distance
				}
				for _, nic := range nics {
					all = append(all, nic.Name)
				}
				all = slices.Compact(slices.Sorted(slices.Values(all)))
			}
		}
		if found != nil {
			return found, nil, nil
		}
	}
	return nil, all, nil
}

// listedIn gives each NIC of an inventory once. A VF that is known only by its PCI address has that as its name.
func listedIn(v *store.Inventory) (nics []listedNIC) {
	for _, nic := range v.Whole().Interfaces {
		nics = append(nics, listedNIC{nic, v.NodeID})
	}
	for _, port := range v.Ports {
		if i := slices.IndexFunc(nics, func(nic listedNIC) bool { return nic.Name == port.Name }); i < 0 {
			nics = append(nics, listedNIC{port.NIC(), v.NodeID})
		} else {
			nics[i].RDMADevice = cmp.Or(nics[i].RDMADevice, port.RDMADevice)
		}
		for _, address := range port.UnlistedVFs {
			nics = append(nics, listedNIC{record.Interface{Name: address, PCIAddress: address, Parent: port.Name}, v.NodeID})
		}
	}
	return nics
}

// heldNICThings finds a NIC among the holdings of a pod, or those of a node in the window: only the pod may know its name or RDMA device.
// If none fits, it gives the names that would.
func (q *question) heldNICThings(host thing, name string) (things []thing, all []string, err error) {
	outlines, nic := host.outlines, cabling.NameOfNIC(name)
	if host.kind == fabricapi.ThingNode {
		if outlines, err = q.OutlinesOn(host.nodes, q.window); err != nil {
			return nil, nil, err
		}
	}
	t := host
	t.kind, t.name = fabricapi.ThingNIC, host.part("/"+name)
	t.has = func(p *place) bool {
		held, listed := p.held.Interface, p.nic
		if host.kind == fabricapi.ThingNode {
			held.Name = "" // Each pod has a net1.
		}
		if p.inferred {
			listed = p.port.NIC()
		}
		return host.has(p) && max(nic.Fit(held), nic.Fit(listed)) != portname.NoFit
	}
	t.isOwn = t.has
	err = q.eachHolding(outlines, span.Always(), skipNone, func(_ *store.Holding, places []placed) error {
		for _, p := range places {
			if t.has(&p.place) {
				things = []thing{t}
			} else if known := cmp.Or(p.held.RDMADevice, p.nic.RDMADevice, p.nic.Name); known != "" && host.kind == fabricapi.ThingPod {
				all = append(all, known)
			}
		}
		return nil
	})
	return things, all, err
}
