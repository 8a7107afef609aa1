package questions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/similar"
)

// recentNames is among how many runs the candidates for an unknown name are sought.
const recentNames = 2000

// aliasedRuns is how many runs of an alias are read. It leaves room for each of maxCounted jobs to have been requeued.
const aliasedRuns = 10 * maxCounted

func (q *question) resolveRun(typed string) (*store.Run, error) {
	if typed == "" {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give a job's name or its id")
	}
	// A tenant's name may have an @ or punctuation of its own.
	r, err := q.findRun(typed, typed, fabricapi.Scope{})
	name, s := cleanName(typed)
	if r == nil && err == nil && name != typed {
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
func (q *question) findRun(typed, name string, s fabricapi.Scope) (*store.Run, error) {
	runs, err := q.runsWithID(name)
	if err != nil {
		return nil, err
	}
	var candidates []string
	if runs = slices.DeleteFunc(runs, func(r store.Run) bool { return !s.Has(r.Cluster) }); len(runs) == 1 {
		return &runs[0], nil
	}
	for _, r := range runs {
		candidates = append(candidates, r.RunID+"@"+r.Cluster)
	}
	if len(runs) > 1 {
		return nil, ambiguous(typed, candidates)
	}
	jobs, err := q.jobsCalled(name, s)
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	if len(jobs) == 1 {
		r, err := q.RunAt(jobs[0], q.at)
		if err != nil || r.Aliases == nil {
			return r, err
		}
		// Jobs with aliases may have one name at one time, as the tasks of an array do.
		at := q.at
		if !r.Overlaps(at.Span()) {
			at = r.Since
		}
		runs, err := q.RunsDuring(jobs[0], at)
		if jobs = jobsOf(runs); err != nil || len(jobs) <= 1 {
			return r, err
		}
	}
	return nil, ambiguous(typed, askableNames(jobs, name, s))
}

// askableNames gives for each job a name that fits none of the others. name is the one that fits them all.
func askableNames(jobs []store.JobName, name string, s fabricapi.Scope) (names []string) {
	severalClusters := s.Set || slices.ContainsFunc(jobs, func(j store.JobName) bool { return j.Cluster != jobs[0].Cluster })
	hasNamespace := slices.ContainsFunc(jobs, func(j store.JobName) bool { return j.Namespace != "" })
	aliasUses := map[[2]string]int{}
	for _, j := range jobs {
		aliasUses[[2]string{j.Cluster, j.Alias}]++
	}
	for _, j := range jobs {
		own := j.Name
		switch {
		case j.UID != "" && j.Alias != name && aliasUses[[2]string{j.Cluster, j.Alias}] == 1:
			own = j.Alias
		case j.UID != "":
			own = j.UID
		case hasNamespace:
			// The slash stays for a job without a namespace, as its bare name is what fits the others too.
			own = j.Namespace + "/" + j.Name
		}
		names = append(names, own+fabricapi.Scope{Cluster: j.Cluster, Set: severalClusters}.Suffix())
	}
	return names
}

// jobsCalled gives those with the name or alias or, if there are none, those with that short name.
func (q *question) jobsCalled(name string, s fabricapi.Scope) ([]store.JobName, error) {
	elsewhere := func(j store.JobName) bool { return !s.Has(j.Cluster) }
	named, nameErr := q.jobsNamed(name)
	aliased, aliasErr := q.RunsWithAlias(name, aliasedRuns)
	if jobs, err := slices.DeleteFunc(append(named, jobsOf(aliased)...), elsewhere), cmp.Or(nameErr, aliasErr); len(jobs) > 0 || err != nil {
		return jobs, err
	}
	jobs, err := q.JobsWithShortName(name)
	return slices.DeleteFunc(jobs, elsewhere), err
}

// jobsOf gives each job once, as the first of its runs in the list has it.
func jobsOf(runs []store.Run) (jobs []store.JobName) {
	seen := map[[2]string]bool{}
	for i := range runs {
		if j := runs[i].Job(); !seen[[2]string{j.Cluster, j.UID}] {
			seen[[2]string{j.Cluster, j.UID}], jobs = true, append(jobs, j)
		}
	}
	return jobs
}

// runsWithID gives a run for each cluster that has the id. A workload's UID stands for the first of its runs that is kept.
func (q *question) runsWithID(id string) ([]store.Run, error) {
	runs, err := q.RunsWithID(id)
	if err != nil || len(runs) > 0 {
		return preferExact(runs, id, func(r store.Run) string { return r.RunID }), err
	}
	return q.FirstRunsWithUID(id)
}

// jobsNamed takes namespace/name, or a bare name, which for a tenant may have a slash too.
func (q *question) jobsNamed(typed string) ([]store.JobName, error) {
	if namespace, name, found := strings.Cut(typed, "/"); found {
		jobs, err := q.JobsNamed(name)
		if jobs = slices.DeleteFunc(jobs, func(j store.JobName) bool { return !strings.EqualFold(j.Namespace, namespace) }); err != nil || len(jobs) > 0 {
			return preferExact(jobs, namespace, func(j store.JobName) string { return j.Namespace }), err
		}
	}
	return q.JobsNamed(typed)
}

// recentJobs gives the full names of the runs that are open or ended last, each once.
func (q *question) recentJobs() (names []string, err error) {
	jobs, err := q.RecentJobs(recentNames)
	for _, j := range jobs {
		names = append(names, fabricapi.FullName(j.Namespace, j.Name))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
