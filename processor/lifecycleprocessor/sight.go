package lifecycleprocessor

import (
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// sightKey names one set of a receiver's watches.
type sightKey struct{ receiver, namespace string }

// sight is a receiver's newest word on what it cannot see. It is not stored, since no run is idle after a restart until it has had a snapshot.
type sight struct {
	record.Sight
	origin record.Origin
}

// rulesFor gives the rules without idle_timeout while the job may have got a pod that the processor does not know of.
func (s *store) rulesFor(e *entry) jobrules.Rules {
	rules, workload := s.jobRules, &e.Job.Workload
	misses := func(namespace string) bool { return s.sights[sightKey{e.Receiver, namespace}].Misses(workload.Kind) }
	if e.snapshotRefused || misses("") || misses(workload.Namespace) {
		rules.IdleTimeout = 0
	}
	return rules
}

// observeSight need not be undone if its transaction fails: the receiver sends it only after the snapshots that it waited for.
func (s *store) observeSight(in input) {
	at := sightKey{in.Origin.Receiver, in.Sight.Namespace}
	last := s.sights[at]
	if !in.Origin.Follows(last.origin) {
		return
	}
	if s.sights[at] = (sight{*in.Sight, in.Origin}); !last.Blind && len(last.BlindTo) == 0 {
		return
	}
	for k, e := range s.entries {
		if e.idle() {
			s.schedule(k, e)
		}
	}
}

// noteRefused marks the jobs whose snapshots the receiver will send again.
func (s *store) noteRefused(inputs []input) {
	for _, in := range inputs {
		if in.Job == nil {
			continue
		}
		if e := s.entries[jobKey(in.Job.Key)]; e != nil && in.Origin.Follows(e.origin) {
			e.snapshotRefused = true
		}
	}
}
