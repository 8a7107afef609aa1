// Package questions answers who held what, and when, from the store.
package questions

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// timeout ends a question before the server's own limit closes its connection.
const timeout = 20 * time.Second

// History answers the questions of fabric_api.
type History struct {
	db        *database.DB
	retention time.Duration
	// present says how the exporter stands now.
	present func() coverage.Present
	// narrow is for one thing at one moment, broad for a job or all jobs at one moment, and wide for a span of time or all ports.
	narrow, broad, wide *lane
}

var (
	_ fabricapi.History = (*History)(nil)
	_ fabricapi.Stage   = (*History)(nil)
)

// New gives a history that uses at most database.MaxReaders connections.
func New(db *database.DB, retention time.Duration, present func() coverage.Present) *History {
	return &History{db: db, retention: retention, present: present, narrow: newLane(2, 64), broad: newLane(2, 16), wide: newLane(1, 4)}
}

// question is one query, and the transaction that answers it.
type question struct {
	store.Reader
	fabricapi.Query
	at      span.Instant
	window  span.Span
	present coverage.Present
	// kept is the time that has not been removed.
	kept span.Span
	certainty
	knowledge map[knowledgeKey]coverage.Knowledge
	inventories
}

// ask answers a query in the given lane, or in the wide one if it is about a span of time.
func ask[T any](ctx context.Context, h *History, in *lane, query fabricapi.Query, answer func(*question) (T, error)) (result T, err error) {
	if !query.Since.IsZero() {
		in = h.wide
	}
	leave, err := in.enter(ctx)
	if err != nil {
		return result, err
	}
	defer leave()
	q, err := newQuestion(query, h.present())
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = store.View(ctx, h.db, func(reader store.Reader) error {
		horizon, err := reader.Horizon()
		if err != nil {
			return err
		}
		q.Reader, q.kept = reader, span.Of(max(horizon, q.present.Now.Add(-h.retention)), span.Forever)
		q.known = span.Set{q.kept}
		result, err = answer(q)
		return err
	})
	switch _, isAnswer := errors.AsType[*fabricapi.Error](err); {
	case err == nil || isAnswer:
		return result, err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return result, fabricapi.Errorf(fabricapi.Unavailable, "the history has not answered within %s; ask about a shorter time, or fewer nodes", timeout)
	case errors.Is(err, database.ErrNotOpen) && q.present.WriteError != nil:
		err = q.present.WriteError
	}
	return result, fabricapi.Errorf(fabricapi.Unavailable, "cannot read the history in %s: %v", h.db, err)
}

func newQuestion(query fabricapi.Query, present coverage.Present) (*question, error) {
	q := &question{Query: query, at: present.Now, present: present, knowledge: map[knowledgeKey]coverage.Knowledge{}, inventories: newInventories()}
	if q.confirmedUntil = span.Forever; !query.At.IsZero() {
		q.at = span.InstantOf(query.At)
	}
	if q.window = q.at.Span(); !query.Since.IsZero() {
		q.window.Since = span.InstantOf(query.Since)
	}
	switch o := query.Offsets; {
	case q.window.Empty():
		return nil, fabricapi.Errorf(fabricapi.Invalid, "the start of the time asked for is after its end")
	case min(query.Limit, o.Main, o.Holdings, o.Neighbors, o.Changes, o.Ports) < 0:
		return nil, fabricapi.Errorf(fabricapi.Invalid, "the limit and the offsets must not be negative")
	}
	return q, nil
}

// pageOfRuns is the part of the main list that is asked for.
func (q *question) pageOfRuns() store.Page {
	return store.Page{Offset: q.Offsets.Main, Limit: min(cmp.Or(q.Limit, fabricapi.MaxRuns), fabricapi.MaxRuns)}
}

// pageOf gives a part of a list, and counts the items after it.
func pageOf[T any](items []T, offset, limit int) (page []T, omitted int) {
	items = items[min(offset, len(items)):]
	return items[:min(limit, len(items))], max(len(items)-limit, 0)
}

// View reads the store for a check of the exporter.
func (h *History) View(ctx context.Context, read func(store.Reader, coverage.Present) error) error {
	_, err := ask(ctx, h, h.narrow, fabricapi.Query{}, func(q *question) (struct{}, error) { return struct{}{}, read(q.Reader, q.present) })
	return err
}
