package cloudvisionexporter

import (
	"sync"
	"time"
)

// breakerThreshold is how many keys must fail in a row before all keys are paused.
const breakerThreshold = 8

// circuitBreaker pauses all keys when the set-up is wrong or the server sends Retry-After, or thousands of them
// would each make the same failing call. It treats each operation apart, since a
// token may be good for jobs and not for nodes.
type circuitBreaker struct {
	mu sync.Mutex
	// failing holds the keys that have failed since the last pause or the last answer.
	failing map[operation]map[key]struct{}
	until   map[operation]time.Time
}

func newCircuitBreaker() *circuitBreaker {
	return &circuitBreaker{failing: map[operation]map[key]struct{}{}, until: map[operation]time.Time{}}
}

// delay is positive while calls are paused.
func (b *circuitBreaker) delay(op operation) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.until[op])
}

// recordFailure notes a failure after which the key itself must pause.
func (b *circuitBreaker) recordFailure(op operation, k key, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Until(b.until[op]) > 0 {
		return // The call was in flight when the pause began.
	}
	if b.failing[op] == nil {
		b.failing[op] = map[key]struct{}{}
	}
	b.failing[op][k] = struct{}{}
	if len(b.failing[op]) >= breakerThreshold {
		b.until[op] = time.Now().Add(pause)
		delete(b.failing, op)
	}
}

// recordSuccess notes that the API answered a call.
func (b *circuitBreaker) recordSuccess(op operation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.failing, op)
	delete(b.until, op)
}
