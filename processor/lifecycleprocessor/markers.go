package lifecycleprocessor

import (
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// applyMarker ends the jobs and nodes that a complete list lacks. It touches only those of its own receiver and scope.
func (tx *txn) applyMarker(origin record.Origin, marker *record.Marker) {
	present := make(map[string]bool, len(marker.Keys))
	for _, name := range marker.Keys {
		present[name] = true
	}
	// An entry that this transaction has just made came from the same list, so it is present.
	for k := range tx.store.entries {
		e := tx.get(k)
		if e.Receiver != origin.Receiver || !origin.Follows(e.origin) {
			continue
		}
		switch {
		case e.Job != nil && marker.Subject == record.SubjectJobs:
			tx.applyJobMarker(k, e, marker, present[strings.TrimPrefix(string(k), jobPrefix)])
		case e.Node == nil || present[e.Node.Name]:
		case marker.Subject == record.SubjectNodes:
			tx.setNode(k, tx.store.nodeRules.NodeDeleted(*e.Node, tx.now))
		case marker.Subject == record.SubjectNodeStates && marker.Scope.Covers(e.Node.Kind, e.Node.Namespace):
			tx.setNode(k, tx.store.nodeRules.StateDeleted(*e.Node, tx.now))
		}
	}
}

func (tx *txn) applyJobMarker(k key, e *entry, marker *record.Marker, present bool) {
	job := e.Job
	switch {
	case e.regrouped != nil:
		if marker.Scope.CoversNamespace(job.Workload.Namespace) {
			tx.setRegrouped(k, regroupedJob{fragments: e.regrouped.fragments, complete: true})
		}
	case present || !job.Gone.IsZero() || !marker.Scope.Covers(job.Workload.Kind, job.Workload.Namespace):
	case job.GroupBy == marker.GroupBy:
		tx.setJob(k, tx.store.jobRules.Vanish(*job, jobrules.ReasonVanished, tx.now))
	default:
		tx.setJob(k, tx.store.jobRules.Vanish(*job, jobrules.ReasonGroupByChanged, tx.now))
	}
}

// warnOfUnwatched names the open jobs whose kind or namespace the receiver no longer watches. They stay open.
func (tx *txn) warnOfUnwatched(origin record.Origin, watched record.Scope) {
	for k := range tx.store.entries {
		e := tx.get(k)
		if e.Job == nil || e.Job.Run == nil || e.Receiver != origin.Receiver || e.warnedUnwatched || e.regrouped != nil ||
			watched.Covers(e.Job.Workload.Kind, e.Job.Workload.Namespace) {
			continue
		}
		tx.edit(k).warnedUnwatched = true
		tx.unwatched[e.Receiver] = append(tx.unwatched[e.Receiver], e.Job.Workload.String()+" ("+e.Job.Run.ID+")")
	}
}
