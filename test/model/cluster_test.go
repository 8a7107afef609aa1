package model

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	namespace = "ml"
	maxPods   = 5
)

// The status of a timedKind says when it was resumed and when it ended. That of an untimedKind does not.
func timedKind() record.Kind   { return record.Kind{Group: "batch", Name: "Job"} }
func untimedKind() record.Kind { return record.Kind{Group: "example.com", Name: "Training"} }
func stateKind() record.Kind   { return record.Kind{Group: "example.com", Name: "NodeState"} }

// cluster is the truth. It changes whether or not the collector is up. A method that
// changes it reports false if the change cannot happen now, and then does nothing.
type cluster struct {
	// workloads keeps the deleted ones too.
	workloads []*workload
	nodes     []*node
	serial    int
}

type workload struct {
	record.Workload
	status record.Status
	// pods keeps those that are gone too.
	pods []*record.Pod
}

type node struct {
	name                string
	stateGone, nodeGone bool
	// unknown is an empty status.
	unknown    bool
	interfaces []record.Interface
	// taken has the PCI addresses of the VFs that are in pods.
	taken map[string]bool
}

func (c *cluster) next() int {
	c.serial++
	return c.serial
}

func (c *cluster) newMAC() mac.Addr {
	serial := c.next()
	return mac.Addr{2, 0, 0, 0, byte(serial >> 8), byte(serial)}
}

// now is in whole seconds, like Kubernetes' times.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

func (c *cluster) submit(kind record.Kind, expectedPods int) {
	uid := fmt.Sprintf("job%c", 'A'+len(c.workloads))
	w := &workload{Workload: record.Workload{UID: uid, Name: "train-" + uid, Namespace: namespace, Kind: kind}}
	w.status = record.Status{ExpectedPods: expectedPods, StartTime: w.stamp()}
	c.workloads = append(c.workloads, w)
}

func (w *workload) stamp() time.Time {
	if w.Kind == timedKind() {
		return now()
	}
	return time.Time{}
}

// pod picks one of the pods that exist and match, or nil.
func (w *workload) pod(choice int, matches func(*record.Pod) bool) *record.Pod {
	pods := slices.DeleteFunc(slices.Clone(w.pods), func(p *record.Pod) bool { return p.Gone || !matches(p) })
	if len(pods) == 0 {
		return nil
	}
	return pods[choice%len(pods)]
}

func isPending(p *record.Pod) bool { return p.Phase == record.PodPending }
func isRunning(p *record.Pod) bool { return p.Phase == record.PodRunning }
func anyPod(*record.Pod) bool      { return true }

func (c *cluster) createPod(w *workload) *record.Pod {
	live := slices.DeleteFunc(slices.Clone(w.pods), func(p *record.Pod) bool { return p.Phase.Ended() })
	if !w.status.Active() || len(live) >= maxPods {
		return nil
	}
	name := fmt.Sprint("pod", c.next())
	p := &record.Pod{UID: name, Name: name, Phase: record.PodPending}
	w.pods = append(w.pods, p)
	return p
}

// startPod may leave the pod's NIC unresolved, for changeNICs to give later.
func (c *cluster) startPod(p *record.Pod, choice int) bool {
	if p == nil {
		return false
	}
	p.Phase, p.Start, p.Node, p.UnresolvedNICs = record.PodRunning, now(), fmt.Sprint("gpu-", choice%5), 1
	return choice%8 == 7 || c.changeNICs(p, 0)
}

// changeNICs replaces the pod's NICs, or adds one.
func (c *cluster) changeNICs(p *record.Pod, choice int) bool {
	if p == nil {
		return false
	}
	if choice%2 == 0 {
		p.MACs = nil
	}
	p.MACs, p.UnresolvedNICs = mac.NewSet(append(slices.Clone(p.MACs), c.newMAC())...), 0
	return true
}

func endPod(p *record.Pod, phase record.Phase) bool {
	if p == nil {
		return false
	}
	p.Phase, p.End = phase, now()
	return tearDown(p)
}

// tearDown erases a pod's NICs, as the CNI does.
func tearDown(p *record.Pod) bool {
	if p == nil {
		return false
	}
	p.MACs = nil
	return true
}

