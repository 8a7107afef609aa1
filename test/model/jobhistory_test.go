package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// placement says where a history has the job_history exporter.
type placement int

const (
	nowhere placement = iota
	inCollector
	inGateway
)

func (p placement) String() string {
	return [...]string{"nowhere", "in the collector", "in a gateway"}[p]
}

// timeToDeliver covers the processor's longest back-off, and then the link's.
const timeToDeliver = timeToResend + maxLinkDelay + linkRetry

// jobHistory is the job_history exporter of one history. It is empty if that has none.
type jobHistory struct {
	database *database
	// gateway is nil if the exporter is in the collector.
	gateway *gateway
	// holdUps has the times in which what the processor had saved may not have reached the database at once.
	holdUps outages
	// mayHaveDropped is set from a failing write until a gateway has been sent all that is open.
	mayHaveDropped bool
	// lostAtResend is how many records the link had lost by then.
	lostAtResend int
}

func (s *simulation) addJobHistory(directory string) {
	s.transcript.add("job_history is %s", s.history.jobHistory)
	s.jobHistory.database = newDatabase(directory)
	if s.history.jobHistory == inGateway {
		s.jobHistory.gateway = newGateway(s.ctx, s.transcript, s.coverage)
		s.collector.pipeline.Forward = s.jobHistory.gateway.send
		s.startGateway()
	}
}

// answerer is nil while the process that has job_history is down.
func (s *simulation) answerer() fabricapi.History {
	if g := s.jobHistory.gateway; g != nil {
		return g.process.History()
	}
	if s.collector.disk.killed() {
		return nil
	}
	return s.collector.pipeline.History()
}

func (s *simulation) beginHoldUp() {
	s.jobHistory.holdUps = append(s.jobHistory.holdUps, &outage{interval: fromNow(), cause: cannotDeliver})
}

// mustWork is for what the model itself does to files.
func (s *simulation) mustWork(err error) {
	if err != nil {
		s.fail(violated("the model can reach the database", "%v", err))
	}
}

func isFailedWrite(err error) bool { return strings.Contains(err.Error(), failedWrite) }

func (s *simulation) startGateway() bool {
	g := s.jobHistory.gateway
	if g.up {
		return false
	}
	if err := g.start(s.jobHistory.database.directory); err != nil {
		s.failUnlessInjected(err)
		s.stopGateway(false)
	}
	return true
}

func (s *simulation) stopGateway(kill bool) bool {
	if !s.jobHistory.gateway.up {
		return false
	}
	if s.beginHoldUp(); kill {
		s.mustWork(s.jobHistory.database.keepAsKilled())
	}
	s.failUnlessInjected(s.jobHistory.gateway.stop())
	s.coverage.note(gatewayRestarted)
	return true
}

func (s *simulation) endJobHistoryFaults() {
	if d := s.jobHistory.database; d != nil {
		s.mustWork(d.setFailing(s.ctx, false))
	}
	if g := s.jobHistory.gateway; g != nil {
		g.setFault(linkFault{}, 0)
		s.startGateway()
	}
	s.jobHistory.holdUps.end(cannotDeliver, timeToDeliver)
}

func questionAction() action {
	return action{"job_history was asked", 25, func(s *simulation, next step) (string, bool) {
		return "", s.askAtRandom(questionsInStep, next.choice, false)
	}}
}

func (s *simulation) failWrites() bool {
	if s.jobHistory.database.failing {
		return false
	}
	s.beginHoldUp()
	s.jobHistory.mayHaveDropped = true
	s.mustWork(s.jobHistory.database.setFailing(s.ctx, true))
	s.coverage.note(databaseFailed)
	return true
}

func databaseFaultActions() []action {
	return []action{
		{"the writes of job_history fail", 2, onProcess((*simulation).failWrites)},
		// Faults seldom last for the minute after which it drops records.
		{"the writes of job_history have failed for over a minute", 1, onProcess(func(s *simulation) bool {
			s.failWrites()
			s.sleep(75 * time.Second)
			s.coverage.noteIf(s.up, databaseFailedForLong)
			return true
		})},
	}
}

func gatewayFaultActions() []action {
	return []action{
		{"the link to the gateway fails", 8, func(s *simulation, next step) (string, bool) {
			fault := pick(next.choice, linkFault{delayed: 100}, linkFault{delayed: 30, duplicated: 30}, linkFault{lost: 20}, linkFault{lost: 100},
				linkFault{delayed: 40, duplicated: 20, lost: 15})
			s.beginHoldUp()
			s.jobHistory.gateway.setFault(fault, next.choice)
			return fmt.Sprintf("%+v", fault), true
		}},
		{"the gateway is killed", 1, onProcess(func(s *simulation) bool { return s.stopGateway(true) })},
		{"the gateway is stopped", 1, onProcess(func(s *simulation) bool { return s.stopGateway(false) })},
		{"the gateway starts", 8, onProcess((*simulation).startGateway)},
	}
}

// checkJobHistory tests that doubt ends with its cause. All faults must have ended, and all timers run out.
func (s *simulation) checkJobHistory() {
	h := &s.jobHistory
	s.askAtRandom(questionsInCheck, len(s.cluster.workloads), true)
	// A gateway cannot ask for what it lacks.
	if h.gateway != nil && (h.mayHaveDropped || h.gateway.lostRecords() > h.lostAtResend) {
		s.coverage.noteIf(s.checkPresentIsKnown() != nil, healedByResend)
		s.transcript.add("all that is open is sent again")
		if err := s.collector.pipeline.Resend(s.ctx); err != nil {
			s.fail(violated("resend works", "%v", err))
		}
		h.mayHaveDropped, h.lostAtResend = false, h.gateway.lostRecords()
		s.sleep(timeToVouch)
		s.askAtRandom(questionsInStep, h.lostAtResend, true)
	}
	s.fail(s.checkPresentIsKnown())
}

// checkPresentIsKnown asks for each node that has an inventory, and for its switch port.
func (s *simulation) checkPresentIsKnown() *violation {
	for _, n := range filter(s.cluster.nodes, func(n *node) bool { return last(n.versions).whole() }) {
		for _, q := range []question{{name: n.name, node: n, wholeNode: true}, {name: n.switchPort(), node: n}} {
			if v := s.ask(q, true); !v.known {
				return violated("once all is quiet, the present is known", "%s is not", q.name)
			}
		}
		s.coverage.noteIf(len(s.outages) > 1 || len(s.jobHistory.holdUps) > 0, knownAfterFault)
	}
	return nil
}

// faultDuring reports whether anything kept a change in that time from the database.
func (s *simulation) faultDuring(i interval) bool {
	return slices.Concat(s.outages, s.jobHistory.holdUps).overlap(i)
}
