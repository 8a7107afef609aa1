package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// ownerWait is how long the holdings of a pod wait for its job to be known. They then go out under the pod's own owner.
	ownerWait = 2 * time.Second
	// joblessInABatch keeps the records of one call small.
	joblessInABatch = 512
)

// sightedPods has pods whose holdings have changes that the next component has not accepted.
type sightedPods struct {
	pods map[*pod]struct{}
	// inFlight has those of the last Collect, and collected is its time.
	inFlight  []*pod
	collected int64
}

func (s *sightedPods) add(p *pod) {
	if s.pods == nil {
		s.pods = map[*pod]struct{}{}
	}
	s.pods[p] = struct{}{}
}

func (s *sightedPods) oldestFirst() []*pod {
	return slices.SortedFunc(maps.Keys(s.pods), func(a, b *pod) int { return cmp.Compare(a.holding.news.serial, b.holding.news.serial) })
}

// ack leaves a pod that has changed again with all its changes. The processor skips those that it has had.
func (s *sightedPods) ack() {
	for _, p := range s.inFlight {
		// A pod that has just got its job was in flight twice, and has no news left the second time.
		if h := &p.holding; h.news == nil || h.news.serial == h.news.sent {
			h.news, h.reported = nil, h.reported && !h.ignored
			delete(s.pods, p)
		} else {
			h.news.since = s.collected
		}
	}
	if s.inFlight = nil; len(s.pods) == 0 {
		s.pods = nil
	}
}

func (t *Tracker) collectSightings(j *job, batch *record.Batch, now time.Time) {
	j.sighted.inFlight, j.sighted.collected = j.sighted.oldestFirst(), now.UnixNano()
	if len(j.sighted.inFlight) == 0 {
		return
	}
	workload, status := j.describe()
	sightings := &record.Sightings{Key: j.key, Workload: workload}
	for _, p := range j.sighted.inFlight {
		sightings.Pods = p.appendSighting(sightings.Pods, !p.isHelper(p.attachments(false)), status.Ignored, now)
	}
	t.addSightings(batch, sightings, now)
}

// collectJobless sends the pods that use the fabric and are in no job, such as one that outlives its deleted owner.
func (t *Tracker) collectJobless(batch *record.Batch, now time.Time) {
	t.jobless.inFlight, t.jobless.collected = nil, now.UnixNano()
	for _, p := range t.jobless.oldestFirst() {
		waits := !t.scopeOf(p.Namespace).ready || p.undecided && now.Sub(p.firstSeen) < ownerWait && !t.stopped
		if waits || len(t.jobless.inFlight) == joblessInABatch {
			t.settings.Schedule(Key{jobless: true}, keyqueue.CoalesceDelay)
			continue
		}
		t.jobless.inFlight = append(t.jobless.inFlight, p)
		walk := t.walkFromPod(p, now)
		owner, standalone := walk.wouldBeJob(p), walk.standalone()
		ignored := p.Extras().Meta.Ignored || standalone != nil && standalone.status().Ignored
		t.addSightings(batch, &record.Sightings{Key: owner.UID, Workload: owner, Pods: p.appendSighting(nil, false, ignored, now)}, now)
	}
}

// appendSighting leaves out a pod that has had no NIC, unless its node counts as held by its job.
func (p *pod) appendSighting(sightings []record.Sighting, holdsNode, ignored bool, now time.Time) []record.Sighting {
	h, news := &p.holding, p.holding.news
	news.sent, h.ignored = news.serial, ignored
	hadNICs := slices.ContainsFunc(news.changes, func(change record.NICChange) bool { return change.NICs != "" })
	if h.reported = h.reported || !ignored && (holdsNode || hadNICs); !h.reported {
		return sightings
	}
	sighting := record.Sighting{
		UID: p.UID, Name: p.Name, Node: p.Node, Serial: news.serial, Changes: news.changes, Last: p.gone || ignored,
		Start: time.Unix(0, h.start).UTC(), StartUnseen: h.startUnseen, EndUnseen: h.endUnseen, Unconfirmed: h.unconfirmed.Time(),
	}
	if h.end != 0 {
		sighting.End = time.Unix(0, h.end).UTC()
	} else if ignored {
		sighting.End = now.UTC()
	}
	return append(sightings, sighting)
}

func (t *Tracker) addSightings(batch *record.Batch, sightings *record.Sightings, now time.Time) {
	if len(sightings.Pods) > 0 {
		t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Sightings: sightings}, now)
	}
}
