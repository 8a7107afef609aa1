package jobhistoryexporter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// place is where on the fabric a holding was. Its fields are empty as far as that is not known.
type place struct {
	node string
	// mac is the one that the run held. nic is the line of the inventory that it is tied to, and port the physical NIC under that.
	mac                    mac.Addr
	nic, parent, port      string
	nicMAC, portMAC        mac.Addr
	switchName, switchPort string
	inferred, approximate  bool
}

func placeOf(nodeName string, n, port nic) place {
	return place{
		node: nodeName, nic: n.name, parent: n.parent, nicMAC: n.mac,
		port: port.name, portMAC: port.mac, switchName: port.switchName, switchPort: port.switchPort,
	}
}

// use is a place that a run had for a span.
type use struct {
	place
	span
}

type nodePort struct{ node, port string }

// placer ties one run's holdings to places, by the inventories of their time.
type placer struct {
	*question
	run      *run
	holdings []holding
	// during has all the holdings.
	during span
	// These have indexes into holdings. onNode has the MACs whose node the records give.
	byMAC          map[mac.Addr][]int
	byNode, onNode map[string][]int
	anyApproximate bool

	visited map[string]bool
	// tied has, for each holding of a MAC, the spans for which an inventory has it.
	tied [][]span
	// busy has, for each node, the spans for which a MAC is placed on it.
	busy map[string][]span
	// tiedPorts has the physical NICs that a MAC is tied to.
	tiedPorts map[nodePort]bool
	uses      []use
	keep      func(place) bool
}

// usesOf gives the places of a run in the window that keep accepts. Unless nodes is nil, that accepts places on those alone.
func (q *question) usesOf(r *run, window span, nodes []node, keep func(place) bool) ([]use, error) {
	pieces, err := q.piecesOfUses(r, window, nodes, keep)
	if r.backdated(window) {
		for i := range pieces {
			pieces[i].approximate = true
		}
	}
	return slices.DeleteFunc(joinUses(pieces), func(u use) bool { return !u.overlaps(window) }), err
}

// piecesOfUses is usesOf in no order, split at each change of an inventory, and with pieces outside the window.
func (q *question) piecesOfUses(r *run, window span, nodes []node, keep func(place) bool) ([]use, error) {
	holdings, err := q.holdings(r, window)
	if err != nil || len(holdings) == 0 {
		return nil, err
	}
	t := &placer{
		question: q, run: r, holdings: holdings, during: holdings[0].span, keep: keep,
		byMAC: make(map[mac.Addr][]int, len(holdings)), byNode: map[string][]int{}, onNode: map[string][]int{},
		visited: map[string]bool{}, tied: make([][]span, len(holdings)), busy: map[string][]span{}, tiedPorts: make(map[nodePort]bool, len(holdings)),
		uses: make([]use, 0, len(holdings)),
	}
	for i, h := range holdings {
		if t.during = t.during.hull(h.span); h.isNode() {
			t.byNode[h.node] = append(t.byNode[h.node], i)
			continue
		}
		t.anyApproximate = t.anyApproximate || h.approximate
		if t.byMAC[h.mac] = append(t.byMAC[h.mac], i); h.node != "" {
			t.onNode[h.node] = append(t.onNode[h.node], i)
		}
	}
	if err := t.tie(nodes); err != nil {
		return nil, err
	}
	return t.uses, nil
}

func (t *placer) tie(nodes []node) error {
	whole := nodes == nil || len(t.byNode) == 1
	for _, n := range nodes {
		if n.cluster != t.run.cluster || t.byNode[n.name] == nil && t.onNode[n.name] == nil && !t.mayBeAnywhere() {
			continue
		}
		if err := t.visit(n.name); err != nil {
			return err
		}
		// What a run has on a node or port where none of its MACs is depends on whether they are all tied elsewhere.
		whole = whole || !t.run.anyPort && len(t.idle(n.name)) > 0 || len(t.byMAC) > 0 && len(t.onOtherPorts(n.name, always())) > 0
	}
	if whole {
		if err := t.visitAll(); err != nil {
			return err
		}
	}
	unplaced, err := t.placeUntiedMACs(whole)
	if err != nil {
		return err
	}
	t.inferOtherPorts(unplaced)
	if t.run.anyPort {
		unplaced = []span{always()}
	}
	for name := range t.visited {
		for _, h := range t.idle(name) {
			if err := t.infer(h, unplaced); err != nil {
				return err
			}
		}
	}
	return nil
}

