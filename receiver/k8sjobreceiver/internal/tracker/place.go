package tracker

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// maxOwners ends a walk through pods that own each other.
const maxOwners = 16

// SkipReason says why a job is left out.
type SkipReason string

// The reasons for leaving a job out.
const (
	SkipUnknownOwner  SkipReason = "unknown_owner_kind"
	SkipForbiddenKind SkipReason = "forbidden_kind"
	SkipMissingOwner  SkipReason = "missing_owner"
	SkipIgnored       SkipReason = "ignored"
)

// placement is the job of a pod or workload. Once set it stays, whatever owners come into sight.
type placement struct {
	job *job
	// helpers has the kinds on the way up to the job.
	helpers kinds.HelperSet
	seen    time.Time
}

// walk is a climb from an object up through its owners.
type walk struct {
	namespace string
	// chain has the workloads passed, lowest first.
	chain []*workload
	// undecided is set if the next owner may yet be seen.
	undecided bool
	// stop is why the walk could go no higher.
	stop SkipReason
	// next is the owner at which it stopped.
	next kinds.Owner
}

// climb goes up until it meets a workload that has a job, or runs out of owners.
func (t *Tracker) climb(w *walk, owner kinds.Owner, seen, now time.Time) {
	w.stop = SkipUnknownOwner
	for range maxOwners {
		if owner.IsPod {
			// Pods come in one watch, in order, so an owner that is missing will not turn up.
			p := t.pods[owner.UID]
			if p == nil || p.Namespace != w.namespace {
				return
			}
			owner = p.Owner
			continue
		}
		if owner.Kind == nil {
			return
		}
		above := t.workloads[owner.UID]
		if above == nil || above.kind != owner.Kind || above.description.Namespace != w.namespace {
			t.stopAt(w, owner, seen, now)
			return
		}
		if i := slices.Index(w.chain, above); i >= 0 {
			// A cycle has no top, so its members agree on the one with the lowest UID.
			slices.SortFunc(w.chain[i:], func(a, b *workload) int { return cmp.Compare(b.description.UID, a.description.UID) })
			return
		}
		w.chain = append(w.chain, above)
		if above.job != nil || t.settings.DirectOwner && !above.kind.Link {
			return
		}
		owner, seen = above.owner, above.seen
	}
}

func (t *Tracker) stopAt(w *walk, owner kinds.Owner, seen, now time.Time) {
	s := t.spaceOf(w.namespace)
	w.next = owner
	switch state := s.kinds[owner.Kind]; {
	case state == forbidden:
		w.stop = SkipForbiddenKind
	case state == unwatched && owner.Kind.Link:
	case state.behind():
		w.undecided = true
	default:
		// Its watch may lag, or its CRD be too new for discovery. Or it is gone, and its name perhaps reused.
		w.stop = SkipMissingOwner
		w.undecided = now.Sub(seen) < patience
	}
}

// assign gives the workloads of a decided walk their job, and returns the placement for what is below them.
func (t *Tracker) assign(w *walk) (place placement) {
	for _, member := range slices.Backward(w.chain) {
		if member.job != nil {
			place = member.placement
			continue
		}
		if place.job == nil && member.kind.Link {
			continue
		}
		if place.job == nil {
			place.job = &job{key: member.description.UID, space: t.spaceOf(w.namespace), root: member}
		} else if !member.status.Deleted {
			place.job.parts = append(place.job.parts, member)
		}
		place.helpers |= member.kind.Helpers
		member.job, member.helpers = place.job, place.helpers
		delete(t.waitingWorkloads, member)
		t.touchFor(member)
	}
	return place
}

// placeWorkload finds the job even of a workload without pods: its status may be all that is left to tell.
func (t *Tracker) placeWorkload(member *workload, now time.Time) {
	if member.job != nil || member.kind.Link {
		return
	}
	w := walk{namespace: member.description.Namespace, chain: []*workload{member}}
	if !t.settings.DirectOwner {
		t.climb(&w, member.owner, member.seen, now)
	}
	if w.undecided {
		t.waitingWorkloads[member] = struct{}{}
		t.scheduleChores(time.Second)
		return
	}
	t.assign(&w)
}

func (t *Tracker) placePod(p *pod, now time.Time) {
	w := walk{namespace: p.Namespace}
	t.climb(&w, p.Owner, p.seen, now)
	if w.undecided {
		t.waitingPods[p] = struct{}{}
		t.scheduleChores(time.Second)
		return
	}
	delete(t.waitingPods, p)
	place := t.assign(&w)
	if group := p.Details().Group; place.job == nil && group != nil {
		key := groupKey(p.Namespace, group)
		if place.job = t.jobs[key]; place.job == nil {
			place.job = &job{key: key, space: t.spaceOf(p.Namespace)}
		}
	}
	if place.job == nil {
		t.leaveOut(p, &w)
		return
	}
	t.forgetSkip(p)
	p.job, p.helpers = place.job, place.helpers
	if owner := t.workloads[p.Owner.UID]; owner != nil {
		p.Owner.UID = owner.description.UID // One copy serves all its pods.
	}
	t.join(p, now)
}

func groupKey(namespace string, group *pods.Group) string {
	return group.Kind.Name + "/" + namespace + "/" + group.Name
}

// leaveOut reports a pod without a job, unless it is plainly no job's: a web server, say.
func (t *Tracker) leaveOut(p *pod, w *walk) {
	if w.stop == SkipMissingOwner {
		t.waitingPods[p] = struct{}{} // The owner is still welcome.
	}
	ownerIsJob := w.next.Kind != nil && !w.next.Kind.Link
	if p.skippedAs != "" || p.Phase.Ended() || !ownerIsJob && !p.WantsFabric() {
		return
	}
	owner := p.Details().Stranger
	switch {
	case ownerIsJob:
		// Only the UID of an unreadable owner is at hand, so a pod stands for it.
		owner = record.Workload{UID: w.next.UID, Kind: w.next.Kind.ID, Namespace: p.Namespace, Name: p.Name}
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

func (t *Tracker) placeWaiting(now time.Time) {
	late := map[*space]bool{}
	defer func() {
		for s := range late {
			t.announce(s)
		}
	}()
	for w := range t.waitingWorkloads {
		// A marker may have left its fate open, so one that waited in vain calls for another.
		if t.placeWorkload(w, now); w.job != nil && now.Sub(w.seen) >= patience {
			late[w.job.space] = true
		}
	}
	for p := range t.waitingPods {
		t.placePod(p, now)
		if p.gone && p.job == nil && now.Sub(p.seen) > tombstoneLife {
			t.forgetSkip(p)
			delete(t.waitingPods, p)
		}
	}
}

// placeAll tries everything in the space that has no job, as more or less can now be seen.
func (t *Tracker) placeAll(s *space, now time.Time) {
	for _, w := range t.workloads {
		if w.job == nil && t.spaceOf(w.description.Namespace) == s {
			t.placeWorkload(w, now)
		}
	}
	for _, p := range t.pods {
		if p.job == nil && t.spaceOf(p.Namespace) == s {
			t.placePod(p, now)
		}
	}
	t.placeWaiting(now)
}
