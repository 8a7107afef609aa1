package jobhistoryexporter

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// switchUse is a time for which a run was on a switch.
type switchUse struct {
	name string
	span
	inferred bool
}

// switchUses has those of one run, by portname.Host.
type switchUses map[string][]switchUse

func switchUsesOf(uses []use, window span) switchUses {
	all := switchUses{}
	for _, u := range uses {
		host, s := portname.Host(u.switchName), switchUse{u.switchName, u.intersect(window), u.inferred}
		if u.switchName != "" && !slices.Contains(all[host], s) {
			all[host] = append(all[host], s)
		}
	}
	return all
}

// neighbors gives the runs that were on one of a run's switches at the same time as it, newest first.
func (q *question) neighbors(r *run, uses []use, window span) ([]fabricapi.Neighbor, error) {
	ours := switchUsesOf(uses, window)
	nodes, err := q.nodesOn(slices.Collect(maps.Keys(ours)))
	if err != nil {
		return nil, err
	}
	if err := q.loadInventories(nodes, window); err != nil {
		return nil, err
	}
	switches := thing{nodes: nodes, has: func(p place) bool { return ours[portname.Host(p.switchName)] != nil }}
	runs, err := q.runsNear(switches, window)
	if err != nil {
		return nil, err
	}
	neighbors := []fabricapi.Neighbor{}
	for i := 0; i < len(runs) && len(neighbors) < q.limit; i++ {
		other := &runs[i]
		if other.id == r.id {
			continue
		}
		theirs, err := q.piecesOfUses(other, window, switches.nodes, switches.has)
		if err != nil {
			return nil, err
		}
		neighbor := ours.sharedWith(theirs)
		if len(neighbor.Switches) == 0 {
			continue
		}
		if neighbor.Run, err = q.answerAt(other, q.at); err != nil {
			return nil, err
		}
		neighbors = append(neighbors, neighbor)
	}
	return neighbors, nil
}

func (s switchUses) sharedWith(other []use) fabricapi.Neighbor {
	neighbor := fabricapi.Neighbor{Inferred: true}
	for _, theirs := range other {
		for _, ours := range s[portname.Host(theirs.switchName)] {
			if ours.overlaps(theirs.span) && portname.SameHost(ours.name, theirs.switchName) {
				neighbor.Switches = append(neighbor.Switches, ours.name)
				neighbor.Inferred = neighbor.Inferred && (ours.inferred || theirs.inferred)
			}
		}
	}
	slices.Sort(neighbor.Switches)
	neighbor.Switches = slices.Compact(neighbor.Switches)
	return neighbor
}
