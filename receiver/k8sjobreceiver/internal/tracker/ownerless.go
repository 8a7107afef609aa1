package tracker

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// ownerlessPods has the pods of a scope's record.OwnerlessPods. A pod that is seen later is seen with its owner, and needs no such help.
type ownerlessPods struct {
	pods []*pod
	// holdsJobs is set until the first OwnerlessPods are accepted. A snapshot or marker that came sooner would take the pods out of their runs.
	holdsJobs bool
	// allGone is of the pods as they were last collected.
	allGone bool
}

// findOwnerless is called when the scope's first lists are in.
func (t *Tracker) findOwnerless(s *watchScope, now time.Time) {
	for p := range t.waitingPods {
		// Without its owners, a launcher cannot be told from a worker that has no NIC.
		holds := p.Phase == record.PodRunning && (p.usesFabric() || p.HelperOf == 0)
		// While a kind's watch is behind, all of its pods lack their owner, and their jobs wait for that watch.
		if holds && !t.GaugesOnly && t.scopeOf(p.Namespace) == s && (p.DeletionTime != 0 || !t.walkFromPod(p, now).behind) {
			p.ownerless, s.ownerless.pods, s.ownerless.holdsJobs = true, append(s.ownerless.pods, p), true
		}
	}
	if s.ownerless.holdsJobs {
		t.settings.Schedule(Key{ownerless: s}, 0)
	}
}

// ownerlessChanged is called for every pod that changes.
func (t *Tracker) ownerlessChanged(p *pod) {
	if p.ownerless {
		t.settings.Schedule(Key{ownerless: t.scopeOf(p.Namespace)}, keyqueue.CoalesceDelay)
	}
}

func (t *Tracker) collectOwnerless(s *watchScope, batch *record.Batch, now time.Time) {
	ownerless := &record.OwnerlessPods{GroupBy: t.settings.GroupBy}
	for _, p := range s.ownerless.pods {
		if p.Expire(now) && p.job != nil {
			t.podChanged(p)
		}
		if p.DeletionTime != 0 && !p.Phase.Ended() {
			t.settings.Schedule(Key{ownerless: s}, max(p.DeletionTime.Time().Sub(now), keyqueue.CoalesceDelay))
		}
		snapshot := t.podSnapshot(p, t.settings.NICDetails)
		snapshot.Gone = p.Phase.Ended() // On a dead node its object may stay for days, and its job need not wait for that.
		ownerless.Pods = append(ownerless.Pods, snapshot)
	}
	s.ownerless.allGone = !slices.ContainsFunc(ownerless.Pods, func(p record.Pod) bool { return !p.Gone })
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), OwnerlessPods: ownerless}, now)
}

func (t *Tracker) ackOwnerless(s *watchScope) {
	if s.ownerless.holdsJobs {
		s.ownerless.holdsJobs = false
		t.scheduleMarker(s)
	}
	if s.ownerless.allGone {
		s.ownerless.pods = nil
	}
}
