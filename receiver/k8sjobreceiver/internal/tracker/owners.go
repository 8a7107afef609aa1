package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

const (
	// maxOwners ends a walk through pods that own each other.
	maxOwners = 16
	// ownerTimeout is how long an owner that a synced watch lacks is waited for, unless the API server has it.
	ownerTimeout = 30 * time.Second
	// ownerLag is how long that is before the API server is asked.
	ownerLag = 5 * time.Second
	// OwnerCheckInterval leaves time to ask before the timeout.
	OwnerCheckInterval = 10 * time.Second
)

// membership is the job of a pod or workload. Once set it stays, even if a higher owner becomes readable.
type membership struct {
	job *job
	// helpers has the kinds on the way up to the job.
	helpers   kinds.HelperSet
	firstSeen time.Time
}

// ownerWalk is the way from an object up through its owners.
type ownerWalk struct {
	namespace string
	// chain has the workloads passed, lowest first.
	chain []*Workload
	// missing is the owner at which the walk stopped, and stop says why it could go no higher.
	missing kinds.Owner
	stop    SkipReason
	// ownerName is the name in the last owner reference that the walk followed.
	ownerName string
	// undecided is set if that owner may yet be seen, and behind if that is because its watch is not in step.
	undecided, behind bool
}

// walkOwners goes up until it meets a workload that has a job, or runs out of owners. It changes nothing but the walk.
func (t *Tracker) walkOwners(w *ownerWalk, owner kinds.Owner, firstSeen, now time.Time) {
	w.stop = SkipUnknownOwner
	for range maxOwners {
		if owner.IsPod {
			// Pods come in one watch, in order, so an owner that is missing will not turn up.
			p := t.pods[owner.UID]
			if p == nil || p.Namespace != w.namespace {
				if len(w.chain) > 0 {
					w.stop = SkipMissingOwner // A LeaderWorkerSet's workers outlast their leader for a moment.
				}
				return
			}
			owner, w.ownerName = p.Owner, p.OwnerOrSelf().Name
			continue
		}
		if owner.Kind == nil {
			return
		}
		above := t.workloads[owner.UID]
		if above == nil || above.kind != owner.Kind || above.namespace != w.namespace {
			w.stopAt(owner, t.scopeOf(w.namespace), now.Sub(firstSeen) < ownerTimeout || t.laggingOwners.Has(owner.UID))
			return
		}
		if i := slices.Index(w.chain, above); i >= 0 {
			// A cycle has no top, so its members agree on the one with the lowest UID.
			slices.SortFunc(w.chain[i:], func(a, b *Workload) int { return cmp.Compare(b.uid, a.uid) })
			return
		}
		w.chain = append(w.chain, above)
		if above.job != nil || t.settings.DirectOwner && !above.kind.Link {
			return
		}
		owner, w.ownerName, firstSeen = above.owner, above.nameOfOwner(), above.firstSeen
	}
}

func (w *ownerWalk) stopAt(missing kinds.Owner, s *watchScope, expected bool) {
	watch := s.kinds[missing.Kind]
	switch w.missing = missing; {
	case watch == kube.Forbidden:
		w.stop = SkipForbiddenKind
	case watch == kube.Unwatched && missing.Kind.Link:
	case watch.Syncing():
		w.undecided, w.behind = true, true
	default:
		// Its watch may lag, or its CRD be too new for discovery. Or it is gone, and its name perhaps reused.
		w.stop, w.undecided = SkipMissingOwner, expected
	}
}

// awaitOwner has an undecided walk tried again.
func (t *Tracker) awaitOwner(w *ownerWalk) {
	if w.behind {
		t.scopeOf(w.namespace).awaited[awaitedKind{w.missing.Kind, w.namespace}] = true
	}
	t.checkTimeoutsAfter(time.Second)
}

// assignJob gives the workloads of a decided walk their job, and returns the membership of what they own.
func (t *Tracker) assignJob(w *ownerWalk) (below membership) {
	for _, member := range slices.Backward(w.chain) {
		switch {
		case member.job != nil && !member.job.root.kind.Link:
			below = member.membership
			continue
		case below.job == nil && member.kind.Link:
			continue
		case below.job == nil:
			below.job = &job{key: member.uid, scope: t.scopeOf(w.namespace), root: member}
			if !below.job.scope.ready {
				below.job.backlog.resumed = 1 // It may have been, while the collector was down.
			}
		case !member.deleted:
			below.job.parts = append(below.job.parts, member)
		}
		below.helpers |= member.kind.Helpers
		member.job, member.helpers = below.job, below.helpers
		delete(t.waitingWorkloads, member)
		t.workloadChanged(member)
	}
	return below
}

// assignWorkload finds the job even of a workload without pods, since its status may end a run whose pods are gone.
func (t *Tracker) assignWorkload(member *Workload, now time.Time) {
	if member.job != nil || member.kind.Link {
		return
	}
	w := t.walkFromWorkload(member, now)
	if w.undecided {
		t.waitingWorkloads[member] = struct{}{}
		t.awaitOwner(&w)
		return
	}
	t.assignJob(&w)
}

func (t *Tracker) walkFromWorkload(member *Workload, now time.Time) ownerWalk {
	w := ownerWalk{namespace: member.namespace, chain: []*Workload{member}, ownerName: member.nameOfOwner()}
	if !t.settings.DirectOwner {
		t.walkOwners(&w, member.owner, member.firstSeen, now)
	}
	return w
}

