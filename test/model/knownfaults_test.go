package model

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The functions of this file keep histories away from cases that the collector is known to get wrong.
// The oracles make no allowance for those cases, so deleting a function is enough to test its fix.

// mayReactivate leaves out a resume or a retry while one of the workload's watches is broken, if the process may have
// seen the workload stop. The receiver then sends the old status with the pods of the new run, so that the new run is
// lost or its pods are listed in the old run's finish.
func (s *simulation) mayReactivate(w *workload) bool {
	broken := filter(s.outages.affecting(w.kind.watches()...), func(o *outage) bool { return o.cause == watchBroken && o.until.After(time.Now()) })
	stoppedUnseen := slices.ContainsFunc(broken.affecting(w.kind.gvk), func(o *outage) bool { return o.open() && o.from.Before(last(w.runs).active.until) })
	// A pod that the receiver still has to send gets its end from the next list, which is the case of removeUnsavedPods.
	unsent := slices.ContainsFunc(last(w.runs).pods, func(p *pod) bool {
		return p.ran() && s.unsaved(w, p.started) && slices.ContainsFunc(broken, func(o *outage) bool { return p.started.Before(o.from) })
	})
	return !s.up || len(broken) == 0 || stoppedUnseen && !unsent
}

// mayForbid leaves out two uses of a 403 that the receiver has come to believe.
//
// If a workload's own kind is forbidden after it was listed, the job is reported by its last status and its present pods.
// If Jobs are forbidden beneath a JobSet, it is reported without its pods, which can later make a second run.
func (s *simulation) mayForbid(watch schema.GroupVersionKind) bool {
	ofWorkloads := slices.ContainsFunc(workloadKinds(), func(k *kind) bool { return k.gvk == watch })
	beneathJobSet := watch == jobGVK && slices.ContainsFunc(s.cluster.workloads, func(w *workload) bool { return w.kind.hasChildJobs && w.exists.open() })
	return (!ofWorkloads || !s.up) && !beneathJobSet
}

// maySubmit leaves out a JobSet whose Jobs are forbidden, as mayForbid does.
func (s *simulation) maySubmit(k *kind) bool {
	return !k.hasChildJobs || !slices.Contains(s.forbidden, jobGVK)
}

// removeUnsavedPods leaves out a pod that outlasts the resume of a Job, when neither it nor the suspension has been
// saved. If it ends after the resume, the processor counts it for the new run, which then has too early a start.
func (s *simulation) removeUnsavedPods(w *workload) {
	if !w.kind.hasResumeTime || !s.unsaved(w, last(w.runs).active.until) {
		return
	}
	if s.cluster.eachPod(w, func(p *pod) bool { return p.running() && s.unsaved(w, p.started) }, s.cluster.removePod) {
		s.transcript.add("the pods that are not yet saved are removed: %s", w.uid)
	}
}

// unsaved reports whether a change to the workload or its pods may have yet to reach the processor's storage.
func (s *simulation) unsaved(w *workload, change time.Time) bool {
	return s.outages.affecting(w.kind.watches()...).noticedBy(change).After(time.Now())
}
