package lifecycleprocessor

import (
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// judge finds what vanished unseen. A marker speaks only for its own receiver and scope.
func (d *draft) judge(origin record.Origin, marker *record.Marker) {
	present := make(map[string]bool, len(marker.Keys))
	for _, name := range marker.Keys {
		present[name] = true
	}
	// An entry that this draft has only just made is of the same list, so it needs no judging.
	for k := range d.entries {
		e := d.peek(k)
		if e.Receiver != origin.Receiver || !origin.Follows(e.origin) {
			continue
		}
		switch {
		case e.Job != nil && marker.Subject == record.SubjectJobs:
			d.judgeJob(k, e.Job, marker, present[strings.TrimPrefix(string(k), jobPrefix)])
		case e.Node != nil:
			d.judgeNode(k, e.Node, marker, present[e.Node.Name])
		}
	}
}

func (d *draft) judgeJob(k key, job *jobrules.State, marker *record.Marker, present bool) {
	if scattered := d.strays[k]; scattered != nil {
		if marker.Scope.CoversNamespace(job.Workload.Namespace) {
			scattered.complete = true
			d.followStrays(k)
		}
		return
	}
	if present || !job.Gone.IsZero() || !marker.Scope.Covers(job.Workload.Kind, job.Workload.Namespace) {
		return
	}
	if job.GroupBy == marker.GroupBy {
		d.vanishJob(k, jobrules.ReasonVanished)
	} else {
		d.vanishJob(k, jobrules.ReasonGroupByChanged)
	}
}

func (d *draft) judgeNode(k key, node *noderules.State, marker *record.Marker, present bool) {
	switch {
	case marker.Subject == record.SubjectNodes && !present:
		d.stepNode(k, func(state noderules.State) (noderules.State, []record.Event) {
			return d.nodeRules.LoseNode(state, d.now)
		})
	case marker.Subject == record.SubjectNodeStates && !present && marker.Scope.Covers(node.Kind, node.Namespace):
		d.stepNode(k, func(state noderules.State) (noderules.State, []record.Event) {
			return d.nodeRules.LoseState(state, d.now)
		})
	}
}

// warnOfUnwatched names the open jobs that the receiver no longer looks at. Not seeing a job does not end it.
func (d *draft) warnOfUnwatched(origin record.Origin, watched record.Scope) {
	var jobs []string
	for k := range d.entries {
		e := d.peek(k)
		if e.Job == nil || e.Job.Run == nil || e.Receiver != origin.Receiver || d.leftOpen[k] || d.strays[k] != nil ||
			watched.Covers(e.Job.Workload.Kind, e.Job.Workload.Namespace) {
			continue
		}
		d.leftOpen[k] = true
		jobs = append(jobs, e.Job.Workload.String()+" ("+e.Job.Run.ID+")")
	}
	slices.Sort(jobs)
	d.report.unwatched(origin.Receiver, jobs)
}
