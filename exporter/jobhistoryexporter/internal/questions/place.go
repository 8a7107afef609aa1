package questions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// holdingsInABatch is how many are read at once. Only those are in memory, however many a question passes through.
const holdingsInABatch = 512

// place is where on the fabric a NIC is. Its fields are empty as far as that is not known.
type place struct {
	node store.NodeID
	// holding and podIP are zero for a place that only an inventory has.
	holding store.HoldingID
	podIP   string
	// held is the NIC as the pod has it, nic as its node lists it, and port a physical port under that.
	held     record.HeldNIC
	nic      record.Interface
	port     record.Port
	inferred bool
}

// placed is a place that a holding had for a span.
type placed struct {
	place
	span.Span
}

// same reports whether an answer would show the two alike.
func (p *place) same(other *place) bool {
	return p.node == other.node && p.nic.Name == other.nic.Name && p.nic.Parent == other.nic.Parent && p.inferred == other.inferred &&
		p.port.Name == other.port.Name && p.port.Switch == other.port.Switch && p.port.SwitchPort == other.port.SwitchPort &&
		p.port.OnlyPlanned() == other.port.OnlyPlanned()
}

// eachHolding reads the holdings of the outlines in their order, but for those that skip rules out by then,
// and visits each with its places that overlap the window.
func (q *question) eachHolding(outlines []store.Outline, window span.Span, skip func(store.Outline) bool, visit func(*store.Holding, []placed) error) error {
	for len(outlines) > 0 {
		var ids []store.HoldingID
		for ; len(outlines) > 0 && len(ids) < holdingsInABatch; outlines = outlines[1:] {
			if !skip(outlines[0]) {
				ids = append(ids, outlines[0].ID)
			}
		}
		holdings, elsewhere, err := q.loadHoldings(ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			h := holdings[id]
			if skip(h.Outline) {
				continue
			}
			places, err := q.placesOf(h, elsewhere)
			if err == nil {
				for i := range places {
					places[i].holding, places[i].podIP = id, h.PodIP
				}
				err = visit(h, slices.DeleteFunc(places, func(p placed) bool { return !p.Overlaps(window) }))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func skipNone(store.Outline) bool { return false }

// eachHoldingOn is eachHolding for all that are on the nodes in the window.
func (q *question) eachHoldingOn(nodes []store.NodeID, visit func(*store.Holding, []placed) error) error {
	outlines, err := q.OutlinesOn(q.withUnnamed(nodes), q.window)
	if err = cmp.Or(err, q.sortByNode(outlines)); err != nil {
		return err
	}
	return q.eachHolding(outlines, q.window, skipNone, visit)
}

// withUnnamed adds, for the cluster of each node, the one that has the MACs whose node no record gives.
func (q *question) withUnnamed(nodes []store.NodeID) []store.NodeID {
	all := slices.Clone(nodes)
	for _, id := range nodes {
		all = append(all, q.noteNodes(store.NewNode(q.nodes[id].Cluster, ""))...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// loadHoldings also reads the inventories of their time, and the nodes that have had the MACs whose own node is not known.
func (q *question) loadHoldings(ids []store.HoldingID) (byID map[store.HoldingID]*store.Holding, elsewhere map[mac.Addr][]store.Node, err error) {
	holdings, err := q.Holdings(ids)
	if err != nil {
		return nil, nil, err
	}
	byID, during := make(map[store.HoldingID]*store.Holding, len(ids)), q.window
	var nodes []store.NodeID
	var unplaced []mac.Addr
	for i := range holdings {
		h := &holdings[i]
		if byID[h.ID], nodes = h, append(nodes, h.Node); i == 0 {
			during = h.Span
		}
		if during = during.Hull(h.Span); h.Node.Named() {
			continue
		}
		for nic := range h.NICs.All() {
			unplaced = append(unplaced, nic.MAC)
		}
	}
	if elsewhere, err = q.NodesWith(unplaced...); err != nil {
		return nil, nil, err
	}
	for _, candidates := range elsewhere {
		nodes = append(nodes, q.noteNodes(candidates...)...)
	}
	return byID, elsewhere, q.loadInventories(nodes, during)
}

// placesOf ties each of the holding's NICs to its ports by the inventories of its time.
func (q *question) placesOf(h *store.Holding, elsewhere map[mac.Addr][]store.Node) (places []placed, err error) {
	if h.NICs == "" {
		return []placed{{place{node: h.Node}, h.Span}}, nil
	}
	periods, err := q.periodsOf(h.Node, h.Span)
	if err != nil {
		return nil, err
	}
	places = make([]placed, 0, h.NICCount)
	nics := slices.AppendSeq(make([]record.HeldNIC, 0, h.NICCount), h.NICs.All())
	nodes := make([]*record.Node, len(periods))
	for i, period := range periods {
		if period.inventory != nil {
			nodes[i] = period.inventory.For(nics...)
		}
	}
	for _, nic := range nics {
		first := len(places)
		add := func(p placed) {
			// An inventory that changed something else splits nothing.
			if i := slices.IndexFunc(places[first:], func(old placed) bool { return old.Until == p.Since && old.same(&p.place) }); i >= 0 {
				places[first+i].Until = p.Until
			} else {
				places = append(places, p)
			}
		}
		if !h.Node.Named() {
			q.placeAnywhere(h, nic, elsewhere[nic.MAC], add)
			continue
		}
		for i, period := range periods {
			var tie record.Tie
			if nodes[i] != nil {
				tie = nodes[i].PortsOfHeld(nic)
			}
			if nic.Network == record.ExtraRDMANetwork {
				tie.Ports = withoutTied(tie.Ports, nodes[i], nics)
			} else if len(tie.Ports) == 0 {
				add(placed{place{node: h.Node, held: nic}, period.Span})
			}
			for _, port := range tie.Ports {
				add(placed{place{node: h.Node, held: nic, nic: tie.NIC, port: port, inferred: tie.Inferred}, period.Span})
			}
		}
	}
	return places, nil
}

// withoutTied gives those of the ports that none of the NICs is tied to.
func withoutTied(ports []record.Port, node *record.Node, nics []record.HeldNIC) []record.Port {
	for i := 0; i < len(nics) && len(ports) > 0; i++ {
		if tie := node.PortsOfHeld(nics[i]); !tie.Inferred {
			ports = slices.DeleteFunc(ports, func(port record.Port) bool { return slices.ContainsFunc(tie.Ports, port.Equal) })
		}
	}
	return ports
}

// placeAnywhere puts a MAC whose node no record gives on whichever of its cluster lists it.
func (q *question) placeAnywhere(h *store.Holding, nic record.HeldNIC, candidates []store.Node, add func(placed)) {
	rest := span.Set{h.Span}
	for _, n := range candidates {
		for v := range q.inventoriesOf(n.ID, h.Span) {
			tie := v.For(nic).PortsOf(nic.Interface)
			if tie.Inferred || n.Cluster != q.nodes[h.Node].Cluster {
				continue
			}
			during := v.Span
			if during.Since == n.FirstReport {
				during.Since = 0
			}
			for _, port := range tie.Ports {
				add(placed{place{node: n.ID, held: nic, nic: tie.NIC, port: port}, h.Intersect(during)})
			}
			rest = rest.Without(during)
		}
	}
	for _, s := range rest {
		add(placed{place{node: h.Node, held: nic}, s})
	}
}

// sortByNode gives the order in which the holdings of a run are listed, and so paged.
func (q *question) sortByNode(outlines []store.Outline) error {
	err := q.loadNodesOf(outlines)
	slices.SortFunc(outlines, func(a, b store.Outline) int {
		if a.Node != b.Node {
			return strings.Compare(q.nodes[a.Node].Name, q.nodes[b.Node].Name)
		}
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.ID, b.ID))
	})
	return err
}
