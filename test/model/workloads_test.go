package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxIdle is the longest that an active workload holds no NIC. The end of a run that stays idle is not covered.
const maxIdle = 4 * time.Minute

type workload struct {
	uid  string
	kind *kind
	size int
	// exists ends when the object is gone, which a finalizer can put off.
	exists interval
	runs   []*run
	// childJobs has the UIDs of the Jobs that a JobSet has made.
	childJobs []string
	// lastBusy is the last time at which a pod was known to hold a NIC, or zero.
	lastBusy time.Time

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
func (w *workload) active() bool  { return last(w.runs).active.open() }
func (w *workload) deleted() bool { return !w.deletionTimestamp.IsZero() }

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
	c.workloads = append(c.workloads, w)
	c.put(w.object())
	return w
}

// suspend always stops a pod, if any has run. A suspension that stops none is not covered.
func (c *cluster) suspend(w *workload) bool {
	pods := last(w.runs).pods
	if !w.active() || slices.ContainsFunc(pods, (*pod).ran) && !slices.ContainsFunc(pods, (*pod).undisturbed) {
		return false
	}
	w.suspended, w.stopped = true, time.Now()
	w.end(record.Cancelled, w.kind.hasEndTime)
	c.put(w.object())
	c.eachPod(w, (*pod).live, c.evict)
	return true
}

// conclude leaves running pods alone. It may also replace one outcome with another.
func (c *cluster) conclude(w *workload, outcome record.State) bool {
	if w.suspended || w.deleted() || w.outcome == outcome {
		return false
	}
	w.outcome, w.stopped = outcome, time.Now()
	w.end(outcome, w.kind.hasEndTime)
	c.put(w.object())
	c.eachPod(w, (*pod).pending, c.evict)
	return true
}

// reactivate resumes a suspended workload, or turns a final status non-final.
func (c *cluster) reactivate(w *workload) {
	c.eachPod(w, (*pod).live, c.evict)
	last(last(w.runs).endings).shown.close()
	w.runs = append(w.runs, &run{active: fromNow(), afterSuspension: w.suspended})
	if w.suspended {
		w.resumed = time.Now()
	}
	w.suspended, w.outcome = false, ""
	c.put(w.object())
}

// deleteWorkload leaves the object in place if it has a finalizer. A second call removes it.
func (c *cluster) deleteWorkload(w *workload, finalizer bool) bool {
	switch {
	case !w.exists.open():
		return false
	case finalizer && !w.deleted():
		if w.deletionTimestamp = time.Now(); w.active() {
			w.end(record.Cancelled, false)
		}
		c.put(w.object())
	default:
		w.deletionTimestamp = time.Now()
		w.exists.close()
		w.end(record.Cancelled, false)
		c.delete(w.object())
		for _, uid := range w.childJobs {
			c.delete(w.childJob(uid))
		}
	}
	c.eachPod(w, (*pod).exists, c.evict)
	return true
}

// replaceMissingPods gives a pod to each workload that would otherwise be idle for more than maxIdle at the given time.
func (c *cluster) replaceMissingPods(at time.Time) (replaced []*pod) {
	for _, w := range c.workloads {
		if slices.ContainsFunc(last(w.runs).pods, func(p *pod) bool { return p.undisturbed() && len(p.attachments) > 0 }) {
			w.lastBusy = time.Now()
		} else if w.active() && !w.lastBusy.IsZero() && at.Sub(w.lastBusy) > maxIdle {
			if p := c.createPod(w); p != nil && c.startPod(p, c.nextSerial()) && c.attachVF(p, false) {
				replaced = append(replaced, p)
			}
		}
	}
	return replaced
}
