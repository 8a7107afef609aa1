package model

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// maxLag is how long a watch that lags within a step gets its events after the others.
const maxLag = 40 * time.Millisecond

// simulation plays one history. It lives in a synctest bubble.
type simulation struct {
	ctx       context.Context
	history   history
	cluster   *cluster
	collector *collector
	up        bool
	// lagging has the watches that get no events until the faults end.
	forbidden, lagging []schema.GroupVersionKind
	outages            outages
	// lags has the outages that were lags, without their time to recover.
	lags       outages
	began      time.Time
	jobHistory jobHistory
	result
}

type result struct {
	transcript *transcript
	coverage   *coverage
	// broken is the first rule that was broken, or nil.
	broken *violation
}

func play(t *testing.T, h history, config *pipeline.Config) result {
	s := &simulation{ctx: t.Context(), began: time.Now(), history: h, cluster: newCluster(h.releases, !h.faultless), result: result{transcript: &transcript{}, coverage: &coverage{}}}
	s.collector = newCollector(config, s.cluster.api, s.transcript, s.coverage)
	s.cluster.api.SetPagedListsOnly(h.pagedLists)
	if s.coverage.jobHistory = h.jobHistory != nowhere; s.coverage.jobHistory {
		s.addJobHistory(t.TempDir())
	}
	for _, k := range h.firstKinds {
		s.cluster.submit(k, 2)
	}
	s.beginOutage(processDown, schema.GroupVersionKind{})
	s.start()
	for _, next := range h.steps {
		if s.broken == nil {
			s.take(next)
		}
	}
	for _, check := range []func(){s.checkOnceQuiet, s.checkIdleRestart} {
		if s.broken == nil {
			s.sleep(time.Second)
			check()
		}
	}
	if s.stop(); h.jobHistory == inGateway {
		s.failUnlessInjected(s.jobHistory.gateway.close())
	}
	if s.cluster.err != nil {
		s.broken = violated("the history writes valid objects", "%v", s.cluster.err)
	}
	return s.result
}

func (s *simulation) fail(broken *violation) { s.broken = cmp.Or(s.broken, broken) }

// take gives each step a second of its own, so that Kubernetes' times never leave the order of two changes in doubt.
// A step late in its second is still coalesced with one that is early in the next.
func (s *simulation) take(next step) {
	at := nextSecond()
	if next.late {
		at = at.Add(900 * time.Millisecond)
	}
	s.sleep(time.Until(at))
	if !next.lagging.Empty() && !slices.Contains(s.lagging, next.lagging) {
		s.cluster.api.HoldEvents(next.lagging)
		// A timer ends the lag, since an action may itself let time pass.
		time.AfterFunc(maxLag, func() { s.cluster.api.ReleaseEvents(next.lagging) })
	}
	if subject, done := next.action.do(s, next); done {
		s.transcript.add("%s: %v", next.action.name, subject)
		if !next.lagging.Empty() {
			s.transcript.add("  the watch of %s lags", next.lagging.Kind)
		}
	}
	s.sleep(maxLag)
}

func nextSecond() time.Time { return wholeSeconds(time.Now()).Add(time.Second) }

func (s *simulation) sleep(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
	if s.collector.disk.killed() {
		s.stop()
	}
}

func (s *simulation) start() bool {
	if s.up {
		return false
	}
	if s.up = true; s.history.jobHistory == inCollector {
		s.collector.pipeline.HistoryDirectory = s.jobHistory.database.directory
	}
	if err := s.collector.start(s.ctx); err != nil {
		s.failUnlessInjected(err)
		return s.kill()
	}
	s.outages.end(processDown, timeToList)
	for _, w := range s.cluster.workloads {
		s.coverage.noteIf(w.active() && slices.Contains(s.forbidden, w.kind.gvk) && slices.ContainsFunc(last(w.runs).pods, (*pod).holding), openJobForbidden)
	}
	return true
}

