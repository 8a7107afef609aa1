package cloudvisionexporter

import (
	"context"
	"sync"
	"time"
)

const (
	// readTimeout keeps a server whose reads hang from holding up its writes for long.
	readTimeout = 5 * time.Second
	// After so many failed reads in a row, over so long, writes go on without them. Delivery must work on a server whose reads never do.
	maxFailedReads = 3
	maxFailingTime = 5 * time.Second
)

// failedReads counts those since the last read that worked, or the last write that failed too, as in an outage.
type failedReads struct {
	mu    sync.Mutex
	count int
	since time.Time
}

// add reports whether writes should go on without reads.
func (f *failedReads) add() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count == 0 {
		f.since = time.Now()
	}
	f.count++
	return f.count > maxFailedReads && time.Since(f.since) >= maxFailingTime
}

func (f *failedReads) reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count = 0
}

// readFirst keeps a guess, and a record that may come from a lost or old state, from replacing an outcome or moving a start.
// It gives the payload to send, or else nil and the reply that stands for the call.
func (s *sender) readFirst(ctx context.Context, k key, e entry) (*payload, reply) {
	p := e.Pending
	uninformed := e.Time.UnixNano() < s.informedSince.Load()
	if k.kind != jobKey || !p.Yields && !uninformed && !e.Outcome.Kept {
		return p, reply{}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	held, answer := s.api.readJob(ctx, k.id)
	if answer.result == resultDelivered {
		s.failedReads.reset()
	} else if !s.failedReads.add() {
		return nil, answer
	}
	if held == nil {
		return p, reply{}
	}
	otherStart := !held.Start.IsZero() && held.Start.Unix() != p.Start.Unix()
	otherEnd := (!p.Corrected || e.Outcome.Kept) && (held.state() != p.State || held.End.Unix() != p.End.Unix())
	if held.state().Final() && (p.Yields || otherStart || otherEnd) {
		return nil, reply{result: resultDelivered, status: answer.status, outcomeKept: true}
	}
	if otherStart {
		p = new(*p)
		if p.Start = held.Start; p.State.Final() {
			p.End = later(p.End, p.Start)
		}
	}
	return p, reply{}
}
