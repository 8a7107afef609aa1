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

func (q *question) resolveRun(typed string) (*store.Run, error) {
	if typed == "" {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give a job's namespace/name, its name or its id")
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
	jobs, err := q.jobsNamed(name)
	if jobs = slices.DeleteFunc(jobs, func(j store.JobName) bool { return !s.Has(j.Cluster) }); err != nil || len(jobs) == 0 {
		return nil, err
	}
	if len(jobs) == 1 {
		return q.RunAt(jobs[0], q.at)
	}
	severalClusters := s.Set || slices.ContainsFunc(jobs, func(j store.JobName) bool { return j.Cluster != jobs[0].Cluster })
	for _, j := range jobs {
		// The slash stays for a job without a namespace, as its bare name is what fits several.
		candidates = append(candidates, j.Namespace+"/"+j.Name+fabricapi.Scope{Cluster: j.Cluster, Set: severalClusters}.Suffix())
	}
	return nil, ambiguous(typed, candidates)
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
