// Package keyqueue hands a component's records to the next consumer, key by key, until they are accepted.
package keyqueue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"
	"k8s.io/client-go/util/workqueue"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// CoalesceDelay is how long a receiver gathers the changes to a key into one snapshot.
const CoalesceDelay = 250 * time.Millisecond

const (
	// batchSize spreads the cost of a disk write downstream, while a batch of big nodes stays a few MiB.
	batchSize  = 16
	firstRetry = 250 * time.Millisecond
	lastRetry  = 10 * time.Second
	// flushTimeout leaves most of a pod's 30 s grace period to the components downstream.
	flushTimeout = 5 * time.Second
)

// Source has the records of each key. The queue calls it from one goroutine.
type Source[K comparable] interface {
	// Collect adds the key's records, if any, to the batch. After a refusal it is called again.
	Collect(key K, batch *record.Batch)
	// Ack says that the records last collected for these keys were accepted, or rejected for good.
	Ack(keys []K)
	// Refused says that they were not, and that the keys will be collected again.
	Refused(keys []K)
}

// Queue is a queue of keys in front of a consumer.
type Queue[K comparable] struct {
	source Source[K]
	next   consumer.Logs
	scope  string
	logger *zap.Logger
	due    workqueue.TypedRateLimitingInterface[K]

	mu sync.Mutex
	// refused has the last error of each key that waits for a retry. Only Run changes it, with mu held.
	refused map[K]error
}

// New makes a queue whose records have the given instrumentation scope. Run must be called, or a goroutine leaks.
func New[K comparable](source Source[K], next consumer.Logs, scope string, logger *zap.Logger) *Queue[K] {
	return &Queue[K]{
		source:  source,
		next:    next,
		scope:   scope,
		logger:  logger,
		due:     workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, lastRetry)),
		refused: map[K]error{},
	}
}

// Schedule has the key collected after delay. Of several calls for one key, the earliest time counts.
func (q *Queue[K]) Schedule(key K, delay time.Duration) { q.due.AddAfter(key, delay) }

// Refusal gives the next component's last error while the key's records wait for a retry, and else nil.
func (q *Queue[K]) Refusal(key K) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.refused[key]
}

// Refusals counts the keys that wait for a retry, and gives the error of one of them.
func (q *Queue[K]) Refusals() (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, err := range q.refused {
		return len(q.refused), err
	}
	return 0, nil
}

// Run sends until ctx ends.
func (q *Queue[K]) Run(ctx context.Context) {
	context.AfterFunc(ctx, q.due.ShutDown)
	for {
		keys := GetBatch(q.due, batchSize)
		if ctx.Err() != nil {
			return
		}
		var together []K
		for _, key := range keys {
			// A key that was refused goes alone, so that it cannot hold up the others.
			if _, refused := q.refused[key]; refused {
				q.send(ctx, []K{key})
			} else {
				together = append(together, key)
			}
		}
		if len(together) > 0 {
			q.send(ctx, together)
		}
		for _, key := range keys {
			q.due.Done(key)
		}
	}
}

// Flush sends the keys once more, after Run has returned. A restart would lose the records that are only in memory.
func (q *Queue[K]) Flush(ctx context.Context, keys []K) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	for together := range slices.Chunk(keys, batchSize) {
		if ctx.Err() == nil {
			q.send(ctx, together)
		}
	}
}

// GetBatch waits for a key, and returns it with others that are due, up to limit. It returns none once the queue is shut down.
// It must be the queue's only reader.
func GetBatch[K comparable](queue workqueue.TypedInterface[K], limit int) []K {
	var keys []K
	for len(keys) == 0 || len(keys) < limit && queue.Len() > 0 {
		key, closed := queue.Get()
		if closed {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

func (q *Queue[K]) send(ctx context.Context, keys []K) {
	batch := record.NewSplitBatch(q.scope)
	for _, key := range keys {
		q.source.Collect(key, batch)
	}
	// Every part is offered, or one exporter's refusal of the first would keep the later ones from the others.
	var errs []error
	for _, logs := range batch.Parts() {
		errs = append(errs, q.next.ConsumeLogs(ctx, logs))
	}
	switch err := errors.Join(errs...); {
	case err == nil:
		q.ack(keys)
	case ctx.Err() != nil:
	case len(keys) == 1 && allPermanent(err):
		q.logger.Error("The next component refused a record for good", zap.Any("key", keys[0]), zap.Error(err))
		q.ack(keys)
	default:
		q.retry(keys, err)
		q.source.Refused(keys)
	}
}

// allPermanent reports whether all errors of a fan-out are permanent. IsPermanent holds if one is, and would drop
// a record that another exporter could still take.
func allPermanent(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !allPermanent(part) })
	}
	if inner := errors.Unwrap(err); consumererror.IsPermanent(inner) {
		return allPermanent(inner)
	}
	return consumererror.IsPermanent(err)
}

func (q *Queue[K]) retry(keys []K, err error) {
	if len(q.refused) == 0 {
		q.logger.Warn("The next component refuses records; they are kept and sent again", zap.Error(err))
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, key := range keys {
		q.refused[key] = err
		q.due.AddRateLimited(key)
	}
}

func (q *Queue[K]) ack(keys []K) {
	q.source.Ack(keys)
	if len(q.refused) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, key := range keys {
		delete(q.refused, key)
		q.due.Forget(key)
	}
	if len(q.refused) == 0 {
		q.logger.Info("The next component takes records again")
	}
}
