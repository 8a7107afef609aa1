package slurm

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
)

// use is a run's true use of a node.
type use struct {
	id, node    string
	from, until time.Time
}

// judgeHistory asks who held each node at each step from one time to another. No answer may be confidently wrong, unless it is within
// the margin of an edge. It gives the share of the answers that were known and had no doubt about any holder.
func (s *site) judgeHistory(truth []use, from, until time.Time, step, margin time.Duration) (exact float64) {
	var nodes []string
	for _, u := range truth {
		nodes = append(nodes, u.node)
	}
	slices.Sort(nodes)
	asked := 0
	for _, node := range slices.Compact(nodes) {
		for at := from; at.Before(until); at = at.Add(step) {
			got := s.who(node, at)
			var mayHold []string
			for _, u := range truth {
				if u.node == node && at.After(u.from.Add(-margin)) && at.Before(u.until.Add(margin)) {
					mayHold = append(mayHold, u.id)
				}
				if u.node == node && at.After(u.from.Add(margin)) && at.Before(u.until.Add(-margin)) && got.known {
					assert.Contains(s.t, got.possible, u.id, "%s at %s", node, at)
				}
			}
			assert.Subset(s.t, mayHold, got.certain, "%s at %s", node, at)
			if asked++; got.known && len(got.certain) == len(got.possible) {
				exact++
			}
		}
	}
	return exact / float64(asked)
}
