package store

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// reasonFinishMissed is that of a run in the state unknown.
const reasonFinishMissed = "finish_missed"

// endUnrepeated ends what is open and has had no record since the source's baseline. The record of its end was lost.
// If that still comes, it overrules this.
func (w *Writer) endUnrepeated(s *coverage.Source) error {
	const unrepeated = "source = $1 AND number < $2"
	if s.Subject == record.SubjectNodes {
		return w.endInventories(s.Baseline.At, unrepeated, s.ID, int64(s.Baseline.First))
	}
	return w.endJobs(s.Baseline.At, unrepeated, unrepeated, s.ID, int64(s.Baseline.First))
}

// endEarlierReports ends the jobs that the source's collector reported before it sent coverage, and that are not repeated now.
// Those of other senders have no kind, or are a tenant's.
func (w *Writer) endEarlierReports(s *coverage.Source) error {
	const (
		unnumbered = "source IN (SELECT id FROM sources WHERE cluster = $1 AND name = '')"
		ours       = "kind <> '' AND NOT tenant"
	)
	if err := w.flushRuns(); err != nil {
		return err
	}
	// Most clusters have no such run, and the search for its holdings would read every open one.
	if found, err := w.tx.Row("SELECT 1 FROM runs WHERE until = "+forever+" AND from_events AND cluster = $1 AND "+ours+" LIMIT 1", s.Cluster).Into(new(int)); !found {
		return err
	}
	return w.endJobs(s.Baseline.At,
		unnumbered+" AND reported <= $2 AND EXISTS (SELECT 1 FROM runs WHERE runs.id = run AND "+ours+")",
		unnumbered+" AND described <= $2 AND "+ours, s.Cluster, s.Baseline.At)
}

// endJobs ends the open holdings and the open runs that meet their conditions.
func (w *Writer) endJobs(by span.Instant, holdingsCondition, runsCondition string, args ...any) error {
	if err := w.flushRuns(); err != nil {
		return err
	}
	ids, err := database.Select(w.tx, database.OneColumn[HoldingID],
		"SELECT id FROM holdings WHERE slot = 0 AND until = "+forever+" AND "+holdingsCondition, args...)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(ids, rowsInAStep) {
		if err := w.endHoldings(some, by); err != nil {
			return err
		}
	}
	runs, err := database.Select(w.tx, database.OneColumn[int64],
		"SELECT id FROM runs WHERE until = "+forever+" AND state = 'running' AND "+runsCondition, args...)
	if err != nil {
		return err
	}
	for _, id := range runs {
		run, err := w.runWithID(id)
		if err != nil {
			return err
		}
		run.State, run.Reason, run.End = record.StateUnknown, reasonFinishMissed, max(by, run.Start)
	}
	return w.flushRuns()
}

func (w *Writer) endHoldings(ids []HoldingID, by span.Instant) error {
	open, err := w.Holdings(ids)
	if err != nil {
		return err
	}
	ended := slices.Clone(open)
	for i := range ended {
		h := &ended[i]
		run, err := w.runWithID(h.Run)
		if err != nil {
			return err
		}
		if h.FromEvents() && run.End < by {
			h.Span = span.Lasting(h.Since, run.End)
		} else {
			h.Span, h.EndUnseen = span.Lasting(h.Since, by), true
		}
	}
	return w.replaceHoldings(open, ended)
}
