package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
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

// reportedRun is the records of one id.
type reportedRun struct {
	records []*record.Job
	// finished is the time of its first finish.
	finished time.Time
}

func (r *reportedRun) job() *record.Job { return last(r.records) }

// reportedRuns gives, for each UID, its runs in the order of their first records.
func reportedRuns(events []record.Event) map[string][]*reportedRun {
	byUID := map[string][]*reportedRun{}
	for _, event := range filter(events, func(e record.Event) bool { return e.Job != nil }) {
		job := event.Job
		i := slices.IndexFunc(byUID[job.UID], func(r *reportedRun) bool { return r.job().ID == job.ID })
		if i < 0 {
			i, byUID[job.UID] = len(byUID[job.UID]), append(byUID[job.UID], &reportedRun{})
		}
		r := byUID[job.UID][i]
		if r.records = append(r.records, job); job.State.Final() && !job.Corrected {
			r.finished = event.Time
		}
	}
	return byUID
}

func (s *simulation) checkJobs(records []record.Event) *violation {
	byUID, posted := reportedRuns(records), s.collector.cloudVision.Jobs()
	broken := s.checkHolders(byUID)
	s.coverage.runs, s.coverage.exactRuns = 0, 0
	for _, w := range s.cluster.workloads {
		var reported []*reportedRun
		for _, uid := range w.uids() {
			for i, r := range byUID[uid] {
				if id := r.job().ID; i == 0 && id != uid || i > 0 && id != fmt.Sprint(uid, "-", i+1) {
					return violated("ids are the UID, then -2, -3 and so on", "%s is run %d of %s", id, i+1, uid)
				}
				broken = cmp.Or(broken, s.checkPostedJob(r.records, posted[r.job().ID]))
				delete(posted, r.job().ID)
			}
			reported = append(reported, byUID[uid]...)
			delete(byUID, uid)
		}
		if broken = cmp.Or(broken, s.checkWorkload(w, reported)); broken != nil {
			return broken
		}
	}
	if len(byUID)+len(posted) > 0 {
		return violated("no job is made up", "the records have %v, and CloudVision %v", slices.Sorted(maps.Keys(byUID)), posted)
	}
	return nil
}

// checkWorkload gives the first runs to the jobOracle, and the rest to the holdingOracle.
func (s *simulation) checkWorkload(w *workload, reported []*reportedRun) *violation {
	outages := s.outages.affecting(w.kind.watches()...)
	byStatus := *w
	byStatus.runs = w.runs[:s.runsEndedByStatus(w, reported)]
	rest := w.runs[len(byStatus.runs):]
	var records [][]*record.Job
	var others []*reportedRun
	for _, r := range reported {
		switch job := r.job(); {
		case job.UID != w.uid && s.unreadableFrom(w).Equal(never):
			return violated("a pod's job is its highest owner that can be read", "%s is reported, beneath %s", job.ID, w.uid)
		case job.UID == w.uid && len(others) == 0 && r.finished.Before(earlier(s.unreadableFrom(w), s.laggedFrom(w))) && (len(rest) == 0 || byStatus.runStartingAt(job.Start) >= 0):
			records = append(records, r.records)
		default:
			others = append(others, r)
		}
	}
	exact, broken := jobOracle{&byStatus, outages, s.coverage}.check(records)
	s.coverage.exactRuns += exact
	s.coverage.runs += len(filter(byStatus.runs, func(r *run) bool { return slices.ContainsFunc(r.pods, (*pod).ran) }))
	return cmp.Or(broken, holdingOracle{w, s, outages}.check(rest, others))
}

// runsEndedByStatus counts the true runs before the first that was released, whose pods may have given its outcome, or whose watches lagged.
func (s *simulation) runsEndedByStatus(w *workload, reported []*reportedRun) int {
	o := jobOracle{workload: w, outages: s.outages.affecting(w.kind.watches()...)}
	unreadable := earlier(s.unreadableFrom(w), s.laggedFrom(w))
	count := len(filter(w.runs, func(r *run) bool {
		return unreadable.Equal(never) || o.outages.noticedBy(r.active.until).Before(unreadable)
	}))
	if i := slices.IndexFunc(reported, func(r *reportedRun) bool { return r.job().Reason == released }); i >= 0 {
		count = min(count, max(w.runStartingAt(reported[i].job().Start), 0))
	}
	// Where an end was not witnessed, one id may stand for the runs on both sides of it.
	for count > 0 && count < len(w.runs) && !o.endWitnessed(w.runs[count-1]) {
		count--
	}
	return count
}

// unreadableFrom is the first time at which the workload's pods may have been reported as those of no readable owner, or never.
func (s *simulation) unreadableFrom(w *workload) time.Time {
	from := never
	if w.kind.content == nil {
		from = w.exists.from
	} else if w.orphaned {
		from = w.deletionTimestamp
	}
	// Watches come back one by one, so a child can be seen though its owner came and went while the owner's watch was out.
	if !w.kind.child.Empty() && s.outages.affecting(w.kind.gvk).seenFrom(w.exists.from).After(w.exists.until) {
		from = w.exists.from
	}
	for _, o := range s.outages.affecting(w.kind.gvk, w.kind.child) {
		// Without other_workloads, only a job that was listed before a lasting 403 is reported by its pods.
		lasts := o.watch == w.kind.gvk && o.until.Sub(o.from) >= timeToBelieve403+timeToRewatch
		// An owner that the API server still has is waited for. A child may be deleted while its workload goes on.
		outwaited := o.lag && o.until.Sub(o.from) >= timeToAwaitOwner && !w.kind.child.Empty() && (o.watch != w.kind.gvk || w.exists.until.Before(o.until))
		if (outwaited || o.forbidden && (s.history.releases || lasts)) && o.until.After(w.exists.from) {
			from = earlier(from, o.from)
		}
	}
	return from
}

// laggedFrom is the first time at which one of the workload's watches was far behind the others, or never.
func (s *simulation) laggedFrom(w *workload) time.Time {
	for _, o := range s.outages.affecting(w.kind.watches()...) {
		if o.lag && o.until.After(w.exists.from) {
			return o.from
		}
	}
	return never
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
