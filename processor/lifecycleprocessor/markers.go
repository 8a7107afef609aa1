package lifecycleprocessor

import (
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// applyMarker ends the jobs and nodes that a complete list lacks. It touches only those of its own receiver and scope.
func (tx *txn) applyMarker(origin record.Origin, marker *record.Marker) {
	present, undecided, podless := setOf(marker.Keys), setOf(marker.Undecided), setOf(marker.Podless)
	tx.store.attached.complete = tx.store.attached.complete || marker.Subject == record.SubjectJobs
	// An entry that this transaction has just made came from the same list, so it is present.
	for k := range tx.store.entries {
		if marker.Subject == record.SubjectJobs && !k.isJob() {
			tx.recheckPFs(k)
		}
		e := tx.get(k)
		if e.Receiver != origin.Receiver || !origin.Follows(e.origin) {
			continue
		}
		switch {
		case e.Job != nil && marker.Subject == record.SubjectJobs:
			name := strings.TrimPrefix(string(k), jobPrefix)
			tx.applyJobMarker(k, e, marker, present[name] || undecided[name] && e.Job.HasOnlyPods(), podless[name])
		case e.Node == nil || present[e.Node.Name]:
		case marker.Subject == record.SubjectNodes:
			tx.setNode(k, tx.store.nodeRules.NodeDeleted(*e.Node, tx.now))
		case marker.Subject == record.SubjectNodeStates && marker.Scope.Covers(e.Node.Kind, e.Node.Namespace):
			tx.setNode(k, tx.store.nodeRules.StateDeleted(*e.Node, tx.now))
		}
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (tx *txn) applyJobMarker(k key, e *entry, marker *record.Marker, present, podless bool) {
	job := e.Job
	observe := func(status record.Status) {
		tx.setJob(k, tx.store.jobRules.Observe(*job, &record.JobSnapshot{Workload: job.Workload, GroupBy: marker.GroupBy, Status: status}, tx.now))
	}
	switch {
	case e.regrouped != nil:
		if marker.Scope.CoversNamespace(job.Workload.Namespace) {
			tx.setRegrouped(k, regroupedJob{fragments: e.regrouped.fragments, complete: true})
		}
	case !job.Gone.IsZero() || !covers(marker.Scope, job):
	case podless && (!present || job.HoldsNICs()):
		// The workload exists, so its run ends by release and its next one takes the next number.
		observe(record.Status{})
	case present:
	case marker.Leaders[job.Leader] != "":
		observe(record.Status{Outcome: marker.Leaders[job.Leader], Deleted: true})
	case job.GroupBy == marker.GroupBy:
		tx.setJob(k, tx.store.jobRules.Vanish(*job, jobrules.ReasonVanished, tx.now))
	default:
		tx.setJob(k, tx.store.jobRules.Vanish(*job, jobrules.ReasonGroupByChanged, tx.now))
	}
}

// covers ignores the kind of a job that exists only as long as its pods, since every scope has the pods.
func covers(scope record.Scope, job *jobrules.State) bool {
	return scope.Covers(job.Workload.Kind, job.Workload.Namespace) || job.EndsWithPods && scope.CoversNamespace(job.Workload.Namespace)
}

// warnOfUnheard names the open jobs of each receiver that has been silent while another has not, and reports whether one has not.
// They stay open, as no other receiver's marker may judge them.
func (s *store) warnOfUnheard() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.attached.complete {
		return false
	}
	jobs := map[string][]string{}
	for _, e := range s.entries {
		if e.Job != nil && e.Job.Run != nil && !s.heard[e.Receiver] {
			jobs[e.Receiver] = append(jobs[e.Receiver], e.describeRun())
		}
	}
	for receiver, names := range jobs {
		s.report.leftOpen("Jobs are left open, as the receiver that reported them is silent; if it was renamed or removed, "+
			"run one under its old name until they have ended", receiver, names)
	}
	return true
}

func (e *entry) describeRun() string { return e.Job.Workload.String() + " (" + e.Job.Run.ID + ")" }

// warnOfUnwatched names the open jobs whose kind or namespace the receiver no longer watches. They stay open.
func (tx *txn) warnOfUnwatched(origin record.Origin, watched record.Scope) {
	for k := range tx.store.entries {
		e := tx.get(k)
		if e.Job == nil || e.Job.Run == nil || e.Receiver != origin.Receiver || e.warnedUnwatched || e.regrouped != nil ||
			covers(watched, e.Job) {
			continue
		}
		tx.edit(k).warnedUnwatched = true
		tx.unwatched[e.Receiver] = append(tx.unwatched[e.Receiver], e.describeRun())
	}
}
