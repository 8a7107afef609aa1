package jobhistoryexporter

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// maxChanges is the length of a timeline.
const maxChanges = 200

// changes gives a run's timeline. What it held at no known time counts only if nothing else is known.
func (tx *txn) changes(r *run) ([]fabricapi.Change, error) {
	groups, err := tx.groups(r, always())
	if err != nil {
		return nil, err
	}
	// The counts are differences at first.
	byTime := map[instant]fabricapi.Change{}
	for _, g := range groups {
		s := r.clip(g.span)
		s.since = max(s.since, r.unreported().until)
		if s.empty() || g.approximate() && r.firstReport != forever {
			continue
		}
		nodes, nics := g.items.count()
		from, until := byTime[s.since], byTime[s.until]
		from.Nodes, from.NICs, until.Nodes, until.NICs = from.Nodes+nodes, from.NICs+nics, until.Nodes-nodes, until.NICs-nics
		for _, i := range g.items {
			if i.isNode() {
				from.Joined, until.Left = append(from.Joined, i.node), append(until.Left, i.node)
			}
		}
		byTime[s.since], byTime[s.until] = from, until
	}
	delete(byTime, forever)
	changes := make([]fabricapi.Change, 0, len(byTime))
	var last fabricapi.Change
	for i, at := range slices.Sorted(maps.Keys(byTime)) {
		change := byTime[at]
		change.Time, change.Nodes, change.NICs = r.end(at), last.Nodes+change.Nodes, last.NICs+change.NICs
		if i == 0 || at == r.until {
			change.Joined, change.Left = nil, nil
		}
		slices.Sort(change.Joined)
		slices.Sort(change.Left)
		changes, last = append(changes, change), change
	}
	if len(changes) > maxChanges {
		changes = slices.Delete(changes, 1, 1+len(changes)-maxChanges)
	}
	return changes, nil
}
