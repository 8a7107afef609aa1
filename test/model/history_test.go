package model

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"pgregory.net/rapid"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
)

// history is drawn whole before it is played. Any step may be left out of it, which lets rapid shrink it.
type history struct {
	byNode bool
	steps  []step
}

type step struct {
	action action
	// target picks a workload or a node, and choice settles whatever else the action leaves open.
	target, choice int
	// coalesced keeps the receiver from sending right after the step.
	coalesced bool
}

// action is something that may happen. do reports false if it cannot happen now.
type action struct {
	name   string
	weight int
	do     func(*world, step) bool
}

func drawHistory(t *rapid.T) history {
	var weighted []action
	for _, a := range slices.Concat(podActions(), workloadActions(), nodeActions(), processActions(), faultActions()) {
		weighted = append(weighted, slices.Repeat([]action{a}, a.weight)...)
	}
	h := history{byNode: rapid.IntRange(0, 3).Draw(t, "allocation") == 3}
	seeds := rapid.Uint64()
	t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) {
		// Rapid's integers favour small values, which would undo the weights. As seeds, they give even choices.
		random := rand.New(rand.NewPCG(seeds.Draw(t, "seed"), seeds.Draw(t, "seed")))
		h.steps = append(h.steps, step{
			action: weighted[random.IntN(len(weighted))],
			target: random.IntN(2), choice: random.IntN(96), coalesced: random.IntN(4) == 0,
		})
	}})
	return h
}

func pick[T any](choice int, options ...T) T { return options[choice%len(options)] }

// onWorkload aims at one of the two newest workloads.
func onWorkload(change func(c *cluster, w *workload, choice int) bool) func(*world, step) bool {
	return func(w *world, s step) bool {
		return change(w.cluster, w.cluster.workloads[len(w.cluster.workloads)-1-s.target], s.choice)
	}
}

func onNode(change func(c *cluster, n *node, choice int) bool) func(*world, step) bool {
	return func(w *world, s step) bool { return change(w.cluster, w.cluster.nodes[s.target], s.choice) }
}

func always(change func(w *world, choice int)) func(*world, step) bool {
	return func(w *world, s step) bool {
		change(w, s.choice)
		return true
	}
}

func podActions() []action {
	return []action{
		{"a pod is created and runs", 20, onWorkload(func(c *cluster, w *workload, choice int) bool {
			return c.startPod(c.createPod(w), choice)
		})},
		{"a pod is created", 4, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.createPod(w) != nil })},
		{"a pending pod runs", 6, onWorkload(func(c *cluster, w *workload, choice int) bool {
			return c.startPod(w.pod(choice, isPending), choice)
		})},
		{"a pod's NICs change", 4, onWorkload(func(c *cluster, w *workload, choice int) bool {
			return c.changeNICs(w.pod(choice/2, isRunning), choice)
		})},
		{"a pod's NICs are erased", 2, onWorkload(func(_ *cluster, w *workload, choice int) bool {
			return tearDown(w.pod(choice, func(p *record.Pod) bool { return p.Terminating }))
		})},
		{"a pod ends", 6, onWorkload(func(_ *cluster, w *workload, choice int) bool {
			return endPod(w.pod(choice/2, isRunning), pick(choice, record.PodSucceeded, record.PodFailed))
		})},
		{"a pod is evicted", 2, onWorkload(func(_ *cluster, w *workload, choice int) bool { return evict(w.pod(choice, anyPod)) })},
		{"a pod is removed", 4, onWorkload(func(_ *cluster, w *workload, choice int) bool { return removePod(w.pod(choice, anyPod)) })},
		{"a pod is replaced", 3, onWorkload(func(c *cluster, w *workload, choice int) bool {
			if !removePod(w.pod(choice, isRunning)) {
				return false
			}
			c.startPod(c.createPod(w), choice)
			return true
		})},
		{"all pods are removed", 2, onWorkload(func(_ *cluster, w *workload, _ int) bool { return w.eachPod(removePod) })},
	}
}

