package jobhistoryexporter

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// group is a row of the table holdings: all that a run's records show for the same span.
// The span goes by their timestamps alone. The run's start and end are applied on reading, as a later record may change them.
type group struct {
	span
	items items
}

// approximate marks the group of what the run held at a time that no record gives. Its span is always.
func (g group) approximate() bool { return g.since == 0 }

func (tx *txn) groups(r *run, window span) ([]group, error) {
	return selectAll(tx, func(g *group) []any { return []any{&g.since, &g.until, &g.items} },
		"SELECT since, until, items FROM holdings WHERE run = $1 AND until > $2 AND since < $3", r.id, window.since, window.until)
}

// replaceGroups writes only what differs.
func (tx *txn) replaceGroups(r *run, before []group, after map[span][]item) error {
	for s, held := range after {
		after[s] = newItems(held)
	}
	for _, g := range before {
		if slices.Equal(after[g.span], g.items) {
			delete(after, g.span)
		} else if err := tx.exec("DELETE FROM holdings WHERE run = $1 AND until = $2 AND since = $3", r.id, g.until, g.since); err != nil {
			return err
		}
	}
	for s, held := range after {
		text, err := items(held).encode()
		if err != nil {
			return err
		}
		nodes, nics := items(held).count()
		if err := tx.exec("INSERT INTO holdings VALUES ($1, $2, $3, $4, $5, $6)", r.id, s.since, s.until, nodes, nics, text); err != nil {
			return err
		}
	}
	return nil
}

// clip gives the time for which a group's span stands. It is empty for one outside the run.
func (r *run) clip(stored span) span {
	if r.firstIsStart && stored.since == r.firstReport {
		stored.since = 0
	}
	return r.intersect(stored)
}

// widen gives a span that overlaps those of all groups that stand for a time in the window.
func (r *run) widen(window span) span {
	if r.firstIsStart {
		window.until = max(window.until, r.firstReport+1)
	}
	return window
}

// holding is an item that a run held without a break.
type holding struct {
	item
	span
	approximate bool
}

// holdings gives those that overlap the window, whole.
func (tx *txn) holdings(r *run, window span) (holdings []holding, err error) {
	groups, err := tx.groups(r, r.widen(window))
	for _, g := range groups {
		if s := r.clip(g.span); s.overlaps(window) {
			holdings = slices.Grow(holdings, len(g.items))
			for _, i := range g.items {
				holdings = append(holdings, holding{i, s, g.approximate()})
			}
		}
	}
	return holdings, err
}

// answerAt counts what the run held at that time, if it ran then.
func (tx *txn) answerAt(r *run, at instant) (fabricapi.Run, error) {
	answer := r.answer()
	if !r.overlaps(at.span()) || r.unreported().overlaps(at.span()) {
		return answer, nil
	}
	_, err := tx.row("SELECT COALESCE(SUM(nodes), 0), COALESCE(SUM(nics), 0) FROM holdings WHERE run = $1 AND until > $2 AND since < $3",
		r.id, at, r.widen(at.span()).until).into(&answer.Nodes, &answer.NICs)
	return answer, err
}
