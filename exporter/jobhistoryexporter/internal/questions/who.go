package questions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Who implements fabricapi.History.
func (h *History) Who(ctx context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	return ask(ctx, h, h.narrow, query, func(q *question) (*fabricapi.Holders, error) {
		t, err := q.resolve(query.Name)
		if err != nil {
			return nil, err
		}
		for _, cluster := range q.clustersOf(t) {
			if err := q.restOn(record.SubjectJobs, cluster); err != nil {
				return nil, err
			}
		}
		answer := &fabricapi.Holders{Thing: fabricapi.Thing{Type: t.kind, Name: t.name}}
		e := &evidence{ports: map[fabricapi.Port]bool{}}
		if answer.Holders, answer.Omitted, err = q.holdersOf(t, e); err != nil {
			return nil, err
		}
		if err := q.loadInventories(t.nodes, q.window); err != nil {
			return nil, err
		}
		answer.Thing.Ports, answer.Thing.PortsOmitted = pageOf(q.portsOf(t, e.ports), q.Offsets.Ports, fabricapi.MaxPorts)
		err = q.doubtPlaces(t, e)
		answer.Moment = q.moment()
		return answer, err
	})
}

func (q *question) clustersOf(t thing) (clusters []fabricapi.Scope) {
	for _, id := range t.nodes {
		if cluster := inCluster(q.nodes[id].Cluster); !slices.Contains(clusters, cluster) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// evidence is what the holdings on a thing's nodes say of the thing, besides who held it.
type evidence struct {
	// held is when it had a holder, and heldByMAC when one had its very MAC, which needs no inventory.
	held, heldByMAC []span.Span
	// untied is when a pod on its nodes had a NIC that is in no inventory, and so may be the thing.
	untied []span.Span
	// busy has, for each node, the hull of the times at which any NIC was held on it.
	busy map[store.NodeID]span.Span
	// ports has those that it led to at the time asked for.
	ports map[fabricapi.Port]bool
}

func (q *question) holdersOf(t thing, e *evidence) (holders []fabricapi.Holder, omitted int, err error) {
	e.busy = map[store.NodeID]span.Span{}
	lists, room := map[int64]*holdingList{}, fabricapi.MaxHoldings
	runs, ids, omitted, err := q.search(search{
		nodes: t.nodes, window: q.window, page: q.pageOfRuns(),
		keep: func(h *store.Holding, places []placed) []placed {
			if h.NICs != "" {
				e.busy[h.Node] = cmp.Or(e.busy[h.Node], h.Span).Hull(h.Span)
			}
			return slices.DeleteFunc(places, func(p placed) bool { return !q.weigh(t, &p, e) })
		},
		found: func(h *store.Holding, places []placed) error {
			if lists[h.Run] == nil {
				lists[h.Run] = &holdingList{skip: q.Offsets.Holdings}
			}
			l := lists[h.Run]
			l.room = room
			err := q.list(l, h, places, q.window)
			room = l.room
			return err
		},
	})
	holders = make([]fabricapi.Holder, len(runs))
	for i, run := range runs {
		holders[i] = fabricapi.Holder{Run: run, Holdings: lists[ids[i]].sorted(), HoldingsOmitted: lists[ids[i]].omitted}
	}
	return holders, omitted, err
}

// weigh reports whether the place is on the thing, and notes what else it shows.
func (q *question) weigh(t thing, p *placed, e *evidence) bool {
	const mostSpans = 1024
	note := func(spans *[]span.Span) {
		if *spans = append(*spans, p.Span); len(*spans)%mostSpans == 0 {
			*spans = span.Union(*spans...)
		}
	}
	if !t.has(&p.place) {
		if p.inferred && p.held.Network != record.HostNetwork && p.held.Network != record.RDMANetwork {
			note(&e.untied)
		}
		return false
	}
	if note(&e.held); !t.mac.IsZero() && p.held.MAC == t.mac {
		if note(&e.heldByMAC); p.port.Name != "" && p.Overlaps(q.at.Span()) {
			e.ports[q.describePort(p.node, p.port)] = true
		}
	}
	return true
}

func (q *question) describePort(node store.NodeID, port record.Port) fabricapi.Port {
	return fabricapi.Port{
		Cluster: q.nodes[node].Cluster, Node: q.nodes[node].Name, NIC: port.Name, MAC: port.MAC.String(), Switch: port.Switch, SwitchPort: port.SwitchPort,
	}
}

// portsOf adds those that the inventories give the thing at the time asked for.
func (q *question) portsOf(t thing, ports map[fabricapi.Port]bool) []fabricapi.Port {
	for _, node := range t.nodes {
		for v := range q.inventoriesOf(node, q.at.Span()) {
			for _, port := range v.Ports {
				if t.has(&place{node: node, port: port}) {
					ports[q.describePort(node, port)] = true
				}
			}
			if t.nic.Name == "" {
				continue
			}
			whole := v.Whole()
			for _, nic := range whole.Interfaces {
				if tie := whole.PortsOf(nic); !tie.Inferred && t.has(&place{node: node, nic: nic}) {
					for _, port := range tie.Ports {
						ports[q.describePort(node, port)] = true
					}
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(ports), func(a, b fabricapi.Port) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Node, b.Node), strings.Compare(a.NIC, b.NIC))
	})
}
