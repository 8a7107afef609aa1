package questions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Impact implements fabricapi.History.
func (h *History) Impact(ctx context.Context, query fabricapi.Query) (*fabricapi.Impact, error) {
	if query.Since = (time.Time{}); len(query.Things) == 0 {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give the switches, switch ports or nodes that would be hit")
	}
	return ask(ctx, h, h.broad, query, func(q *question) (*fabricapi.Impact, error) {
		hits := map[int64]*hit{}
		things, err := q.weighThings(q.Things, func(h *store.Holding, p *placed) error {
			if hits[h.Run] == nil {
				hits[h.Run] = &hit{inferred: map[portKey]bool{}, nodes: map[store.NodeID]bool{}}
			}
			certainUntil, err := q.certainUntil(h, q.nodes[h.Node].Cluster)
			hits[h.Run].add(p, certainUntil > min(q.at, q.present.Now))
			return err
		})
		if err != nil {
			return nil, err
		}
		answer, switches := &fabricapi.Impact{}, switchLayers{}
		for _, t := range things {
			answer.Things = append(answer.Things, q.describeThing(t.thing))
			if err := cmp.Or(q.restOnJobsOf(t.thing), q.loadInventories(t.nodes, q.window), q.doubtPlaces(t.thing, t.evidence)); err != nil {
				return nil, err
			}
			q.noteSwitch(t.thing, switches)
		}
		if err := q.doubtUncabled(switches); err != nil {
			return nil, err
		}
		answer.Jobs, answer.Omitted, err = q.describeHits(hits)
		answer.Moment = q.moment()
		return answer, err
	})
}

// resolveAll also takes a text that is a list of names, with commas or spaces between them.
func (q *question) resolveAll(names []string) (things []thing, err error) {
	for _, typed := range names {
		t, err := q.resolve(typed)
		some := []thing{t}
		if words := strings.Fields(strings.ReplaceAll(typed, ",", " ")); len(words) > 1 && len(words) <= fabricapi.MaxThings && fabricapi.HasCode(err, fabricapi.NotFound, fabricapi.Invalid) {
			if each, wordErr := q.resolveAll(words); wordErr == nil {
				some, err = each, nil
			}
		}
		if things = append(things, some...); err != nil {
			return nil, err
		} else if len(things) > fabricapi.MaxThings {
			return nil, fabricapi.Errorf(fabricapi.Invalid, "give at most %d things", fabricapi.MaxThings)
		}
	}
	return things, nil
}

// weighedThing is a thing, with what the holdings on its nodes say of it.
type weighedThing struct {
	thing
	*evidence
}

// weighThings resolves the names, and calls found for each place of a holding that is on one of their things.
func (q *question) weighThings(names []string, found func(*store.Holding, *placed) error) ([]weighedThing, error) {
	resolved, err := q.resolveAll(names)
	if err != nil {
		return nil, err
	}
	var things []weighedThing
	byNode, seen := map[store.NodeID][]weighedThing{}, map[string]bool{}
	for _, t := range resolved {
		if key := string(t.kind) + t.name; !seen[key] {
			seen[key], things = true, append(things, weighedThing{t, newEvidence()})
			for _, node := range t.nodes {
				byNode[node] = append(byNode[node], things[len(things)-1])
			}
		}
	}
	return things, q.eachHoldingOn(slices.Collect(maps.Keys(byNode)), func(h *store.Holding, places []placed) error {
		for i := range places {
			for _, t := range byNode[places[i].node] {
				if t.noteBusy(h); !q.weigh(t.thing, &places[i], t.evidence) {
					continue
				}
				if err := found(h, &places[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// hit is what a run has on the things.
type hit struct {
	// inferred has its ports, and whether each is only inferred.
	inferred map[portKey]bool
	nodes    map[store.NodeID]bool
	certain  bool
}

func (h *hit) add(p *placed, certain bool) {
	h.nodes[p.node], h.certain = true, h.certain || certain
	noteInferred(h.inferred, portKey{p.node, p.port.Name}, p)
}

// noteInferred keeps, for a key, whether all of its places on a port are inferred.
func noteInferred[K comparable](inferred map[K]bool, key K, p *placed) {
	if before, found := inferred[key]; p.port.Name != "" {
		inferred[key] = p.inferred && (before || !found)
	}
}

func (q *question) describeHits(hits map[int64]*hit) (jobs []fabricapi.ImpactedJob, omitted int, err error) {
	ids := slices.SortedFunc(maps.Keys(hits), func(a, b int64) int { return cmp.Or(len(hits[b].inferred)-len(hits[a].inferred), cmp.Compare(a, b)) })
	page := q.pageOfRuns()
	ids, omitted = pageOf(ids, page.Offset, page.Limit)
	runs, err := q.Runs(ids)
	if err != nil || runs == nil {
		return []fabricapi.ImpactedJob{}, omitted, err
	}
	slices.SortFunc(runs, func(a, b store.Run) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	ports, err := q.countPorts(ids)
	if err != nil {
		return nil, 0, err
	}
	described, err := q.describeRuns(runs)
	for i, run := range described {
		h := hits[runs[i].ID]
		job := fabricapi.ImpactedJob{Run: run, PortsHit: len(h.inferred), Ports: ports[runs[i].ID], NodesHit: len(h.nodes), Approximate: !h.certain}
		for _, inferred := range h.inferred {
			if inferred {
				job.PortsInferred++
			}
		}
		jobs = append(jobs, job)
	}
	return jobs, omitted, err
}

// runPort is a run's use of a physical port.
type runPort struct {
	run int64
	portKey
}

// countPorts gives how many physical ports each run has in the window.
func (q *question) countPorts(runs []int64) (map[int64]int, error) {
	outlines, err := q.Outlines(runs, nil, q.window)
	if err = cmp.Or(err, q.sortByNode(outlines)); err != nil {
		return nil, err
	}
	counts, seen := map[int64]int{}, map[runPort]bool{}
	return counts, q.eachHolding(outlines, q.window, skipNone, func(h *store.Holding, places []placed) error {
		for i := range places {
			if use := (runPort{h.Run, portKey{places[i].node, places[i].port.Name}}); use.name != "" && !seen[use] {
				seen[use] = true
				counts[h.Run]++
			}
		}
		return nil
	})
}
