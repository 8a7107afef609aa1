package questions

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// edge is where a holding began or ended.
type edge struct {
	at   span.Instant
	node store.NodeID
	// step is 1 for a beginning and -1 for an end.
	step, nics int
}

func (e edge) second() span.Instant { return e.at / span.Instant(time.Second) }

// changesOf gives a page of a run's timeline. What happened within one second is one change.
func (q *question) changesOf(outlines []store.Outline) (changes []fabricapi.Change, omitted int) {
	if certain := slices.DeleteFunc(slices.Clone(outlines), store.Outline.Approximate); len(certain) > 0 {
		outlines = certain
	}
	var edges []edge
	for _, o := range outlines {
		// What was held before the time that is kept has been removed in part, so the timeline begins there.
		if edges = append(edges, edge{max(o.Since, q.kept.Since), o.Node, +1, o.NICCount}); o.Until != span.Forever {
			edges = append(edges, edge{max(span.InstantOf(o.End()), q.kept.Since), o.Node, -1, o.NICCount})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	var seconds [][]edge
	for len(edges) > 0 {
		count := 1
		for count < len(edges) && edges[count].second() == edges[0].second() {
			count++
		}
		seconds, edges = append(seconds, edges[:count]), edges[count:]
	}

	end := max(len(seconds)-q.Offsets.Changes, 1)
	first := max(end-(fabricapi.MaxChanges-1), 1)
	holdingsOn, nics := map[store.NodeID]int{}, 0
	changes = []fabricapi.Change{}
	for i, second := range seconds[:min(end, len(seconds))] {
		steps := map[store.NodeID]int{}
		for _, e := range second {
			if nics += e.step * e.nics; e.node.Named() {
				steps[e.node] += e.step
			}
		}
		change := fabricapi.Change{Time: second[len(second)-1].at.Time(), NICs: nics}
		for node, step := range steps {
			before := holdingsOn[node]
			switch holdingsOn[node] += step; {
			case before == 0 && step > 0:
				change.Joined = append(change.Joined, q.nodes[node].Name)
			case before > 0 && before+step == 0:
				change.Left = append(change.Left, q.nodes[node].Name)
			}
			if before+step == 0 {
				delete(holdingsOn, node)
			}
		}
		if change.Nodes = len(holdingsOn); i == 0 || i == len(seconds)-1 && change.Nodes == 0 {
			change.Joined, change.Left = nil, nil
		}
		if i == 0 || i >= first {
			slices.Sort(change.Joined)
			slices.Sort(change.Left)
			changes = append(changes, change)
		}
	}
	return changes, first - 1
}