// inferOtherPorts is for the spans in which a MAC is on an unknown node, and every node has a MAC that is tied.
// It is then a further NIC of one of them, such as a macvlan.
func (t *placer) inferOtherPorts(unplaced []span) {
	if len(unplaced) == 0 {
		return
	}
	var explained []span
	for name := range t.visited {
		for _, h := range t.idle(name) {
			explained = append(explained, h.span)
		}
	}
	for _, s := range unplaced {
		for _, part := range s.without(explained...) {
			for name := range t.visited {
				t.uses = append(t.uses, t.onOtherPorts(name, part)...)
			}
		}
	}
}

// onOtherPorts gives the inferred uses that the run would have of a visited node's fabric ports to which it has no MAC tied.
func (t *placer) onOtherPorts(name string, during span) (uses []use) {
	for _, i := range t.byNode[name] {
		h := t.holdings[i]
		for _, v := range t.loaded[node{t.run.cluster, name}].all {
			part := h.intersect(during).intersect(v.span)
			for _, port := range v.ports {
				if part.empty() || port.role != roleFabric || t.tiedPorts[nodePort{name, port.name}] {
					continue
				}
				p := placeOf(name, port, port)
				if p.inferred, p.approximate = true, h.approximate; t.keep(p) {
					uses = append(uses, use{p, part})
				}
			}
		}
	}
	return uses
}

// mayBeAnywhere reports whether the run's MACs may be on nodes that are not among the holdings.
// A MAC that was held at no known time stands for the whole run, while its node may have been held for only a part.
func (t *placer) mayBeAnywhere() bool { return t.run.tenant || len(t.byNode) == 0 || t.anyApproximate }

func (t *placer) visitAll() error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(t.byNode)), maps.Keys(t.onNode))
	if t.mayBeAnywhere() && len(t.byMAC) > 0 {
		var macs []itemKey
		for addr := range t.byMAC {
			macs = append(macs, macKey(addr))
		}
		nodes, err := t.nodesWith(macs...)
		if err != nil {
			return err
		}
		for _, n := range nodes {
			if n.cluster == t.run.cluster {
				names = append(names, n.name)
			}
		}
	}
	for _, name := range names {
		if err := t.visit(name); err != nil {
			return err
		}
	}
	return nil
}

// visit ties the MACs that a node's inventories have, by their address or else by their PCI address.
func (t *placer) visit(name string) error {
	if t.visited[name] {
		return nil
	}
	t.visited[name] = true
	inventories, err := t.inventoriesOf(node{t.run.cluster, name}, t.during)
	for _, v := range inventories {
		if !v.overlaps(t.during) {
			continue
		}
		// A bond comes before the members that share its MAC, and the first to fit is the one.
		done := map[int]bool{}
		for n := range v.nicsWith(func(addr mac.Addr) bool { return t.byMAC[addr] != nil }) {
			for _, i := range t.byMAC[n.mac] {
				if on := t.holdings[i].node; !done[i] && (on == "" || on == name) {
					done[i] = true
					t.tieTo(i, name, v, n)
				}
			}
		}
		for _, i := range t.onNode[name] {
			if done[i] || t.holdings[i].pci == "" {
				continue
			}
			for n := range v.nics() {
				if n.pci == t.holdings[i].pci {
					t.tieTo(i, name, v, n)
					break
				}
			}
		}
	}
	return err
}

func (t *placer) tieTo(i int, name string, v inventory, n nic) {
	h := t.holdings[i]
	if h.span = h.intersect(v.span); h.empty() {
		return
	}
	t.tied[i], t.busy[name] = append(t.tied[i], h.span), append(t.busy[name], h.span)
	for _, port := range v.physical(n) {
		t.tiedPorts[nodePort{name, port.name}] = true
		t.add(h, placeOf(name, n, port))
	}
}

func (t *placer) add(h holding, p place) {
	if p.mac, p.approximate = h.mac, h.approximate; t.keep(p) {
		t.uses = append(t.uses, use{p, h.span})
	}
}

