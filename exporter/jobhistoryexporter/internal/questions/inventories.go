package questions

import (
	"iter"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
)

// inventories has the nodes and inventories that a question has read.
type inventories struct {
	nodes map[store.NodeID]store.Node
	// loaded has, for each node, every inventory that overlaps a span.
	loaded map[store.NodeID]loadedInventories
	// switchNames has, for each portname.Host that has been looked up, the names of the switches whose cables disagree about them.
	switchNames map[string]map[cabling.End]string
}

type loadedInventories struct {
	span.Span
	all []store.Inventory
}

// maxLoadedNodes bounds the memory of a question about thousands of nodes.
const maxLoadedNodes = 1024

func newInventories() inventories {
	return inventories{nodes: map[store.NodeID]store.Node{}, loaded: map[store.NodeID]loadedInventories{}, switchNames: map[string]map[cabling.End]string{}}
}

// noteNodes gives the ids of nodes that have been read, each once.
func (q *question) noteNodes(nodes ...store.Node) []store.NodeID {
	ids := make([]store.NodeID, len(nodes))
	for i, n := range nodes {
		ids[i], q.nodes[n.ID] = n.ID, n
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (q *question) loadNodesOf(outlines []store.Outline) error { return q.loadNodes(nodesOf(outlines)) }

// nodesOf gives each once.
func nodesOf(outlines []store.Outline) []store.NodeID {
	ids := make([]store.NodeID, len(outlines))
	for i, o := range outlines {
		ids[i] = o.Node
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (q *question) loadNodes(ids []store.NodeID) error {
	nodes, err := q.Nodes(slices.DeleteFunc(slices.Clone(ids), func(id store.NodeID) bool { return q.nodes[id].ID == id }))
	q.noteNodes(nodes...)
	return err
}

// loadInventories reads those of many nodes in one query, which costs less than one for each.
func (q *question) loadInventories(nodes []store.NodeID, during span.Span) error {
	if len(q.loaded) > maxLoadedNodes {
		clear(q.loaded)
	}
	var missing []store.NodeID
	for _, id := range nodes {
		if loaded, found := q.loaded[id]; q.nodes[id].FirstReport != span.Forever && (!found || loaded.Hull(during) != loaded.Span) {
			missing, q.loaded[id] = append(missing, id), loadedInventories{Span: during}
		}
	}
	all, err := q.withSwitchNames(q.Inventories(missing, during))
	for _, v := range all {
		loaded := q.loaded[v.NodeID]
		q.loaded[v.NodeID] = loadedInventories{loaded.Hull(v.Span), append(loaded.all, v)}
	}
	return err
}

// inventoriesOf gives those of a node that overlap a span that has been loaded.
func (q *question) inventoriesOf(node store.NodeID, during span.Span) iter.Seq[*store.Inventory] {
	return func(yield func(*store.Inventory) bool) {
		all := q.loaded[node].all
		for i := range all {
			if all[i].Overlaps(during) && !yield(&all[i]) {
				return
			}
		}
	}
}

// period is a time for which one inventory says where a node's NICs lead. That is nil if the node has never had one.
type period struct {
	span.Span
	inventory *store.Inventory
}

// periodsOf covers a span that has been loaded. While the node had no inventory, its last stands in, or else its first:
// a Node that is deleted and made again has kept its cables.
func (q *question) periodsOf(node store.NodeID, during span.Span) (periods []period, err error) {
	for v := range q.inventoriesOf(node, during) {
		if len(periods) > 0 {
			periods[len(periods)-1].Until = v.Since
		}
		periods = append(periods, period{span.Of(max(v.Since, during.Since), during.Until), v})
	}
	gap := period{Span: during}
	switch first := q.nodes[node].FirstReport; {
	case first == span.Forever:
		return []period{gap}, nil
	case len(periods) > 0 && (periods[0].Since == during.Since || periods[0].Since == first):
		periods[0].Since = during.Since
		return periods, nil
	case len(periods) > 0:
		gap.Until = periods[0].Since
	}
	if gap.inventory, err = q.NearestInventory(node, during.Since); gap.inventory != nil {
		_, err = q.withSwitchNames([]store.Inventory{*gap.inventory}, err)
	}
	return append([]period{gap}, periods...), err
}

// withoutInventory gives the parts of a span that has been loaded in which the node had none.
func (q *question) withoutInventory(node store.NodeID, during span.Span) span.Set {
	rest := span.Union(during)
	for v := range q.inventoriesOf(node, during) {
		rest = rest.Without(v.Span)
	}
	return rest
}

func (q *question) doubtWithoutInventory(node store.NodeID, during span.Span) {
	if gaps := q.withoutInventory(node, during.Intersect(q.window)); len(gaps) > 0 {
		q.castDoubt(q.nodes[node].Name+" had no inventory then, so its NICs and ports are those of another time", gaps...)
	}
}
