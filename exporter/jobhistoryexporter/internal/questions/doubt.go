package questions

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// doubtPlaces takes out of the known time all in which the thing may have had a holder that no inventory ties to it.
// It needs the inventories of the window loaded.
func (q *question) doubtPlaces(t thing, e *evidence) error {
	switch {
	case t.kind == fabricapi.ThingNode:
		return nil
	case t.isOwn != nil && (t.nic.Name == "" || span.Union(e.heldAsOwn...).Covers(q.window)):
		return nil
	}
	for _, cluster := range q.clustersOf(t) {
		if err := q.restOn(record.SubjectNodes, cluster); err != nil {
			return err
		}
	}
	if t.kind == fabricapi.ThingSwitch || t.kind == fabricapi.ThingSwitchPort {
		return q.doubtCables(t, e)
	}
	// A NIC that has been moved is on one of its nodes at a time.
	missing := span.Set{q.window}
	for _, node := range t.nodes {
		missing = missing.Intersect(q.withoutInventory(node, q.window))
	}
	if len(missing) > 0 {
		q.doubtWithoutInventory(t.nicNode, q.window)
	}
	if t.nic.Parent != "" {
		q.castDoubt("a job on "+q.nodes[t.nicNode].Name+" had a NIC that is in no inventory, and may be this VF; ask for its PF, "+t.nic.Parent,
			span.Union(e.untied...).Without(e.held...)...)
	}
	return nil
}

func (q *question) doubtCables(t thing, e *evidence) error {
	var cabled []span.Span
	uncabled := map[store.NodeID]map[string][]span.Span{}
	for _, node := range t.nodes {
		if during, busy := e.busy[node]; busy {
			q.doubtWithoutInventory(node, during)
		}
		for v := range q.inventoriesOf(node, q.window) {
			for _, port := range v.Ports {
				if t.has(&place{node: node, port: port}) {
					cabled = append(cabled, v.Span)
				} else if port.Switch == "" && port.Role != record.RoleManagement {
					if uncabled[node] == nil {
						uncabled[node] = map[string][]span.Span{}
					}
					uncabled[node][port.Name] = append(uncabled[node][port.Name], v.Span)
				}
			}
		}
	}
	// A NIC whose cable is not known may be on the thing if it is at another time.
	ever, err := q.withSwitchNames(q.Inventories(slices.Collect(maps.Keys(uncabled)), span.Always()))
	for _, v := range ever {
		for _, port := range v.Ports {
			if spans := uncabled[v.NodeID][port.Name]; spans != nil && t.has(&place{node: v.NodeID, port: port}) {
				q.castDoubt(fmt.Sprintf("the switch port of %s/%s was not known then; ask for that NIC", q.nodes[v.NodeID].Name, port.Name), spans...)
			}
		}
	}
	q.castDoubt("no NIC is known to have been cabled to it then", span.Set{q.window}.Without(cabled...)...)
	return err
}

// switchLayers has, for each cluster, the link layers of the switches that are asked about.
type switchLayers map[string]store.LinkLayers

// noteSwitch adds the thing, if it is a switch. It needs the inventories of the window loaded.
func (q *question) noteSwitch(t thing, switches switchLayers) {
	if t.kind != fabricapi.ThingSwitch {
		return
	}
	var layers store.LinkLayers
	for _, node := range t.nodes {
		for v := range q.inventoriesOf(node, q.window) {
			for _, port := range v.Ports {
				if t.has(&place{node: node, port: port}) {
					layers |= store.LinkLayersOf(&port)
				}
			}
		}
	}
	for _, cluster := range q.clustersOf(t) {
		switches[cluster.Cluster] |= layers
	}
}

// doubtUncabled casts doubt on the time in which a job was on a port whose switch is not known, and may be one of these.
func (q *question) doubtUncabled(switches switchLayers) error {
	// One job is enough to put a moment in doubt, so a fabric without LLDP is not read to its end.
	const nodesInAStep = 256
	for _, cluster := range slices.Sorted(maps.Keys(switches)) {
		nodes, err := q.UncabledNodes(cluster, switches[cluster], q.window)
		for some := range slices.Chunk(nodes, nodesInAStep) {
			if err == nil && q.known.Covers(q.at.Span()) {
				err = q.doubtUncabledOn(q.noteNodes(some...), switches[cluster])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *question) doubtUncabledOn(nodes []store.NodeID, layers store.LinkLayers) error {
	return q.eachHoldingOn(nodes, func(_ *store.Holding, places []placed) error {
		for i := range places {
			p := &places[i]
			if p.port.Name == "" || p.port.Switch != "" {
				continue
			}
			// A place outlasts a change of its port's link, so the inventories say when that could carry traffic.
			for v := range q.inventoriesOf(p.node, p.Intersect(q.window)) {
				if slices.ContainsFunc(v.Ports, func(port record.Port) bool { return port.Name == p.port.Name && store.Uncabled(&port)&layers != 0 }) {
					q.castDoubt("a job is on "+q.nodes[p.node].Name+"/"+p.port.Name+", whose switch is not known; `fabricctl check` lists all such ports", p.Intersect(v.Span))
				}
			}
		}
		return nil
	})
}
