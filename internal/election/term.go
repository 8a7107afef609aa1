package election

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrNoLease says that this replica cannot be sure that it leads.
var ErrNoLease = errors.New("this replica's lease is not renewed, so another may lead")

// Term is one replica's time as the leader. It outlasts a lease that runs out while no other replica takes it, as during
// an outage of the database, so that the changes which wait in memory are not lost.
//
// A nil Term is that of a collector without an election, which always holds its lease.
type Term struct {
	mu    sync.Mutex
	until time.Time
	over  bool
	// held ends when the lease runs out, and is then replaced by the next renewal.
	held    context.Context
	runOut  context.CancelFunc
	timer   *time.Timer
	renewed chan struct{}
}

// NewTerm begins a term whose lease is sure to last until the given time.
func NewTerm(until time.Time) *Term {
	t := &Term{renewed: make(chan struct{})}
	t.Renew(until)
	return t
}

// Renew extends the lease, unless the term is over.
func (t *Term) Renew(until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	if t.timer == nil || !t.timer.Stop() {
		t.held, t.runOut = context.WithCancel(context.Background())
	}
	t.until, t.timer = until, time.AfterFunc(time.Until(until), t.runOut)
	close(t.renewed)
	t.renewed = make(chan struct{})
}

// End gives the lease up for good.
func (t *Term) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.over = true
	t.timer.Stop()
	t.runOut()
}

// Ended reports whether End has been called.
func (t *Term) Ended() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.over
}

// Hold gives a context that ends before the lease does, or ErrNoLease.
func (t *Term) Hold(ctx context.Context) (context.Context, context.CancelFunc, error) {
	if t == nil {
		return ctx, func() {}, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.holdsLease() {
		return nil, nil, ErrNoLease
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.held, func() { cancel(ErrNoLease) })
	return ctx, func() { stop(); cancel(nil) }, nil
}

// HoldsLease reports whether no other replica can lead now.
func (t *Term) HoldsLease() bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.holdsLease()
}

// holdsLease reads both clocks. A process that was frozen runs before its timers fire, and the monotonic clock stands
// still while a machine is suspended.
func (t *Term) holdsLease() bool {
	now := time.Now()
	return !t.over && now.Before(t.until) && now.Round(0).Before(t.until)
}

// Await is Hold, but waits for a renewal. It fails only when ctx ends.
func (t *Term) Await(ctx context.Context) (context.Context, context.CancelFunc, error) {
	for {
		renewed := t.nextRenewal()
		if held, cancel, err := t.Hold(ctx); err == nil {
			return held, cancel, nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (t *Term) nextRenewal() <-chan struct{} {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.renewed
}
