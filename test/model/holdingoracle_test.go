package model

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const released = "released"

// holdingOracle judges runs that end by what their pods hold. Where such a run ends depends on when the collector saw
// what, so the oracle lets it choose, and checks that each choice was allowed.
type holdingOracle struct {
	*workload
	simulation *simulation
	outages    outages
}

func (o holdingOracle) check(runs []*run, reported []*reportedRun) *violation {
	for i, r := range reported {
		broken := o.checkLists(r)
		if r.job().Reason == released {
			broken = cmp.Or(broken, o.checkRelease(r))
		}
		if before := reported[max(i-1, 0)].job(); i > 0 && before.UID == r.job().UID && before.Reason == released {
			if o.simulation.coverage.note(runAfterRelease); r.job().Start.Before(wholeSeconds(before.End)) && len(before.MACs) > 0 {
				return violated("the run after a release starts when it ceases to be idle", "%s starts at %s", r.job().ID, clock(r.job().Start))
			}
		}
		if broken != nil {
			return broken
		}
	}
	if !o.simulation.history.releases && o.active() {
		return nil // Without idle_timeout, an open run that holds nothing may never have had a record.
	}
	for _, h := range holdingsOf(runs...) {
		saved := o.savedBy(h)
		if saved.Before(never) && !slices.ContainsFunc(reported, func(r *reportedRun) bool { return covers(r.job(), h, saved) }) {
			return violated("a NIC that was held is in a run of that time", "%s of %s is not", h.mac, h.pod.uid)
		}
		listed := func(r *reportedRun) bool {
			return !r.job().State.Final() || slices.Contains(r.job().MACs.Strings(), h.mac)
		}
		if o.seenLate(h) && !slices.ContainsFunc(reported, listed) {
			return violated("a NIC that was seen late is in a finish", "%s of %s is not", h.mac, h.pod.uid)
		}
		o.simulation.coverage.noteIf(o.seenLate(h) && saved.Equal(never), nicSeenLate)
	}
	return nil
}

// savedBy gives the time by which the collector must have saved that an active workload held the NIC, or never.
func (o holdingOracle) savedBy(h holding) time.Time {
	if shown := h.held().intersect(h.annotated).intersect(h.pod.run.active); o.outages.savedWhileTrue(shown) {
		return o.outages.savedBy(shown)
	}
	return never
}

// seenLate reports whether a lag alone kept the collector from saving that a workload with a readable owner held the NIC.
func (o holdingOracle) seenLate(h holding) bool {
	shown := h.held().intersect(h.annotated).intersect(h.pod.run.active)
	onlyLags := !slices.ContainsFunc(o.outages, func(other *outage) bool {
		return (!other.lag || other.cause != cannotSave) && other.until.After(h.pod.run.active.from) && other.from.Before(o.outages.noticedBy(shown.until))
	})
	return onlyLags && !h.givenUp && shown.until.After(shown.from) && o.simulation.unreadableFrom(o.workload).Equal(never)
}

// covers goes by the times alone for an open run, which lists only what it still holds.
func covers(job *record.Job, h holding, saved time.Time) bool {
	return !job.Start.After(saved) &&
		(!job.State.Final() || !job.End.Before(wholeSeconds(h.annotated.from)) && slices.Contains(job.MACs.Strings(), h.mac))
}

func (o holdingOracle) checkLists(r *reportedRun) *violation {
	var held allocation
	for _, p := range filter(podsOf(o.runs...), func(p *pod) bool { return p.ran() && !o.outages.noticedBy(p.released()).Before(r.job().Start) }) {
		held = append(held, p.allocation()...)
	}
	for _, job := range r.records {
		if extra := allocationOf(job).without(held); len(extra) > 0 {
			return violated("a run lists only what was held in its time", "%s had %v", job.ID, extra)
		}
	}
	return nil
}

func (o holdingOracle) checkRelease(r *reportedRun) *violation {
	job := r.job()
	if job.UID != o.uid || !earlier(o.simulation.unreadableFrom(o.workload), o.simulation.laggedFrom(o.workload)).After(r.finished) {
		return nil // Its pods may be spread over several jobs, or not seen yet.
	}
	// The run let go no earlier than the last NIC that was saved, and no later than the last pod that might have been.
	var letGo interval
	var lastHolder *pod
	for _, h := range holdingsOf(o.runs...) {
		shown := h.held().intersect(h.annotated)
		if o.savedBy(h).Before(r.finished) && shown.until.After(letGo.from) && earlier(shown.until, h.pod.run.active.until).After(job.Start) {
			letGo.from, lastHolder = shown.until, h.pod
		}
	}
	holders := filter(podsOf(o.runs...), func(p *pod) bool {
		return p.ran() && p.started.Before(r.finished) && (len(p.attachments) > 0 || len(job.MACs) == 0)
	})
	for _, p := range holders {
		letGo.until = later(letGo.until, o.outages.noticedBy(p.released()))
	}
	takenOver := slices.ContainsFunc(o.simulation.cluster.workloads, func(other *workload) bool {
		return other.uid != o.uid && slices.ContainsFunc(holdingsOf(other.runs...), func(h holding) bool {
			return slices.Contains(job.MACs.Strings(), h.mac) && h.annotated.from.Before(r.finished) && o.outages.noticedBy(h.held().until).After(job.Start)
		})
	})
	ended := func(phase corev1.PodPhase) bool {
		return slices.ContainsFunc(holders, func(p *pod) bool { return p.phase == phase })
	}
	timedOut := o.simulation.history.releases && r.finished.Sub(letGo.from) >= idleTimeout
	switch {
	case letGo.from.After(r.finished):
		return violated("a run that holds a NIC is not released", "%s is, with %s", job.ID, lastHolder.uid)
	case !timedOut && !takenOver:
		return violated("a release waits for idle_timeout or another holder", "%s let go at %s", job.ID, clock(letGo.from))
	case !takenOver && o.outages.blindToPods(r.finished):
		return violated("idle_timeout waits for the watch of pods", "%s is released at %s", job.ID, clock(r.finished))
	case job.End.Before(wholeSeconds(letGo.from)) || job.End.After(letGo.until):
		return violated("a released run ends when it let go", "%s ends at %s, not from %s to %s", job.ID, clock(job.End), clock(letGo.from), clock(letGo.until))
	case job.State == record.Failed && !ended(corev1.PodFailed), job.State == record.Completed && !ended(corev1.PodSucceeded),
		job.State != record.Failed && o.failedLast(lastHolder, holders):
		return violated("a released run has the state of its last holders", "%s is %s", job.ID, job.State)
	}
	o.simulation.coverage.noteIf(timedOut, releasedByTimeout)
	o.simulation.coverage.noteIf(!timedOut, releasedByTakeover)
	o.simulation.coverage.noteIf(slices.ContainsFunc(podsOf(o.runs...), func(p *pod) bool { return p.ran() && p.started.Before(job.End) && p.released().After(r.finished) }), releasedBesideLivePod)
	return nil
}

// failedLast reports whether the pod was seen to fail by itself, after all the others had let go.
func (o holdingOracle) failedLast(p *pod, others []*pod) bool {
	return p != nil && p.phase == corev1.PodFailed && !p.terminating() && o.outages.witnessed(interval{p.finished, p.removed}) &&
		!slices.ContainsFunc(others, func(other *pod) bool { return other != p && o.outages.noticedBy(other.released()).After(p.finished) })
}
