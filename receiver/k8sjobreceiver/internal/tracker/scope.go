package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// firstListTimeout is how long a watch that neither lists nor fails can hold back the jobs of other kinds.
const firstListTimeout = 30 * time.Second

// watchScope is the watches of one namespace, or of all.
type watchScope struct {
	namespace              string
	pods, claims, networks kube.SyncState
	kinds                  map[*kinds.Kind]kube.SyncState
	// hidesPods has the forbidden kinds at which the walk from a pod has stopped.
	hidesPods map[*kinds.Kind]bool
	// awaited has the kinds whose watch is behind, in each namespace in which a pod or workload waits for that.
	awaited map[awaitedKind]bool
	// departed has the pods that were deleted before it was ready.
	departed []*pod
	// markedUndecided is set if its last marker had undecided keys, and markerOutdated once what that listed as a possible
	// job has been decided. Only the next marker can tell the processor that it is none.
	markedUndecided, markerOutdated bool
	// markedAbsent counts the absentOwners of its last marker. Only another marker can end one whose pods have ended.
	markedAbsent int
	// earlierLeaders is record.Marker.Leaders. It has only pods from before it was ready, as any later group is seen with its pods.
	earlierLeaders map[string]record.State
	// endedLeaders has those that had ended by the last marker. They are forgotten once that is accepted.
	endedLeaders []string
	ownerless    ownerlessPods
	// podsListed is when the list of pods last came in.
	podsListed time.Time
	// ready is set for good once every first list is in or has failed. Until then no pod has a job, and nothing is sent.
	ready bool
}

type awaitedKind struct {
	kind      *kinds.Kind
	namespace string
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

// SetAbsent says which kinds the cluster is proven not to have. Their objects went with their CRD, perhaps unseen.
func (t *Tracker) SetAbsent(absent []record.Kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, now := t.absent, time.Now()
	t.absent = sets.New(absent...)
	for _, w := range t.workloads {
		// A CRD can also keep its objects and serve none of its versions, so a job whose pods run goes on.
		if t.absent.Has(w.kind.ID) && (w.job == nil || !w.job.hasLivePods()) {
			t.dropWorkload(w, now)
		}
	}
	for _, s := range t.scopes {
		if s.ready && (!before.IsSuperset(t.absent) || s.markedAbsent > 0 && len(t.absentOwners(s, now)) != s.markedAbsent) {
			t.scheduleMarker(s)
		}
	}
}

// resync follows a change in the state of a watch: it finds jobs for what has none, and sends the jobs that were held back.
func (t *Tracker) resync(s *watchScope, now time.Time) {
	if s.pods != kube.Synced {
		return
	}
	starting := s.claims == kube.Starting || s.networks == kube.Starting || slices.Contains(slices.Collect(maps.Values(s.kinds)), kube.Starting)
	if !s.ready && starting && now.Sub(s.podsListed) < firstListTimeout {
		t.checkTimeoutsAfter(time.Second)
		return
	}
	departed := s.departed
	t.assignAll(s, now)
	if !s.ready {
		s.ready, s.earlierLeaders = true, t.possibleLeaders(s, departed)
		t.findOwnerless(s, now)
		if t.readyScopes++; t.readyScopes == len(t.scopes) && t.Ready != nil {
			t.Ready()
		}
	}
	for _, p := range t.pods {
		t.forgetIfOnlyLeader(p)
	}
	t.scheduleMarker(s)
}

// setKindState notes the state of a kind's watch, and what that means for the jobs that are read through it.
func (t *Tracker) setKindState(s *watchScope, kind *kinds.Kind, state kube.SyncState, now time.Time) {
	before, revealed := s.kinds[kind], s.hidesPods[kind] && state == kube.Synced
	if revealed {
		delete(s.hidesPods, kind)
	}
	s.kinds[kind] = state
	for _, j := range t.jobs {
		switch {
		case j.scope != s:
		case j.root == nil:
			if j.workload.Kind == kind.ID && s.provesDeleted(kind) && !j.lostOwner && !j.ownerDeleted {
				j.ownerDeleted = true
				t.jobChanged(j)
			}
		case j.root.kind == kind && before == kube.Synced && state != kube.Synced:
			// The workload may be resumed unseen, and the pods of that run must not be taken for this one's.
			t.keepSnapshot(j, now)
		case j.root.kind == kind && before == kube.Forbidden, revealed && slices.Contains(j.root.kind.Descendants, kind):
			t.jobChanged(j)
		}
	}
}

// syncedFor reports whether every watch that the job's snapshot is made from is synced.
// A finish that is made while one of them is behind could miss a node.
func (s *watchScope) syncedFor(j *job) bool { return s.awaitedBy(j) == "" }

// awaitedBy names what the first of those watches that is behind reads, or gives "".
func (s *watchScope) awaitedBy(j *job) string {
	switch watch := s.awaitedByAll(); {
	case watch != "":
		return watch
	case s.claims.Syncing() && slices.ContainsFunc(j.pods, func(p *pod) bool { return len(p.Extras().Claims) > 0 }):
		return "ResourceClaims"
	case j.root == nil:
		return ""
	case s.kinds[j.root.kind].Syncing():
		return j.root.kind.ID.String()
	}
	// A kind that may lie beneath the job matters only while there are pods whose owner it hides.
	for _, kind := range j.root.kind.Descendants {
		if s.awaited[awaitedKind{kind, j.root.namespace}] {
			return kind.ID.String()
		}
	}
	return ""
}

// awaitedByAll is awaitedBy for the watches that every job needs.
func (s *watchScope) awaitedByAll() string {
	switch {
	case s.pods != kube.Synced:
		return "pods"
	case !s.ready || s.ownerless.holdsJobs:
		return "workloads"
	}
	return ""
}

// sight goes with a marker, which follows the snapshots that were held back.
func (s *watchScope) sight() *record.Sight {
	sight := &record.Sight{Namespace: s.namespace, Blind: s.pods != kube.Synced || s.claims.Syncing()}
	behind := func(kind *kinds.Kind) bool { return s.kinds[kind].Syncing() }
	for kind := range s.kinds {
		if behind(kind) || slices.ContainsFunc(kind.Descendants, behind) {
			sight.BlindTo = append(sight.BlindTo, kind.ID)
		}
	}
	return sight
}

// setPodsBehind has the processor told at once, as its timers must not take the silence for an idle job.
func (t *Tracker) setPodsBehind(s *watchScope, state kube.SyncState) {
	if s.ready && s.pods == kube.Synced {
		t.settings.Schedule(Key{marker: s}, 0)
	}
	s.pods = state
}

// outOfStep describes each of the scope's watches that is not synced.
func (s *watchScope) outOfStep() (watches []string) {
	add := func(what string, state kube.SyncState) {
		if s.namespace != metav1.NamespaceAll {
			what += " in namespace " + s.namespace
		}
		watches = append(watches, "the watch of "+what+" "+state.String())
	}
	if s.pods != kube.Synced {
		add("pods", s.pods)
	}
	if s.claims != kube.Synced && s.claims != kube.Unwatched {
		add("ResourceClaims", s.claims)
	}
	for kind, state := range s.kinds {
		if state != kube.Synced {
			add(kind.ID.String(), state)
		}
	}
	return watches
}
