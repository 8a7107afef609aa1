package model

import (
	"slices"
	"time"
)

// checkHolders tests that a NIC in use has a holder, and a NIC let go has none. It admits no excuse for what was not
// witnessed, and checkPostedJob ties the records to what CloudVision has.
func (s *simulation) checkHolders(byUID map[string][]*reportedRun) *violation {
	// holders has the running jobs that list each MAC.
	holders := map[string][]*reportedRun{}
	for _, runs := range byUID {
		for _, r := range filter(runs, func(r *reportedRun) bool { return !r.job().State.Final() }) {
			for _, addr := range r.job().MACs.Strings() {
				holders[addr] = append(holders[addr], r)
			}
		}
	}
	for _, w := range s.cluster.workloads {
		for _, h := range filter(holdingsOf(w.runs...), func(h holding) bool { return h.held().until.After(time.Now()) }) {
			switch got := holders[h.mac]; {
			case len(got) == 0 && !h.pod.run.active.open(): // The pod outlives its finished job.
			case len(got) == 0:
				return violated("a NIC in use has a holder", "%s of %s has none", h.mac, h.pod.uid)
			case len(got) > 1 || !slices.Contains(w.uids(), got[0].job().UID):
				return violated("a NIC in use has one holder, its pod's job", "%s of %s has %s and %d more", h.mac, h.pod.uid, got[0].job().ID, len(got)-1)
			default:
				s.coverage.noteIf(h.handedOver, nicChangedHands)
				s.coverage.noteIf(!w.kind.hasStatus, otherWorkloadHeld)
				s.coverage.noteIf(w.orphaned, orphanHeld)
			}
			delete(holders, h.mac)
		}
	}
	// Without idle_timeout, a run that holds nothing keeps its last list.
	for addr, got := range holders {
		if s.history.releases {
			return violated("a NIC let go has no holder", "%s has %s", addr, got[0].job().ID)
		}
	}
	return nil
}

// holding is one pod's hold on one NIC.
type holding struct {
	*attachment
	pod *pod
}

func (h holding) held() interval {
	if h.givenUp {
		return interval{h.annotated.from, earlier(h.annotated.until, h.pod.released())}
	}
	return interval{h.annotated.from, h.pod.released()}
}

func holdingsOf(runs ...*run) (all []holding) {
	for _, p := range podsOf(runs...) {
		for _, a := range p.attachments {
			all = append(all, holding{a, p})
		}
	}
	return all
}
