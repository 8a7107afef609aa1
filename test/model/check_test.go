package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// violation is a rule that a history broke.
type violation struct{ rule, detail string }

func (v *violation) String() string { return v.rule + ": " + v.detail }

func violated(rule, format string, args ...any) *violation {
	return &violation{rule, fmt.Sprintf(format, args...)}
}

// check judges the records by the cluster, and CloudVision by the records. All faults must have ended, and all timers run out.
func (s *simulation) check() *violation {
	records, broken := s.collector.records.distinct()
	if broken != nil {
		return broken
	}
	if all := s.collector.cloudVision.Violations(); len(all) > 0 {
		return violated("CloudVision never sees: "+string(all[0].Rule), "%s", all[0])
	}
	return cmp.Or(s.checkJobs(records), s.checkNodes(records))
}

func (s *simulation) checkJobs(records []record.Event) *violation {
	// Each workload has a list of ids, and each id a list of records.
	byWorkload := map[string][][]*record.Job{}
	for _, event := range filter(records, func(e record.Event) bool { return e.Job != nil }) {
		job, ids := event.Job, byWorkload[event.Job.UID]
		if len(ids) == 0 || last(ids)[0].ID != job.ID {
			ids = append(ids, nil)
		}
		ids[len(ids)-1] = append(last(ids), job)
		byWorkload[job.UID] = ids
	}
	posted := s.collector.cloudVision.Jobs()
	s.coverage.runs, s.coverage.exactRuns = 0, 0
	for _, w := range s.cluster.workloads {
		exact, broken := jobOracle{w, s.outages.affecting(w.kind.watches()...), s.coverage}.check(byWorkload[w.uid])
		for _, records := range byWorkload[w.uid] {
			broken = cmp.Or(broken, s.checkPostedJob(records, posted[records[0].ID]))
			delete(posted, records[0].ID)
		}
		if broken != nil {
			return broken
		}
		delete(byWorkload, w.uid)
		s.coverage.exactRuns += exact
		s.coverage.runs += len(filter(w.runs, func(r *run) bool { return slices.ContainsFunc(r.pods, (*pod).ran) }))
	}
	if len(byWorkload)+len(posted) > 0 {
		return violated("no job is made up", "the records have %v, and CloudVision %v", slices.Sorted(maps.Keys(byWorkload)), posted)
	}
	return nil
}

// checkPostedJob takes the zero Job if CloudVision has none.
func (s *simulation) checkPostedJob(records []*record.Job, posted cvsim.Job) *violation {
	list := func(job *record.Job) []string {
		if s.history.byNode {
			return job.Nodes
		}
		return job.MACs.Strings()
	}
	matches := func(job *record.Job) bool {
		state := map[record.State]string{
			record.Running: cvsim.StateRunning, record.Completed: cvsim.StateCompleted,
			record.Failed: cvsim.StateFailed, record.Cancelled: cvsim.StateCancelled,
		}[job.State]
		return posted.State == state && posted.Name == job.Name && posted.Location == pipeline.Location &&
			posted.Start.Equal(job.Start) && wholeSeconds(posted.End).Equal(wholeSeconds(job.End)) &&
			slices.Equal(slices.Concat(posted.Interfaces, posted.Nodes), list(job))
	}
	// CloudVision takes no empty list, so it then keeps whichever earlier record reached it, if any did.
	if job := last(records); matches(job) || len(list(job)) == 0 && (posted.ID == "" || !job.State.Final() && slices.ContainsFunc(records, matches)) {
		return nil
	}
	return violated("CloudVision has a run's last record", "it has %+v for %+v", posted, *last(records))
}

func (s *simulation) checkNodes(records []record.Event) *violation {
	recorded := map[string][]nic{}
	for _, event := range filter(records, func(e record.Event) bool { return e.Node != nil }) {
		recorded[event.Node.Name] = nil
		for _, i := range event.Node.Interfaces {
			recorded[event.Node.Name] = append(recorded[event.Node.Name], reportedNIC(i.Name, i.MAC.String(), i.IPs))
		}
	}
	posted := s.collector.cloudVision.Nodes()
	for _, n := range s.cluster.nodes {
		if broken := (nodeOracle{n, s.outages.affecting(apisim.NodeKind(), nodeStateGVK), s.coverage}).check(recorded[n.name]); broken != nil {
			return broken
		}
		node, isPosted := posted[n.name]
		var nics []nic
		for _, i := range node.Interfaces {
			nics = append(nics, reportedNIC(i.Name, i.MAC, i.IPs))
		}
		if isPosted != (len(recorded[n.name]) > 0) || !slices.Equal(nics, recorded[n.name]) {
			return violated("CloudVision has a node's last record", "%s has %v, not %v", n.name, nics, recorded[n.name])
		}
		delete(recorded, n.name)
		delete(posted, n.name)
	}
	if len(recorded)+len(posted) > 0 {
		return violated("no node is made up", "the records have %v, and CloudVision %v", recorded, posted)
	}
	return nil
}
