package tracker

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Find gives the jobs and pods of that name, those that are left out too. The name of a part, such as a JobSet's Job, gives its job.
func (t *Tracker) Find(name fabricapi.Name) []fabricapi.Subject {
	t.mu.Lock()
	defer t.mu.Unlock()
	// It is by key, as several parts or pods may lead to one job.
	jobs := map[string]fabricapi.Subject{}
	for key, j := range t.jobs {
		if workload := j.named(); name.Matches(workload.Namespace, workload.Name, key) || name.Matches(j.workload.Namespace, j.workload.Name, key) {
			jobs[key] = subjectOf(workload, key)
		}
	}
	for _, w := range t.workloads {
		switch {
		case w.deleted || w.name == "" || !name.Matches(w.namespace, w.name, w.uid):
		case w.job != nil:
			jobs[w.job.key] = subjectOf(w.job.named(), w.job.key)
		default:
			jobs[w.uid] = subjectOf(w.describe(), w.uid)
		}
	}
	for p, walk := range t.podsWithoutJob(time.Now()) {
		if owner := walk.wouldBeJob(p); name.Matches(owner.Namespace, owner.Name, owner.UID) {
			jobs[owner.UID] = subjectOf(owner, owner.UID)
		}
	}
	found := slices.Collect(maps.Values(jobs))
	for uid, p := range t.pods {
		// A bare pod is its own job, and is explained as that.
		if _, isJob := jobs[uid]; !isJob && name.Matches(p.Namespace, p.Name, uid) {
			subject := fabricapi.Subject{Type: fabricapi.SubjectPod, Namespace: p.Namespace, Name: p.Name, UID: uid}
			if p.job != nil {
				subject.JobKey = p.job.key
			}
			found = append(found, subject)
		}
	}
	return found
}

// Names gives the names of the jobs, and of those that are left out.
func (t *Tracker) Names() (names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		names = append(names, fullName(j.named()))
	}
	for p, walk := range t.podsWithoutJob(time.Now()) {
		if p.skippedAs != nil {
			names = append(names, fullName(walk.wouldBeJob(p)))
		}
	}
	return names
}

// podsWithoutJob gives each with the walk that shows why.
func (t *Tracker) podsWithoutJob(now time.Time) iter.Seq2[*pod, *ownerWalk] {
	return func(yield func(*pod, *ownerWalk) bool) {
		for _, p := range t.pods {
			if p.job == nil && !yield(p, new(t.walkFromPod(p, now))) {
				return
			}
		}
	}
}

// named describes the job without its status, which costs by its parts.
func (j *job) named() record.Workload {
	if j.root != nil {
		return j.root.describe()
	}
	workload, _ := j.describeByPods()
	return workload
}

func subjectOf(workload record.Workload, key string) fabricapi.Subject {
	return fabricapi.Subject{Type: fabricapi.SubjectJob, Kind: workload.Kind.Name, Namespace: workload.Namespace, Name: workload.Name, UID: workload.UID, JobKey: key}
}

func fullName(workload record.Workload) string {
	return fabricapi.FullName(workload.Namespace, workload.Name)
}
