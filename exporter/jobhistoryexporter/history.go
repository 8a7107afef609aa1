package jobhistoryexporter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	defaultLimit = 1000
	// askerSkew is how far ahead the clock of someone who asks about the present may be.
	askerSkew = time.Minute
	// maxQueueWait is how long a question waits for the records that came before it.
	maxQueueWait = time.Second
)

// history answers the questions of fabric_api.
type history struct {
	config *Config
	db     *database
	queue  *queue
	health *health
}

var (
	_ fabricapi.History   = (*history)(nil)
	_ fabricapi.Finder    = (*history)(nil)
	_ fabricapi.Explainer = (*history)(nil)
	_ fabricapi.Checker   = (*history)(nil)
)

// question is one query, and the transaction that answers it.
type question struct {
	*txn
	at     instant
	window span
	limit  int
	moment fabricapi.Moment
	// loaded spares reading a node's inventories again for each of its runs.
	loaded map[node]loadedInventories
}

type loadedInventories struct {
	window span
	all    []inventory
}

func ask[T any](ctx context.Context, h *history, query fabricapi.Query, answer func(*question) (T, error)) (result T, err error) {
	q := &question{at: now(), limit: cmp.Or(query.Limit, defaultLimit), loaded: map[node]loadedInventories{}}
	if !query.At.IsZero() {
		q.at = instantOf(query.At)
	}
	if q.window = q.at.span(); !query.Since.IsZero() {
		q.window.since = instantOf(query.Since)
	}
	switch {
	case q.window.empty():
		return result, fabricapi.Errorf(fabricapi.Invalid, "the start of the time asked for is after its end")
	case q.limit < 0:
		return result, fabricapi.Errorf(fabricapi.Invalid, "the limit must not be negative")
	}
	kept := span{now().add(-h.config.Retention), h.completeUntil(ctx)}
	err = h.db.view(ctx, func(tx *txn) (err error) {
		q.txn = tx
		if q.moment, err = tx.moment(q.window, kept, h.health.present()); err != nil {
			return err
		}
		if !query.At.IsZero() {
			q.moment.At = query.At.UTC()
		}
		result, err = answer(q)
		return err
	})
	if _, isAnswer := errors.AsType[*fabricapi.Error](err); err == nil || isAnswer {
		return result, err
	}
	if _, cause := h.health.state(); cause != nil && errors.Is(err, errNotOpen) {
		err = cause
	}
	return result, fabricapi.Errorf(fabricapi.Unavailable, "cannot read the history in %s: %v", h.db.engine, err)
}

// completeUntil waits a little for the records that have arrived, and gives the time from which the database may lack some.
func (h *history) completeUntil(ctx context.Context) instant {
	asked := now()
	if _, err := h.health.state(); err == nil {
		ctx, cancel := context.WithTimeout(ctx, maxQueueWait)
		defer cancel()
		h.queue.await(ctx)
	}
	waiting := h.queue.oldest()
	if waiting > asked {
		waiting = asked.add(askerSkew)
	}
	lostSince, _ := h.health.state()
	return min(waiting, lostSince)
}

// inventoriesOf gives at least those that overlap the window.
func (q *question) inventoriesOf(n node, window span) ([]inventory, error) {
	if loaded, ok := q.loaded[n]; ok {
		if window = window.hull(loaded.window); window == loaded.window {
			return loaded.all, nil
		}
	}
	err := q.loadInventories([]node{n}, window)
	return q.loaded[n].all, err
}

// loadInventories reads those of many nodes in one query, which costs less than one for each.
func (q *question) loadInventories(nodes []node, window span) error {
	if len(nodes) == 0 {
		return nil
	}
	byNode, err := q.inventories(nodes, window)
	for _, n := range nodes {
		loaded := loadedInventories{window, byNode[n.key()]}
		if all := loaded.all; len(all) > 0 {
			// No others stand for the time of these.
			loaded.window = window.hull(all[0].span).hull(all[len(all)-1].span)
		}
		q.loaded[n] = loaded
	}
	return err
}

// allowFor takes a time for which no record says what the answer depends on.
func (q *question) allowFor(unreported span) {
	if unreported.overlaps(q.window) {
		q.moment.Known = false
	} else if unreported.empty() || unreported.until > q.window.since || !q.moment.Known {
		return
	}
	if end := unreported.until.time(); end.After(q.moment.KnownSince) && !q.moment.KnownSince.IsZero() {
		q.moment.KnownSince = end
	}
}

// Jobs implements fabricapi.History.
func (h *history) Jobs(ctx context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return ask(ctx, h, query, func(q *question) (*fabricapi.JobList, error) {
		const ran = "FROM runs WHERE" + inSlots + "AND since < $2 AND until + 0 > $1" // The sum keeps the planner from the index of all ends.
		list := &fabricapi.JobList{Moment: q.moment}
		runs, err := q.runs("WHERE id IN (SELECT id "+ran+" ORDER BY since DESC, id LIMIT $3)"+newestFirst, q.window.since, q.window.until, q.limit)
		if err != nil {
			return nil, err
		}
		if len(runs) == q.limit {
			if _, err := q.row("SELECT COUNT(*) - $3 "+ran, q.window.since, q.window.until, q.limit).into(&list.Omitted); err != nil {
				return nil, err
			}
		}
		list.Runs, err = q.answers(runs)
		return list, err
	})
}

func (q *question) answers(runs []run) (answers []fabricapi.Run, err error) {
	answers = make([]fabricapi.Run, len(runs))
	for i := range runs {
		if answers[i], err = q.answerAt(&runs[i], q.at); err != nil {
			return nil, err
		}
	}
	return answers, nil
}
