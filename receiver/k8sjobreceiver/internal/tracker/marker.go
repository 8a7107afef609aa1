package tracker

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// scheduleMarker has the scope's changed jobs sent, and then a marker.
func (t *Tracker) scheduleMarker(s *watchScope) {
	s.markerOutdated = false
	var rest []*job
	for _, j := range t.jobs {
		if j.scope == s && !j.backlog.empty() {
			if j.backlog.blocksMarker = true; j.hasLivePods() {
				t.settings.Schedule(Key{job: j}, 0)
			} else {
				rest = append(rest, j)
			}
		}
	}
	// At a first install there may be thousands that have ended.
	for _, j := range rest {
		t.settings.Schedule(Key{job: j}, 0)
	}
	t.settings.Schedule(Key{marker: s}, keyqueue.CoalesceDelay)
}

func (t *Tracker) collectMarker(s *watchScope, batch *record.Batch, now time.Time) {
	if s.endedLeaders = nil; t.GaugesOnly {
		return
	}
	if s.pods != kube.Synced {
		t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Sight: s.sight()}, now)
		return // The next list of pods schedules another marker.
	}
	if s.ownerless.holdsJobs {
		return // Their acceptance schedules another marker.
	}
	marker := &record.Marker{Subject: record.SubjectJobs, GroupBy: t.settings.GroupBy, Scope: record.Scope{Kinds: t.settings.Groups.Kinds()}}
	for key, j := range t.jobs {
		if j.scope != s {
			continue
		}
		if j.backlog.blocksMarker && s.syncedFor(j) {
			t.settings.Schedule(Key{marker: s}, keyqueue.CoalesceDelay)
			return
		}
		marker.Keys = append(marker.Keys, key)
		// Its hidden pods are other workloads if they have NICs, and the processor finds those that are its own.
		if t.settings.OtherWorkloads && len(j.pods)+len(j.settled) == 0 && j.podsHidden() && j.root.status().Active() {
			marker.Podless = append(marker.Podless, key)
		}
	}
	for w := range t.waitingWorkloads {
		marker.Keys = append(marker.Keys, w.uid) // It is a job if its owner never comes.
	}
	absent := t.absentOwners(s, now)
	marker.Keys, s.markedAbsent = append(marker.Keys, absent...), len(absent)
	marker.Undecided, marker.Leaders = t.undecidedKeys(s), s.earlierLeaders
	s.markedUndecided = len(marker.Undecided) > 0
	for uid, state := range s.earlierLeaders {
		if state != record.Running {
			s.endedLeaders = append(s.endedLeaders, uid)
		}
	}
	watched := &record.Scope{Kinds: t.settings.Groups.Kinds()}
	for _, kind := range t.settings.Catalogue.All() {
		// Without other_workloads a Deployment is no job, so one that was must end. So must a job of a kind that is gone.
		off := kind.Standalone() && !t.settings.OtherWorkloads || t.absent.Has(kind.ID) && s.kinds[kind] == kube.Unwatched
		if off || s.kinds[kind] != kube.Unwatched {
			watched.Kinds = append(watched.Kinds, kind.ID)
		}
		if off || s.listsJobsOf(kind) {
			marker.Scope.Kinds = append(marker.Scope.Kinds, kind.ID)
		}
	}
	for _, w := range t.workloads {
		if t.settings.OtherWorkloads && w.kind.Standalone() && w.job == nil && !w.deleted && t.scopeOf(w.namespace) == s {
			marker.Podless = append(marker.Podless, w.uid)
		}
	}
	if s.namespace != metav1.NamespaceAll {
		marker.Scope.Namespaces, watched.Namespaces = []string{s.namespace}, t.settings.Namespaces
	}
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Sight: s.sight()}, now)
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Marker: marker}, now)
	t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Watched: watched}, now)
}

// ackMarker keeps later markers from growing with the pods that had ended before the start.
func (s *watchScope) ackMarker() {
	for _, uid := range s.endedLeaders {
		delete(s.earlierLeaders, uid)
	}
	s.endedLeaders = nil
}

// listsJobsOf reports whether every job of the kind is known. A Deployment is a job only by its pods' NICs, which takes more watches.
func (s *watchScope) listsJobsOf(kind *kinds.Kind) bool {
	unsynced := func(kind *kinds.Kind) bool { return s.kinds[kind] != kube.Synced && s.kinds[kind] != kube.Unwatched }
	podsUnknown := kind.Standalone() && (s.claims.Syncing() || slices.ContainsFunc(kind.Descendants, unsynced))
	return s.kinds[kind] == kube.Synced && !podsUnknown
}

// absentOwners gives the owners of an absent kind that still have pods, and so may exist though their CRD serves no version.
func (t *Tracker) absentOwners(s *watchScope, now time.Time) []string {
	owners := sets.New[string]()
	for p, walk := range t.podsWithoutJob(now) {
		if kind := walk.missing.Kind; kind != nil && t.absent.Has(kind.ID) && !p.Phase.Ended() && t.scopeOf(p.Namespace) == s {
			owners.Insert(walk.missing.UID)
		}
	}
	return owners.UnsortedList()
}

// undecidedKeys gives the keys that pods without a job get if their owner never comes, or their claim does.
func (t *Tracker) undecidedKeys(s *watchScope) (keys []string) {
	add := func(p *pod) {
		if p.InGroup() {
			keys = append(keys, groupKey(p))
		} else if t.settings.OtherWorkloads && p.WantsFabric() {
			keys = append(keys, p.OwnerOrSelf().UID)
		}
	}
	for p := range t.waitingPods {
		if p.undecided && t.scopeOf(p.Namespace) == s {
			add(p)
		}
	}
	if s.claims.Syncing() {
		for _, p := range t.pods {
			if p.job == nil && t.scopeOf(p.Namespace) == s {
				add(p)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (t *Tracker) addObservation(batch *record.Batch, observation record.Observation, now time.Time) {
	if err := batch.AddObservation(observation, now); err != nil && observation.Job != nil {
		t.settings.Reporter.UnusableField(observation.Job.Workload, "snapshot", err)
	}
}
