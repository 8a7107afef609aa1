package delivery

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
)

const (
	// breakerThreshold is how many keys must fail in a row before the others are held.
	breakerThreshold = 8
	// probeInterval keeps the three kinds of call together under five calls a second.
	probeInterval = 700 * time.Millisecond
)

// circuitBreaker holds the keys of one kind of call while those calls fail, or thousands of them would each make the same
// failing call. It lets one through now and then, and all once the API answers.
type circuitBreaker struct {
	// release has a key sent, and failures says how often it has failed in a row.
	release  func(outbox.Key)
	failures func(outbox.Key) int

	mu sync.Mutex
	// failing holds the keys that have failed since the last pause or the last answer.
	failing map[outbox.Key]struct{}
	// probeTimer is nil while calls flow.
	probeTimer *time.Timer
	held       []outbox.Key
	probe      outbox.Key
}

// admit reports whether the key may be called now. If not, it is held until it is released.
func (b *circuitBreaker) admit(k outbox.Key) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probeTimer == nil || k == b.probe {
		b.probe = outbox.Key{}
		return true
	}
	b.held = append(b.held, k)
	return false
}

// holding reports whether calls are held.
func (b *circuitBreaker) holding() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.probeTimer != nil
}

// postpone puts off the next probe, if calls are held.
func (b *circuitBreaker) postpone(retryAfter time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probeTimer != nil && retryAfter > probeInterval {
		b.probeTimer.Reset(retryAfter)
	}
}

// recordFailure takes the pause that the reply calls for, if any.
func (b *circuitBreaker) recordFailure(k outbox.Key, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failing == nil {
		b.failing = map[outbox.Key]struct{}{}
	}
	if b.failing[k] = struct{}{}; len(b.failing) < breakerThreshold {
		return
	}
	clear(b.failing)
	if b.probeTimer == nil {
		b.probeTimer = time.AfterFunc(max(pause, probeInterval), b.releaseProbe)
	} else if pause > 0 {
		b.probeTimer.Reset(max(pause, probeInterval))
	}
}

// byFailures puts first the keys that have failed least, so that keys which always fail cannot block the others.
func (b *circuitBreaker) byFailures(x, y outbox.Key) int {
	return cmp.Compare(b.failures(x), b.failures(y))
}

func (b *circuitBreaker) releaseProbe() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probeTimer == nil {
		return
	}
	b.probeTimer.Reset(probeInterval)
	if len(b.held) > 0 {
		b.probe = slices.MinFunc(b.held, b.byFailures)
		b.held = slices.DeleteFunc(b.held, func(k outbox.Key) bool { return k == b.probe })
		b.release(b.probe)
	}
}

// reset lets all keys through. It is called when the API has answered a call.
func (b *circuitBreaker) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probeTimer != nil {
		b.probeTimer.Stop()
	}
	slices.SortStableFunc(b.held, b.byFailures)
	for _, k := range b.held {
		b.release(k)
	}
	b.failing, b.probeTimer, b.held, b.probe = nil, nil, nil, outbox.Key{}
}
