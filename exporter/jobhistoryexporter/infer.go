package jobhistoryexporter

import (
	"slices"
)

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