func (t *Tracker) walkFromPod(p *pod, now time.Time) ownerWalk {
	w := ownerWalk{namespace: p.Namespace, ownerName: p.OwnerOrSelf().Name}
	t.walkOwners(&w, p.Owner, p.firstSeen, now)
	return w
}

func (t *Tracker) assignPod(p *pod, now time.Time) {
	w := t.walkFromPod(p, now)
	if s := t.scopeOf(p.Namespace); p.undecided && !w.undecided && s.markedUndecided {
		s.markerOutdated = true
		t.checkTimeoutsAfter(time.Second)
	}
	if p.undecided = w.undecided; w.undecided {
		t.waitingPods[p] = struct{}{}
		t.awaitOwner(&w)
		return
	}
	delete(t.waitingPods, p)
	if w.stop == SkipForbiddenKind {
		t.scopeOf(p.Namespace).hidesPods[w.missing.Kind] = true
	}
	found := t.assignJob(&w)
	if found.job == nil {
		found.job = t.jobWithoutKind(p, &w)
	}
	if found.job == nil {
		t.skipPod(p, &w)
		return
	}
	t.forgetSkip(p)
	p.job, p.helpers = found.job, found.helpers
	if owner := t.workloads[p.Owner.UID]; owner != nil {
		p.Owner.UID = owner.uid // One copy of the string serves all its pods.
	}
	if p.job.isGroup() {
		t.joinGroup(p)
	}
	p.job.pods = append(p.job.pods, p)
	p.job.countPending(p.Pod, +1)
	t.reportPod(p, &pods.Pod{}, now)
	t.podChanged(p)
	t.repeatHolding(p, now)
}

// partsAbove gives the UIDs of the workloads, links aside, between the owner and the job's root.
func (t *Tracker) partsAbove(owner kinds.Owner, j *job) (uids []string) {
	for range maxOwners {
		if p := t.pods[owner.UID]; owner.IsPod && p != nil {
			owner = p.Owner
			continue
		}
		above := t.workloads[owner.UID]
		if above == nil || above == j.root || above.job != j {
			break
		}
		if owner = above.owner; !above.kind.Link {
			uids = append(uids, above.uid)
		}
	}
	return uids
}

func (t *Tracker) assignWaiting(now time.Time) {
	for _, s := range t.scopes {
		if before := s.awaited; len(before) > 0 {
			// The walks fill it anew. The jobs that it held back are sent with the next marker.
			s.awaited = map[awaitedKind]bool{}
			defer func() { s.markerOutdated = s.markerOutdated || !maps.Equal(before, s.awaited) }()
		}
	}
	for w := range t.waitingWorkloads {
		if t.assignWorkload(w, now); w.job != nil && now.Sub(w.firstSeen) >= ownerTimeout {
			w.job.scope.markerOutdated = true
		}
	}
	for p := range t.waitingPods {
		t.assignPod(p, now)
		if p.gone && p.job == nil && now.Sub(p.firstSeen) > deletedWorkloadTTL {
			t.forgetSkip(p)
			delete(t.waitingPods, p)
		}
	}
}

// assignAll tries again all in the scope that has no job.
func (t *Tracker) assignAll(s *watchScope, now time.Time) {
	for _, w := range t.workloads {
		if w.job == nil && t.scopeOf(w.namespace) == s {
			t.assignWorkload(w, now)
		}
	}
	// A pod that has not run may only join a job that another has made, so it comes last.
	for _, ran := range []bool{true, false} {
		for _, p := range t.pods {
			if p.job == nil && (p.Start != 0) == ran && t.scopeOf(p.Namespace) == s {
				t.assignPod(p, now)
			}
		}
	}
	for _, p := range s.departed {
		t.assignPod(p, now)
	}
	s.departed = nil
	t.assignWaiting(now)
}

// CheckAwaitedOwners asks whether each owner exists that a synced watch has lacked for a while. A watch can lag without an error,
// so an owner is waited for until mayExist denies it. That is called without the lock.
func (t *Tracker) CheckAwaitedOwners(mayExist func(owner record.Workload) bool) {
	for _, owner := range t.awaitedOwners(time.Now()) {
		if !mayExist(owner) {
			t.mu.Lock()
			t.laggingOwners.Delete(owner.UID)
			t.mu.Unlock()
		}
	}
}

// awaitedOwners makes them the laggingOwners.
func (t *Tracker) awaitedOwners(now time.Time) (owners []record.Workload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lagging := sets.New[string]()
	add := func(w ownerWalk, firstSeen time.Time) {
		if w.undecided && now.Sub(firstSeen) >= ownerLag && t.scopeOf(w.namespace).kinds[w.missing.Kind] == kube.Synced && !lagging.Has(w.missing.UID) {
			lagging.Insert(w.missing.UID)
			owners = append(owners, record.Workload{UID: w.missing.UID, Name: w.ownerName, Namespace: w.namespace, Kind: w.missing.Kind.ID})
		}
	}
	for w := range t.waitingWorkloads {
		add(t.walkFromWorkload(w, now), w.firstSeen)
	}
	for p := range t.waitingPods {
		add(t.walkFromPod(p, now), p.firstSeen)
	}
	t.laggingOwners = lagging
	return owners
}
