package model

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	maxLivePods = 4
	gracePeriod = 30 * time.Second
)

type pod struct {
	uid      string
	workload *workload
	run      *run
	// ownerUID is the workload's, or that of a child of it.
	ownerUID string
	node     *node
	phase    corev1.PodPhase
	// started is zero if it never ran. The other times are never until they are known.
	created, started, finished, deletionTimestamp, removed time.Time
	// startTime is when its node took it, as its status has it. That is before started if it got a VF while Pending.
	startTime time.Time
	// attachments keeps those that it gave up too. It has only those that it ran with, since CloudVision is told of no others.
	attachments []*attachment
	// early is the VF that it has while Pending, until it runs.
	early *attachment
}

// attachment is a pod's use of a VF.
type attachment struct {
	nic
	attached time.Time
	// annotated is when the pod's annotation showed it, from the pod's running on.
	annotated interval
	// givenUp is set if the pod let it go and went on running.
	givenUp bool
	// handedOver is set if an open run of another workload had the VF last.
	handedOver bool
}

func (p *pod) exists() bool      { return p.removed.Equal(never) }
func (p *pod) live() bool        { return p.exists() && p.finished.Equal(never) }
func (p *pod) placed() bool      { return p.node != nil }
func (p *pod) ran() bool         { return !p.started.IsZero() }
func (p *pod) pending() bool     { return p.live() && !p.ran() }
func (p *pod) running() bool     { return p.live() && p.ran() }
func (p *pod) terminating() bool { return !p.deletionTimestamp.Equal(never) }
func (p *pod) undisturbed() bool { return p.running() && !p.terminating() }

func (p *pod) allAttachments() []*attachment {
	if p.early != nil {
		return []*attachment{p.early}
	}
	return p.attachments
}

// released is when the pod stopped holding its node and NICs for CloudVision, or will.
func (p *pod) released() time.Time {
	return earlier(p.finished, earlier(p.deletionTimestamp, p.removed))
}
func (p *pod) holding() bool { return p.ran() && p.released().After(time.Now()) }

// visible is when the cluster showed that the pod had run, and for which workload.
func (p *pod) visible() interval { return interval{p.started, p.removed}.intersect(p.workload.exists) }

func (c *cluster) eachPod(w *workload, matches func(*pod) bool, change func(*pod) bool) (changed bool) {
	for _, p := range filter(podsOf(w.runs...), matches) {
		changed = change(p) || changed
	}
	return changed
}

func (c *cluster) createPod(w *workload) *pod {
	r := last(w.runs)
	if !w.active() || len(filter(r.pods, func(p *pod) bool { return p.live() && !p.terminating() })) >= maxLivePods {
		return nil
	}
	p := &pod{
		uid: fmt.Sprint("pod", c.nextSerial()), workload: w, run: r, ownerUID: w.uid, phase: corev1.PodPending,
		created: time.Now(), finished: never, deletionTimestamp: never, removed: never,
	}
	if !w.kind.child.Empty() {
		p.ownerUID = fmt.Sprintf("%s-child%d.%d", w.uid, len(w.runs), len(r.pods)%2)
		if !slices.Contains(r.children, p.ownerUID) {
			r.children = append(r.children, p.ownerUID)
			c.put(w.child(r, p.ownerUID))
		}
	}
	r.pods = append(r.pods, p)
	c.put(p.object())
	return p
}

// preparePod gives a pod a node and a VF while it stays Pending, as for an image pull or an init container.
func (c *cluster) preparePod(p *pod, choice int) bool {
	n := pick(choice, c.nodes...)
	if free := c.freeVFs(n, p.workload); len(free) > 0 {
		v := pick(c.nextSerial(), free...)
		p.node, p.startTime, p.early, v.holder = n, time.Now(), newAttachment(p, v), p
		c.put(p.object())
		c.publish(n)
	}
	return true
}

// startPod leaves the NIC of a pod that was not prepared unresolved, until attachVF.
func (c *cluster) startPod(p *pod, choice int) bool {
	p.phase, p.started = corev1.PodRunning, time.Now()
	if p.placed() {
		p.early.annotated = fromNow()
		p.attachments, p.early = []*attachment{p.early}, nil
		p.node.vfs[slices.IndexFunc(p.node.vfs, func(v *vf) bool { return v.holder == p })].lastHolder = p
	} else {
		p.node, p.startTime = pick(choice, c.nodes...), p.started
	}
	c.put(p.object())
	return true
}

func (c *cluster) freeVFs(n *node, w *workload) []*vf {
	return filter(n.vfs, func(v *vf) bool { return v.holder == nil && (c.handsOver || !v.leftByOpenRun(w)) })
}

// attachVF gives the pod one more of its node's VFs, or one in place of those that it has.
func (c *cluster) attachVF(p *pod, replace bool) bool {
	free := c.freeVFs(p.node, p.workload)
	if len(free) == 0 || !p.run.active.open() {
		return false
	}
	if replace {
		for _, a := range p.attachments {
			a.annotated.close()
			a.givenUp = true
		}
		p.node.detachVFs(p)
	}
	return c.attach(p, pick(c.nextSerial(), free...))
}

func newAttachment(p *pod, v *vf) *attachment {
	return &attachment{nic: v.nic, attached: time.Now(), annotated: fromNow(), handedOver: v.leftByOpenRun(p.workload)}
}

func (c *cluster) attach(p *pod, v *vf) bool {
	p.attachments = append(p.attachments, newAttachment(p, v))
	v.holder, v.lastHolder = p, p
	c.put(p.object())
	c.publish(p.node)
	return true
}

// eraseAnnotation is what an old Multus does when a pod is torn down.
func (c *cluster) eraseAnnotation(p *pod) bool {
	for _, a := range p.attachments {
		a.annotated.close()
	}
	c.put(p.object())
	return true
}

func (c *cluster) finishPod(p *pod, phase corev1.PodPhase) bool {
	p.phase, p.finished = phase, time.Now()
	c.put(p.object())
	p.node.detachVFs(p)
	c.publish(p.node)
	return true
}

// evict asks for a pod's deletion. One that runs stays until it is removed, even past its deletionTimestamp.
func (c *cluster) evict(p *pod) bool {
	if !p.running() {
		return c.removePod(p)
	}
	if p.terminating() {
		return false
	}
	p.deletionTimestamp = wholeSeconds(time.Now()).Add(gracePeriod)
	c.put(p.object())
	return true
}

func (c *cluster) removePod(p *pod) bool {
	p.removed = time.Now()
	c.delete(p.object())
	if p.placed() {
		p.node.detachVFs(p)
		c.publish(p.node)
	}
	return true
}

// allocation gives its node, and every MAC that it has had.
func (p *pod) allocation() (all allocation) {
	if p.ran() {
		all = append(all, p.node.name)
	}
	for _, a := range p.attachments {
		all = append(all, a.mac)
	}
	return all
}

func (p *pod) String() string {
	if p.early != nil {
		return fmt.Sprint(p.uid, " of ", p.workload.uid, ", Pending with ", allocation{p.node.name, p.early.mac})
	}
	return fmt.Sprint(p.uid, " of ", p.workload.uid, " ", p.allocation())
}
