// Package pump hands a component's records to the next consumer, key by key, until they are accepted.
package pump

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"
	"k8s.io/client-go/util/workqueue"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// batchSize spreads the cost of a disk write downstream, while a batch of big nodes stays a few MiB.
	batchSize  = 32
	firstRetry = 250 * time.Millisecond
	lastRetry  = 10 * time.Second
	// flushTimeout leaves most of a pod's 30 s grace period to the components downstream.
	flushTimeout = 5 * time.Second
)

// Source has something to say for each key. The pump calls it from one goroutine.
type Source[K comparable] interface {
	// Collect adds the key's records, if any, to the batch. After a refusal it is called again.
	Collect(key K, batch *record.Batch)
	// Settle says that what was last collected for these keys needs no more sending.
	Settle(keys []K)
}

// Pump is a queue of keys in front of a consumer.
type Pump[K comparable] struct {
	source Source[K]
	next   consumer.Logs
	scope  string
	logger *zap.Logger
	queue  workqueue.TypedRateLimitingInterface[K]

	// refused holds the keys that wait for a retry. Only Run touches it.
	refused map[K]struct{}
}

// New makes a pump whose records have the given instrumentation scope. Run must be called, as it frees the queue.
func New[K comparable](source Source[K], next consumer.Logs, scope string, logger *zap.Logger) *Pump[K] {
	return &Pump[K]{
		source:  source,
		next:    next,
		scope:   scope,
		logger:  logger,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, lastRetry)),
		refused: map[K]struct{}{},
	}
}

// Schedule has the key collected after delay. Of several calls for one key, the earliest time counts.
func (p *Pump[K]) Schedule(key K, delay time.Duration) { p.queue.AddAfter(key, delay) }

// Run sends until ctx ends.
func (p *Pump[K]) Run(ctx context.Context) {
	context.AfterFunc(ctx, p.queue.ShutDown)
	for {
		keys := Take(p.queue, batchSize)
		if ctx.Err() != nil {
			return
		}
		var together []K
		for _, key := range keys {
			// A key that was refused goes alone, so that it cannot hold up the others.
			if _, refused := p.refused[key]; refused {
				p.send(ctx, []K{key})
			} else {
				together = append(together, key)
			}
		}
		if len(together) > 0 {
			p.send(ctx, together)
		}
		for _, key := range keys {
			p.queue.Done(key)
		}
	}
}

// Flush offers the keys once more after Run has returned, for what a restart could not find out again.
func (p *Pump[K]) Flush(ctx context.Context, keys []K) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	for together := range slices.Chunk(keys, batchSize) {
		if ctx.Err() == nil {
			p.send(ctx, together)
		}
	}
}

// Take waits for a key, and returns it with others that are due, up to limit. It returns none once the queue is shut down.
// It must be the queue's only reader.
func Take[K comparable](queue workqueue.TypedInterface[K], limit int) []K {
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

func (p *Pump[K]) send(ctx context.Context, keys []K) {
	batch := record.NewBatch(p.scope)
	for _, key := range keys {
		p.source.Collect(key, batch)
	}
	var err error
	if batch.Len() > 0 {
		err = p.next.ConsumeLogs(ctx, batch.Logs())
	}
	switch {
	case err == nil:
		p.settle(keys)
	case ctx.Err() != nil:
	case len(keys) == 1 && hopeless(err):
		p.logger.Error("The next component refused a record for good", zap.Any("key", keys[0]), zap.Error(err))
		p.settle(keys)
	default:
		p.retry(keys, err)
	}
}

// hopeless reports whether every consumer that refused did so for good. IsPermanent is content with one of them.
func hopeless(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !hopeless(part) })
	}
	if inner := errors.Unwrap(err); consumererror.IsPermanent(inner) {
		return hopeless(inner)
	}
	return consumererror.IsPermanent(err)
}

func (p *Pump[K]) retry(keys []K, err error) {
	if len(p.refused) == 0 {
		p.logger.Warn("The next component refuses records; they are kept and sent again", zap.Error(err))
	}
	for _, key := range keys {
		p.refused[key] = struct{}{}
		p.queue.AddRateLimited(key)
	}
}

func (p *Pump[K]) settle(keys []K) {
	p.source.Settle(keys)
	if len(p.refused) == 0 {
		return
	}
	for _, key := range keys {
		delete(p.refused, key)
		p.queue.Forget(key)
	}
	if len(p.refused) == 0 {
		p.logger.Info("The next component takes records again")
	}
}
