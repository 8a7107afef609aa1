package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// LetGo describes a run's last holders: the pods that have let go since its allocation was last stable.
// A gang's pods seldom end in one snapshot, so the very last pod would not speak for the rest.
type LetGo struct {
	// These say how they ended. Stopped covers all that neither failed nor succeeded.
	Failed    bool      `json:"failed,omitempty"`
	Succeeded bool      `json:"succeeded,omitempty"`
	Stopped   bool      `json:"stopped,omitempty"`
	End       time.Time `json:"end,omitzero"`
	// Allocation has at least what they held and CloudVision may still show.
	Allocation
	// IdleSince is when the run was first seen to be idle, or zero if it is not.
	IdleSince time.Time `json:"idle_since,omitzero"`
}

func (l *LetGo) add(phase record.Phase, end time.Time) {
	l.Failed = l.Failed || phase == record.PodFailed
	l.Succeeded = l.Succeeded || phase == record.PodSucceeded
	l.Stopped = l.Stopped || phase != record.PodFailed && phase != record.PodSucceeded
	l.End = times.Later(l.End, end).UTC()
}

func (l *LetGo) include(held Allocation) {
	l.Nodes, _ = union(l.Nodes, held.Nodes, cmp.Compare)
	l.MACs, _ = union(l.MACs, held.MACs, mac.Compare)
}

func (r *Run) hasHeldNICs() bool { return len(r.EverHeld.MACs) > 0 }

// noteLetGo adds the holders that have ended since the run was as in before.
func (s *step) noteLetGo(before *Run, pods []record.Pod, noticed time.Time) {
	r := s.Run
	// If the run had NICs, and none of the pods that it had shows any, teardown erased them while the collector was down.
	erased := before.LetGo.IdleSince.IsZero() && !anyPod(pods, func(pod *record.Pod) bool { return len(pod.MACs) > 0 && !contains(before.Ended, pod.UID) })
	holders, _ := partition(pods, func(pod *record.Pod) bool {
		return pod.Held() && (len(pod.MACs) > 0 || !r.hasHeldNICs() || erased && pod.Phase.Ended() && contains(before.Live, pod.UID))
	})
	var lastStart time.Time
	for i := range holders {
		lastStart = times.Later(lastStart, holders[i].Start)
	}
	// A pod that ended before another began was replaced, so it is none of the last holders.
	ended, _ := partition(holders, func(pod *record.Pod) bool {
		return pod.Phase.Ended() && !contains(before.Ended, pod.UID) && !cmp.Or(pod.End, noticed).Before(lastStart)
	})
	if lastStart.After(r.LetGo.End) {
		r.LetGo.Failed, r.LetGo.Succeeded, r.LetGo.Stopped = false, false, false
	}
	for i := range ended {
		r.LetGo.add(ended[i].Phase, cmp.Or(ended[i].End, noticed))
	}
	if len(ended) == 0 {
		return
	}
	// One that came and went between two snapshots also ends the idle time before it.
	r.LetGo.IdleSince = time.Time{}
	r.LetGo.include(heldBy(ended, (*record.Pod).Held).Allocation)
	if v := &s.observed; v.lastNICs != nil {
		v.lastNICs, _ = union(v.lastNICs, hashNICs(ended, (*record.Pod).Held), cmp.Compare)
	}
}

// noteIdle starts or stops the idle timer, as the open run goes from holding before to holding held.
func (s *step) noteIdle(before, held heldResources) {
	run, v := s.Run, &s.observed
	idle := len(held.MACs) == 0 && (run.hasHeldNICs() || len(held.Nodes) == 0)
	switch {
	case !idle && held.equal(run.Reported):
		run.LetGo, v.lastNICs = LetGo{}, held.nicHashes
	case !idle:
		run.LetGo.IdleSince = time.Time{}
		if v.lastNICs != nil || !run.started() {
			v.lastNICs, _ = union(v.lastNICs, held.nicHashes, cmp.Compare)
		}
	case run.LetGo.IdleSince.IsZero():
		run.LetGo.IdleSince = s.now.UTC()
		run.LetGo.include(run.Reported)
		run.LetGo.include(before.Allocation)
		if run.LetGo.End.IsZero() {
			// No holder was seen to end, as when a live pod gives up its NICs.
			run.LetGo.add(record.PodRemoved, s.endOfPods(len(held.Nodes) > 0, s.now))
		}
	}
}

// Idle reports whether the job's last snapshot showed an open run that holds nothing.
func (s *State) Idle() bool {
	return s.Run != nil && s.observed.active && !s.Run.LetGo.IdleSince.IsZero()
}

// HoldsNICs reports whether the open run had NICs when it was last seen.
func (s *State) HoldsNICs() bool { return s.Run != nil && s.Run.hasHeldNICs() && len(s.Run.Live) > 0 }

// Nodes gives the nodes that the open run's last snapshot holds or, if it is idle, on which it last held NICs.
func (s *State) Nodes() []string {
	if s.Idle() {
		return s.Run.LetGo.Nodes
	}
	return s.observed.held.Nodes
}

// TakenOverBy reports whether the run is idle, and another job's last snapshot has one of its last MACs on the same node.
// A MAC that pods can share shows nothing.
func (s *State) TakenOverBy(other *State) bool {
	if !s.Idle() || other.Run == nil {
		return false
	}
	last, held := &s.Run.LetGo, &other.observed.held
	// Which MAC was on which node is not stored, so after a restart a common MAC and a common node must do.
	return intersect(last.Nodes, held.Nodes, cmp.Compare) && intersect(last.MACs, missing(held.shared, held.MACs, mac.Compare), mac.Compare) &&
		(s.observed.lastNICs == nil || intersect(s.observed.lastNICs, held.nicHashes, cmp.Compare))
}

// releaseDue is when the run has been idle for too long, or zero.
func (r Rules) releaseDue(s *State) time.Time {
	if !s.Idle() || r.IdleTimeout == 0 {
		return time.Time{}
	}
	return s.Run.LetGo.IdleSince.Add(r.IdleTimeout)
}

// Release finishes an idle run, of which TakenOverBy holds.
func (r Rules) Release(state State, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	s.release()
	return s.result()
}

// release leaves the pods that have not ended to the next run.
func (s *step) release() {
	run, problems := s.Run, s.observed.problems
	last := run.LetGo
	finished := s.finish(outcomeOf(last.Failed, last.Stopped || !last.Succeeded), ReasonReleased, last.End)
	if run.hasHeldNICs() {
		s.NICsReleased = finished.End
	}
	s.EarlierPods = sortedSet(slices.Concat(s.EarlierPods, run.Ended))
	s.LastStop.ActiveSince = true
	// The workload is still active, and its pending pods may be blocked.
	s.observed = observed{active: true, nextID: s.nextID(s.BaseID), problems: problems}
}
