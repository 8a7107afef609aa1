package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
)

// Page is a part of a list.
type Page struct{ Offset, Limit int }

// Runs gives those of the ids that exist, newest first.
func (r Reader) Runs(ids []int64) ([]Run, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return r.runs("WHERE id IN (" + database.Numbers(ids...) + ")" + newestFirst)
}

// RunFilter narrows a list of runs. What is empty narrows nothing.
type RunFilter struct {
	Cluster, Namespace, Queue, User, Account string
	// States has those of job events and record.StateUnknown. Starting and NotStarted add the runs without one that are open, and that are not.
	States               []string
	Starting, NotStarted bool
}

// RunsIn gives a page of the runs that overlap the window, newest first, and counts those after it.
func (r Reader) RunsIn(window span.Span, filter RunFilter, page Page) (runs []Run, omitted int, err error) {
	condition, err := r.runsOverlapping(window)
	if err != nil {
		return nil, 0, err
	}
	args := []any{window.Since, window.Until}
	equals := func(column, value string) string {
		args = append(args, value)
		return column + " = " + database.Parameters(len(args), 1)
	}
	for _, wanted := range []struct{ column, value string }{
		{"cluster", filter.Cluster}, {"namespace", filter.Namespace}, {"queue", filter.Queue}, {"user_name", filter.User}, {"account", filter.Account},
	} {
		if wanted.value != "" {
			condition += " AND " + equals(wanted.column, wanted.value)
		}
	}
	var states []string
	for _, state := range filter.States {
		states = append(states, equals("state", state))
	}
	if filter.Starting {
		states = append(states, "state = '' AND until + 0 = "+forever)
	}
	if filter.NotStarted {
		states = append(states, "state = '' AND until + 0 < "+forever)
	}
	if states != nil {
		condition += " AND (" + strings.Join(states, " OR ") + ")"
	}
	return r.pageOfRuns(page, condition, args...)
}

// Clusters gives the name of each cluster that has sent anything.
func (r Reader) Clusters() ([]string, error) {
	return database.Select(r.tx, database.OneColumn[string], "SELECT DISTINCT cluster FROM sources")
}

// JobName is what the runs of one job have in common. Name is in lower case.
type JobName struct {
	Cluster, Namespace, Name string
	// UID, if set, leaves out the other workloads of that name. Alias is then the workload's first.
	UID, Alias string
}

// condition picks the job's runs. It has three parameters.
func (j JobName) condition() (string, []any) {
	if j.UID != "" {
		return " (run_id = $1 OR uid = $1 AND uid <> '') AND cluster = $2 AND namespace = $3 ", []any{j.UID, j.Cluster, j.Namespace}
	}
	return " lower_name = $1 AND cluster = $2 AND namespace = $3 ", []any{j.Name, j.Cluster, j.Namespace}
}

// Job gives the name of the run's job. A job with aliases goes by its UID, as its scheduler lets unrelated jobs have one name.
func (r *Run) Job() JobName {
	job := JobName{Cluster: r.Cluster, Namespace: r.Namespace, Name: strings.ToLower(r.Name)}
	if len(r.Aliases) > 0 {
		job.UID, job.Alias = cmp.Or(r.UID, r.RunID), r.Aliases[0]
	}
	return job
}

// RunsOf gives a page of a job's runs, newest first, and counts those after it.
func (r Reader) RunsOf(job JobName, page Page) (runs []Run, omitted int, err error) {
	ofJob, args := job.condition()
	return r.pageOfRuns(page, ofJob, args...)
}

// RunsDuring gives those of a job's runs that were under way at that time.
func (r Reader) RunsDuring(job JobName, at span.Instant) ([]Run, error) {
	ofJob, args := job.condition()
	return r.runs("WHERE"+ofJob+"AND since <= $4 AND until + 0 > $4", append(args, at)...)
}

func (r Reader) pageOfRuns(page Page, condition string, args ...any) (runs []Run, omitted int, err error) {
	ids, err := database.Select(r.tx, database.OneColumn[int64],
		fmt.Sprintf("SELECT id FROM runs WHERE %s %s LIMIT %d OFFSET %d", condition, newestFirst, page.Limit, page.Offset), args...)
	if err == nil && len(ids) == page.Limit {
		_, err = r.tx.Row("SELECT COUNT(*) FROM runs WHERE"+condition, args...).Into(&omitted)
		omitted -= page.Offset + page.Limit
	}
	if err != nil {
		return nil, 0, err
	}
	runs, err = r.Runs(ids)
	return runs, omitted, err
}

