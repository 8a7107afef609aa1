package model

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// action is something that may happen in a step.
type action struct {
	name   string
	weight int
	do     actionFunc
}

// actionFunc names what it acted on, for the transcript. It reports false if it cannot happen now.
type actionFunc func(*simulation, step) (subject string, done bool)

// target gives one of the two newest workloads.
func (s *simulation) target(next step) *workload {
	return s.cluster.workloads[len(s.cluster.workloads)-1-next.target%2]
}

func onWorkload(change func(c *cluster, w *workload, choice int) bool) actionFunc {
	return func(s *simulation, next step) (string, bool) {
		return s.target(next).uid, change(s.cluster, s.target(next), next.choice)
	}
}

func onPod(matches func(*pod) bool, change func(c *cluster, p *pod, choice int) bool) actionFunc {
	return func(s *simulation, next step) (string, bool) {
		pods := filter(podsOf(s.target(next).runs...), matches)
		if len(pods) == 0 {
			return "", false
		}
		p := pick(next.choice/8, pods...)
		done := change(s.cluster, p, next.choice)
		return p.String(), done
	}
}

func onNewPod(change func(c *cluster, p *pod, choice int) bool) actionFunc {
	return func(s *simulation, next step) (string, bool) {
		return s.withNewPod(s.target(next), next, change)
	}
}

func (s *simulation) withNewPod(w *workload, next step, change func(c *cluster, p *pod, choice int) bool) (string, bool) {
	children := len(last(w.runs).children)
	p := s.cluster.createPod(w)
	if p == nil {
		return "", false
	}
	ownerLags := len(last(w.runs).children) > children && next.lagging == w.kind.child || w.exists.from.Equal(time.Now()) && next.lagging == w.kind.gvk
	s.coverage.noteIf(s.up && ownerLags, podBeforeOwner)
	done := change(s.cluster, p, next.choice)
	return p.String(), done
}

func onNode(change func(c *cluster, n *node, choice int) bool) actionFunc {
	return func(s *simulation, next step) (string, bool) {
		n := pick(next.target, s.cluster.nodes...)
		done := change(s.cluster, n, next.choice)
		return fmt.Sprintf("%s %+v", n.name, n.nodeStatus), done
	}
}

func onProcess(change func(*simulation) bool) actionFunc {
	return func(s *simulation, _ step) (string, bool) { return "", change(s) }
}

// withOneOf is an action that can always happen, with one of several values.
func withOneOf[T any](change func(*simulation, T), options ...T) actionFunc {
	return func(s *simulation, next step) (string, bool) {
		option := pick(next.choice, options...)
		change(s, option)
		return fmt.Sprint(option), true
	}
}

// runPod sometimes leaves the pod's NIC unresolved. With no fault, a pod for which there is no VF stays Pending.
func runPod(c *cluster, p *pod, choice int) bool {
	if !c.multusFails && !p.placed() && len(c.freeVFs(pick(choice, c.nodes...), p.workload)) == 0 {
		return true
	}
	if c.startPod(p, choice); (choice%8 != 7 || !c.multusFails) && len(p.attachments) == 0 {
		c.attachVF(p, false)
	}
	return true
}

func podActions() []action {
	return []action{
		{"a pod is created and runs", 20, onNewPod(runPod)},
		{"a pod is created", 4, onNewPod(func(*cluster, *pod, int) bool { return true })},
		{"a pod is created, and gets its NIC while Pending", 3, onNewPod((*cluster).preparePod)},
		{"a pod runs and is removed at once", 2, onNewPod(func(c *cluster, p *pod, choice int) bool { return runPod(c, p, choice) && c.removePod(p) })},
		{"a pending pod runs", 9, onPod((*pod).pending, runPod)},
		{"a pod's NICs change", 4, onPod((*pod).undisturbed, func(c *cluster, p *pod, choice int) bool { return c.attachVF(p, choice%2 == 0) })},
		{"a pod's NICs are erased", 3, onPod(func(p *pod) bool { return p.exists() && (p.terminating() || !p.live()) },
			func(c *cluster, p *pod, _ int) bool { return c.eraseAnnotation(p) })},
		{"a pod ends", 6, onPod((*pod).running, func(c *cluster, p *pod, choice int) bool {
			return c.finishPod(p, pick(choice, corev1.PodSucceeded, corev1.PodFailed))
		})},
		{"a pod is evicted", 2, onPod((*pod).exists, func(c *cluster, p *pod, _ int) bool { return c.evict(p) })},
		{"a pod is removed", 4, onPod((*pod).exists, func(c *cluster, p *pod, _ int) bool { return c.removePod(p) })},
		{"a pod is replaced", 3, onPod(func(p *pod) bool { return p.undisturbed() && p.run.active.open() && p.workload.active() }, func(c *cluster, p *pod, choice int) bool {
			return c.removePod(p) && runPod(c, c.createPod(p.workload), choice)
		})},
		{"all pods are removed", 2, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.eachPod(w, (*pod).exists, c.removePod) })},
		{"all terminating pods are removed", 3, onProcess(func(s *simulation) (done bool) {
			for _, w := range s.cluster.workloads {
				done = s.cluster.eachPod(w, func(p *pod) bool { return p.exists() && p.terminating() }, s.cluster.removePod) || done
			}
			return done
		})},
	}
}

