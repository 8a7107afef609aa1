package tracker

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// jobWithoutKind gives the job of a pod whose owners lead to no kind that is a job, or nil.
func (t *Tracker) jobWithoutKind(p *pod, w *ownerWalk) *job {
	extra, scope := p.Extras(), t.scopeOf(p.Namespace)
	allowed := t.settings.OtherWorkloads && !extra.Daemon
	standalone := w.standalone()
	switch yields := extra.Group.PreferOwner && (extra.Daemon || allowed && standalone != nil); {
	case p.InGroup() && !yields:
		key := groupKey(p)
		return cmp.Or(t.jobs[key], &job{key: key, scope: scope, workload: describeGroup(p)})
	case !allowed || !p.InGroup() && !p.usesFabric() && !t.replacesPod(p):
		return nil
	case w.stop == SkipMissingOwner && (!p.Active() || scope.provesDeleted(w.missing.Kind)):
		return nil // It outlives a deleted job, or a deleted part of one that goes on.
	case standalone != nil:
		standalone.job = cmp.Or(standalone.job, &job{key: standalone.uid, scope: scope, root: standalone})
		return standalone.job
	}
	owner := p.OwnerOrSelf()
	// An owner reference can name any UID, that of another namespace's job too.
	if j := t.jobs[owner.UID]; j != nil && (j.root != nil || j.workload.Namespace != p.Namespace) ||
		t.workloads[owner.UID] != nil && !slices.Contains(w.chain, t.workloads[owner.UID]) {
		owner = p.Describe()
	}
	return cmp.Or(t.jobs[owner.UID], &job{key: owner.UID, scope: scope, workload: owner})
}

// standalone gives the highest Deployment or StatefulSet on the walk, or nil.
func (w *ownerWalk) standalone() *Workload {
	for _, member := range slices.Backward(w.chain) {
		if member.kind.Standalone() {
			return member
		}
	}
	return nil
}

// usesFabric waits for the pod to be bound, since Volcano and KAI put it in a group only just before that.
// A request counts only once the pod has run: until its status comes, it may be for a plugin that makes no interface.
func (p *pod) usesFabric() bool {
	attachments := p.attachments(false)
	return p.Node != "" && (attachments.Attached() || attachments.Any() && p.Start != 0 || p.HostNetwork && p.Accelerator)
}

// replacesPod reports whether a pod that waits for its NICs has an owner whose pods are already a job.
// That job would otherwise end with the pod that this one replaces.
func (t *Tracker) replacesPod(p *pod) bool {
	j := t.jobs[p.OwnerOrSelf().UID]
	return j != nil && j.root == nil && p.Active() && (p.attachments(false).Any() || p.HostNetwork && p.Accelerator)
}

// provesDeleted reports whether a job of the kind is over if its object is missing. A link may be part of one that goes on.
func (s *watchScope) provesDeleted(kind *kinds.Kind) bool {
	return kind != nil && !kind.Link && s.kinds[kind] == kube.Synced
}

// adoptJob makes a workload the root of the job that its pods had while it was missing or forbidden.
func (t *Tracker) adoptJob(w *Workload) {
	if j := t.jobs[w.uid]; j != nil && j.root == nil && j.workload.Namespace == w.namespace && (!w.kind.Link || w.kind.Standalone()) {
		j.root, w.job, w.helpers = w, j, w.kind.Helpers
		t.jobChanged(j)
	}
}
