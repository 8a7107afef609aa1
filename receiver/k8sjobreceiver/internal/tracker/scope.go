package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// firstListTimeout is how long a watch that neither lists nor fails can hold back the jobs of other kinds.
const firstListTimeout = 30 * time.Second

// watchScope is the watches of one namespace, or of all.
type watchScope struct {
	namespace    string
	pods, claims kube.SyncState
	kinds        map[*kinds.Kind]kube.SyncState
	// podsListed is when the list of pods last came in.
	podsListed time.Time
	// ready is set for good once every first list is in or has failed. Until then no pod has a job, and nothing is sent.
	ready bool
}

func (t *Tracker) scopeOf(namespace string) *watchScope {
	if all := t.scopes[metav1.NamespaceAll]; all != nil {
		return all
	}
	return t.scopes[namespace]
}

// SetWatched says which watches run from now on, in every namespace.
func (t *Tracker) SetWatched(watched []*kinds.Kind, claims bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.scopes {
		before := len(s.kinds)
		maps.DeleteFunc(s.kinds, func(kind *kinds.Kind, _ kube.SyncState) bool { return !slices.Contains(watched, kind) })
		stopped := len(s.kinds) < before || !claims && s.claims != kube.Unwatched
		for _, kind := range watched {
			s.kinds[kind] = cmp.Or(s.kinds[kind], kube.Starting)
		}
		if s.claims = cmp.Or(s.claims, kube.Starting); !claims {
			s.claims = kube.Unwatched
		}
		if stopped {
			t.resync(s, time.Now())
		}
	}
}

// resync follows a change in the state of a watch: it finds jobs for what has none, and sends the jobs that were held back.
func (t *Tracker) resync(s *watchScope, now time.Time) {
	if s.pods != kube.Synced {
		return
	}
	starting := s.claims == kube.Starting || slices.Contains(slices.Collect(maps.Values(s.kinds)), kube.Starting)
	if !s.ready && starting && now.Sub(s.podsListed) < firstListTimeout {
		t.checkTimeoutsAfter(time.Second)
		return
	}
	t.assignAll(s, now)
	s.ready = true
	t.scheduleMarker(s)
}

// syncedFor reports whether every watch that the job's snapshot is made from is synced.
// A finish that is made while one of them is behind could miss a node.
func (s *watchScope) syncedFor(j *job) bool {
	if !s.ready || s.pods != kube.Synced {
		return false
	}
	if s.claims.Syncing() && slices.ContainsFunc(j.pods, func(p *pod) bool { return len(p.Extras().Claims) > 0 }) {
		return false
	}
	syncing := func(kind *kinds.Kind) bool { return s.kinds[kind].Syncing() }
	return j.root == nil || !syncing(j.root.kind) && !slices.ContainsFunc(j.root.kind.Descendants, syncing)
}

// scheduleMarker has the scope's changed jobs sent, and then a marker.
func (t *Tracker) scheduleMarker(s *watchScope) {
	for _, j := range t.jobs {
		if j.scope == s && !j.backlog.empty() {
			j.backlog.blocksMarker = true
			t.settings.Schedule(Key{job: j}, 0)
		}
	}
	t.settings.Schedule(Key{marker: s}, keyqueue.CoalesceDelay)
}

func (t *Tracker) collectMarker(s *watchScope, batch *record.Batch, now time.Time) {
	if t.GaugesOnly || s.pods != kube.Synced {
		return // The next list of pods schedules another.
	}
	marker := &record.Marker{Subject: record.SubjectJobs, GroupBy: t.settings.GroupBy, Scope: record.Scope{Kinds: pods.GroupKinds()}}
	for key, j := range t.jobs {
		if j.scope != s {
			continue
		}
		if j.backlog.blocksMarker && s.syncedFor(j) {
			t.settings.Schedule(Key{marker: s}, keyqueue.CoalesceDelay)
			return
		}
		marker.Keys = append(marker.Keys, key)
	}
	// These become jobs of their own if their owners never come, so the processor must not take them for deleted.
	for w := range t.waitingWorkloads {
		marker.Keys = append(marker.Keys, w.description.UID)
	}
	for p := range t.waitingPods {
		if group := p.Extras().Group; group != nil {
			marker.Keys = append(marker.Keys, groupKey(p.Namespace, group))
		}
	}
	watched := &record.Scope{Kinds: pods.GroupKinds()}
	for kind, state := range s.kinds {
		watched.Kinds = append(watched.Kinds, kind.ID)
		if state == kube.Synced {
			marker.Scope.Kinds = append(marker.Scope.Kinds, kind.ID)
		}
	}
	if s.namespace != metav1.NamespaceAll {
		marker.Scope.Namespaces, watched.Namespaces = []string{s.namespace}, t.settings.Namespaces
	}
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Marker: marker}, now)
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Watched: watched}, now)
}

func (t *Tracker) addObservation(batch *record.Batch, observation record.Observation, now time.Time) {
	if err := batch.AddObservation(observation, now); err != nil && observation.Job != nil {
		t.settings.Reporter.UnusableField(observation.Job.Workload, "snapshot", err)
	}
}
