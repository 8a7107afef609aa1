package tracker

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// space is one watched namespace, or all of them.
type space struct {
	namespace string
	pods      access
	claims    access
	kinds     map[*kinds.Kind]access
	// podsListed is when the list of pods last came in.
	podsListed time.Time
	// ready is set for good once every first list is in or has failed. Until then nothing is said.
	ready bool
}

func (t *Tracker) spaceOf(namespace string) *space {
	if all := t.spaces[metav1.NamespaceAll]; all != nil {
		return all
	}
	return t.spaces[namespace]
}

// Expect announces the watches that are about to run, in every namespace.
func (t *Tracker) Expect(watched []*kinds.Kind, claims bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.spaces {
		changed := false
		for kind := range s.kinds {
			if !slices.Contains(watched, kind) {
				delete(s.kinds, kind)
				changed = true
			}
		}
		for _, kind := range watched {
			if s.kinds[kind] == unwatched {
				s.kinds[kind] = starting
			}
		}
		if before := s.claims; !claims {
			s.claims, changed = unwatched, changed || before != unwatched
		} else if before == unwatched {
			s.claims = starting
		}
		if changed {
			t.review(s, time.Now())
		}
	}
}

// review follows any change in what can be seen of a space.
func (t *Tracker) review(s *space, now time.Time) {
	if s.pods != listed {
		return
	}
	if !s.ready && s.awaitsFirstLists() && now.Sub(s.podsListed) < patience {
		t.scheduleChores(time.Second)
		return
	}
	t.placeAll(s, now)
	s.ready = true
	t.announce(s)
}

// announce has all the space's news sent, and then a marker.
func (t *Tracker) announce(s *space) {
	for _, j := range t.jobs {
		if j.space == s && j.dirty() {
			j.beforeMarker = true
			t.settings.Schedule(Task{job: j}, 0)
		}
	}
	t.settings.Schedule(Task{marker: s}, coalesceDelay)
}

func (s *space) awaitsFirstLists() bool {
	for _, state := range s.kinds {
		if state == starting {
			return true
		}
	}
	return s.claims == starting
}

// shows reports whether the job's picture is whole. With one watch behind, a finish could miss a node.
func (s *space) shows(j *job) bool {
	if !s.ready || s.pods != listed {
		return false
	}
	if s.claims.behind() && slices.ContainsFunc(j.pods, func(p *pod) bool { return len(p.Details().Claims) > 0 }) {
		return false
	}
	behind := func(kind *kinds.Kind) bool { return s.kinds[kind].behind() }
	return j.root == nil || !behind(j.root.kind) && !slices.ContainsFunc(j.root.kind.Beneath, behind)
}

func (t *Tracker) collectMarker(s *space, batch *record.Batch, now time.Time) {
	if s.pods != listed {
		return // The next list asks again.
	}
	marker := &record.Marker{Subject: record.SubjectJobs, GroupBy: t.settings.GroupBy, Scope: record.Scope{Kinds: pods.GroupKinds()}}
	for key, j := range t.jobs {
		if j.space != s {
			continue
		}
		if j.beforeMarker && s.shows(j) {
			t.settings.Schedule(Task{marker: s}, coalesceDelay)
			return
		}
		marker.Keys = append(marker.Keys, key)
	}
	// These may yet turn out to be jobs.
	for w := range t.waitingWorkloads {
		marker.Keys = append(marker.Keys, w.description.UID)
	}
	for p := range t.waitingPods {
		if group := p.Details().Group; group != nil {
			marker.Keys = append(marker.Keys, groupKey(p.Namespace, group))
		}
	}
	watched := &record.Scope{Kinds: pods.GroupKinds()}
	for kind, state := range s.kinds {
		watched.Kinds = append(watched.Kinds, kind.ID)
		if state == listed {
			marker.Scope.Kinds = append(marker.Scope.Kinds, kind.ID)
		}
	}
	if s.namespace != metav1.NamespaceAll {
		marker.Scope.Namespaces, watched.Namespaces = []string{s.namespace}, t.settings.Namespaces
	}
	t.add(batch, record.Observation{Origin: t.origin.Next(), Marker: marker}, now)
	t.add(batch, record.Observation{Origin: t.origin.Next(), Watched: watched}, now)
}

func (t *Tracker) add(batch *record.Batch, observation record.Observation, now time.Time) {
	if err := batch.AddObservation(observation, now); err != nil && observation.Job != nil {
		t.settings.Reporter.Disregarded(observation.Job.Workload, "snapshot", err)
	}
}
