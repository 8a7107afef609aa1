package tracker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
)

// SkipReason says why a job is left out.
type SkipReason string

// The reasons for leaving a job out.
const (
	SkipUnknownOwner  SkipReason = "unknown_owner_kind"
	SkipForbiddenKind SkipReason = "forbidden_kind"
	SkipMissingOwner  SkipReason = "missing_owner"
	SkipDaemon        SkipReason = "daemon_pod"
	SkipIgnored       SkipReason = "ignored"
)

// skipPod reports a pod for which no job was found, unless nothing suggests that it has one: a web server, say.
func (t *Tracker) skipPod(p *pod, w *ownerWalk) {
	if w.stop == SkipMissingOwner {
		t.waitingPods[p] = struct{}{} // If the owner is seen after all, the pod joins its job.
	}
	ownerIsJob := w.missing.Kind != nil && !w.missing.Kind.Link
	if p.skippedAs != nil || p.Phase.Ended() || !ownerIsJob && !p.WantsFabric() {
		return
	}
	// Until a pod runs, it may yet get the NICs that make it an other workload.
	if p.Start == 0 {
		return
	}
	owner := w.wouldBeJob(p)
	p.skippedAs = new(owner.UID)
	if t.skipped[owner.UID]++; t.skipped[owner.UID] == 1 {
		reason, cause, fix := t.explainSkip(p, w, owner)
		t.settings.Reporter.SkippedJob(owner, reason, strings.TrimSuffix(cause+"; "+fix, "; "))
	}
}

// wouldBeJob gives what a pod without a job is left out as.
func (w *ownerWalk) wouldBeJob(p *pod) record.Workload {
	if standalone := w.standalone(); standalone != nil {
		return standalone.describe()
	}
	return p.OwnerOrSelf()
}

// explainSkip gives a fix that gets the pod a job, where there is any.
func (t *Tracker) explainSkip(p *pod, w *ownerWalk, owner record.Workload) (reason SkipReason, cause, fix string) {
	const allTheSame = "to report them all the same, "
	noFabric := "its pods have no fabric NIC and belong to no known kind of workload"
	if p.Accelerator {
		noFabric = "its pods ask for accelerators, but have no fabric NIC and belong to no known kind of workload"
	}
	switch {
	case w.stop == SkipForbiddenKind:
		return w.stop, "the owner of its pods may not be read", fmt.Sprintf("grant list and watch on %s", w.missing.Kind.ID)
	case w.stop == SkipMissingOwner:
		return w.stop, "the owner that its pods name does not exist", ""
	case p.Extras().Daemon:
		return SkipDaemon, "the pods of a DaemonSet and static pods are part of their node, and of no job", ""
	case !t.settings.OtherWorkloads && p.usesFabric():
		return w.stop, "its pods use the fabric, but belong to no known kind of workload", "set `other_workloads: true`"
	case p.Owner.Kind == nil && len(w.chain) == 0 && owner.Kind.Group != "" && owner.Kind.Group != "apps":
		return w.stop, noFabric, allTheSame + fmt.Sprintf("add {group: %s, kind: %s} under `kinds`, and grant list and watch on it", owner.Kind.Group, owner.Kind.Name)
	}
	return w.stop, noFabric, allTheSame + "name a label that they have in common under `pod_groups`"
}

func (t *Tracker) forgetSkip(p *pod) {
	if p.skippedAs == nil {
		return
	}
	if t.skipped[*p.skippedAs]--; t.skipped[*p.skippedAs] == 0 {
		delete(t.skipped, *p.skippedAs)
	}
	p.skippedAs = nil
}

// reportSkippedValues reports only the increase, or each update of the object would count the same values again.
func (t *Tracker) reportSkippedValues(object record.Workload, before, after nics.SkipCounts) {
	for reason, count := range after {
		if count > before[reason] {
			t.settings.Reporter.SkippedValues(object, nics.SkipReason(reason).String(), int(count-before[reason]))
		}
	}
}

// reportUnusable reports the fields that are not in warned, and returns that with them added.
func (t *Tracker) reportUnusable(object record.Workload, fields map[string]error, warned []string) []string {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(warned, key) {
			warned = append(warned, key)
			t.settings.Reporter.UnusableField(object, key, fields[key])
		}
	}
	return warned
}
