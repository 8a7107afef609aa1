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
	// holdsJobs is set until the first OwnerlessPods are accepted. A snapshot or marker that came sooner would take the pods out of its run.
	holdsJobs bool
	// allGone is of the pods as they were last collected.
	allGone bool
}

// findOwnerless is called when the scope's first lists are in.
func (t *Tracker) findOwnerless(s *watchScope) {
	for p := range t.waitingPods {
		if !t.GaugesOnly && t.scopeOf(p.Namespace) == s && p.Phase == record.PodRunning && p.DeletionTime != 0 && p.usesFabric() {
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
		if !p.Phase.Ended() {
			t.settings.Schedule(Key{ownerless: s}, max(p.DeletionTime.Time().Sub(now), keyqueue.CoalesceDelay))
		}
		ownerless.Pods = append(ownerless.Pods, t.podSnapshot(p, t.settings.NICDetails))
	}
	s.ownerless.allGone = !slices.ContainsFunc(ownerless.Pods, func(p record.Pod) bool { return !p.Gone })
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), OwnerlessPods: ownerless}, now)
}

func (l *ownerlessPods) ack() {
	if l.holdsJobs = false; l.allGone {
		l.pods = nil
	}
}
