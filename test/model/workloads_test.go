package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

type workload struct {
	uid  string
	kind *kind
	size int
	// exists ends when the object is gone, which a finalizer can put off.
	exists interval
	runs   []*run
	// orphaned is set if it was deleted without its pods. Its last run then stays open.
	orphaned bool

	// These make the status.
	outcome           record.State
	suspended         bool
	resumed, stopped  time.Time
	deletionTimestamp time.Time
}

// run is one stretch in which a workload is active. It takes a number only if one of its pods runs.
type run struct {
	active interval
	// afterSuspension is set if a resume began it.
	afterSuspension bool
	// pods keeps those that are gone too.
	pods []*pod
	// children has the UIDs of the objects between the workload and these pods.
	children []string
	// endings has the true one first. Then come those that took its place in the cluster: another outcome, or deletion.
	endings []*ending
}

type ending struct {
	state record.State
	shown interval
	// timed is set if the status names the time.
	timed bool
}

func (w *workload) name() string  { return "train-" + w.uid }
func (w *workload) active() bool  { return last(w.runs).active.open() && !w.orphaned }
func (w *workload) deleted() bool { return !w.deletionTimestamp.IsZero() }

// uids gives those that its jobs may have: where an owner cannot be read, a child or a pod stands for it.
func (w *workload) uids() []string {
	uids := []string{w.uid}
	for _, r := range w.runs {
		uids = append(uids, r.children...)
		for _, p := range r.pods {
			uids = append(uids, p.uid)
		}
	}
	return uids
}

func podsOf(runs ...*run) (pods []*pod) {
	for _, r := range runs {
		pods = append(pods, r.pods...)
	}
	return pods
}

// end closes the last run, or replaces the ending that the cluster shows for it.
func (w *workload) end(state record.State, timed bool) {
	r := last(w.runs)
	if r.active.close(); len(r.endings) > 0 {
		last(r.endings).shown.close()
	}
	r.endings = append(r.endings, &ending{state: state, shown: fromNow(), timed: timed})
}

func (c *cluster) submit(k *kind, size int) *workload {
	w := &workload{
		uid: fmt.Sprint(k.gvk.Kind, c.nextSerial()), kind: k, size: size,
		exists: fromNow(), resumed: time.Now(), runs: []*run{{active: fromNow()}},
	}
	if c.workloads = append(c.workloads, w); k.content != nil {
		c.put(w.object())
	}
	return w
}

// putStatus writes a workload, and the children of a run that has ended.
func (c *cluster) putStatus(w *workload, ended *run) {
	c.put(w.object())
	for _, uid := range ended.children {
		c.put(w.child(ended, uid))
	}
}

// suspend always stops a pod, if any has run. A suspension that stops none is not covered.
func (c *cluster) suspend(w *workload) bool {
	pods := last(w.runs).pods
	if !w.active() || !w.kind.hasStatus || slices.ContainsFunc(pods, (*pod).ran) && !slices.ContainsFunc(pods, (*pod).undisturbed) {
		return false
	}
	w.suspended, w.stopped = true, time.Now()
	w.end(record.Cancelled, w.kind.hasEndTime)
	c.putStatus(w, last(w.runs))
	c.eachPod(w, (*pod).live, c.evict)
	return true
}

// conclude leaves running pods alone. It may also replace one outcome with another.
func (c *cluster) conclude(w *workload, outcome record.State) bool {
	if !w.kind.hasStatus || w.suspended || w.deleted() || w.outcome == outcome {
		return false
	}
	w.outcome, w.stopped = outcome, time.Now()
	w.end(outcome, w.kind.hasEndTime)
	c.putStatus(w, last(w.runs))
	c.eachPod(w, (*pod).pending, c.evict)
	return true
}

// reactivate resumes a suspended workload, or turns a final status non-final.
func (c *cluster) reactivate(w *workload) bool {
	if w.active() || w.deleted() {
		return false
	}
	c.eachPod(w, (*pod).live, c.evict)
	last(last(w.runs).endings).shown.close()
	w.runs = append(w.runs, &run{active: fromNow(), afterSuspension: w.suspended})
	if w.suspended {
		w.resumed = time.Now()
	}
	w.suspended, w.outcome = false, ""
	c.putStatus(w, w.runs[len(w.runs)-2])
	return true
}

// deleteWorkload leaves the object in place if it has a finalizer. A second call removes it.
func (c *cluster) deleteWorkload(w *workload, finalizer bool) bool {
	switch {
	case !w.exists.open():
		return false
	case finalizer && !w.deleted() && w.kind.content != nil:
		if w.deletionTimestamp = time.Now(); w.active() {
			w.end(record.Cancelled, false)
		}
		c.putStatus(w, last(w.runs))
	default:
		w.deletionTimestamp = time.Now()
		w.exists.close()
		w.end(record.Cancelled, false)
		if w.kind.content != nil {
			c.delete(w.object())
		}
		for _, r := range w.runs {
			for _, uid := range r.children {
				c.delete(w.child(r, uid))
			}
		}
	}
	c.eachPod(w, (*pod).exists, c.evict)
	return true
}

// orphan deletes a workload as the garbage collector does for propagationPolicy: Orphan.
func (c *cluster) orphan(w *workload) bool {
	if !w.active() || w.kind.content == nil || !w.kind.child.Empty() {
		return false
	}
	w.orphaned, w.deletionTimestamp = true, time.Now()
	c.put(w.object())
	for _, p := range filter(podsOf(w.runs...), (*pod).exists) {
		c.put(p.object())
	}
	w.exists.close()
	c.delete(w.object())
	return true
}

// preempt does what Volcano does: the victim's pods are replaced by pending ones, and the other workload's get their VFs.
func (c *cluster) preempt(victim, by *workload) bool {
	holders := filter(last(victim.runs).pods, func(p *pod) bool { return p.running() && len(p.attachments) > 0 })
	if !victim.active() || !by.active() || len(holders) == 0 {
		return false
	}
	for _, old := range holders {
		vfs := filter(old.node.vfs, func(v *vf) bool { return v.holder == old })
		c.removePod(old)
		c.createPod(victim)
		if p := c.createPod(by); p != nil {
			c.startPod(p, slices.Index(c.nodes, old.node))
			c.attach(p, vfs[0])
		}
	}
	return true
}
