package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// jobOracle judges the records of one workload by its true runs.
type jobOracle struct {
	*workload
	outages  outages
	coverage *coverage
}

// check takes the records of each of the workload's ids, in the order of the ids. It gives the number of true runs that
// had to be reported exactly, for want of any excuse.
func (o jobOracle) check(reported [][]*record.Job) (exact int, broken *violation) {
	// A record's start is that of a pod, which tells the true run that it is about.
	var firsts []int
	for i, records := range reported {
		job := last(records)
		first := o.runStartingAt(job.Start)
		switch {
		case first < 0:
			return 0, violated("a run starts with its first pod", "no pod of %s started at %s", job.ID, clock(job.Start))
		case i > 0 && first <= last(firsts):
			return 0, violated("no run is made up", "%s starts with a pod of an earlier run", job.ID)
		}
		firsts = append(firsts, first)
	}
	firsts = append(firsts, len(o.runs))
	if broken := o.checkUnreported(0, firsts[0]); broken != nil {
		return 0, broken
	}
	for i, records := range reported {
		runs, broken := o.match(records, firsts[i], firsts[i+1])
		if broken != nil {
			return 0, broken
		}
		o.noteCases(last(records), firsts[i], runs)
		if len(runs) == 1 && o.withoutExcuse(runs[0]) {
			exact++
		}
	}
	return exact, nil
}

// runStartingAt gives the index of the run in which a pod started at that time, or -1.
func (w *workload) runStartingAt(start time.Time) int {
	return slices.IndexFunc(w.runs, func(r *run) bool {
		return slices.ContainsFunc(r.pods, func(p *pod) bool { return p.ran() && wholeSeconds(p.startTime).Equal(start) })
	})
}

// match finds the true runs that one id stands for: the first, and any that followed it with nothing to tell them apart.
func (o jobOracle) match(records []*record.Job, first, limit int) ([]*run, *violation) {
	for next := first + 1; ; next++ {
		runs := o.runs[first:next]
		broken := cmp.Or(o.checkRun(records, runs), o.checkUnreported(next, limit))
		if broken == nil || next == limit || o.endWitnessed(last(runs)) && !o.retriedUnseen(next-1) || o.resumeWitnessed(first, next) {
			return runs, broken
		}
	}
}

// retriedUnseen reports whether the run's outcome cannot be told from that of the run before. Its pods that still run then open the next.
func (o jobOracle) retriedUnseen(i int) bool {
	r := o.runs[i]
	return i > 0 && !o.outages.witnessed(r.active) && !slices.ContainsFunc(r.endings, func(e *ending) bool { return e.timed })
}

func (o jobOracle) checkUnreported(from, limit int) *violation {
	for i := from; i < limit; i++ {
		// An open run that holds nothing may never have been stable enough for a start.
		mayBeUnstarted := limit == len(o.runs) && !slices.ContainsFunc(o.runs[i:], o.endWitnessed) &&
			!slices.ContainsFunc(podsOf(o.runs[i:]...), (*pod).holding)
		if o.runWitnessed(i) && !mayBeUnstarted {
			return violated("no run is lost", "the one of %s that became active at %s is", o.uid, clock(o.runs[i].active.from))
		}
	}
	return nil
}

// runWitnessed reports whether the collector could tell that a pod had run in it.
func (o jobOracle) runWitnessed(i int) bool {
	r := o.runs[i]
	if !slices.ContainsFunc(podsOf(o.runs[:i]...), (*pod).ran) {
		return o.podWitnessed(r, o.exists)
	}
	// Pods in an inactive workload pass for those of an earlier run, unless the status names a new end.
	return o.outages.savedWhileTrue(r.active) && o.podWitnessed(r, r.active) ||
		slices.ContainsFunc(r.endings, func(e *ending) bool { return e.timed && o.podWitnessed(r, e.shown) })
}

func (o jobOracle) podWitnessed(r *run, during interval) bool {
	return slices.ContainsFunc(r.pods, func(p *pod) bool { return p.ran() && o.outages.witnessed(p.visible().intersect(during)) })
}

func (o jobOracle) endWitnessed(r *run) bool {
	return slices.ContainsFunc(r.endings, func(e *ending) bool { return o.outages.witnessed(e.shown) })
}

