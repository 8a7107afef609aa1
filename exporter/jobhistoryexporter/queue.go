package jobhistoryexporter

import (
	"context"
	"slices"
	"sync"
)

// maxQueueSize bounds the bytes of the records that wait for the database. All that is open among 150,000 pods takes about as much.
const maxQueueSize = 32 << 20

// batch is the records of one call.
type batch struct {
	entries []entry
	size    int
	arrived instant
	// done is closed once they are written or given up.
	done chan struct{}
}

// queue holds the batches that the writer has not finished with.
type queue struct {
	// ready has a value after a push.
	ready chan struct{}

	mu      sync.Mutex
	batches []*batch
	size    int
}

// push reports whether there was room. An empty queue takes a batch of any size.
func (q *queue) push(entries []entry) bool {
	b := &batch{entries: entries, arrived: now(), done: make(chan struct{})}
	for _, e := range entries {
		b.size += e.size()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size > 0 && q.size+b.size > maxQueueSize {
		return false
	}
	q.batches, q.size = append(q.batches, b), q.size+b.size
	select {
	case q.ready <- struct{}{}:
	default:
	}
	return true
}

// peek gives the oldest batches, as many as suit one transaction.
func (q *queue) peek() []*batch {
	const transactionSize = 1 << 20
	q.mu.Lock()
	defer q.mu.Unlock()
	count := 0
	for size := 0; count < len(q.batches) && size < transactionSize; count++ {
		size += q.batches[count].size
	}
	return slices.Clone(q.batches[:count])
}

// pop removes what peek gave.
func (q *queue) pop(batches []*batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batches = slices.Delete(q.batches, 0, len(batches))
	for _, b := range batches {
		q.size -= b.size
		close(b.done)
	}
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.batches)
}

// oldest is when the batch arrived that has waited longest, or forever.
func (q *queue) oldest() instant {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return forever
	}
	return q.batches[0].arrived
}

// await returns once what is queued now is written or given up, or when ctx ends.
func (q *queue) await(ctx context.Context) {
	q.mu.Lock()
	if len(q.batches) == 0 {
		q.mu.Unlock()
		return
	}
	last := q.batches[len(q.batches)-1]
	q.mu.Unlock()
	select {
	case <-last.done:
	case <-ctx.Done():
	}
}
