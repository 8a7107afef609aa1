package cloudvisionexporter

import (
	"context"
	"time"
)

const (
	// readTimeout keeps a server whose reads hang from holding up its writes for long.
	readTimeout = 5 * time.Second
	// triesInARound is how many tries a key has for each that writes though its read has failed.
	// Delivery must work on a server whose reads never do.
	triesInARound = 4
)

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
	if held == nil {
		if answer.result != resultDelivered && (s.backOff.NumRequeues(k)+1)%triesInARound != 0 {
			return nil, answer
		}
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
