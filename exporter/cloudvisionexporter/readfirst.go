package cloudvisionexporter

import (
	"context"
	"time"
)

const (
	// readTimeout keeps a server whose reads hang from holding up its writes for long.
	readTimeout = 5 * time.Second
	// readsBeforeAGuess is how often a guess waits for a read that fails. Delivery must work on a server whose reads never do.
	readsBeforeAGuess = 6
	// hangPatience is how long after the start a read that hangs is taken for an outage, which may end just before the write.
	hangPatience = 5 * time.Minute
)

// readFirst keeps a guess, and a record that may come from a lost or old state, from replacing an outcome or moving a start.
// It gives the payload to send, or else nil and the reply that stands for the call.
func (s *sender) readFirst(ctx context.Context, k key, e entry) (*payload, reply) {
	p := e.Pending
	uninformed := e.Time.UnixNano() < s.informedSince.Load()
	if k.kind != jobKey || !p.Guess && !uninformed && !e.Outcome.Kept {
		return p, reply{}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	mayBeOutage := s.informedSince.Load() == whileListing && !s.hasDelivered.Load() && time.Since(s.started) < hangPatience
	held, answer := s.api.readJob(ctx, k.id)
	if held == nil {
		if p.Guess && answer.result != resultDelivered && s.backOff.NumRequeues(k) < readsBeforeAGuess || mayBeOutage && ctx.Err() != nil {
			return nil, answer
		}
		return p, reply{}
	}
	otherStart := !held.Start.IsZero() && held.Start.Unix() != p.Start.Unix()
	otherEnd := held.state() != p.State || held.End.Unix() != p.End.Unix() && !p.Corrected
	if held.state().Final() && (p.Guess || otherStart || otherEnd) {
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
