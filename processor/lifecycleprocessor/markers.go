package lifecycleprocessor

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// applyMarker ends the jobs and nodes that a complete list lacks. It touches only those of its own receiver and scope.
func (tx *txn) applyMarker(origin record.Origin, marker *record.Marker) {
	present, undecided, podless := sets.New(marker.Keys...), sets.New(marker.Undecided...), sets.New(marker.Podless...)
	if marker.Subject == record.SubjectJobs {
		tx.store.attached.noteReceiver(origin.Receiver, true)
	}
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
			tx.applyJobMarker(k, e, marker, present.Has(name) || undecided.Has(name) && e.Job.HasOnlyPods(), podless.Has(name))
		case e.Node == nil || present.Has(e.Node.Name):
		case marker.Subject == record.SubjectNodes:
			tx.setNode(k, tx.store.nodeRules.NodeDeleted(*e.Node, tx.now))
		case marker.Subject == record.SubjectNodeStates && marker.Scope.Covers(e.Node.Kind, e.Node.Namespace):
			tx.setNode(k, tx.store.nodeRules.StateDeleted(*e.Node, tx.now))
		}
	}
}

func (tx *txn) applyJobMarker(k key, e *entry, marker *record.Marker, present, podless bool) {
	if !present && !e.gone() && covers(marker.Scope, e.Job) {
		tx.takeUp(k, emptySnapshot(e.Job))
	}
	hasFragments := e.regrouped.hasFragments()
	if e.regrouped != nil && marker.Scope.CoversNamespace(e.Job.Workload.Namespace) {
		regrouped := e.regrouping()
		regrouped.complete = true
		tx.setRegrouped(k, regrouped)
	}
	job := tx.get(k).Job
	observe := func(status record.Status) {
		tx.observeOwn(k, &record.JobSnapshot{Workload: job.Workload, GroupBy: marker.GroupBy, Status: status})
	}
	vanish := func(reason string) {
		tx.setJob(k, tx.store.jobRules.Vanish(*job, reason, tx.now))
		tx.edit(k).regrouped = nil
	}
	switch {
	case hasFragments || !job.Gone.IsZero() || !covers(marker.Scope, job):
	case podless && (!present || job.HoldsNICs()):
		// The workload exists, so its run ends by release and its next one takes the next number.
		observe(record.Status{})
	case present:
	case marker.Leaders[job.Leader] == record.Running:
		observe(record.Status{Leader: job.Leader})
	case marker.Leaders[job.Leader] != "":
		observe(record.Status{Outcome: marker.Leaders[job.Leader], Deleted: true})
	case job.GroupBy == marker.GroupBy:
		tx.keepForTakeUp(k, nil)
		vanish(jobrules.ReasonVanished)
	default:
		vanish(jobrules.ReasonGroupByChanged)
	}
}

// covers ignores the kind of a job that exists only as long as its pods, since every scope has the pods.
func covers(scope record.Scope, job *jobrules.State) bool {
	return scope.Covers(job.Workload.Kind, job.Workload.Namespace) || job.EndsWithPods && scope.CoversNamespace(job.Workload.Namespace)
}