// evict asks for a pod's deletion. One that runs goes on until it ends or is removed.
func evict(p *record.Pod) bool {
	if p == nil {
		return false
	}
	p.Terminating = true
	return isRunning(p) || removePod(p)
}

func removePod(p *record.Pod) bool {
	if p == nil {
		return false
	}
	if !p.Phase.Ended() {
		p.Phase = record.PodRemoved
	}
	p.Terminating, p.Gone = true, true
	return true
}

func (w *workload) eachPod(change func(*record.Pod) bool) (changed bool) {
	for _, p := range w.pods {
		changed = !p.Gone && change(p) || changed
	}
	return changed
}

func (w *workload) suspend() bool {
	if !w.status.Active() {
		return false
	}
	w.status.Suspended, w.status.End = true, w.stamp()
	return true
}

func (w *workload) resume() bool {
	if !w.status.Suspended || w.status.Deleting {
		return false
	}
	w.status.Suspended, w.status.End, w.status.StartTime = false, time.Time{}, w.stamp()
	return true
}

// conclude may also replace one outcome with another.
func (w *workload) conclude(outcome record.State) bool {
	if w.status.Suspended || w.status.Deleted || w.status.Outcome == outcome {
		return false
	}
	w.status.Outcome, w.status.End = outcome, w.stamp()
	return true
}

// reopen turns a final status non-final.
func (w *workload) reopen() bool {
	if w.status.Outcome == "" || w.status.Deleting {
		return false
	}
	w.status.Outcome, w.status.End = "", time.Time{}
	return true
}

func (w *workload) delete(finalizer bool) bool {
	if w.status.Deleted {
		return false
	}
	w.status.Deleted = w.status.Deleting || !finalizer
	w.status.Deleting = true
	w.eachPod(evict)
	return true
}

func (c *cluster) provision(n *node) bool {
	if !n.stateGone && !n.nodeGone && !n.unknown {
		return false
	}
	if n.stateGone {
		n.interfaces, n.taken = nil, map[string]bool{}
		for i := range 3 {
			nic := record.Interface{Name: fmt.Sprint("eth", i), MAC: c.newMAC(), PCIAddress: fmt.Sprint("0000:01:00.", i)}
			if i > 0 {
				nic.Parent = "eth0"
			}
			n.interfaces = append(n.interfaces, nic)
		}
	}
	n.stateGone, n.nodeGone, n.unknown = false, false, false
	return true
}

func (c *cluster) changeInventory(n *node, choice int) bool {
	if n.stateGone {
		return false
	}
	nic := &n.interfaces[choice/4%len(n.interfaces)]
	switch choice % 4 {
	case 0:
		nic.MAC = c.newMAC()
	case 1:
		nic.IPs = []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, byte(c.next())})}
	case 2:
		slices.Reverse(n.interfaces)
	default:
		if nic.Parent == "" {
			return false
		}
		n.interfaces = slices.Delete(n.interfaces, choice/4%len(n.interfaces), choice/4%len(n.interfaces)+1)
	}
	return true
}

// moveVF puts a VF into a pod, or takes it back.
func (n *node) moveVF(choice int) bool {
	if n.stateGone {
		return false
	}
	nic := n.interfaces[choice%len(n.interfaces)]
	if nic.Parent == "" {
		return false
	}
	n.taken[nic.PCIAddress] = !n.taken[nic.PCIAddress]
	return true
}

func (n *node) snapshot() *record.NodeSnapshot {
	snapshot := &record.NodeSnapshot{Name: n.name, StateGone: n.stateGone, NodeGone: n.nodeGone}
	if n.stateGone {
		return snapshot
	}
	snapshot.Kind, snapshot.Namespace = stateKind(), namespace
	if n.unknown {
		return snapshot
	}
	for _, nic := range n.interfaces {
		if n.taken[nic.PCIAddress] {
			nic = record.Interface{PCIAddress: nic.PCIAddress, Parent: nic.Parent}
		}
		snapshot.Interfaces = append(snapshot.Interfaces, nic)
	}
	return snapshot
}
