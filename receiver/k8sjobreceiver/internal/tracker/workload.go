package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// Workload is what is kept of an object of a kind in the catalogue, with its job.
// Every Deployment and ReplicaSet of the cluster is one, so what those seldom have is behind pointers.
type Workload struct {
	membership
	kind                 *kinds.Kind
	uid, name, namespace string
	owner                kinds.Owner
	ownerName            unique.Handle[string]
	expectedPods         int32
	// orphaning is set from when a deletion is asked for that leaves the pods.
	deleting, deleted, orphaning bool
	// These are nil if they would be empty.
	progress *progress
	details  *details
}

type progress struct {
	// status has what the kind's expressions gave, but for expectedPods.
	status record.Status
	// noticed is when its outcome or suspension was first seen, with no break of the watch since.
	noticed time.Time
}

type details struct {
	// meta has the errors of the expressions too.
	meta jobmeta.Meta
	// warned has the keys of the errors that were reported.
	warned []string
}

func (t *Tracker) trimMetadata(kind *kinds.Kind, object metav1.Object) *Workload {
	deleting := object.GetDeletionTimestamp() != nil
	var name string
	if !kind.Link || kind.Standalone() || kind.HasExpectedPods() {
		name = object.GetName() // A ReplicaSet is never named, and there may be ten for each Deployment.
	}
	references := object.GetOwnerReferences()
	w := &Workload{
		kind: kind, uid: string(object.GetUID()), name: name, namespace: record.Intern(object.GetNamespace()),
		owner:    t.settings.Catalogue.OwnerOf(kind, references),
		deleting: deleting, orphaning: deleting && slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents),
	}
	if i := slices.IndexFunc(references, func(r metav1.OwnerReference) bool { return string(r.UID) == w.owner.UID }); i >= 0 {
		w.ownerName = unique.Make(record.Truncate(references[i].Name))
	}
	return w
}

func (w *Workload) nameOfOwner() string {
	if w.ownerName == (unique.Handle[string]{}) {
		return ""
	}
	return w.ownerName.Value()
}

func (t *Tracker) trimObject(kind *kinds.Kind, object *unstructured.Unstructured) *Workload {
	w, reading := t.trimMetadata(kind, object), kind.Read(object)
	p, d := progress{status: reading.Status}, details{meta: t.settings.Meta.Read(object)}
	w.expectedPods, p.status.ExpectedPods = int32(p.status.ExpectedPods), 0
	d.meta.Queue = cmp.Or(reading.Queue, d.meta.Queue)
	if !p.status.Active() {
		p.noticed = time.Now().UTC()
	}
	if reading.Errors != nil {
		maps.Copy(reading.Errors, d.meta.Errors)
		d.meta.Errors = reading.Errors
	}
	if w.setProgress(p); !d.meta.Empty() {
		w.details = new(d)
	}
	return w
}

func (w *Workload) setProgress(p progress) {
	if w.progress = nil; p != (progress{}) {
		w.progress = new(p)
	}
}

// carryOver takes from the previous version what the object no longer shows, or never does.
func (w *Workload) carryOver(last *Workload, synced bool) {
	w.uid, w.membership, w.deleted, w.orphaning = last.uid, last.membership, last.deleted, w.orphaning || last.orphaning
	if warned := valueOf(last.details).warned; warned != nil {
		w.details = &details{meta: valueOf(w.details).meta, warned: warned}
	}
	before, p := valueOf(last.progress), valueOf(w.progress)
	if w.deleting {
		// A controller may overwrite its status on a deletion, or take the stopping of the pods for a failure.
		p.status.EarlyOutcome = before.status.EarlyOutcome
	}
	if before.status.StartTime.After(p.status.StartTime) {
		p.status.StartTime = before.status.StartTime // A suspension erases the time of the last resume.
	}
	if synced && !p.status.Active() {
		p.noticed = cmp.Or(before.noticed, p.noticed)
	}
	w.setProgress(p)
}

func valueOf[T any](pointer *T) T {
	var zero T
	return ptr.Deref(pointer, zero)
}

func (w *Workload) status() record.Status {
	status := valueOf(w.progress).status
	status.ExpectedPods, status.Ignored, status.Deleting, status.Deleted = int(w.expectedPods), valueOf(w.details).meta.Ignored, w.deleting, w.deleted
	return status
}

func (w *Workload) failed() bool { return w.status().Outcome == record.Failed }

func (w *Workload) describe() record.Workload {
	meta := valueOf(w.details).meta
	return record.Workload{UID: w.uid, Name: cmp.Or(meta.Name, w.name), Namespace: w.namespace, Kind: w.kind.ID, Queue: meta.Queue, Labels: meta.Labels}
}
