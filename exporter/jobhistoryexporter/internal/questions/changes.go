package questions

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// edge is where a holding began or ended, or where its cable was moved.
type edge struct {
	at   span.Instant
	node store.NodeID
	// step is 1 for a beginning and -1 for an end.
	step, nics int
	recabling  *recabling
}

// second rounds up, as answers show a time. No two changes are then shown with the same.
func (e edge) second() span.Instant { return (e.at - 1) / span.Instant(time.Second) }

// changesOf gives a page of the part of a run's timeline that lies in a span. What happened within one second is one change.
func (q *question) changesOf(outlines []store.Outline, recablings []recabling, during span.Span) (changes []fabricapi.Change, omitted int) {
	if certain := slices.DeleteFunc(slices.Clone(outlines), store.Outline.Approximate); len(certain) > 0 {
		outlines = certain
	}
	var edges []edge
	for _, o := range outlines {
		// What was held before the time that is kept has been removed in part, so the timeline begins there.
		if edges = append(edges, edge{max(o.Since, q.kept.Since), o.Node, +1, o.NICCount, nil}); o.Until != span.Forever {
			edges = append(edges, edge{max(span.InstantOf(o.End()), q.kept.Since), o.Node, -1, o.NICCount, nil})
		}
	}
	for i, r := range recablings {
		edges = append(edges, edge{at: r.at, node: r.node, recabling: &recablings[i]})
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	var seconds [][]edge
	for len(edges) > 0 {
		count := 1
		for count < len(edges) && edges[count].second() == edges[0].second() {
			count++
		}
		seconds, edges = append(seconds, edges[:count]), edges[count:]
	}

	indexAt := func(at span.Instant) int {
		i, _ := slices.BinarySearchFunc(seconds, at, func(second []edge, at span.Instant) int { return cmp.Compare(second[len(second)-1].at, at) })
		return i
	}
	// The run's first change is on every page, if it lies in the span.
	oldest, newest := indexAt(during.Since), indexAt(during.Until)
	afterFirst := max(oldest, 1)
	end := max(newest-q.Offsets.Changes, afterFirst)
	first := max(end-(fabricapi.MaxChanges-1), afterFirst)
	holdingsOn, nics := map[store.NodeID]int{}, 0
	changes = []fabricapi.Change{}
	for i, second := range seconds[:min(end, newest)] {
		steps := map[store.NodeID]int{}
		change := fabricapi.Change{Time: second[len(second)-1].at.Time(), First: i == 0}
		for _, e := range second {
			if e.recabling != nil {
				change.Recabled = append(change.Recabled, q.describeRecabling(*e.recabling))
			} else if nics += e.step * e.nics; e.node.Named() {
				steps[e.node] += e.step
			}
		}
		change.NICs = nics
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
		if i == 0 && oldest == 0 || i >= first {
			slices.Sort(change.Joined)
			slices.Sort(change.Left)
			changes = append(changes, change)
		}
	}
	return changes, first - afterFirst
}