func (s *simulation) stop() bool {
	if !s.up {
		return false
	}
	s.up = false
	down := s.beginOutage(processDown, schema.GroupVersionKind{})
	if killedAt := s.collector.disk.killedAt.Load(); killedAt != nil {
		if down.from = *killedAt; s.history.jobHistory == inCollector {
			s.mustWork(s.jobHistory.database.keepAsKilled())
		}
	}
	s.failUnlessInjected(s.collector.stop(s.ctx))
	return true
}

func (s *simulation) kill() bool {
	s.collector.disk.kill()
	return s.stop()
}

// failUnlessInjected allows a start or a shutdown to fail, but only through the disk or the database.
func (s *simulation) failUnlessInjected(err error) {
	if err != nil && !errors.Is(err, errKilled) && !errors.Is(err, storage.ErrStorageFull) && !isFailedWrite(err) {
		s.fail(violated("the collector starts and stops", "%v", err))
	}
}

func (s *simulation) beginOutage(cause outageCause, watch schema.GroupVersionKind) *outage {
	for _, o := range s.outages {
		if cause == watchBroken && o.lag && o.open() && (watch.Empty() || watch == o.watch) {
			o.cause = watchBroken // The events that it held back are lost.
		}
	}
	s.outages = append(s.outages, &outage{interval: fromNow(), cause: cause, watch: watch})
	return last(s.outages)
}

func (s *simulation) forbid(watch schema.GroupVersionKind) {
	s.cluster.api.SetForbidden(watch, true)
	s.forbidden = append(s.forbidden, watch)
	s.beginOutage(watchBroken, watch).forbidden = true
}

// beginLag is an outage of the kind in which facts are seen, and saved late.
func (s *simulation) beginLag(watch schema.GroupVersionKind) {
	s.sleep(maxLag) // The step's own lag must not end this one.
	s.cluster.api.HoldEvents(watch)
	s.lagging = append(s.lagging, watch)
	s.beginOutage(cannotSave, watch).lag = true
	s.lags = append(s.lags, &outage{interval: fromNow(), cause: cannotSave})
}

func (s *simulation) endFaults() {
	for _, watch := range s.lagging {
		s.cluster.api.ReleaseEvents(watch)
	}
	s.lagging = nil
	s.lags.end(cannotSave, edgeTolerance)
	s.collector.disk.crashAtWrite(0, false)
	s.collector.disk.fill()
	s.collector.refuseBeforeProcessor.Store(false)
	s.collector.refuseBeforeExporter.Store(false)
	s.collector.refuseAfterExporter.Store(false)
	s.outages.end(cannotSave, timeToResend)

	s.cluster.api.SetUnreachable(false)
	for _, watch := range s.forbidden {
		s.cluster.api.SetForbidden(watch, false)
	}
	s.forbidden = nil
	s.outages.end(watchBroken, timeToRewatch)

	s.collector.cloudVision.ClearFaults()
	s.collector.cloudVision.SetToken(pipeline.Token)

	s.endJobHistoryFaults()
}

// checkOnceQuiet tests the promise: once faults stop, CloudVision holds the truth, and job_history knows the present.
func (s *simulation) checkOnceQuiet() {
	s.transcript.add("all faults end and the collector is up, for a check")
	s.endFaults()
	s.sleep(0)
	s.start()
	s.sleep(quietTime)
	if s.fail(s.check()); s.broken == nil && s.history.jobHistory != nowhere {
		s.checkJobHistory()
	}
}

func (s *simulation) checkIdleRestart() {
	if slices.ContainsFunc(s.cluster.workloads, func(w *workload) bool { return w.kind.content != nil && s.unreadableFrom(w).Before(never) }) {
		s.transcript.add("a restart, which gives another job to the pods of no run whose owner is gone or readable again")
		s.kill()
		s.checkOnceQuiet()
	}
	s.transcript.add("a last restart, with nothing new")
	records, calls := s.collector.records.total(), s.collector.cloudVision.Counts().Calls
	s.kill()
	s.start()
	s.sleep(pendingTimeout + timeToResend)
	if records, calls = s.collector.records.total()-records, s.collector.cloudVision.Counts().Calls-calls; records > 0 || calls > 0 {
		s.fail(violated("a restart with nothing new sends nothing", "it sent %d records and made %d calls", records, calls))
	}
}
