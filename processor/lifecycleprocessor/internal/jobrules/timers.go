package jobrules

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// reportDue is when the held allocation is to be reported, or zero.
func (r Rules) reportDue(s *State) time.Time {
	v := &s.observed
	if s.Run == nil || v.held.empty() || v.waiting.IsZero() {
		return time.Time{}
	}
	stable := times.Earlier(v.changed.Add(r.StabilityDelay), v.waiting.Add(r.MaxWait))
	switch {
	case s.Run.started():
		return stable
	case v.complete:
		return v.changed
	case !v.pending:
		return stable
	case r.PendingTimeout == 0:
		return time.Time{}
	}
	return times.Later(stable, v.waiting.Add(r.PendingTimeout))
}

// Due is when Tick next has something to do, or zero.
func (r Rules) Due(state *State) time.Time {
	due := times.Earlier(times.Earlier(r.reportDue(state), r.releaseDue(state)), times.Earlier(r.suspensionDue(state), state.correctionsEnd()))
	for _, problem := range state.observed.problems {
		due = times.Earlier(due, r.problemDue(state, problem))
	}
	return due
}

// Tick applies the passing of time.
func (r Rules) Tick(state State, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	s.fireTimers()
	return s.result()
}

func (s *step) fireTimers() {
	if s.reached(s.rules.suspensionDue(&s.State)) {
		s.finishStopped(record.Status{Suspended: true, End: s.Run.Suspension.End}, nil, s.Run.Suspension.Began)
	}
	if s.reached(s.rules.releaseDue(&s.State)) {
		s.release()
	}
	if s.reached(s.correctionsEnd()) {
		if s.LastRun = nil; !s.Gone.IsZero() {
			s.markGone()
		}
	}
	if s.reached(s.rules.reportDue(&s.State)) {
		name := record.JobStarted
		if s.Run.started() {
			name = record.JobUpdated
		}
		run := *s.Run
		if s.observed.held.equal(run.EverHeld) {
			s.observed.held.Allocation = run.EverHeld // One copy serves all three.
		}
		run.Reported = s.observed.held.Allocation
		if !s.Idle() {
			run.LetGo, s.observed.lastNICs = LetGo{}, s.observed.held.nicHashes
		}
		s.Run, s.observed.waiting = &run, time.Time{}
		s.events = append(s.events, s.describeHeld(name))
	}
	for _, problem := range s.observed.problems {
		if s.reached(s.rules.problemDue(&s.State, problem)) {
			s.reportProblem(problem, s.observed.nextID)
		}
	}
}

func (s *step) reached(due time.Time) bool { return !due.IsZero() && !s.now.Before(due) }

// Refresh repeats the last record of a started job, unless the job has had no snapshot since a restart.
func (s *State) Refresh() (record.Event, bool) {
	if !s.Run.started() || !s.observed.active {
		return record.Event{}, false
	}
	return s.describeHeld(record.JobUpdated), true
}

func (s *State) describeHeld(name record.Name) record.Event {
	job := s.describeRun(s.Run, s.Run.Reported)
	if s.observed.held.equal(s.Run.Reported) {
		job.NICs, job.NICsTruncated, job.UnresolvedNICs = s.observed.held.nics, s.observed.held.nicsTruncated, s.observed.held.unusable()
	}
	return record.Event{Name: name, Job: job}
}