// statusWitnessed is endWitnessed for an ending that the workload's object showed.
func (o jobOracle) statusWitnessed(r *run) bool {
	return slices.ContainsFunc(r.endings, func(e *ending) bool { return e.shown.from.Before(o.exists.until) && o.outages.witnessed(e.shown) })
}

// resumeWitnessed reports whether the status showed that the run next is not the one that was open since the run first.
// That takes a known pod which the suspension stopped.
func (o jobOracle) resumeWitnessed(first, next int) bool {
	return o.kind.hasResumeTime && o.runs[next].afterSuspension && o.outages.witnessed(o.runs[next].active) &&
		slices.ContainsFunc(podsOf(o.runs[first:next]...), func(p *pod) bool {
			return p.ran() && p.terminating() && o.outages.witnessed(p.visible().intersect(p.run.active))
		})
}

func (o jobOracle) attachmentWitnessed(p *pod, a *attachment) bool {
	if a.givenUp {
		return o.outages.savedWhileTrue(a.annotated.intersect(p.visible()))
	}
	return o.outages.witnessed(a.annotated.intersect(p.visible()))
}

// allocation has nodes and MACs together, as no name is both.
type allocation []string

func (a allocation) sorted() allocation { return slices.Compact(slices.Sorted(slices.Values(a))) }

func (a allocation) without(other allocation) allocation {
	return filter(a, func(item string) bool { return !slices.Contains(other, item) })
}

func allocationOf(job *record.Job) allocation {
	return allocation(slices.Concat(job.Nodes, job.MACs.Strings())).sorted()
}

// allocations gives what the runs hold now, what they ever held, and the part of that which was witnessed.
func (o jobOracle) allocations(runs ...*run) (held, ever, witnessed allocation) {
	add := func(item string, isHeld, isWitnessed bool) {
		if ever = append(ever, item); isHeld {
			held = append(held, item)
		}
		if isWitnessed {
			witnessed = append(witnessed, item)
		}
	}
	for _, p := range filter(podsOf(runs...), (*pod).ran) {
		add(p.node.name, p.holding(), o.outages.witnessed(p.visible()))
		for _, a := range p.attachments {
			add(a.mac, p.holding() && !a.givenUp, o.attachmentWitnessed(p, a))
		}
	}
	return held.sorted(), ever.sorted(), witnessed.sorted()
}

func (o jobOracle) checkRun(records []*record.Job, runs []*run) *violation {
	job := last(records)
	held, ever, witnessed := o.allocations(runs...)
	for _, r := range records {
		if extra := allocationOf(r).without(ever).without(o.latePods(r)); len(extra) > 0 {
			return violated("a run lists only what it held", "%s had %v", job.ID, extra)
		}
	}
	for _, p := range podsOf(runs...) {
		// A correction adds a pod, but may not move the start.
		if p.ran() && !job.Corrected && wholeSeconds(p.started).Before(job.Start) && o.outages.witnessed(p.visible()) {
			return violated("a run starts with its first pod", "%s starts at %s, after %s", job.ID, clock(job.Start), p.uid)
		}
	}
	switch listed := allocationOf(job); {
	case job.Name != o.name() || job.Namespace != namespace:
		return violated("a run has its workload's name", "%s is %s/%s", job.ID, job.Namespace, job.Name)
	case job.State.Final() && len(witnessed.without(listed)) > 0:
		return violated("a finish lists all that was ever held", "%s lacks %v", job.ID, witnessed.without(listed))
	case job.State.Final():
		return o.checkEnding(job, runs)
	case !last(runs).active.open():
		return violated("no job stays running after it has ended", "%s does", job.ID)
	case len(held) > 0 && !slices.Equal(listed, held):
		return violated("an open run lists what it holds", "%s has %v, not %v", job.ID, listed, held)
	}
	return nil
}

// latePods gives what a corrected finish may add: the pods made within a minute of its end, in runs that were not seen to begin.
func (o jobOracle) latePods(job *record.Job) (late allocation) {
	for _, p := range filter(podsOf(o.runs...), func(p *pod) bool { return job.Corrected && p.ran() && !o.outages.witnessed(p.run.active) }) {
		if p.created.After(job.Start) && !wholeSeconds(p.created).After(job.End.Add(time.Minute)) {
			late = append(late, p.allocation()...)
		}
	}
	return late
}

