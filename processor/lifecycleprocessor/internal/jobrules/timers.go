package jobrules

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// view is what the last snapshot showed of an active job. It is not stored:
// after a restart, no timer runs until the receiver has said what is true now.
type view struct {
	active bool
	nextID string
	held   holdings
	// complete says that all the pods that the spec asks for run and have their NICs.
	complete bool
	pending  bool
	// changed is when held last changed, and waiting since when it has differed from what was reported.
	changed  time.Time
	waiting  time.Time
	problems []problem
}

func (s *step) look(status record.Status, pods []record.Pod, baseID string) {
	held := holdingsOf(pods, running)
	held.Nodes, held.MACs, held.nics = capped(held.Nodes), capped(held.MACs), capped(held.nics)
	if s.Run != nil && held.equal(s.Run.Ever) {
		held.Allocation = s.Run.Ever // The usual case: one copy serves both.
	}

	v := &s.view
	if !held.equal(v.held.Allocation) {
		// Short gaps between pods are churn, and do not restart max_wait. After a long one, the job starts afresh.
		if v.held.empty() && s.now.Sub(v.changed) > s.rules.MaxWait {
			v.waiting = time.Time{}
		}
		v.changed = s.now
	}
	switch {
	case held.empty():
	case s.Run.announced() && held.equal(s.Run.Reported):
		v.waiting = time.Time{}
	case v.waiting.IsZero():
		v.waiting = s.now
	}
	v.active, v.nextID, v.held = true, s.nextID(baseID), held
	v.pending = anyPod(pods, func(pod *record.Pod) bool { return pod.Phase == record.PodPending && !pod.Terminating })
	v.complete = status.ExpectedPods > 0 && held.unresolved == 0 && countPods(pods, running) >= status.ExpectedPods
	s.noteProblems(pods)
}

// reportDue is when the held allocation becomes news, or zero.
func (r Rules) reportDue(s *State) time.Time {
	v := &s.view
	if s.Run == nil || v.held.empty() || v.waiting.IsZero() {
		return time.Time{}
	}
	settled := earliest(v.changed.Add(r.StabilityDelay), v.waiting.Add(r.MaxWait))
	switch {
	case s.Run.announced():
		return settled
	case v.complete:
		return v.changed
	case !v.pending:
		return settled
	case r.PendingTimeout == 0:
		return time.Time{}
	}
	return latest(settled, v.waiting.Add(r.PendingTimeout))
}

// Due is when Tick next has something to do, or zero.
func (r Rules) Due(state *State) time.Time {
	due := r.reportDue(state)
	for _, problem := range state.view.problems {
		due = earliest(due, r.problemDue(state, problem))
	}
	return due
}

// Expiry is when the job may be forgotten, or zero.
func (r Rules) Expiry(state *State) time.Time {
	if state.Gone.IsZero() || !state.WorthKeeping() {
		return state.Gone
	}
	return state.Gone.Add(r.Retention)
}

// Tick applies the passing of time.
func (r Rules) Tick(state State, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	s.fireTimers()
	return s.result()
}

func (s *step) fireTimers() {
	if s.reached(s.rules.reportDue(&s.State)) {
		name := record.JobStarted
		if s.Run.announced() {
			name = record.JobUpdated
		}
		run := *s.Run
		run.Reported = s.view.held.Allocation
		s.Run, s.view.waiting = &run, time.Time{}
		s.events = append(s.events, s.describeHeld(name))
	}
	for _, problem := range s.view.problems {
		if s.reached(s.rules.problemDue(&s.State, problem)) {
			s.reportProblem(problem, s.view.nextID)
		}
	}
}

func (s *step) reached(due time.Time) bool { return !due.IsZero() && !s.now.Before(due) }

// Repeat gives the last word on a started job again, unless nothing has been heard of it since a restart.
func (s *State) Repeat() (record.Event, bool) {
	if !s.Run.announced() || !s.view.active {
		return record.Event{}, false
	}
	return s.describeHeld(record.JobUpdated), true
}

func (s *State) describeHeld(name record.Name) record.Event {
	job := s.describeRun(s.Run.Reported)
	if s.view.held.equal(s.Run.Reported) {
		job.NICs, job.UnresolvedNICs = s.view.held.nics, s.view.held.unresolved
	}
	return record.Event{Name: name, Job: job}
}
