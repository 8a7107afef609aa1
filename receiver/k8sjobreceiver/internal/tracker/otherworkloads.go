package tracker

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

// jobWithoutKind gives the job of a pod whose owners lead to no kind that is a job, or nil.
func (t *Tracker) jobWithoutKind(p *pod, w *ownerWalk) *job {
	extra, scope, standalone := p.Extras(), t.scopeOf(p.Namespace), w.standalone()
	allowed := t.settings.OtherWorkloads && !extra.Daemon
	ownerComesFirst := extra.Group.PreferOwner && (extra.Daemon || (allowed && standalone != nil))
	onFabric := p.InGroup() || p.usesFabric() || (standalone == nil && t.awaitsNICs(p))
	// Such a pod outlives a deleted job, or a deleted part of one that goes on.
	leftover := w.stop == SkipMissingOwner && (!p.Active() || scope.provesDeleted(w.missing.Kind))
	switch {
	case p.InGroup() && !ownerComesFirst:
		key := groupKey(p)
		return cmp.Or(t.jobs[key], &job{key: key, scope: scope, workload: describeGroup(p)})
	case !allowed || !onFabric || leftover:
		return nil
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
	return p.Node != "" && (attachments.Attached() || (attachments.Any() && p.Start != 0) || p.UsesNodeNICs())
}

// awaitsNICs reports whether a pod has asked for NICs, and has an owner whose job would otherwise end with its other pods.
// A claim that is not allocated yet may be for a GPU alone, so it counts only if the owner has a job already.
func (t *Tracker) awaitsNICs(p *pod) bool {
	owner := p.OwnerOrSelf().UID
	asked := p.attachments(false).Any() || p.UsesNodeNICs() || (len(p.Extras().Claims) > 0 && t.jobs[owner] != nil)
	return asked && owner != p.UID && p.Phase == record.PodPending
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
