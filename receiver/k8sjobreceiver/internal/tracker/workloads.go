package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// tombstoneTTL is how long a deleted workload is kept for pods that are seen late.
const tombstoneTTL = 5 * time.Minute

// Object is what is kept of an object of a kind in the catalogue.
type Object struct {
	kind        *kinds.Kind
	description record.Workload
	owner       kinds.Owner
	status      record.Status
	// errors has the annotations and expressions that gave nothing usable.
	errors map[string]error
}

// workload is an Object with its job.
type workload struct {
	Object
	membership
	deleted time.Time
	// warned has the keys of the errors that were reported.
	warned []string
}

// WorkloadHandler takes the watch of a kind that can be a job.
func (t *Tracker) WorkloadHandler(kind *kinds.Kind, namespace string) kube.Handler[*unstructured.Unstructured, Object] {
	return handleWorkloads(t, kind, namespace, func(object *unstructured.Unstructured) *Object {
		w := t.trimMetadata(kind, object)
		reading, meta := kind.Read(object), t.settings.Meta.Read(object)
		w.description.Name = cmp.Or(meta.Name, w.description.Name)
		w.description.Queue, w.description.Labels = cmp.Or(reading.Queue, meta.Queue), meta.Labels
		w.status = reading.Status
		w.status.Ignored, w.status.Deleting = meta.Ignored, object.GetDeletionTimestamp() != nil
		if w.errors = reading.Errors; w.errors == nil {
			w.errors = meta.Errors
		} else {
			maps.Copy(w.errors, meta.Errors)
		}
		return w
	})
}

// LinkHandler takes the watch of a kind that only connects pods to a job.
func (t *Tracker) LinkHandler(kind *kinds.Kind, namespace string) kube.Handler[*metav1.PartialObjectMetadata, Object] {
	return handleWorkloads(t, kind, namespace, func(object *metav1.PartialObjectMetadata) *Object { return t.trimMetadata(kind, object) })
}

func (t *Tracker) trimMetadata(kind *kinds.Kind, object metav1.Object) *Object {
	return &Object{
		kind:        kind,
		description: record.Workload{UID: string(object.GetUID()), Name: object.GetName(), Namespace: object.GetNamespace(), Kind: kind.ID},
		owner:       t.settings.Catalogue.OwnerOf(kind, object.GetOwnerReferences()),
	}
}

func handleWorkloads[O runtime.Object](t *Tracker, kind *kinds.Kind, namespace string, trim func(O) *Object) kube.Handler[O, Object] {
	s := t.scopes[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	if before, watched := s.kinds[kind]; watched {
		s.kinds[kind] = before.Restarted()
	}
	// SetWatched drops a kind before its watch stops, and a late call from that watch must not add it again.
	setState := func(state kube.SyncState, now time.Time) {
		if before, watched := s.kinds[kind]; watched && (state == kube.Synced || state != before) {
			s.kinds[kind] = state
			t.resync(s, now)
		}
	}
	return kube.Handler[O, Object]{
		Trim:    trim,
		Changed: locked(t, t.putWorkload),
		Deleted: locked(t, func(last *Object, now time.Time) {
			t.putWorkload(last, now)
			t.dropWorkload(t.workloads[last.description.UID], now)
		}),
		Listed: locked(t, func(all []*Object, now time.Time) {
			present := make(map[string]bool, len(all))
			for _, w := range all {
				present[w.description.UID] = true
				t.putWorkload(w, now)
			}
			for uid, w := range t.workloads {
				if w.kind == kind && !present[uid] && t.scopeOf(w.description.Namespace) == s {
					t.dropWorkload(w, now)
				}
			}
			setState(kube.Synced, now)
		}),
		Interrupted: locked(t, setState),
	}
}

func (t *Tracker) putWorkload(next *Object, now time.Time) {
	w := t.workloads[next.description.UID]
	if w == nil {
		w = &workload{Object: *next, membership: membership{firstSeen: now}}
		t.workloads[w.description.UID] = w
		if t.scopeOf(w.description.Namespace).ready {
			t.assignWorkload(w, now)
			if len(t.waitingPods)+len(t.waitingWorkloads) > 0 {
				t.checkTimeoutsAfter(keyqueue.CoalesceDelay / 5)
			}
		}
	} else {
		t.updateWorkload(w, next, now)
	}
	w.warned, w.errors = t.reportUnusable(w.description, w.errors, w.warned), nil
}

func (t *Tracker) updateWorkload(w *workload, next *Object, now time.Time) {
	next.status.Deleted = w.status.Deleted
	changed := next.status != w.status || !sameDescription(next.description, w.description)
	if w.job != nil && w.job.root == w && takesBack(w.status, next.status) {
		t.keepSnapshot(w.job, now)
	}
	w.Object = *next
	if changed && w.job != nil {
		t.workloadChanged(w)
	}
}

func sameDescription(a, b record.Workload) bool {
	return a.Name == b.Name && a.Queue == b.Queue && maps.Equal(a.Labels, b.Labels)
}

// takesBack reports whether the next status would hide that the workload had stopped, or how.
func takesBack(before, next record.Status) bool {
	return before.Outcome != "" && next.Outcome != before.Outcome || before.Suspended && !next.Suspended || before.Ignored && !next.Ignored
}

func (t *Tracker) dropWorkload(w *workload, now time.Time) {
	if w.status.Deleted {
		return
	}
	w.status.Deleted, w.deleted = true, now
	t.tombstones = append(t.tombstones, w)
	t.checkTimeoutsAfter(tombstoneTTL)
	if w.job != nil {
		w.job.parts = slices.DeleteFunc(w.job.parts, func(part *workload) bool { return part == w })
		t.workloadChanged(w)
	}
}

func (t *Tracker) dropTombstones(now time.Time) {
	for len(t.tombstones) > 0 && now.Sub(t.tombstones[0].deleted) >= tombstoneTTL {
		delete(t.workloads, t.tombstones[0].description.UID)
		t.tombstones[0], t.tombstones = nil, t.tombstones[1:]
	}
	if len(t.tombstones) > 0 {
		t.checkTimeoutsAfter(tombstoneTTL / 10)
	}
}

// workloadChanged marks the workload's job as changed, if the workload is its root or gives its size.
func (t *Tracker) workloadChanged(w *workload) {
	if root := w.job.root; root == w || !root.kind.HasExpectedPods() && !root.status.Deleted {
		t.jobChanged(w.job)
	}
}
