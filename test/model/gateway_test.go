package model

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

const (
	maxLinkDelay = 25 * time.Second
	// linkRetry is how often the link offers the gateway what it has refused.
	linkRetry = 5 * time.Second
)

// linkFault gives the percentage of records to which each thing happens. Each delay is drawn anew, which reorders them.
type linkFault struct{ delayed, duplicated, lost int }

// gateway is job_history in a process of its own, and the link that leads there. Like an OTLP exporter with a
// persistent queue, the link takes every record at once, and offers it until the gateway has accepted it.
type gateway struct {
	ctx        context.Context
	transcript *transcript
	coverage   *coverage
	// turn is held for each use of the process. A mutex would stop the fake clock while its holder waits for a timer.
	turn    chan struct{}
	process pipeline.Gateway
	up      bool

	inFlight sync.WaitGroup
	closed   chan struct{}

	mu     sync.Mutex
	fault  linkFault
	random *rand.Rand
	lost   int
}

func newGateway(ctx context.Context, transcript *transcript, coverage *coverage) *gateway {
	return &gateway{ctx: ctx, transcript: transcript, coverage: coverage, turn: make(chan struct{}, 1), closed: make(chan struct{})}
}

func (g *gateway) inTurn(use func() error) error {
	g.turn <- struct{}{}
	defer func() { <-g.turn }()
	return use()
}

func (g *gateway) start(directory string) error {
	g.up = true
	return g.inTurn(func() error {
		g.process.HistoryDirectory = directory
		return g.process.Start(g.ctx)
	})
}

func (g *gateway) stop() error {
	g.up = false
	return g.inTurn(func() error { return g.process.Stop(g.ctx) })
}

// close drops what is on its way.
func (g *gateway) close() error {
	close(g.closed)
	g.inFlight.Wait()
	return g.stop()
}

func (g *gateway) setFault(fault linkFault, seed int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fault, g.random = fault, rand.New(rand.NewPCG(uint64(seed), 0))
}

func (g *gateway) lostRecords() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lost
}

// send is the collector's end of the link.
func (g *gateway) send(_ context.Context, logs plog.Logs) error {
	g.mu.Lock()
	fault := g.fault
	g.mu.Unlock()
	if fault == (linkFault{}) {
		whole := plog.NewLogs()
		if logs.CopyTo(whole); !g.deliver(whole) {
			g.deliverAfter(linkRetry, whole)
		}
		return nil
	}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				for _, delay := range g.drawDelays(log) {
					single := plog.NewLogs()
					resource.Resource().CopyTo(single.ResourceLogs().AppendEmpty().Resource())
					own := single.ResourceLogs().At(0).ScopeLogs().AppendEmpty()
					scope.Scope().CopyTo(own.Scope())
					log.CopyTo(own.LogRecords().AppendEmpty())
					g.deliverAfter(delay, single)
				}
			}
		}
	}
	return nil
}

// drawDelays gives one for each time that the record arrives.
func (g *gateway) drawDelays(log plog.LogRecord) []time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	happens := func(percent int) bool { return g.random.IntN(100) < percent }
	delay := func() time.Duration { return time.Duration(g.random.Int64N(int64(maxLinkDelay))) }
	if happens(g.fault.lost) {
		g.lost++
		g.coverage.note(linkLostRecord)
		g.transcript.add("  the link loses: %s", log.Body().Str())
		return nil
	}
	delays := []time.Duration{0}
	if happens(g.fault.delayed) {
		delays[0] = delay()
		g.coverage.note(linkDelayedRecord)
	}
	if happens(g.fault.duplicated) {
		delays = append(delays, delay())
		g.coverage.note(linkDuplicatedRecord)
	}
	if delays[0] > 0 || len(delays) > 1 {
		g.transcript.add("  the link delivers after %v: %s", delays, log.Body().Str())
	}
	return delays
}

func (g *gateway) deliver(logs plog.Logs) bool {
	return g.inTurn(func() error { return g.process.ConsumeLogs(g.ctx, logs) }) == nil
}

func (g *gateway) deliverAfter(delay time.Duration, logs plog.Logs) {
	g.inFlight.Go(func() {
		for ; ; delay = linkRetry {
			select {
			case <-g.closed:
				return
			case <-time.After(delay):
			}
			if g.deliver(logs) {
				return
			}
		}
	})
}
