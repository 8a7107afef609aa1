package cloudvisionexporter

import (
	"sync"
	"time"
)

// brakeThreshold is how many keys must fail in a row before the fault is taken to be everyone's.
const brakeThreshold = 8

// brake pauses all keys when the set-up is wrong or the server asks for a rest, as thousands of them
// would otherwise each find that out for themselves. It treats each operation apart, since a
// token may be good for jobs and not for nodes.
type brake struct {
	mu sync.Mutex
	// failing holds the keys that have failed since the last pause or the last answer.
	failing map[operation]map[key]struct{}
	until   map[operation]time.Time
}

func newBrake() *brake {
	return &brake{failing: map[operation]map[key]struct{}{}, until: map[operation]time.Time{}}
}

// delay is positive while calls are paused.
func (b *brake) delay(op operation) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.until[op])
}

// press notes a failure after which the key itself must pause.
func (b *brake) press(op operation, k key, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Until(b.until[op]) > 0 {
		return // The call was in flight when the pause began.
	}
	if b.failing[op] == nil {
		b.failing[op] = map[key]struct{}{}
	}
	b.failing[op][k] = struct{}{}
	if len(b.failing[op]) >= brakeThreshold {
		b.until[op] = time.Now().Add(pause)
		delete(b.failing, op)
	}
}

// release notes that the API answered a call.
func (b *brake) release(op operation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.failing, op)
	delete(b.until, op)
}
