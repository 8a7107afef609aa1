package jobhistoryexporter

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/similar"
)

// recentNames is among how many runs the candidates for an unknown name are sought.
const recentNames = 2000

// jobName is what the runs of one job have in common.
type jobName struct{ cluster, namespace, name string }

const ofJob = "WHERE lower_name = $1 AND cluster = $2 AND namespace = $3 "

func (j jobName) args(more ...any) []any {
	return append([]any{strings.ToLower(j.name), j.cluster, j.namespace}, more...)
}

// Job implements fabricapi.History.
func (h *history) Job(ctx context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	query.Since = time.Time{}
	return ask(ctx, h, query, func(q *question) (*fabricapi.JobHistory, error) {
		r, err := q.resolveRun(strings.TrimSpace(query.Name))
		if err != nil {
			return nil, err
		}
		q.allowFor(r.unreported())
		answer := &fabricapi.JobHistory{Moment: q.moment, Running: r.overlaps(q.window)}
		if answer.Runs, answer.Omitted, err = q.runsOf(jobName{r.cluster, r.namespace, r.name}); err != nil {
			return nil, err
		}
		if answer.Run, err = q.answerAt(r, q.at); err != nil {
			return nil, err
		}
		window := r.span
		if answer.Running {
			window = q.window
		}
		uses, err := q.usesOf(r, window, nil, func(place) bool { return true })
		if err != nil {
			return nil, err
		}
		answer.Holdings = r.answerUses(uses)
		if answer.Neighbors, err = q.neighbors(r, uses, window); err != nil {
			return nil, err
		}
		answer.Changes, err = q.changes(r)
		return answer, err
	})
}

func (q *question) runsOf(job jobName) (answers []fabricapi.Run, omitted int, err error) {
	runs, err := q.runs(ofJob+newestFirst+"LIMIT $4", job.args(q.limit)...)
	if err == nil && len(runs) == q.limit {
		_, err = q.row("SELECT COUNT(*) - $4 FROM runs "+ofJob, job.args(q.limit)...).into(&omitted)
	}
	if err != nil {
		return nil, 0, err
	}
	answers, err = q.answers(runs)
	return answers, omitted, err
}

func (q *question) resolveRun(typed string) (*run, error) {
	if typed == "" {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give a job's namespace/name, its name or its id")
	}
	// A tenant's name may have an @ of its own.
	r, err := q.findRun(typed, typed, fabricapi.Scope{})
	name, s := fabricapi.CutScope(typed)
	if r == nil && err == nil && s.Set {
		r, err = q.findRun(typed, name, s)
	}
	if r != nil || err != nil {
		return r, err
	}
	names, err := q.recentJobs()
	return nil, cmp.Or(err, notFound("job", typed, askable(similar.Names(name, names), func(like string) error {
		_, err := q.findRun(like, like, fabricapi.Scope{})
		return err
	})))
}

// findRun gives nil if nothing has the name.
func (q *question) findRun(typed, name string, s fabricapi.Scope) (*run, error) {
	runs, err := q.runsWithID(name)
	if err != nil {
		return nil, err
	}
	var candidates []string
	if runs = slices.DeleteFunc(runs, func(r run) bool { return !s.Has(r.cluster) }); len(runs) == 1 {
		return &runs[0], nil
	}
	for _, r := range runs {
		candidates = append(candidates, r.runID+"@"+r.cluster)
	}
	if len(runs) > 1 {
		return nil, ambiguous(typed, candidates)
	}

	jobs, err := q.jobsNamed(name)
	if jobs = slices.DeleteFunc(jobs, func(j jobName) bool { return !s.Has(j.cluster) }); err != nil || len(jobs) == 0 {
		return nil, err
	}
	if len(jobs) == 1 {
		return q.runAt(jobs[0])
	}
	severalClusters := s.Set || slices.ContainsFunc(jobs, func(j jobName) bool { return j.cluster != jobs[0].cluster })
	for _, j := range jobs {
		// The slash stays for a job without a namespace, as its bare name is what fits several.
		candidates = append(candidates, j.namespace+"/"+j.name+fabricapi.Scope{Cluster: j.cluster, Set: severalClusters}.Suffix())
	}
	return nil, ambiguous(typed, candidates)
}

// runsWithID gives a run for each cluster that has the id. A workload's UID stands for the first of its runs that is kept.
func (tx *txn) runsWithID(id string) ([]run, error) {
	runs, err := tx.runs("WHERE run_id IN ($1, $2)", id, strings.ToLower(id))
	if err != nil || len(runs) > 0 {
		return preferExact(runs, id, func(r run) string { return r.runID }), err
	}
	runs, err = tx.runs("WHERE uid IN ($1, $2) AND uid <> '' ORDER BY cluster, since", id, strings.ToLower(id))
	return slices.CompactFunc(runs, func(a, b run) bool { return a.cluster == b.cluster }), err
}

// jobsNamed takes namespace/name, or a bare name, which for a tenant may have a slash too.
func (tx *txn) jobsNamed(typed string) ([]jobName, error) {
	named := func(name string) ([]jobName, error) {
		return selectAll(tx, func(j *jobName) []any { return []any{&j.cluster, &j.namespace, &j.name} },
			"SELECT DISTINCT cluster, namespace, lower_name FROM runs WHERE lower_name = $1", strings.ToLower(name))
	}
	if namespace, name, found := strings.Cut(typed, "/"); found {
		jobs, err := named(name)
		if jobs = slices.DeleteFunc(jobs, func(j jobName) bool { return !strings.EqualFold(j.namespace, namespace) }); err != nil || len(jobs) > 0 {
			return preferExact(jobs, namespace, func(j jobName) string { return j.namespace }), err
		}
	}
	return named(typed)
}

// runAt gives the job's run at the time asked for, else its last before that, else its first.
func (q *question) runAt(job jobName) (*run, error) {
	var r run
	for _, choice := range []string{"AND since <= $4 AND until + 0 > $4" + newestFirst, "AND since <= $4" + newestFirst, "AND since > $4 ORDER BY since "} {
		if found, err := q.row(selectRuns+ofJob+choice+"LIMIT 1", job.args(q.at)...).into(r.columns()...); found || err != nil {
			return &r, err
		}
	}
	return nil, nil
}

// recentJobs gives the full names of the runs that are open or ended last.
func (tx *txn) recentJobs() (names []string, err error) {
	jobs, err := selectAll(tx, func(j *jobName) []any { return []any{&j.namespace, &j.name} },
		"SELECT namespace, name FROM runs ORDER BY until DESC LIMIT $1", recentNames)
	for _, j := range jobs {
		names = append(names, fabricapi.FullName(j.namespace, j.name))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