// checkEnding allows an ending that took the place of the true one only if none before it was witnessed.
func (o jobOracle) checkEnding(job *record.Job, runs []*run) *violation {
	// If the run was never seen to begin or end, its pods pass for late pods of the one before.
	if i := slices.Index(o.runs, runs[0]); i > 0 && !o.outages.witnessed(runs[0].active) && !o.statusWitnessed(last(runs)) && last(o.runs[i-1].endings).state == job.State {
		return nil
	}
	broken := violated("a run has its true state", "%s is %s", job.ID, job.State)
	for _, e := range last(runs).endings {
		if e.state == job.State {
			bounds := o.endBounds(e, runs)
			if len(o.latePods(job)) > 0 {
				bounds.until = later(bounds.until, o.outages.noticedBy(e.shown.from))
			}
			if !job.End.Before(bounds.from) && !job.End.After(bounds.until) && !job.End.Before(job.Start) {
				return nil
			}
			broken = violated("a run has its true end", "%s ends at %s, not from %s to %s", job.ID, clock(job.End), clock(bounds.from), clock(bounds.until))
		}
		if o.outages.witnessed(e.shown) {
			break
		}
	}
	return broken
}

// endBounds gives the status's own time. Failing that, a run ends with its last pod or its ending, whichever comes
// first, and the collector may be as late as its outages make it.
func (o jobOracle) endBounds(e *ending, runs []*run) interval {
	ended := wholeSeconds(e.shown.from)
	if e.timed && o.outages.witnessed(e.shown) {
		return interval{ended, ended}
	}
	var lastWitnessedPod, lastPod time.Time
	for _, p := range podsOf(runs...) {
		if lastPod = later(lastPod, p.released()); p.ran() && o.outages.witnessed(p.visible()) {
			lastWitnessedPod = later(lastWitnessedPod, p.released())
		}
	}
	bounds := interval{wholeSeconds(earlier(last(runs).active.until, lastWitnessedPod)), o.outages.noticedBy(earlier(e.shown.from, lastPod))}
	if e.timed {
		bounds.until = later(bounds.until, ended)
	}
	return bounds
}

func (o jobOracle) withoutExcuse(r *run) bool {
	held, ever, witnessed := o.allocations(r)
	allPodsWitnessed := !slices.ContainsFunc(r.pods, func(p *pod) bool { return p.ran() && !o.outages.witnessed(p.visible()) })
	if r.active.open() {
		return allPodsWitnessed && len(held) > 0
	}
	return allPodsWitnessed && slices.Equal(witnessed, ever) && o.podWitnessed(r, r.active) && o.outages.witnessed(r.endings[0].shown)
}

func (o jobOracle) noteCases(job *record.Job, first int, runs []*run) {
	r, next := last(runs), first+len(runs)
	note := o.coverage.noteIf
	note(job.ID != o.uid && runs[0].afterSuspension, runAfterSuspension)
	note(job.ID != o.uid && !runs[0].afterSuspension, runAfterOutcome)
	note(o.kind == jobSetKind, runThroughChildJobs)
	note(!job.State.Final(), openRunChecked)
	if !job.State.Final() {
		return
	}
	ended := r.endings[0].shown
	note(!o.podWitnessed(runs[0], runs[0].active), runFoundAfterItsEnd)
	note(next < len(o.runs) && !o.endWitnessed(r) && o.resumeWitnessed(first, next), resumedInOutage)
	note(o.exists.until.Equal(ended.from) && o.outages.firstGap(ended.from, 0, func(o *outage) bool { return o.cause == processDown }).After(ended.from), deletedWhileDown)
	note(next < len(o.runs) && o.outages.witnessed(ended) && !o.outages.savedWhileTrue(ended), endTakenBackBeforeSave)
	for _, p := range filter(r.pods, func(p *pod) bool { return p.ran() && o.outages.witnessed(p.visible()) }) {
		note(p.released().Before(ended.from), finishWithReleasedPod)
		note(!o.outages.savedWhileTrue(p.visible()), podRemovedBeforeSave)
	}
}
