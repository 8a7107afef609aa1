package tracker

import (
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

// deletedWorkloadTTL is how long a deleted workload is kept for pods that are seen late.
const deletedWorkloadTTL = 5 * time.Minute

type deletedWorkload struct {
	uid     string
	deleted time.Time
}

// WorkloadHandler takes the watch of a kind's whole objects.
func (t *Tracker) WorkloadHandler(kind *kinds.Kind, namespace string) kube.Handler[*unstructured.Unstructured, Workload] {
	return handleWorkloads(t, kind, namespace, func(object *unstructured.Unstructured) *Workload { return t.trimObject(kind, object) })
}

// LinkHandler takes the watch of a kind that only connects pods to a job.
func (t *Tracker) LinkHandler(kind *kinds.Kind, namespace string) kube.Handler[*metav1.PartialObjectMetadata, Workload] {
	return handleWorkloads(t, kind, namespace, func(object *metav1.PartialObjectMetadata) *Workload { return t.trimMetadata(kind, object) })
}

func handleWorkloads[O runtime.Object](t *Tracker, kind *kinds.Kind, namespace string, trim func(O) *Workload) kube.Handler[O, Workload] {
	s := t.scopes[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	// SetWatched drops a kind before its watch stops, and a late call from that watch must not add it again.
	setState := func(state kube.SyncState, now time.Time) {
		if before, watched := s.kinds[kind]; watched && (state == kube.Synced || state != before) {
			t.setKindState(s, kind, state, now)
			t.resync(s, now)
		}
	}
	setState(s.kinds[kind].Restarted(), time.Now())
	return kube.Handler[O, Workload]{
		Trim:    trim,
		Changed: locked(t, t.putWorkload),
		Deleted: locked(t, func(last *Workload, now time.Time) {
			t.putWorkload(last, now)
			t.dropWorkload(t.workloads[last.uid], now)
		}),
		Listed: locked(t, func(all []*Workload, now time.Time) {
			present := make(map[string]bool, len(all))
			for _, w := range all {
				present[w.uid] = true
				t.restoreWorkload(t.workloads[w.uid])
				t.putWorkload(w, now)
			}
			for uid, w := range t.workloads {
				if w.kind == kind && !present[uid] && t.scopeOf(w.namespace) == s {
					t.dropWorkload(w, now)
				}
				t.shareOwnerUID(w)
			}
			setState(kube.Synced, now)
		}),
		Interrupted: locked(t, setState),
	}
}

func (t *Tracker) putWorkload(next *Workload, now time.Time) {
	w := t.workloads[next.uid]
	if w == nil {
		w, next.firstSeen = next, now
		t.workloads[w.uid] = w
		t.adoptJob(w)
		if t.scopeOf(w.namespace).ready {
			t.assignWorkload(w, now)
			if len(t.waitingPods)+len(t.waitingWorkloads) > 0 {
				t.checkTimeoutsAfter(keyqueue.CoalesceDelay / 5)
			}
		}
	} else {
		t.updateWorkload(w, next, now)
	}
	t.shareOwnerUID(w)
	// Every Deployment is read, so only one that is a job is worth a warning.
	if d := w.details; d != nil && (!w.kind.Link || w.job != nil) {
		d.warned, d.meta.Errors = t.reportUnusable(w.describe(), d.meta.Errors, d.warned), nil
	}
}

// shareOwnerUID lets one copy of the string serve an owner and all that it owns.
func (t *Tracker) shareOwnerUID(w *Workload) {
	if above := t.workloads[w.owner.UID]; above != nil {
		w.owner.UID = above.uid
	}
}

func (t *Tracker) updateWorkload(w, next *Workload, now time.Time) {
	synced := t.scopeOf(w.namespace).kinds[w.kind] == kube.Synced
	next.carryOver(w, synced)
	before, after := w.status(), next.status()
	changed := after != before || next.orphaning != w.orphaning || !new(valueOf(w.details).meta).Equal(new(valueOf(next.details).meta))
	if j := w.job; j != nil && j.root == w {
		// The pods of a whole run between two stops would pass for late pods of the run before.
		hidesResume := j.backlog.resumed > j.backlog.acked && before.Active() && !after.Active()
		if synced && (hidesResume || takesBack(before, after)) {
			t.keepSnapshot(j, now)
		}
		if !before.Active() && after.Active() {
			j.backlog.resumed = j.backlog.version + 1
		}
	}
	*w = *next
	if changed && w.job != nil {
		t.workloadChanged(w)
	}
}

// takesBack reports whether the next status would hide that the workload had stopped, or how.
func takesBack(before, next record.Status) bool {
	return before.Outcome != "" && next.Outcome != before.Outcome || before.Suspended && !next.Suspended || before.Ignored && !next.Ignored
}

func (t *Tracker) dropWorkload(w *Workload, now time.Time) {
	if w.deleted {
		return
	}
	w.deleted = true
	t.deletedWorkloads = append(t.deletedWorkloads, deletedWorkload{w.uid, now})
	t.checkTimeoutsAfter(deletedWorkloadTTL)
	if w.job != nil {
		w.job.parts = slices.DeleteFunc(w.job.parts, func(part *Workload) bool { return part == w })
		t.workloadChanged(w)
	}
}

// restoreWorkload undoes dropWorkload for one that a list shows, as when its kind seemed absent and is served again. w may be nil.
func (t *Tracker) restoreWorkload(w *Workload) {
	if w == nil || !w.deleted {
		return
	}
	w.deleted = false
	t.deletedWorkloads = slices.DeleteFunc(t.deletedWorkloads, func(d deletedWorkload) bool { return d.uid == w.uid })
	if w.job == nil {
		return
	}
	if w.job.root != w {
		w.job.parts = append(w.job.parts, w)
	}
	t.workloadChanged(w)
}

func (t *Tracker) dropDeletedWorkloads(now time.Time) {
	for len(t.deletedWorkloads) > 0 && now.Sub(t.deletedWorkloads[0].deleted) >= deletedWorkloadTTL {
		delete(t.workloads, t.deletedWorkloads[0].uid)
		t.deletedWorkloads = t.deletedWorkloads[1:]
	}
	if len(t.deletedWorkloads) > 0 {
		t.checkTimeoutsAfter(deletedWorkloadTTL / 10)
	}
}

// workloadChanged marks the workload's job as changed, if the workload is its root, gives its size or has failed.
func (t *Tracker) workloadChanged(w *Workload) {
	if root := w.job.root; root == w || !root.deleted && (!root.kind.HasExpectedPods() || w.failed()) {
		t.jobChanged(w.job)
	}
}
