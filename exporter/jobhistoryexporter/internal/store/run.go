package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Run is a row of the table runs.
type Run struct {
	ID int64
	// UID is empty if it is the same as RunID.
	Cluster, RunID, UID          string
	Namespace, Name, Kind, Queue string
	User, Account                string
	Aliases                      []string
	Labels                       map[string]string
	Tenant                       bool

	// These are from its newest job event. State is empty if it has had none, and End is Forever until it has finished.
	State, Reason string
	Start, End    span.Instant
	// Nodes and NICs count what its finish lists, or are 0.
	Nodes, NICs int
	// Described is the timestamp of that event.
	Described span.Instant
	source    int64
	number    uint64

	// fromEvents is set while it has holdings that were made from job events. reports has the timestamps of those.
	fromEvents bool
	reports    reportTimes

	// Span has the time from Start to End, and that of all its holdings.
	span.Span
	// stored is the row as the transaction found it, or nil.
	stored *Run
}

type runName struct{ cluster, runID string }

const (
	runColumns = `id, cluster, run_id, uid, namespace, name, kind, queue, user_name, account, aliases, labels, tenant,
		state, reason, started, ended, nodes, nics, described, source, number, reports, from_events, since, until`
	newestFirst = " ORDER BY since DESC, id "
)

func (r *Run) columns() []any {
	return []any{
		&r.ID, &r.Cluster, &r.RunID, &r.UID, &r.Namespace, &r.Name, &r.Kind, &r.Queue, &r.User, &r.Account, asJSON{&r.Aliases}, asJSON{&r.Labels}, &r.Tenant,
		&r.State, &r.Reason, &r.Start, &r.End, &r.Nodes, &r.NICs, &r.Described, &r.source, &r.number, asJSON{&r.reports}, &r.fromEvents, &r.Since, &r.Until,
	}
}

func (r *Run) size() int64 {
	size := 500 + 2*len(r.RunID+r.UID+r.Cluster+r.Namespace+r.Name) + len(r.Kind+r.Queue+r.User+r.Account+r.Reason+toJSON(r.Labels))
	for _, alias := range r.Aliases {
		size += 120 + 3*len(alias)
	}
	return int64(size)
}

func (r Reader) runs(condition string, args ...any) ([]Run, error) {
	return database.Select(r.tx, (*Run).columns, "SELECT "+runColumns+" FROM runs "+condition, args...)
}

// Finished reports whether a finish has come.
func (r *Run) Finished() bool { return record.State(r.State).Final() }

// name takes a workload's description.
func (r *Run) name(workload record.Workload) {
	r.Namespace, r.Name, r.Kind, r.Queue, r.Labels = workload.Namespace, workload.Name, record.Truncate(workload.Kind.Name), record.Truncate(workload.Queue), fitLabels(workload.Labels)
	r.User, r.Account, r.Aliases = workload.User, workload.Account, workload.Aliases
	if workload.UID != r.RunID {
		r.UID = workload.UID
	}
}

// fitLabels leaves out those that do not fit in maxLabelBytes, since an answer may have a thousand runs.
func fitLabels(labels map[string]string) map[string]string {
	const maxLabelBytes, quotes = 4 << 10, len(`"":"",`)
	room, fitting := maxLabelBytes, maps.Clone(labels)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if size := len(key) + len(labels[key]) + quotes; size <= room {
			room -= size
		} else {
			delete(fitting, key)
		}
	}
	return fitting
}

// describe takes a job event's word, unless it has that of a newer one. A finish outranks all that are not.
func (r *Run) describe(job *record.Job, from origin) {
	if final := job.State.Final(); final == r.Finished() && from.sent <= r.Described || !final && r.Finished() {
		return
	}
	if job.YieldsToEarlierFinish() && r.Finished() && r.Reason != record.ReasonVanished {
		return // A sender whose state is out of date guesses at an end that it once knew.
	}
	r.name(job.Workload)
	r.Tenant, r.State, r.Reason, r.Start, r.End = job.Tenant, string(job.State), record.Truncate(job.Reason), span.InstantOf(job.Start), span.EndOf(job.End)
	if r.Described, r.source, r.number = from.sent, from.source, from.number; r.Finished() {
		r.Nodes, r.NICs = len(job.Nodes), len(job.MACs)
	}
}

