package tracker

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// pod is a trimmed pod with its job.
type pod struct {
	*pods.Pod
	membership
	// claimed has the last known NICs of each of its claims that has been allocated.
	claimed map[string]nics.Attachments
	holding holding
	// skippedAs is the UID under which it is counted as left out, or nil.
	skippedAs *string
	// version is the first version of the job's snapshot that has the pod's last change.
	version uint32
	// gone is set once the object is deleted.
	gone       bool
	inNodePods bool
	// ownerless is set if it is one of its scope's ownerlessPods.
	ownerless bool
	// undecided is set while its owner may yet be seen.
	undecided bool
	// fromEvent is set unless it was first seen in a list. overlaps is that of record.Pod.
	fromEvent, overlaps bool
}

// PodHandler takes a watch of pods, given the watched links that lead to a kind of job. Pods that can be in no job are
// not kept at all, so the watch must be started anew when the links change.
func (t *Tracker) PodHandler(namespace string, reader *pods.Reader, links []*kinds.Kind) kube.Handler[*corev1.Pod, pods.Pod] {
	s := t.scopes[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setPodsBehind(s, s.pods.Restarted())
	t.breakWatermark(time.Now())
	return kube.Handler[*corev1.Pod, pods.Pod]{
		Trim: func(object *corev1.Pod) *pods.Pod {
			last := t.lastVersion(string(object.UID))
			if p := reader.Read(object, last, time.Now()); p != nil && (last != nil || t.mayBelong(p, links)) {
				return p
			}
			return nil
		},
		Changed: locked(t, func(next *pods.Pod, now time.Time) {
			t.putPod(next, now)
			t.forgetIfOnlyLeader(t.pods[next.UID])
		}),
		Deleted: locked(t, func(last *pods.Pod, now time.Time) {
			t.putPod(last, now)
			t.dropPod(t.pods[last.UID], now)
		}),
		Listed: locked(t, func(all []*pods.Pod, now time.Time) {
			// A list is in no order, and pods may own pods, so none gets a job until all are in.
			s.pods = kube.Stale
			t.breakWatermark(now)
			present := make(map[string]bool, len(all))
			for _, p := range all {
				present[p.UID] = true
				t.putPod(p, now)
			}
			for uid, p := range t.pods {
				if !present[uid] && t.scopeOf(p.Namespace) == s {
					t.dropPod(p, now)
				}
			}
			s.pods, s.podsListed = kube.Synced, now
			t.resync(s, now)
		}),
		Interrupted: locked(t, func(state kube.SyncState, _ time.Time) { t.setPodsBehind(s, state) }),
		Missing:     locked(t, func(since, _ time.Time) { t.breakWatermark(since) }),
	}
}

// mayBelong reports whether the pod can be in a job, or leads one. An owner that has not been seen may lead to a job.
// A Spark driver's executors may have ended before the first list. Any other pod is dropped with no report.
func (t *Tracker) mayBelong(p *pods.Pod, links []*kinds.Kind) bool {
	if p.Owner.IsPod || p.InGroup() || p.WantsFabric() || p.Owner.Kind != nil && !p.Owner.Kind.Link || p.MayLead && p.Phase.Ended() {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	owner := p.Owner
	for i := 0; i < maxOwners && slices.Contains(links, owner.Kind); i++ {
		above := t.workloads[owner.UID]
		if above == nil {
			return true
		}
		if owner = above.owner; owner.IsPod || owner.Kind != nil && !owner.Kind.Link {
			return true
		}
	}
	return t.leaders[p.UID] != nil || p.MayLead && t.scopeOf(p.Namespace).podsListed.IsZero()
}

// LinksListed reports whether each of the links has listed or failed.
// A list of pods that came before them would have to keep the pods of every Deployment.
func (t *Tracker) LinksListed(namespace string, links []*kinds.Kind) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !slices.ContainsFunc(links, func(kind *kinds.Kind) bool { return t.scopes[namespace].kinds[kind] == kube.Starting })
}

// lastVersion gives a pod that is kept, or nil. Only its Core can change once the lock is released.
func (t *Tracker) lastVersion(uid string) *pods.Pod {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.pods[uid]; p != nil {
		return p.Pod
	}
	return nil
}

func (t *Tracker) putPod(next *pods.Pod, now time.Time) {
	p := t.pods[next.UID]
	last := &pods.Pod{}
	if p == nil {
		p = &pod{membership: membership{firstSeen: now}, fromEvent: t.scopeOf(next.Namespace).pods == kube.Synced}
		t.pods[next.UID] = p
	} else {
		last = p.Pod
		next.CarryOver(last, now)
		// The old strings are shared with the map and with other pods, so keeping them saves a copy.
		if next.UID = last.UID; next.Owner == last.Owner {
			next.Owner = last.Owner
		}
	}
	next.NoteMissingNetwork(t.lacksNetwork)
	if next.Expire(now); next.Multus.NICs != last.Multus.NICs {
		next.Multus.NICs = t.networks.WithMasters(next.Multus.NICs, attachedAt(next, now))
	}
	if p.job != nil {
		p.job.lostOwner = p.job.lostOwner || last.Owner.Known() && !next.Owner.Known()
		if len(next.Multus.MACs) < len(last.Multus.MACs) && last.Start != 0 {
			t.keepSnapshot(p.job, now) // The finish lists the NIC that the pod has given up.
		}
	}
	p.Pod = next
	t.leaderChanged(p)
	changed := !next.Equal(last)
	if changed {
		t.updateClaims(p, last.Extras().Claims)
		t.ownerlessChanged(p)
	}
	if changed || next.Sandbox != last.Sandbox {
		t.attachmentsChanged(p)
		t.noteHolding(p, now)
	}
	if p.job == nil {
		t.assignIfSynced(p, now)
		return
	}
	t.reportPod(p, last, now)
	if changed {
		p.job.countPending(last, -1)
		p.job.countPending(next, +1)
		t.podChanged(p)
	}
}

func (t *Tracker) assignIfSynced(p *pod, now time.Time) {
	if s := t.scopeOf(p.Namespace); s.ready && s.pods == kube.Synced {
		t.assignPod(p, now)
	}
}

func (t *Tracker) podChanged(p *pod) {
	p.job.unsettle(p)
	t.jobChanged(p.job)
	p.version = p.job.backlog.version
}

func (t *Tracker) dropPod(p *pod, now time.Time) {
	delete(t.pods, p.UID)
	t.releaseClaims(p, p.Extras().Claims)
	if p.job != nil {
		p.job.countPending(p.Pod, -1)
	}
	if p.gone = true; !p.Expire(now) && !p.Phase.Ended() {
		p.Phase, p.End = p.PhaseOnceDeleted(), pods.UnixTimeOf(now)
	}
	t.leaderChanged(p)
	t.ownerlessChanged(p)
	t.attachmentsChanged(p)
	t.noteHolding(p, now)
	if p.job == nil {
		// If it waits for its owner, it stays in waitingPods: a short job's pod can be deleted before its workload is seen.
		if t.forgetSkip(p); !t.scopeOf(p.Namespace).ready {
			t.scopeOf(p.Namespace).departed = append(t.scopeOf(p.Namespace).departed, p)
		}
		return
	}
	if states := p.Extras().States; len(states) > 0 {
		t.queuePodEvent(p, record.PodDetail{Name: p.Name, UID: p.UID, Node: p.Node, State: "deleted"}, now)
	}
	t.podChanged(p)
}

// reportPod reports a pod's new unusable values, and queues its pod events.
func (t *Tracker) reportPod(p *pod, last *pods.Pod, now time.Time) {
	if p.Extra == nil {
		return
	}
	before := last.Extras()
	t.reportSkippedValues(p.Describe(), before.Skipped, p.Extra.Skipped)
	if p.job.root == nil {
		p.job.warned = t.reportUnusable(p.Describe(), p.Extra.Meta.Errors, p.job.warned)
	}
	for _, state := range p.Extra.States {
		// What the first list shows is not a change.
		if p.job.scope.ready && !slices.Contains(before.States, state) {
			t.queuePodEvent(p, state, now)
		}
	}
}

func (t *Tracker) queuePodEvent(p *pod, state record.PodDetail, now time.Time) {
	j := p.job
	if len(j.backlog.podEvents) >= maxPodEvents {
		t.settings.Reporter.SkippedValues(p.Describe(), "over_limit", 1)
		return
	}
	t.lastPodEvent = record.NextTime(t.lastPodEvent, now)
	j.backlog.podEvents = append(j.backlog.podEvents, podEvent{at: t.lastPodEvent, state: state})
	t.jobs[j.key] = j
	t.settings.Schedule(Key{job: j}, keyqueue.CoalesceDelay)
}