func suspendAndResume(s *simulation, next step) (string, bool) {
	w := s.target(next)
	if !s.cluster.suspend(w) {
		return "", false
	}
	s.sleep(time.Until(nextSecond()))
	if !s.cluster.reactivate(w) {
		return w.uid + " stays suspended", true
	}
	return w.uid, true
}

func workloadActions() []action {
	return []action{
		{"a workload is submitted, and a pod runs", 6, func(s *simulation, next step) (string, bool) {
			// A new workload takes the older target's place, so it mostly waits for that one's deletion.
			k := pick(next.target, s.history.kinds()...)
			if !s.cluster.workloads[len(s.cluster.workloads)-2].deleted() && next.choice%7 != 0 {
				return "", false
			}
			return s.withNewPod(s.cluster.submit(k, 1+next.choice/8%3), next, runPod)
		}},
		{"a workload is suspended", 8, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.suspend(w) })},
		{"a workload is resumed", 16, func(s *simulation, next step) (string, bool) {
			w := s.target(next)
			return w.uid, w.suspended && s.cluster.reactivate(w)
		}},
		{"a workload was suspended in the last second, and is resumed", 3, suspendAndResume},
		{"a workload completes", 3, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.conclude(w, record.Completed) })},
		{"a workload fails", 2, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.conclude(w, record.Failed) })},
		{"a final status turns non-final", 14, func(s *simulation, next step) (string, bool) {
			w := s.target(next)
			return w.uid, !w.suspended && s.cluster.reactivate(w)
		}},
		{"a workload is deleted", 3, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.deleteWorkload(w, false) })},
		{"a workload is deleted, unless a finalizer keeps it", 1, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.deleteWorkload(w, true) })},
	}
}

func lagAction() action {
	return action{"a watch lags until the faults end", 16, withOneOf((*simulation).beginLag, apisim.PodKind(), apisim.PodKind(), jobGVK, jobSetGVK, replicaSetGVK)}
}

// releaseActions make runs let go of their NICs while their status says nothing of it.
func releaseActions() []action {
	return []action{
		{"a workload is preempted by another, with no suspension", 8, func(s *simulation, next step) (string, bool) {
			victim := s.target(next)
			next.target++
			return victim.uid + " by " + s.target(next).uid, s.cluster.preempt(victim, s.target(next))
		}},
		{"a pod without NICs runs", 6, onNewPod(func(c *cluster, p *pod, choice int) bool {
			// It asks for a NIC like every pod, so with no fault it stays Pending.
			return !c.multusFails || c.startPod(p, choice)
		})},
		{"a workload's pods with NICs scale to zero", 6, onWorkload(func(c *cluster, w *workload, choice int) bool {
			return c.eachPod(w, func(p *pod) bool { return p.live() && len(p.attachments) > 0 }, pick(choice, c.evict, c.removePod))
		})},
		{"a workload is deleted, and its pods are orphaned", 2, onWorkload(func(c *cluster, w *workload, _ int) bool { return c.orphan(w) })},
	}
}

func nodeActions() []action {
	return []action{
		{"a node reports", 4, onNode(func(c *cluster, n *node, _ int) bool {
			return c.setNodeStatus(n, nodeStatus{nodeExists: true, stateExists: true})
		})},
		{"an inventory changes", 3, onNode((*cluster).changeInventory)},
		{"a node's status is emptied", 1, onNode(func(c *cluster, n *node, _ int) bool {
			return c.setNodeStatus(n, nodeStatus{nodeExists: n.nodeExists, stateExists: true, stateEmpty: true})
		})},
		{"a node's state object, its Node or both are deleted", 2, onNode(func(c *cluster, n *node, choice int) bool {
			status := n.nodeStatus
			status.stateExists, status.nodeExists = status.stateExists && choice%3 == 0, status.nodeExists && choice%3 == 1
			return c.setNodeStatus(n, status)
		})},
	}
}

