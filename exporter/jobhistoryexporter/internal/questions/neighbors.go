package questions

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// switchUse is a switch that a run was on, by ports that are inferred or by ports that are not.
type switchUse struct {
	name     string
	inferred bool
}

// switchUses says when a run was on each of its switches.
type switchUses map[switchUse]span.Set

func (s switchUses) add(places []placed, window span.Span) {
	for i := range places {
		p := &places[i]
		use, during := switchUse{p.port.Switch, p.inferred}, p.Intersect(window)
		if spans := s[use]; use.name != "" && (len(spans) == 0 || spans[len(spans)-1].Hull(during) != spans[len(spans)-1]) {
			s[use] = append(spans, during)
		}
	}
}

// merge makes sets of what add has gathered, and gives the portname.Host of each switch.
// Merging at each add would cost by the square of a run's holdings.
func (s switchUses) merge() (hosts []string) {
	for use, spans := range s {
		s[use], hosts = span.Union(spans...), append(hosts, portname.Host(use.name))
	}
	return hosts
}

// sharedWith gives the uses that were on the place's switch at the same time as it.
func (s switchUses) sharedWith(p *placed) (shared []switchUse) {
	for _, use := range []switchUse{{p.port.Switch, false}, {p.port.Switch, true}} {
		if s[use].Overlaps(p.Span) {
			shared = append(shared, use)
		}
	}
	return shared
}

// neighborsOf gives the runs that were on one of a run's switches at the same time as it, newest first.
func (q *question) neighborsOf(r *store.Run, ours switchUses, window span.Span) ([]fabricapi.Neighbor, int, error) {
	nodes, err := q.NodesUnder(ours.merge())
	if err != nil {
		return nil, 0, err
	}
	switches, tied := map[int64]map[string]bool{}, map[int64]bool{}
	runs, ids, omitted, err := q.search(search{
		nodes: q.noteNodes(nodes...), window: window, except: r.ID, page: store.Page{Offset: q.Offsets.Neighbors, Limit: fabricapi.MaxNeighbors},
		keep: func(_ *store.Holding, places []placed) []placed {
			return slices.DeleteFunc(places, func(p placed) bool { return ours.sharedWith(&p) == nil })
		},
		found: func(h *store.Holding, places []placed) error {
			if switches[h.Run] == nil {
				switches[h.Run] = map[string]bool{}
			}
			for i := range places {
				for _, use := range ours.sharedWith(&places[i]) {
					switches[h.Run][use.name], tied[h.Run] = true, tied[h.Run] || !use.inferred && !places[i].inferred
				}
			}
			return nil
		},
	})
	neighbors := make([]fabricapi.Neighbor, len(runs))
	for i, run := range runs {
		neighbors[i] = fabricapi.Neighbor{Run: run, Switches: slices.Sorted(maps.Keys(switches[ids[i]])), Inferred: !tied[ids[i]]}
	}
	return neighbors, omitted, err
}