func workloadActions() []action {
	return []action{
		{"a workload is submitted", 6, func(w *world, s step) bool {
			if !w.cluster.workloads[len(w.cluster.workloads)-2].status.Deleting && s.choice < 90 || len(w.cluster.workloads) == 26 {
				return false
			}
			w.cluster.submit(pick(s.target, timedKind(), untimedKind()), s.choice%3)
			return true
		}},
		{"a workload is suspended, and its pods evicted", 5, onWorkload(func(_ *cluster, w *workload, _ int) bool {
			if !w.suspend() {
				return false
			}
			w.eachPod(evict)
			return true
		})},
		{"a workload is suspended, and its pods left alone", 2, onWorkload(func(_ *cluster, w *workload, _ int) bool { return w.suspend() })},
		{"a workload is resumed", 14, onWorkload(func(_ *cluster, w *workload, _ int) bool { return w.resume() })},
		{"a workload gets an outcome", 5, onWorkload(func(_ *cluster, w *workload, choice int) bool {
			return w.conclude(pick(choice, record.Completed, record.Failed))
		})},
		{"a final status turns non-final", 8, onWorkload(func(_ *cluster, w *workload, _ int) bool { return w.reopen() })},
		{"a workload is deleted", 3, onWorkload(func(_ *cluster, w *workload, choice int) bool { return w.delete(choice%4 == 3) })},
	}
}

func nodeActions() []action {
	return []action{
		{"a node reports", 3, onNode(func(c *cluster, n *node, _ int) bool { return c.provision(n) })},
		{"an inventory changes", 3, onNode((*cluster).changeInventory)},
		{"a VF goes into a pod or comes back", 3, onNode(func(_ *cluster, n *node, choice int) bool { return n.moveVF(choice) })},
		{"a node's status is emptied", 1, onNode(func(_ *cluster, n *node, _ int) bool {
			n.unknown = true
			return !n.stateGone
		})},
		{"a node's state object, its Node or both are deleted", 2, onNode(func(_ *cluster, n *node, choice int) bool {
			n.stateGone, n.nodeGone = n.stateGone || choice%3 != 0, n.nodeGone || choice%3 != 1
			return true
		})},
	}
}

func processActions() []action {
	return []action{
		{"time has passed", 12, always(func(w *world, choice int) {
			w.send()
			w.sleep(pick(choice, 3*time.Second, 9*time.Second, 12*time.Second, 12*time.Second, time.Minute, retention+time.Second))
		})},
		{"the collector is killed", 3, func(w *world, _ step) bool { return w.kill() }},
		{"the collector is stopped", 2, func(w *world, _ step) bool { return w.stop() }},
		{"the collector starts", 10, func(w *world, _ step) bool { return w.start(record.Kind{}) }},
		{"the collector starts, and may not list one kind", 2, func(w *world, s step) bool {
			return w.start(pick(s.target, timedKind(), untimedKind()))
		}},
		{"the collector restarts", 2, func(w *world, _ step) bool { return w.stop() && w.start(record.Kind{}) }},
		{"all snapshots are repeated", 2, func(w *world, _ step) bool {
			if w.receiver != nil {
				w.receiver.repeat()
			}
			return w.receiver != nil
		}},
		{"an old batch arrived again", 2, func(w *world, s step) bool { return w.replay(s.choice) }},
		{"CloudVision was checked", 2, always(func(w *world, _ int) { w.settleAndCheck() })},
	}
}

func faultActions() []action {
	return []action{
		{"a crash awaits a coming write", 5, always(func(w *world, choice int) { w.collector.disk.lightFuse(1+choice/2%8, choice%2 == 1) })},
		{"the disk is full", 2, always(func(w *world, choice int) {
			both := []component.Kind{component.KindProcessor, component.KindExporter}
			w.collector.disk.fill(pick(choice, both, both[:1], both[1:])...)
		})},
		{"the pipeline refuses records", 2, always(func(w *world, choice int) { w.collector.tap.refuse(pick(choice, refuseFirst, refuseAfter)) })},
		{"CloudVision fails", 4, always(func(w *world, choice int) {
			w.collector.sim.SetFault(pick(choice,
				cvsim.Down(), cvsim.LostReply(), cvsim.Status(http.StatusServiceUnavailable, 0), cvsim.Slow(5*time.Second),
				cvsim.Status(http.StatusTooManyRequests, 20*time.Second), cvsim.LostReply(), cvsim.Hang(), cvsim.HTMLPage()))
		})},
		{"the token is refused", 1, always(func(w *world, _ int) { w.collector.sim.SetToken("another") })},
		{"all faults end", 7, always(func(w *world, _ int) { w.endFaults() })},
	}
}