func timeActions() []action {
	return []action{
		{"time has passed", 12, withOneOf((*simulation).sleep, 3*time.Second, 9*time.Second, 12*time.Second, 17*time.Second, 35*time.Second, retention+time.Second)},
		{"CloudVision was checked", 1, onProcess(func(s *simulation) bool {
			s.checkOnceQuiet()
			return true
		})},
	}
}

func processActions() []action {
	return []action{
		{"the collector is killed", 2, onProcess((*simulation).kill)},
		{"the collector is stopped", 2, onProcess((*simulation).stop)},
		{"the collector starts", 14, onProcess((*simulation).start)},
		{"the collector restarts", 1, onProcess(func(s *simulation) bool { return s.stop() && s.start() })},
		{"an old batch arrives again", 2, func(s *simulation, next step) (string, bool) { return "", s.collector.repeatBatch(s.ctx, next.choice) }},
		{"the collector was killed, and a workload suspended and resumed", 1, func(s *simulation, next step) (string, bool) {
			if !s.target(next).kind.hasResumeTime || !s.kill() {
				return "", false
			}
			if subject, done := suspendAndResume(s, next); done {
				return subject, true
			}
			return "no workload", true
		}},
	}
}

func faultActions() []action {
	var allWatches schema.GroupVersionKind
	processor, exporter := []component.Kind{component.KindProcessor}, []component.Kind{component.KindExporter}
	return []action{
		{"a crash is set for a coming write", 3, func(s *simulation, next step) (string, bool) {
			s.collector.disk.crashAtWrite(1+next.choice/2%12, next.choice%2 == 1)
			return "", true
		}},
		{"the disk is full", 2, withOneOf(func(s *simulation, kinds []component.Kind) {
			if s.collector.disk.fill(kinds...); slices.Contains(kinds, component.KindProcessor) {
				s.beginOutage(cannotSave, allWatches)
			}
		}, processor, exporter, slices.Concat(processor, exporter))},
		{"snapshots are refused before the processor", 2, onProcess(func(s *simulation) bool {
			s.beginOutage(cannotSave, allWatches)
			return !s.collector.refuseBeforeProcessor.Swap(true)
		})},
		{"records are refused before the exporter", 1, onProcess(func(s *simulation) bool {
			s.beginHoldUp()
			return !s.collector.refuseBeforeExporter.Swap(true)
		})},
		{"records are refused after the exporter", 1, onProcess(func(s *simulation) bool {
			s.beginHoldUp()
			return !s.collector.refuseAfterExporter.Swap(true)
		})},
		{"CloudVision fails", 4, func(s *simulation, next step) (string, bool) {
			s.collector.cloudVision.SetFault(pick(next.choice,
				cvsim.Down(), cvsim.LostReply(), cvsim.Status(http.StatusServiceUnavailable, 0), cvsim.Slow(5*time.Second),
				cvsim.Status(http.StatusTooManyRequests, 20*time.Second), cvsim.LostReply(), cvsim.Hang(), cvsim.HTMLPage()))
			return "", true
		}},
		{"CloudVision wants another token", 1, withOneOf(func(s *simulation, token string) { s.collector.cloudVision.SetToken(token) }, "another")},
		{"a watch expires", 2, withOneOf(func(s *simulation, watch schema.GroupVersionKind) {
			s.cluster.api.ExpireWatches(watch)
			s.beginOutage(watchBroken, watch).until = time.Now().Add(timeToRewatch)
		}, apisim.PodKind(), jobGVK, jobSetGVK, trainingGVK, apisim.NodeKind(), nodeStateGVK)},
		{"the API server is unreachable", 1, onProcess(func(s *simulation) bool {
			s.cluster.api.SetUnreachable(true)
			s.beginOutage(watchBroken, allWatches)
			return true
		})},
		{"a kind is forbidden", 1, func(s *simulation, next step) (string, bool) {
			// JobSets stay readable: where an owner may not be read, the Jobs beneath it are rightly the jobs.
			watch := pick(next.choice, apisim.PodKind(), jobGVK, trainingGVK, apisim.NodeKind(), nodeStateGVK)
			s.forbid(watch)
			return watch.Kind, true
		}},
		{"the collector restarts, with these kinds forbidden", 1, func(s *simulation, next step) (string, bool) {
			s.stop()
			s.forbid(pick(next.choice, jobGVK, trainingGVK))
			return fmt.Sprint(s.forbidden), s.start()
		}},
		{"all faults end", 12, onProcess(func(s *simulation) bool {
			s.endFaults()
			return true
		})},
	}
}
