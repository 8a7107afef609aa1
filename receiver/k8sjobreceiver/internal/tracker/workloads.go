package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// Trimmed is what is kept of an object of a kind in the catalogue.
type Trimmed struct {
	kind        *kinds.Kind
	description record.Workload
	owner       kinds.Owner
	status      record.Status
	// failures has what was disregarded, by annotation or expression.
	failures map[string]error
}

// workload is a Trimmed with its place among the others.
type workload struct {
	Trimmed
	placement
	deleted time.Time
	// warned has the keys of the failures that were reported.
	warned []string
}

// WorkloadHandler takes the watch of a kind that can be a job.
func (t *Tracker) WorkloadHandler(kind *kinds.Kind, namespace string) kube.Handler[*unstructured.Unstructured, Trimmed] {
	return handleWorkloads(t, kind, namespace, func(object *unstructured.Unstructured) *Trimmed {
		w := t.trimLink(kind, object)
		reading, traits := kind.Read(object), t.settings.Traits.Read(object)
		w.description.Name = cmp.Or(traits.Name, w.description.Name)
		w.description.Queue, w.description.Labels = cmp.Or(reading.Queue, traits.Queue), traits.Labels
		w.status = reading.Status
		w.status.Ignored, w.status.Deleting = traits.Ignored, object.GetDeletionTimestamp() != nil
		if w.failures = reading.Failures; w.failures == nil {
			w.failures = traits.Failures
		} else {
			maps.Copy(w.failures, traits.Failures)
		}
		return w
	})
}

// LinkHandler takes the watch of a kind that only connects pods to a job.
func (t *Tracker) LinkHandler(kind *kinds.Kind, namespace string) kube.Handler[*metav1.PartialObjectMetadata, Trimmed] {
	return handleWorkloads(t, kind, namespace, func(object *metav1.PartialObjectMetadata) *Trimmed { return t.trimLink(kind, object) })
}

func (t *Tracker) trimLink(kind *kinds.Kind, object metav1.Object) *Trimmed {
	return &Trimmed{
		kind:        kind,
		description: record.Workload{UID: string(object.GetUID()), Name: object.GetName(), Namespace: object.GetNamespace(), Kind: kind.ID},
		owner:       t.settings.Catalogue.OwnerOf(kind, object.GetOwnerReferences()),
	}
}

func handleWorkloads[O runtime.Object](t *Tracker, kind *kinds.Kind, namespace string, trim func(O) *Trimmed) kube.Handler[O, Trimmed] {
	s := t.spaces[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	if before, watched := s.kinds[kind]; watched {
		s.kinds[kind] = before.restarted()
	}
	var denied denials
	// A watch that is about to be stopped must not bring its kind back.
	setAccess := func(state access, now time.Time) {
		if before, watched := s.kinds[kind]; watched && (state == listed || state != before) {
			s.kinds[kind] = state
			t.review(s, now)
		}
	}
	return kube.Handler[O, Trimmed]{
		Trim:    trim,
		Changed: locked(t, t.putWorkload),
		Deleted: locked(t, func(last *Trimmed, now time.Time) {
			t.putWorkload(last, now)
			t.dropWorkload(t.workloads[last.description.UID], now)
		}),
		Listed: locked(t, func(all []*Trimmed, now time.Time) {
			present := make(map[string]bool, len(all))
			for _, w := range all {
				present[w.description.UID] = true
				t.putWorkload(w, now)
			}
			for uid, w := range t.workloads {
				if w.kind == kind && !present[uid] && t.spaceOf(w.description.Namespace) == s {
					t.dropWorkload(w, now)
				}
			}
			setAccess(denied.listed(), now)
		}),
		Stale: locked(t, func(cause error, now time.Time) { setAccess(denied.failed(cause, now), now) }),
	}
}

// locked makes a watch's callback.
func locked[T any](t *Tracker, apply func(T, time.Time)) func(T) {
	return func(value T) {
		t.mu.Lock()
		defer t.mu.Unlock()
		apply(value, time.Now())
	}
}

func (t *Tracker) putWorkload(next *Trimmed, now time.Time) {
	w := t.workloads[next.description.UID]
	if w == nil {
		w = &workload{Trimmed: *next, placement: placement{seen: now}}
		t.workloads[w.description.UID] = w
		if t.spaceOf(w.description.Namespace).ready {
			t.placeWorkload(w, now)
			if len(t.waitingPods)+len(t.waitingWorkloads) > 0 {
				t.scheduleChores(coalesceDelay / 5)
			}
		}
	} else {
		t.updateWorkload(w, next, now)
	}
	w.warned, w.failures = t.warnOnce(w.description, w.failures, w.warned), nil
}

// warnOnce reports the failures whose keys are not in warned, and returns that with them added.
func (t *Tracker) warnOnce(object record.Workload, failures map[string]error, warned []string) []string {
	for _, key := range slices.Sorted(maps.Keys(failures)) {
		if !slices.Contains(warned, key) {
			warned = append(warned, key)
			t.settings.Reporter.Disregarded(object, key, failures[key])
		}
	}
	return warned
}

func (t *Tracker) updateWorkload(w *workload, next *Trimmed, now time.Time) {
	next.status.Deleted = w.status.Deleted
	changed := next.status != w.status || !sameDescription(next.description, w.description)
	if w.job != nil && w.job.root == w && takesBack(w.status, next.status) {
		t.seal(w.job, now)
	}
	w.Trimmed = *next
	if changed && w.job != nil {
		t.touchFor(w)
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
	t.scheduleChores(tombstoneLife)
	if w.job != nil {
		w.job.parts = slices.DeleteFunc(w.job.parts, func(part *workload) bool { return part == w })
		t.touchFor(w)
	}
}

// touchFor marks the workload's job as changed, if the workload has a say in its snapshot.
func (t *Tracker) touchFor(w *workload) {
	if root := w.job.root; root == w || !root.kind.Sized() && !root.status.Deleted {
		t.touch(w.job)
	}
}
