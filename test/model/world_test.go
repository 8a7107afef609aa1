package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// world plays one history. It lives in a synctest bubble.
type world struct {
	ctx       context.Context
	diary     *diary
	cluster   *cluster
	collector *collector
	// receiver is nil while the collector is down.
	receiver *receiver
	model    *model
	// err is the first rule that was broken.
	err error
}

func play(ctx context.Context, h history, d *diary) error {
	collector, err := newCollector(d, h.byNode)
	if err != nil {
		return err
	}
	w := &world{
		ctx: ctx, diary: d, collector: collector,
		cluster: &cluster{nodes: []*node{{name: "gpu-0", stateGone: true}, {name: "gpu-1", stateGone: true}}},
		model:   &model{byNode: h.byNode, jobs: map[string]*jobModel{}, nodes: map[string]*nodeModel{}, reached: d.reached},
	}
	w.cluster.provision(w.cluster.nodes[0])
	w.cluster.submit(timedKind(), 2)
	w.cluster.submit(untimedKind(), 0)
	w.start(record.Kind{})
	for _, s := range h.steps {
		if w.err == nil {
			w.take(s)
		}
	}
	for _, check := range []func(){w.settleAndCheck, w.checkIdleRestart} {
		if w.err == nil {
			check()
		}
	}
	w.stop()
	return w.err
}

func (w *world) fail(err error) { w.err = cmp.Or(w.err, err) }

// failUnlessInjected allows a start or a shutdown to fail, but only through the disk.
func (w *world) failUnlessInjected(err error) {
	if err != nil && !errors.Is(err, errKilled) && !errors.Is(err, storage.ErrStorageFull) {
		w.fail(broke("the collector starts and stops", "%v", err))
	}
}

func (w *world) take(s step) {
	if !s.action.do(w, s) {
		return
	}
	w.diary.write("%s", s.action.name)
	if w.receiver != nil {
		w.receiver.watch()
	}
	if !s.coalesced {
		w.send()
	}
	// No two changes share a second, so their order is never in doubt.
	w.sleep(time.Second)
}

func (w *world) start(denied record.Kind) bool {
	if w.receiver != nil {
		return false
	}
	if err := w.collector.start(w.ctx); err != nil {
		w.failUnlessInjected(err)
		w.kill()
		return true
	}
	w.receiver = newReceiver(w.cluster, denied)
	return true
}

func (w *world) stop() bool {
	if w.receiver == nil {
		return false
	}
	w.send()
	w.failUnlessInjected(w.collector.stop(w.ctx))
	w.receiver = nil
	return true
}

func (w *world) kill() bool {
	wasUp := w.receiver != nil
	w.collector.disk.killed.Store(true)
	w.failUnlessInjected(w.collector.stop(w.ctx))
	w.receiver = nil
	return wasUp
}

// send has the receiver offer its news. The model hears of exactly what the processor accepts.
func (w *world) send() bool {
	return w.receiver == nil || w.receiver.send(func(observations []record.Observation) bool {
		if err := w.collector.consume(w.ctx, observations); err != nil {
			w.diary.write("  refused: %v", err)
			w.diary.reached.note(snapshotRefused)
			return false
		}
		for _, observation := range observations {
			w.diary.write("  accepted: %s", brief(observation))
			w.model.observe(observation)
		}
		return true
	})
}

// replay hands over an old batch again. The model does not hear of it, as it must change nothing.
func (w *world) replay(choice int) bool {
	if w.receiver == nil {
		return false
	}
	observations := w.receiver.recentBatch(choice)
	if observations == nil || w.collector.consume(w.ctx, observations) != nil {
		return false
	}
	w.diary.reached.note(snapshotReplayed)
	return true
}

func (w *world) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
	if w.collector.disk.killed.Load() {
		w.kill()
	}
}

func (w *world) endFaults() {
	w.collector.disk.lightFuse(0, false)
	w.collector.disk.fill()
	w.collector.tap.refuse(noRefusal)
	w.collector.sim.ClearFaults()
	w.collector.sim.SetToken(token)
	if w.receiver != nil {
		w.receiver.allowAllKinds()
	}
}

// settleAndCheck tests the promise: once faults stop, CloudVision holds the truth.
func (w *world) settleAndCheck() {
	w.diary.write("all faults end")
	// Only the receiver remembers the NICs of a pod in teardown, so such a pod is not left to outlast a restart.
	for _, workload := range w.cluster.workloads {
		workload.eachPod(func(p *record.Pod) bool { return isRunning(p) && p.Terminating && p.MACs == nil && removePod(p) })
	}
	if w.receiver != nil {
		w.receiver.watch()
	}
	w.endFaults()
	w.sleep(0)
	w.start(record.Kind{})
	if !w.send() {
		w.fail(broke("snapshots are accepted once faults stop", "one was refused"))
	}
	w.sleep(settlingTime)

	_, err := w.collector.tap.result()
	w.fail(err)
	for _, violation := range w.collector.sim.Violations() {
		w.fail(broke("CloudVision never sees: "+string(violation.Rule), "%s", violation))
	}
	w.fail(w.model.checkJobs(w.collector.sim.Jobs()))
	w.fail(w.model.checkNodes(w.collector.sim.Nodes()))
	w.checkFinishRecords()
	w.checkAgainstCluster()
}

// checkFinishRecords covers the runs that CloudVision is not told of too, for want of MACs.
func (w *world) checkFinishRecords() {
	for _, key := range slices.Sorted(maps.Keys(w.model.jobs)) {
		for _, r := range w.model.jobs[key].runs {
			if finished := w.collector.tap.finished(r.id); finished != r.state.Final() {
				w.fail(broke("a run has one finish", "%s is %s; it has a finish: %t", r.id, r.state, finished))
			}
		}
	}
}

// checkAgainstCluster leaves out the receiver and the model, in case they share a mistake with the processor.
func (w *world) checkAgainstCluster() {
	for _, workload := range w.cluster.workloads {
		open := 0
		for _, job := range w.collector.sim.Jobs() {
			if job.Name == workload.Name && !job.Final() {
				open++
			}
		}
		if open > 1 || open == 1 && !workload.status.Active() {
			w.fail(broke("no job stays running after it has ended", "%s has %d open runs", workload.UID, open))
		}
	}
	for _, n := range w.cluster.nodes {
		if _, held := w.collector.sim.Node(n.name); held && n.stateGone || !held && !n.stateGone && !n.unknown {
			w.fail(broke("CloudVision has the nodes that exist", "it holds %s: %t", n.name, held))
		}
	}
}

func (w *world) checkIdleRestart() {
	w.diary.write("a last restart, with nothing new")
	records, _ := w.collector.tap.result()
	calls := w.collector.sim.Counts().Calls
	w.kill()
	w.start(record.Kind{})
	w.send()
	w.sleep(settlingTime)
	after, _ := w.collector.tap.result()
	if records, calls = after-records, w.collector.sim.Counts().Calls-calls; records > 0 || calls > 0 {
		w.fail(broke("a restart with nothing new sends nothing", "it sent %d records and made %d calls", records, calls))
	}
}
