package store

import (
	"math"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const selectSources = "SELECT id, cluster, name, subject, began, heard, retired, progress FROM sources "

func sourceColumns(s *coverage.Source) []any {
	return []any{&s.ID, &s.Cluster, &s.Name, &s.Subject, &s.Began, &s.Heard, &s.Retired, asJSON{&s.Progress}}
}

// HasSources reports whether anything was ever stored.
func (r Reader) HasSources() (bool, error) {
	return r.tx.Row("SELECT 1 FROM sources LIMIT 1").Into(new(int))
}

// Knowledge says which times the sources of a subject know: those of one cluster, or of all if that is nil.
func (r Reader) Knowledge(subject record.Subject, cluster *string, present coverage.Present) (coverage.Knowledge, error) {
	condition, args := "WHERE subject = $1", []any{subject}
	if cluster != nil {
		condition, args = condition+" AND cluster = $2", append(args, *cluster)
	}
	sources, err := database.Select(r.tx, sourceColumns, selectSources+condition+" ORDER BY id", args...)
	if err != nil {
		return coverage.Knowledge{}, err
	}
	type row struct {
		source int64
		span.Span
	}
	rows, err := database.Select(r.tx, func(c *row) []any { return []any{&c.source, &c.Since, &c.Until} },
		"SELECT source, since, until FROM coverage WHERE source IN (SELECT id FROM sources "+condition+") ORDER BY source, until", args...)
	vouched := map[int64]span.Set{}
	for _, c := range rows {
		vouched[c.source] = append(vouched[c.source], c.Span)
	}
	return coverage.Know(sources, vouched, present), err
}

// writtenSource is a source that the transaction has records of.
type writtenSource struct {
	coverage.Source
	retracted []span.Span
	// hadLateRecord is set by a record from before the baseline, which may open what has since ended.
	hadLateRecord bool
}

// Sources gives those that the transaction has had records of.
func (w *Writer) Sources() (sources []coverage.Source) {
	for _, s := range w.sources {
		sources = append(sources, s.Source)
	}
	return sources
}

// sourceOf gives the record's source, which it makes if need be.
func (w *Writer) sourceOf(event record.Event) (*writtenSource, error) {
	wanted := coverage.Source{Cluster: event.Resource.Cluster(), Name: event.Source, Subject: event.Subject(), Began: span.Forever, Retired: span.Forever}
	sent := span.InstantOf(event.Time)
	isWanted := func(s *writtenSource) bool {
		return s.Cluster == wanted.Cluster && s.Name == wanted.Name && s.Subject == wanted.Subject
	}
	if !slices.ContainsFunc(w.sources, isWanted) {
		if !wanted.Numbered() {
			// After a migration, any record shows that the sender still sends no coverage. Its nodes may not change for weeks.
			if err := w.tx.Exec("UPDATE sources SET began = $1 WHERE cluster = $2 AND name = '' AND began = "+forever, max(sent, w.started), wanted.Cluster); err != nil {
				return nil, err
			}
		}
		stored, err := database.Select(w.tx, sourceColumns, selectSources+"WHERE cluster = $1 AND name = $2 AND subject = $3 ORDER BY id",
			wanted.Cluster, wanted.Name, wanted.Subject)
		if err != nil {
			return nil, err
		}
		for _, s := range stored {
			w.sources = append(w.sources, &writtenSource{Source: s})
		}
	}
	var source *writtenSource
	if i := slices.IndexFunc(w.sources, func(s *writtenSource) bool { return isWanted(s) && s.Takes(sent) }); i >= 0 {
		source = w.sources[i]
	}
	if source != nil && source.Numbered() && source.WentBack(event) {
		source.Retired, source = sent, nil
	}
	if source == nil {
		var err error
		if source, err = w.addSource(wanted); err != nil {
			return nil, err
		}
	}
	if source.Heard = max(source.Heard, sent); !source.Numbered() {
		sent = max(sent, w.started)
	}
	source.Began = min(source.Began, sent)
	return source, nil
}

// addSource takes a source without coverage at its word since its cluster's first record: it had nothing to say until now.
func (w *Writer) addSource(s coverage.Source) (*writtenSource, error) {
	if !s.Numbered() {
		if _, err := w.tx.Row("SELECT began FROM sources WHERE cluster = $1 ORDER BY began LIMIT 1", s.Cluster).Into(&s.Began); err != nil {
			return nil, err
		}
		s.Began = max(s.Began, w.started)
	}
	source := &writtenSource{Source: s}
	w.sources = append(w.sources, source)
	return source, w.insertSource(&source.Source)
}

func (w *Writer) insertSource(s *coverage.Source) error {
	_, err := w.tx.Row("INSERT INTO sources SELECT COALESCE(MAX(id), 0) + 1, $1, $2, $3, $4, $5, $6, '' FROM sources RETURNING id",
		s.Cluster, s.Name, s.Subject, s.Began, s.Heard, s.Retired).Into(&s.ID)
	return err
}

func (w *Writer) updateSource(s *coverage.Source) error {
	return w.tx.Exec("UPDATE sources SET began = $1, heard = $2, retired = $3, progress = $4 WHERE id = $5",
		s.Began, s.Heard, s.Retired, toJSON(s.Progress), s.ID)
}

func (w *Writer) flushSources() error {
	for _, s := range w.sources {
		if err := w.settle(s); err != nil {
			return err
		}
	}
	for _, s := range w.sources {
		if s.Baseline.First == 0 || s.Retired != span.Forever {
			continue
		}
		if err := w.retirePredecessors(&s.Source); err != nil {
			return err
		}
	}
	return nil
}

// settle stores what the source vouches for by now, and ends what its baseline shows to have ended.
func (w *Writer) settle(s *writtenSource) error {
	baselineBefore := s.Baseline
	vouched, baselinePastHole := s.Settle()
	err := w.changeCoverage(s.ID, vouched, span.Union(s.retracted...))
	if err == nil && (baselinePastHole || s.hadLateRecord) {
		err = w.endUnrepeated(&s.Source)
	}
	if err == nil && s.Baseline != baselineBefore && s.Subject == record.SubjectJobs {
		err = w.endEarlierReports(&s.Source)
	}
	if err != nil {
		return err
	}
	s.retracted, s.hadLateRecord = nil, false
	return w.updateSource(&s.Source)
}

// changeCoverage takes time away from what a source has vouched for, and then adds some.
func (w *Writer) changeCoverage(source int64, added, retracted span.Set) error {
	changed := added.With(retracted...)
	if len(changed) == 0 {
		return nil
	}
	before, err := database.Select(w.tx, func(s *span.Span) []any { return []any{&s.Since, &s.Until} },
		"SELECT since, until FROM coverage WHERE source = $1 AND until >= $2 ORDER BY until", source, changed[0].Since)
	after := span.Set(before).Without(retracted...).With(added...)
	if err != nil || slices.Equal(before, after) {
		return err
	}
	if err := w.tx.Exec("DELETE FROM coverage WHERE source = $1 AND until >= $2", source, changed[0].Since); err != nil {
		return err
	}
	var rows [][]any
	for _, s := range after {
		rows = append(rows, []any{source, s.Since, s.Until})
	}
	return w.tx.Insert("coverage", rows, "")
}

// retirePredecessors ends all that is still open of the sources whose place s has taken.
func (w *Writer) retirePredecessors(s *coverage.Source) error {
	others, err := database.Select(w.tx, sourceColumns, selectSources+"WHERE subject = $1 AND (cluster = $2 OR name = $3) AND heard <= $4 AND id <> $5",
		s.Subject, s.Cluster, s.Name, s.Began, s.ID)
	for i := 0; i < len(others) && err == nil; i++ {
		if other := &others[i]; other.Baseline.First != retiredBaseline && s.Succeeds(other) {
			err = w.retire(other, s.Began, s.Baseline.At)
		}
	}
	return err
}

// retiredBaseline is the baseline of a source that has been retired.
const retiredBaseline = math.MaxInt64

func (w *Writer) retire(s *coverage.Source, at, endedBy span.Instant) error {
	s.Retired, s.Baseline = min(s.Retired, at), coverage.Baseline{First: retiredBaseline, At: endedBy}
	if err := w.endUnrepeated(s); err != nil {
		return err
	}
	return w.updateSource(s)
}
