package tracker

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// pod is a trimmed pod with its place among the others.
type pod struct {
	*pods.Pod
	placement
	// claimed has the last known NICs of each of its claims that has been allocated.
	claimed map[string]nics.Attachments
	// skippedAs is the UID under which it is counted as left out.
	skippedAs string
	// gone is set once the object is deleted, and farewell once a snapshot that says so is on its way.
	gone, farewell bool
}

func (p *pod) description() record.Workload {
	return record.Workload{UID: p.UID, Name: p.Name, Namespace: p.Namespace, Kind: record.Kind{Name: "Pod"}}
}

// PodHandler takes a watch of pods, given the links that are watched. Pods that can be no job's are
// not kept at all, so the watch must be started anew when the links change.
func (t *Tracker) PodHandler(namespace string, reader *pods.Reader, links []*kinds.Kind) kube.Handler[*corev1.Pod, pods.Pod] {
	s := t.spaces[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	s.pods = s.pods.restarted()
	return kube.Handler[*corev1.Pod, pods.Pod]{
		Trim: func(object *corev1.Pod) *pods.Pod {
			last := t.lastForm(string(object.UID))
			if p := reader.Read(object, last, time.Now()); p != nil && (last != nil || mayBelong(p, links)) {
				return p
			}
			return nil
		},
		Changed: locked(t, t.putPod),
		Deleted: locked(t, func(last *pods.Pod, now time.Time) {
			t.putPod(last, now)
			t.dropPod(t.pods[last.UID], now)
		}),
		Listed: locked(t, func(all []*pods.Pod, now time.Time) {
			// A list is in no order, and pods may own pods, so none is placed until all are in.
			s.pods = stale
			present := make(map[string]bool, len(all))
			for _, p := range all {
				present[p.UID] = true
				t.putPod(p, now)
			}
			for uid, p := range t.pods {
				if !present[uid] && t.spaceOf(p.Namespace) == s {
					t.dropPod(p, now)
				}
			}
			s.pods, s.podsListed = listed, now
			t.review(s, now)
		}),
		Stale: locked(t, func(error, time.Time) { s.pods = stale }),
	}
}

func mayBelong(p *pods.Pod, links []*kinds.Kind) bool {
	if kind := p.Owner.Kind; kind != nil && (!kind.Link || slices.Contains(links, kind)) {
		return true
	}
	return p.Owner.IsPod || p.Details().Group != nil || p.WantsFabric()
}

// lastForm gives a pod that is kept, or nil. Only its Facts may change once the lock is released.
func (t *Tracker) lastForm(uid string) *pods.Pod {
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
		p = &pod{placement: placement{seen: now}}
		t.pods[next.UID] = p
	} else {
		last = p.Pod
		next.Follow(last, now)
		// The old copies are shared with the map and with other pods.
		if next.UID = last.UID; next.Owner == last.Owner {
			next.Owner = last.Owner
		}
	}
	next.Expire(now)
	p.Pod = next
	changed := !next.Same(last)
	if changed {
		t.followClaims(p, last.Details().Claims)
	}

	if p.job == nil {
		if s := t.spaceOf(p.Namespace); s.ready && s.pods == listed {
			t.placePod(p, now)
		}
		return
	}
	t.reportOn(p, last, now)
	if changed {
		p.job.countPending(last, -1)
		p.job.countPending(next, +1)
		t.touch(p.job)
	}
}

// join adds a pod to the job that it was placed in.
func (t *Tracker) join(p *pod, now time.Time) {
	p.job.pods = append(p.job.pods, p)
	p.job.countPending(p.Pod, +1)
	t.reportOn(p, &pods.Pod{}, now)
	t.touch(p.job)
}

func (t *Tracker) dropPod(p *pod, now time.Time) {
	delete(t.pods, p.UID)
	t.releaseClaims(p, p.Details().Claims)
	if p.job != nil {
		p.job.countPending(p.Pod, -1)
	}
	if p.gone = true; !p.Expire(now) && !p.Phase.Ended() {
		p.Phase, p.End = record.PodRemoved, pods.SecondsOf(now)
	}
	if p.job == nil {
		// If it is waiting for its owner, it goes on waiting: the job may have been that short.
		t.forgetSkip(p)
		return
	}
	if states := p.Details().States; len(states) > 0 {
		t.queuePodEvent(p, record.PodDetail{Name: p.Name, UID: p.UID, Node: p.Node, State: "deleted"}, now)
	}
	t.touch(p.job)
}

// reportOn tells of what is new in a pod besides its part in the snapshot.
func (t *Tracker) reportOn(p *pod, last *pods.Pod, now time.Time) {
	if p.Rare == nil {
		return
	}
	before := last.Details()
	t.reportFlaws(p.description(), before.Flaws, p.Rare.Flaws)
	if group := p.Rare.Group; group != nil && p.job.root == nil {
		p.job.warned = t.warnOnce(p.description(), group.Traits.Failures, p.job.warned)
	}
	for _, state := range p.Rare.States {
		// What the first list shows is not a change.
		if p.job.space.ready && !slices.Contains(before.States, state) {
			t.queuePodEvent(p, state, now)
		}
	}
}

func (t *Tracker) reportFlaws(object record.Workload, before, after nics.Flaws) {
	for flaw, count := range after {
		if count > before[flaw] {
			t.settings.Reporter.SkippedValues(object, nics.Flaw(flaw).String(), int(count-before[flaw]))
		}
	}
}

// maxPodEvents bounds what one job keeps while the consumer refuses: the start-up of a few thousand pods.
const maxPodEvents = 20_000

func (t *Tracker) queuePodEvent(p *pod, state record.PodDetail, now time.Time) {
	j := p.job
	if len(j.podEvents) >= maxPodEvents {
		t.settings.Reporter.SkippedValues(p.description(), "over_limit", 1)
		return
	}
	t.lastPodEvent = record.NextTime(t.lastPodEvent, now)
	j.podEvents = append(j.podEvents, podEvent{at: t.lastPodEvent, state: state})
	t.jobs[j.key] = j
	t.settings.Schedule(Task{job: j}, coalesceDelay)
}

// compareAge orders the pods of a group.
func compareAge(a, b *pod) int {
	return cmp.Or(cmp.Compare(a.Rare.Group.Created, b.Rare.Group.Created), cmp.Compare(a.UID, b.UID))
}
