package tracker

import (
	"iter"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Found has the jobs and pods that bear a name.
type Found struct {
	// Jobs is by key, as several parts or pods may lead to one job.
	Jobs map[string]record.Workload
	Pods []FoundPod
}

// FoundPod has no JobKey unless it is in a job.
type FoundPod struct{ Namespace, Name, UID, JobKey string }

// Find also gives those that are left out. The name of a part, such as a JobSet's Job, gives its job.
func (t *Tracker) Find(matches func(namespace, name string, ids ...string) bool) Found {
	t.mu.Lock()
	defer t.mu.Unlock()
	jobs := map[string]record.Workload{}
	for key, j := range t.jobs {
		if workload := j.named(); matches(workload.Namespace, workload.Name, key) || matches(j.workload.Namespace, j.workload.Name, key) {
			jobs[key] = workload
		}
	}
	for _, w := range t.workloads {
		switch {
		case w.deleted || w.name == "" || !matches(w.namespace, w.name, w.uid):
		case w.job != nil:
			jobs[w.job.key] = w.job.named()
		default:
			jobs[w.uid] = w.describe()
		}
	}
	for p, walk := range t.podsWithoutJob(time.Now()) {
		if owner := walk.wouldBeJob(p); matches(owner.Namespace, owner.Name, owner.UID) {
			jobs[owner.UID] = owner
		}
	}
	found := Found{Jobs: jobs}
	for uid, p := range t.pods {
		// A bare pod is its own job, and is explained as that.
		if _, isJob := jobs[uid]; !isJob && matches(p.Namespace, p.Name, uid) {
			named := FoundPod{Namespace: p.Namespace, Name: p.Name, UID: uid}
			if p.job != nil {
				named.JobKey = p.job.key
			}
			found.Pods = append(found.Pods, named)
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

func fullName(workload record.Workload) string { return workload.Namespace + "/" + workload.Name }
