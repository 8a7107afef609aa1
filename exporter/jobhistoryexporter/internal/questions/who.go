package questions

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Who implements fabricapi.History.
func (h *History) Who(ctx context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	return ask(ctx, h, h.laneFor(query.Name), query, func(q *question) (*fabricapi.Holders, error) {
		t, err := q.resolve(query.Name)
		if err != nil {
			return nil, err
		}
		if err := q.restOnJobsOf(t); err != nil {
			return nil, err
		}
		answer, e := &fabricapi.Holders{Thing: q.describeThing(t)}, newEvidence()
		if answer.Holders, answer.Omitted, err = q.holdersOf(t, e); err != nil {
			return nil, err
		}
		if err := q.loadInventories(t.nodes, q.window); err != nil {
			return nil, err
		}
		ports, switches := q.portsOf(t, e), switchLayers{}
		q.noteSwitch(t, switches)
		if err := errors.Join(q.doubtPlaces(t, e), q.describePast(t, e, &answer.Thing), q.doubtUncabled(switches)); err != nil {
			return nil, err
		}
		answer.Moment = q.moment()
		answer.Thing.Ports, answer.Thing.PortsOmitted, err = q.describePorts(t.nodes, ports)
		return answer, err
	})
}

// describePorts gives a page of a thing's ports, which are on the nodes.
func (q *question) describePorts(nodes []store.NodeID, ports map[portKey]record.Port) (page []fabricapi.Port, omitted int, err error) {
	health, err := q.healthOf(nodes, q.Since, func(key portKey) *record.Port {
		if port, found := ports[key]; found {
			return &port
		}
		return nil
	})
	for key, port := range ports {
		const episodesOfAPort = 5
		described := q.describePort(key.node, &port)
		q.markPort(&described, key, health, episodesOfAPort, true)
		page = append(page, described)
	}
	slices.SortFunc(page, comparePorts)
	page, omitted = pageOf(page, q.Offsets.Ports, fabricapi.MaxPorts)
	return page, omitted, err
}

// laneFor keeps the search for an IP address, which reads many holdings, from holding up the other names.
func (h *History) laneFor(typed string) *lane {
	name, _ := cleanName(typed)
	if _, isIP := pasted.IP(name); isIP {
		return h.broad
	}
	return h.narrow
}

func (q *question) describeThing(t thing) fabricapi.Thing {
	described := fabricapi.Thing{Type: t.kind, Name: t.name}
	if t.isPlannedFor == nil {
		described.Cluster = q.nodes[t.nodes[0]].Cluster
	}
	return described
}

// describePast adds who had the thing last, and where its cables have gone.
func (q *question) describePast(t thing, e *evidence, described *fabricapi.Thing) error {
	if t.latest != nil {
		runs, err := q.Runs([]int64{t.latest.Run})
		for i := range runs {
			described.Latest = &fabricapi.LatestHolder{Run: describeRun(&runs[i]), From: t.latest.Since.Time(), Until: t.latest.End()}
		}
		return err
	}
	if !slices.Contains([]fabricapi.ThingType{fabricapi.ThingSwitchPort, fabricapi.ThingNIC, fabricapi.ThingMAC, fabricapi.ThingGUID}, t.kind) {
		return nil
	}
	moves, err := q.recablings(t.nodes, span.Of(q.kept.Since, q.at+1))
	seen := map[portKey]bool{}
	for _, m := range slices.Backward(moves) {
		_, isThere := e.ports[m.key()]
		if !seen[m.key()] && (isThere || t.has(&place{node: m.node, port: m.before})) {
			seen[m.key()], described.Recablings = true, append(described.Recablings, q.describeRecabling(m))
		}
	}
	return err
}

func (q *question) restOnJobsOf(t thing) error {
	for _, cluster := range q.clustersOf(t) {
		if err := q.restOn(record.SubjectJobs, cluster); err != nil {
			return err
		}
	}
	return nil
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
	// held is when it had a holder, and heldAsOwn when the holding itself had it, which needs no inventory.
	held, heldAsOwn []span.Span
	// untied is when a pod on its nodes had a NIC that is in no inventory, and so may be the thing.
	untied []span.Span
	// busy has, for each node, the hull of the times at which any NIC was held on it.
	busy map[store.NodeID]span.Span
	// ports has those that it led to at the time asked for.
	ports map[portKey]record.Port
}

// portKey names a physical port.
type portKey struct {
	node store.NodeID
	name string
}

func newEvidence() *evidence {
	return &evidence{busy: map[store.NodeID]span.Span{}, ports: map[portKey]record.Port{}}
}

func (e *evidence) noteBusy(h *store.Holding) {
	if h.NICs != "" {
		e.busy[h.Node] = cmp.Or(e.busy[h.Node], h.Span).Hull(h.Span)
	}
}

func (q *question) holdersOf(t thing, e *evidence) (holders []fabricapi.Holder, omitted int, err error) {
	lists, room := map[int64]*holdingList{}, fabricapi.MaxHoldings
	runs, ids, omitted, err := q.search(search{
		nodes: t.nodes, window: q.window, page: q.pageOfRuns(),
		keep: func(h *store.Holding, places []placed) []placed {
			e.noteBusy(h)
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
	if err == nil {
		err = q.markFaults(q.at+1, slices.Collect(maps.Values(lists))...)
	}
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
		if p.inferred && !p.held.UsesNodeNICs() {
			note(&e.untied)
		}
		return false
	}
	if note(&e.held); t.isOwn != nil && t.isOwn(&p.place) {
		if note(&e.heldAsOwn); p.port.Name != "" && p.Overlaps(q.at.Span()) {
			e.ports[portKey{p.node, p.port.Name}] = p.port
		}
	}
	return true
}

// portsOf adds to the evidence's ports those that the loaded inventories give the thing at the time asked for.
// A port is described as it was at that time, which a holding's place may not be.
func (q *question) portsOf(t thing, e *evidence) map[portKey]record.Port {
	for _, node := range t.nodes {
		for v := range q.inventoriesOf(node, q.at.Span()) {
			for _, port := range v.Ports {
				if _, held := e.ports[portKey{node, port.Name}]; held || t.has(&place{node: node, port: port}) {
					e.ports[portKey{node, port.Name}] = port
				}
			}
			if t.nic.Name == "" {
				continue
			}
			whole := v.Whole()
			for _, nic := range listedIn(v) {
				if tie := whole.PortsOf(nic.Interface); !tie.Inferred && t.has(&place{node: node, nic: nic.Interface}) {
					for _, port := range tie.Ports {
						e.ports[portKey{node, port.Name}] = port
					}
				}
			}
		}
	}
	return e.ports
}