// placeUntiedMACs gives each MAC that is in no inventory the ports of its node. It returns the spans of those whose node is not known.
// Unless all nodes were visited, it can judge only the MACs that the records put on one that was.
func (t *placer) placeUntiedMACs(allVisited bool) (unplaced []span, err error) {
	for i, h := range t.holdings {
		if h.isNode() || !allVisited && !t.visited[h.node] {
			continue
		}
		for _, s := range h.without(t.tied[i]...) {
			untied := h
			if untied.span = s; h.node == "" {
				untied.node = t.onlyNode(s)
			}
			if untied.node == "" {
				unplaced = append(unplaced, s)
				t.add(untied, place{})
				continue
			}
			t.busy[untied.node] = append(t.busy[untied.node], s)
			if err := t.infer(untied, []span{s}); err != nil {
				return nil, err
			}
		}
	}
	return union(unplaced), nil
}

// onlyNode gives the run's node during a span, or "" if it had several.
func (t *placer) onlyNode(during span) (only string) {
	for name, indexes := range t.byNode {
		if slices.ContainsFunc(indexes, func(i int) bool { return t.holdings[i].overlaps(during) }) {
			if only != "" {
				return ""
			}
			only = name
		}
	}
	return only
}

// idle gives the parts of a node's holdings during which no MAC is placed on it.
func (t *placer) idle(name string) (parts []holding) {
	for _, i := range t.byNode[name] {
		h := t.holdings[i]
		for _, s := range h.without(t.busy[name]...) {
			parts = append(parts, holding{h.item, s, h.approximate})
		}
	}
	return parts
}

// infer gives a holding its node's fabric ports during the spans, and just the node for the rest of its time.
func (t *placer) infer(h holding, spans []span) error {
	inventories, err := t.inventoriesOf(node{t.run.cluster, h.node}, h.span)
	var withPorts []span
	for _, v := range inventories {
		for _, s := range spans {
			part := holding{h.item, h.intersect(s).intersect(v.span), h.approximate}
			if part.empty() {
				continue
			}
			for _, port := range v.fabricPorts() {
				p := placeOf(h.node, port, port)
				p.inferred, withPorts = true, append(withPorts, part.span)
				t.add(part, p)
			}
		}
	}
	for _, s := range h.without(withPorts...) {
		t.add(holding{h.item, s, h.approximate}, place{node: h.node})
	}
	return err
}

// joinUses undoes the splits at inventories that changed something else, and sorts by node, NIC and time.
func joinUses(uses []use) []use {
	slices.SortFunc(uses, func(a, b use) int {
		if a.node != b.node {
			return strings.Compare(a.node, b.node)
		}
		return cmp.Or(strings.Compare(a.nic, b.nic), mac.Compare(a.mac, b.mac), cmp.Compare(a.since, b.since),
			strings.Compare(a.port, b.port), strings.Compare(a.switchName, b.switchName), strings.Compare(a.switchPort, b.switchPort))
	})
	joined := uses[:0]
	// open has the indexes of the last use of each place of one NIC and MAC.
	open := map[place]int{}
	for _, u := range uses {
		if last := len(joined) - 1; last >= 0 && (joined[last].node != u.node || joined[last].nic != u.nic || joined[last].mac != u.mac) {
			clear(open)
		}
		// An answer does not show these, so a change of them splits nothing.
		u.nicMAC, u.portMAC = mac.Addr{}, mac.Addr{}
		if i, ok := open[u.place]; ok && u.since <= joined[i].until {
			joined[i].span = joined[i].hull(u.span)
			continue
		}
		open[u.place] = len(joined)
		joined = append(joined, u)
	}
	return joined
}

func (r *run) answerUses(uses []use) []fabricapi.Holding {
	holdings := make([]fabricapi.Holding, len(uses))
	for i, u := range uses {
		holdings[i] = fabricapi.Holding{
			Node: u.node, MAC: u.mac.String(), NIC: u.nic, Parent: u.parent, Switch: u.switchName, SwitchPort: u.switchPort,
			Inferred: u.inferred, From: u.since.time(), Until: r.end(u.until), Approximate: u.approximate,
		}
	}
	// The members of a bond whose cables are not known look the same.
	return slices.Compact(holdings)
}