// RunAt gives the job's run at that time, else its last before that, else its first. It gives nil if the job has none.
func (r Reader) RunAt(job JobName, at span.Instant) (*Run, error) {
	ofJob, args := job.condition()
	for _, choice := range []string{"AND since <= $4 AND until + 0 > $4" + newestFirst, "AND since <= $4" + newestFirst, "AND since > $4 ORDER BY since "} {
		if runs, err := r.runs("WHERE"+ofJob+choice+"LIMIT 1", append(args, at)...); err != nil {
			return nil, err
		} else if len(runs) > 0 {
			return &runs[0], nil
		}
	}
	return nil, nil
}

// RunsWithID gives the runs that have the id as it is or in lower case.
func (r Reader) RunsWithID(id string) ([]Run, error) {
	return r.runs("WHERE run_id IN ($1, $2)"+newestFirst, id, strings.ToLower(id))
}

// FirstRunsWithUID gives, for each cluster, the first run that is kept of a workload whose UID is not that run's id.
func (r Reader) FirstRunsWithUID(uid string) ([]Run, error) {
	return r.runs("WHERE id IN (SELECT MIN(id) FROM runs WHERE uid IN ($1, $2) AND uid <> '' GROUP BY cluster) ORDER BY cluster", uid, strings.ToLower(uid))
}

// LastRunOfWorkload gives the newest run of the same workload as the given one, which may be that one.
func (r Reader) LastRunOfWorkload(run *Run) ([]Run, error) {
	return r.runs("WHERE cluster = $1 AND (run_id = $2 OR uid = $2 AND uid <> '')"+newestFirst+"LIMIT 1", run.Cluster, cmp.Or(run.UID, run.RunID))
}

// RunsNamed gives the newest runs with exactly that name, in the namespace unless that is empty.
func (r Reader) RunsNamed(namespace, name string, limit int) ([]Run, error) {
	return r.runs("WHERE lower_name = $1 AND name = $2 AND $3 IN ('', namespace)"+newestFirst+"LIMIT $4", strings.ToLower(name), name, namespace, limit)
}

// RunsWithAlias gives the newest first, and at most that many of each cluster, as all the tasks of an array have its number.
// It takes a space for a plus too, since a URL that was typed by hand turns one into the other.
func (r Reader) RunsWithAlias(alias string, limit int) ([]Run, error) {
	const numbered = "SELECT id, ROW_NUMBER() OVER (PARTITION BY cluster" + newestFirst + ") AS place FROM runs " +
		"WHERE id IN (SELECT run FROM aliases WHERE alias IN ($1, $2))"
	return r.runs("WHERE id IN (SELECT id FROM ("+numbered+") AS numbered WHERE place <= $3)"+newestFirst, alias, strings.ReplaceAll(alias, " ", "+"), limit)
}

// JobsNamed gives the jobs of that name in any letter case.
func (r Reader) JobsNamed(name string) ([]JobName, error) {
	return r.jobs("lower_name = $1", strings.ToLower(name))
}

// JobsWithShortName gives the jobs without a namespace whose name is that, in any letter case, before its last @.
func (r Reader) JobsWithShortName(name string) ([]JobName, error) {
	// A is the character after @, so the index gives the names that begin so.
	name = strings.ToLower(name)
	jobs, err := r.jobs("lower_name >= $1 AND lower_name < $2 AND namespace = ''", name+"@", name+"A")
	return slices.DeleteFunc(jobs, func(j JobName) bool { return strings.Count(j.Name, "@") != strings.Count(name, "@")+1 }), err
}

func (r Reader) jobs(condition string, args ...any) ([]JobName, error) {
	return database.Select(r.tx, func(j *JobName) []any { return []any{&j.Cluster, &j.Namespace, &j.Name} },
		"SELECT DISTINCT cluster, namespace, lower_name FROM runs WHERE "+condition, args...)
}

// RecentJobs gives the names of the runs that are open or ended last, without their clusters.
func (r Reader) RecentJobs(limit int) ([]JobName, error) {
	return database.Select(r.tx, func(j *JobName) []any { return []any{&j.Namespace, &j.Name} },
		"SELECT namespace, name FROM runs ORDER BY until DESC LIMIT $1", limit)
}
