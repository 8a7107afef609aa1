package jobrules

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// observed is what the last snapshot showed of an active job. It is not stored:
// after a restart, no timer runs until the receiver has sent a snapshot.
type observed struct {
	active bool
	nextID string
	held   heldResources
	// complete says that all the pods that the spec asks for run and have their NICs.
	complete bool
	pending  bool
	// changed is when held last changed, and waiting since when it has differed from what was reported.
	changed  time.Time
	waiting  time.Time
	problems []problem
	// lastNICs has the nicHashes of what the last holders held. It is nil if a restart has lost some of them.
	lastNICs []uint32
}

// noteActive sets the timers by the snapshot of an active job.
func (s *step) noteActive(status record.Status, pods []record.Pod, baseID string) {
	held := heldBy(pods, (*record.Pod).Holds)
	fitting, _ := record.FitNICs(held.nics, record.MaxSize)
	held.Nodes, held.MACs, held.nics, held.nicsTruncated = capped(held.Nodes), capped(held.MACs), fitting, len(fitting) < len(held.nics)
	if s.Run != nil && held.equal(s.Run.EverHeld) {
		held.Allocation = s.Run.EverHeld // The usual case: one copy serves both.
	}

	v := &s.observed
	if s.Run != nil {
		held.nicHashes = hashNICs(pods, (*record.Pod).Holds)
		s.noteIdle(v.held, held)
	}
	if !held.equal(v.held.Allocation) {
		// Short gaps between pods are churn, and do not restart max_wait. After a long one, the job starts afresh.
		if v.held.empty() && s.now.Sub(v.changed) > s.rules.MaxWait {
			v.waiting = time.Time{}
		}
		v.changed = s.now
	}
	switch {
	case held.empty():
	case s.Run.started() && held.equal(s.Run.Reported):
		v.waiting = time.Time{}
	case v.waiting.IsZero():
		v.waiting = s.now
	}
	v.active, v.nextID, v.held = true, s.nextID(baseID), held
	v.pending = anyPod(pods, func(pod *record.Pod) bool { return pod.Phase == record.PodPending && !pod.Terminating })
	v.complete = status.ExpectedPods > 0 && held.unresolved == 0 && countPods(pods, running) >= status.ExpectedPods
	s.noteProblems(pods)
}
