package jobhistoryexporter

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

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
