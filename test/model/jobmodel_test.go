package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// jobModel says what runs a workload has had, given the snapshots that the processor accepted.
// It has no timers, no storage and no delivery, and forgets nothing.
type jobModel struct {
	workload record.Workload
	runs     []*run
	// open is the last run, unless that has finished.
	open *run
	// leftover has the pods that can make no run: those of finished runs, and of their clean-up.
	leftover map[string]bool
	// last is the status at the last snapshot, and endedBy the one that finished the last run.
	last, endedBy record.Status
	// revived is set once the workload is known to have been active since then.
	revived bool
	reached cases
}

type run struct {
	id         string
	state      record.State
	start, end time.Time
	// ends has every pod of the run, with the time of its end or zero.
	ends       map[string]time.Time
	pending    []string
	held, ever allocation
	// past has every allocation that it has had.
	past []allocation
}

// allocation has sorted lists.
type allocation struct{ nodes, macs []string }

func (a *allocation) add(p record.Pod) {
	a.nodes, a.macs = union(a.nodes, p.Node), union(a.macs, p.MACs.Strings()...)
}

func union(list []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(list, more))))
}

func where(pods []record.Pod, matches func(record.Pod) bool) []record.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p record.Pod) bool { return !matches(p) })
}

func undisturbed(p record.Pod) bool { return !p.Phase.Ended() && !p.Terminating }

func (m *jobModel) observe(snapshot *record.JobSnapshot) {
	status, now := snapshot.Status, time.Now()
	fresh := func(p record.Pod) bool { return !m.leftover[p.UID] }
	if m.open != nil && status.StartTime.After(m.last.StartTime) {
		m.finishUnseenSuspension(where(snapshot.Pods, fresh), status.StartTime)
	}
	pods := where(snapshot.Pods, fresh)
	if m.open == nil {
		m.considerRun(status, pods)
	}
	if m.open != nil {
		m.open.hold(pods, now)
		if !status.Active() {
			m.finish(status, now)
		}
	}
	m.last = status
}

// finishUnseenSuspension follows a later start time in the status. A pod of the run that is still undisturbed disproves it.
func (m *jobModel) finishUnseenSuspension(pods []record.Pod, resumed time.Time) {
	earlier := where(pods, func(p record.Pod) bool {
		_, known := m.open.ends[p.UID]
		return known || slices.Contains(m.open.pending, p.UID) ||
			p.Ran() && p.Start.Before(resumed) && p.End.Before(resumed) && !undisturbed(p)
	})
	if slices.ContainsFunc(earlier, undisturbed) {
		return
	}
	m.reached.note(resumedUnseen)
	m.open.hold(earlier, resumed)
	m.finish(record.Status{Suspended: true}, resumed)
	m.revived = true
}

func (m *jobModel) considerRun(status record.Status, pods []record.Pod) {
	m.revived = m.revived || status.Active() || m.last.Suspended && !status.Suspended ||
		status.StartTime.After(m.last.StartTime) || status.End.After(m.last.End)
	// A pod that runs undisturbed in a suspended workload waits for the resume.
	ran := where(pods, func(p record.Pod) bool { return p.Ran() && (!status.Suspended || !undisturbed(p)) })
	if len(m.runs) > 0 && !m.revived {
		for _, p := range ran {
			m.leftover[p.UID] = true
		}
		return
	}
	if len(ran) == 0 {
		return
	}
	first := slices.MinFunc(where(pods, func(p record.Pod) bool { return p.Ran() }), func(a, b record.Pod) int { return a.Start.Compare(b.Start) })
	m.open = &run{id: m.workload.UID, state: record.Running, start: first.Start, ends: map[string]time.Time{}}
	if m.runs = append(m.runs, m.open); len(m.runs) > 1 {
		m.open.id += fmt.Sprint("-", len(m.runs))
		if m.endedBy.Suspended {
			m.reached.note(runAfterSuspension)
		} else {
			m.reached.note(runAfterOutcome)
		}
	}
	if !status.Active() {
		m.reached.note(runUnseen)
	}
}

// hold takes all the pods that the run has now. One that has no end of its own ended when that was noticed.
func (r *run) hold(pods []record.Pod, noticed time.Time) {
	// A pod that went unseen may have run until now, even if it was last seen pending.
	for _, uid := range slices.AppendSeq(r.pending, maps.Keys(r.ends)) {
		if !slices.ContainsFunc(pods, func(p record.Pod) bool { return p.UID == uid }) {
			r.ends[uid] = cmp.Or(r.ends[uid], noticed)
		}
	}
	r.held, r.pending = allocation{}, nil
	for _, p := range pods {
		switch {
		case p.Phase == record.PodPending:
			r.pending = append(r.pending, p.UID)
		case p.Phase == record.PodRunning:
			r.ends[p.UID] = time.Time{}
			r.held.add(p)
			r.ever.add(p)
		case p.Ran():
			r.ends[p.UID] = cmp.Or(r.ends[p.UID], p.End, noticed)
			r.ever.add(p)
		}
	}
	r.past = append(r.past, r.held)
}

func (m *jobModel) finish(status record.Status, noticed time.Time) {
	r := m.open
	for uid := range r.ends {
		m.leftover[uid] = true
	}
	podsEnd := noticed
	if len(r.held.nodes) == 0 {
		podsEnd = slices.MaxFunc(slices.Collect(maps.Values(r.ends)), time.Time.Compare)
	}
	r.state, r.end = cmp.Or(status.Outcome, record.Cancelled), cmp.Or(status.End, podsEnd)
	if r.end.Before(r.start) {
		r.end = r.start
	}
	m.open, m.endedBy, m.revived = nil, status, false
}

// vanish is for a job that a marker shows to be gone.
func (m *jobModel) vanish() {
	if m.open != nil {
		m.reached.note(deletedWhileDown)
		m.open.hold(nil, time.Now())
		m.finish(record.Status{Deleted: true}, time.Now())
	}
}
