package tracker

import (
	"maps"
	"slices"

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
	SkipIgnored       SkipReason = "ignored"
)

// skipPod reports a pod for which no job was found, unless nothing suggests that it has one: a web server, say.
func (t *Tracker) skipPod(p *pod, w *ownerWalk) {
	if w.stop == SkipMissingOwner {
		t.waitingPods[p] = struct{}{} // If the owner is seen after all, the pod joins its job.
	}
	ownerIsJob := w.missing.Kind != nil && !w.missing.Kind.Link
	if p.skippedAs != "" || p.Phase.Ended() || !ownerIsJob && !p.WantsFabric() {
		return
	}
	owner := p.Extras().UnknownOwner
	switch {
	case ownerIsJob:
		// Only the UID of an unreadable owner is kept, so the report has the pod's name.
		owner = record.Workload{UID: w.missing.UID, Kind: w.missing.Kind.ID, Namespace: p.Namespace, Name: p.Name}
	case owner.UID == "":
		owner = p.description()
	}
	p.skippedAs = owner.UID
	if t.skipped[owner.UID]++; t.skipped[owner.UID] == 1 {
		t.settings.Reporter.SkippedJob(owner, w.stop)
	}
}

func (t *Tracker) forgetSkip(p *pod) {
	if p.skippedAs == "" {
		return
	}
	if t.skipped[p.skippedAs]--; t.skipped[p.skippedAs] == 0 {
		delete(t.skipped, p.skippedAs)
	}
	p.skippedAs = ""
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