// run gives a run that is saved with the transaction, and makes it if need be.
func (w *Writer) run(name runName) (*Run, error) {
	if w.runs[name] != nil {
		return w.runs[name], nil
	}
	stored, err := w.Reader.runs("WHERE run_id = $1 AND cluster = $2", name.runID, name.cluster)
	if len(stored) > 0 {
		return w.keep(stored[0]), nil
	}
	w.lastRunID++
	w.runs[name] = &Run{ID: w.lastRunID, Cluster: name.cluster, RunID: name.runID, End: span.Forever, Span: span.Of(span.Forever, 0)}
	return w.runs[name], err
}

// runWithID is run for one that a holding names. If an import has left that out, it gives one that is not saved.
func (w *Writer) runWithID(id int64) (*Run, error) {
	for _, run := range w.runs {
		if run.ID == id {
			return run, nil
		}
	}
	stored, err := w.Reader.runs("WHERE id = $1", id)
	if len(stored) == 0 {
		return &Run{End: span.Forever}, err
	}
	return w.keep(stored[0]), nil
}

func (w *Writer) keep(run Run) *Run {
	run.stored, w.runs[runName{run.Cluster, run.RunID}] = new(run), &run
	return &run
}

func (w *Writer) flushRuns() error {
	var stored []Run
	var rows, aliases [][]any
	for _, r := range w.runs {
		if r.stored != nil {
			stored = append(stored, *r.stored)
		}
		if err := w.measure(r); err != nil {
			return err
		}
		if r.Empty() {
			continue // Its pods have turned out to be another run's.
		}
		slot, err := w.slotFor(r.Span)
		if err != nil {
			return err
		}
		w.grown += r.size()
		rows = append(rows, []any{
			r.ID, r.Cluster, r.RunID, r.UID, r.Namespace, r.Name, r.Kind, r.Queue, r.User, r.Account, toJSON(r.Aliases), toJSON(r.Labels), r.Tenant,
			r.State, r.Reason, r.Start, r.End, r.Nodes, r.NICs, r.Described, r.source, int64(r.number), toJSON(r.reports), r.fromEvents,
			r.Since, r.Until, strings.ToLower(r.Name), slot,
		})
		for _, alias := range r.Aliases {
			aliases = append(aliases, []any{alias, r.ID})
		}
	}
	clear(w.runs)
	if err := w.deleteRuns(stored); err != nil {
		return err
	}
	if err := w.tx.Insert("runs", rows, ""); err != nil {
		return err
	}
	return w.tx.Insert("aliases", aliases, "ON CONFLICT DO NOTHING")
}

// deleteRuns takes them as they are stored.
func (w *Writer) deleteRuns(runs []Run) error {
	var ids, withAliases []int64
	for i := range runs {
		r := &runs[i]
		w.grown -= r.size()
		if ids = append(ids, r.ID); r.Aliases != nil {
			withAliases = append(withAliases, r.ID)
		}
	}
	if withAliases != nil {
		if err := w.tx.ExecOnce("DELETE FROM aliases WHERE run IN (" + database.Numbers(withAliases...) + ")"); err != nil {
			return err
		}
	}
	if ids == nil {
		return nil
	}
	return w.tx.ExecOnce("DELETE FROM runs WHERE id IN (" + database.Numbers(ids...) + ")")
}

// measure sets the run's span. Since has already been moved by each holding that was written.
func (w *Writer) measure(r *Run) error {
	if r.Until = 0; r.State != "" {
		r.Span = r.Hull(span.Lasting(r.Start, r.End))
	}
	if r.Until == span.Forever {
		return nil
	}
	var lastEnd span.Instant
	_, err := w.tx.Row("SELECT until FROM holdings WHERE run = $1 ORDER BY until DESC LIMIT 1", r.ID).Into(&lastEnd)
	r.Until = max(r.Until, lastEnd)
	return err
}
