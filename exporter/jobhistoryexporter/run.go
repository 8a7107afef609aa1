package jobhistoryexporter

import (
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// These mark a run that was ended because its finish must have been missed.
const (
	stateUnknown       record.State = "unknown"
	reasonFinishMissed string       = "finish_missed"
)

// run is a row of the table runs.
type run struct {
	id int64
	// uid is empty if it is the same as runID.
	cluster, runID, uid   string
	namespace, name, kind string
	state                 record.State
	reason                string
	span
	slot   slot
	tenant bool
	// anyPort is set if it uses the fabric in a way that no MAC shows, as on the host network.
	anyPort bool
	// nodes and nics count all that it ever held.
	nodes, nics int
	// described is the timestamp of the record that gave its name, state and times.
	described instant
	// firstReport is the timestamp of its earliest start or update, or forever. timestamps has the newest of those.
	firstReport  instant
	firstIsStart bool
	timestamps   timestamps
}

const selectRuns = `SELECT id, cluster, run_id, uid, namespace, name, kind, state, reason, since, until, slot,
	tenant, any_port, nodes, nics, described, first_report, first_is_start, timestamps FROM runs `

const newestFirst = " ORDER BY since DESC, run_id, cluster "

func (r *run) columns() []any {
	return []any{
		&r.id, &r.cluster, &r.runID, &r.uid, &r.namespace, &r.name, &r.kind, &r.state, &r.reason, &r.since, &r.until, &r.slot,
		&r.tenant, &r.anyPort, &r.nodes, &r.nics, &r.described, &r.firstReport, &r.firstIsStart, &r.timestamps,
	}
}

func (tx *txn) runs(condition string, args ...any) ([]run, error) {
	return selectAll(tx, (*run).columns, selectRuns+condition, args...)
}

// saveRun gives a new run its id.
func (tx *txn) saveRun(r *run) error {
	values := []any{
		r.cluster, r.runID, r.uid, r.namespace, r.name, strings.ToLower(r.name), r.kind, r.state, r.reason, r.since, r.until, r.slot,
		r.tenant, r.anyPort, r.nodes, r.nics, r.described, r.firstReport, r.firstIsStart, r.timestamps.text(),
	}
	const (
		columns = `(cluster, run_id, uid, namespace, name, lower_name, kind, state, reason, since, until, slot,
			tenant, any_port, nodes, nics, described, first_report, first_is_start, timestamps)`
		parameters = "($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)"
	)
	if r.id != 0 {
		return tx.exec("UPDATE runs SET "+columns+" = "+parameters+" WHERE id = $21", append(values, r.id)...)
	}
	_, err := tx.row("INSERT INTO runs "+columns+" VALUES "+parameters+" RETURNING id", values...).into(&r.id)
	return err
}

// describe takes a record's word, unless it has that of a newer one. A finish outranks all that are not.
func (r *run) describe(job *record.Job, at instant) {
	r.anyPort = r.anyPort || job.HostNetwork || job.UnresolvedNICs > 0 || job.Tenant && len(job.MACs) == 0
	if final := job.State.Final(); final == r.state.Final() && at <= r.described || !final && r.state.Final() {
		return
	}
	r.namespace, r.name, r.kind, r.tenant = job.Namespace, job.Name, job.Kind.Name, job.Tenant
	r.state, r.reason, r.described = job.State, job.Reason, at
	if job.UID != r.runID {
		r.uid = job.UID
	}
	r.span = span{instantOf(job.Start), forever}
	if job.State.Final() {
		r.endAt(instantOf(job.End))
	}
}

// endAt gives even the shortest run an instant at which it ran.
func (r *run) endAt(end instant) { r.until = max(end, r.since+1) }

// end undoes what endAt adds.
func (r *run) end(until instant) time.Time {
	if until == r.since+1 {
		return r.since.time()
	}
	return until.time()
}

// unreported is the time before an update that is the run's first record, or before what is kept of it. What it held then is not known.
func (r *run) unreported() span {
	if r.firstIsStart || r.firstReport == forever {
		return span{}
	}
	return r.intersect(span{0, r.firstReport})
}

// startSlack is how long after its first pod a job that comes up at once is reported.
const startSlack = 5 * time.Second

// backdated reports whether the window ends before a start record that was long in coming. Not all that it lists was held from the start.
func (r *run) backdated(window span) bool {
	return r.firstIsStart && window.until <= r.firstReport && r.firstReport > r.since.add(startSlack)
}

// answer counts all that the run ever held.
func (r *run) answer() fabricapi.Run {
	return fabricapi.Run{
		ID: r.runID, Cluster: r.cluster, Namespace: r.namespace, Name: r.name, Kind: r.kind, State: string(r.state), Reason: r.reason,
		Start: r.since.time(), End: r.end(r.until), Nodes: r.nodes, NICs: r.nics,
	}
}
