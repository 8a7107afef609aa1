// Package delivery makes the calls that empty the outbox, and repeats those that fail.
// It also reads CloudVision, so that a lost or old state overwrites nothing there.
package delivery

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/throttle"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

const (
	firstBackOff = time.Second
	// lastBackOff comes to 30 s with the most jitter.
	lastBackOff   = 24 * time.Second
	backOffJitter = 0.25
	setupRetry    = 30 * time.Second
	// shutdownGrace lets a healthy CloudVision answer, so that a restart repeats no call.
	shutdownGrace = time.Second
)

// Counters are the exporter's metrics, as the sender sees them.
type Counters interface {
	Called(ctx context.Context, r computejob.Result)
	ListShortened(ctx context.Context, dropped int)
}

// Sender empties the outbox. Its queue hands a key to one worker at a time.
//
// A key is scheduled when it begins to wait, and from then on only by the worker that has it.
// So a newer record takes the place of an older one, but does not cut its back-off short.
type Sender struct {
	outbox       *outbox.Outbox
	api          Caller
	term         *election.Term
	health       *Health
	counters     Counters
	rejectionLog *throttle.Log
	finishLog    *throttle.Log

	queue    workqueue.TypedDelayingInterface[outbox.Key]
	backOff  workqueue.TypedRateLimiter[outbox.Key]
	breakers [callKinds]*circuitBreaker
	workers  sync.WaitGroup
	repairs  sync.WaitGroup
	abort    context.CancelFunc

	// informedSince is the time, in Unix nanoseconds, from which records are made in knowledge of what CloudVision holds.
	informedSince atomic.Int64
	// hasDelivered is set whenever CloudVision answers a write, and cleared by each list of its jobs.
	hasDelivered atomic.Bool
	failedReads  failedReads
}

// NewSender takes a nil term for a collector that has no standby.
func NewSender(box *outbox.Outbox, api Caller, term *election.Term, health *Health, counters Counters, logger *zap.Logger) *Sender {
	s := &Sender{
		outbox:       box,
		api:          api,
		term:         term,
		health:       health,
		counters:     counters,
		rejectionLog: throttle.NewKeyLog(logger),
		finishLog:    throttle.NewKeyLog(logger),
		queue:        newQueue(func(k outbox.Key) priority { return priorityOf(k, box.Get(k)) }),
		backOff:      workqueue.NewTypedItemExponentialFailureRateLimiter[outbox.Key](firstBackOff, lastBackOff),
	}
	for kind := range s.breakers {
		s.breakers[kind] = &circuitBreaker{release: s.queue.Add, failures: s.backOff.NumRequeues}
	}
	return s
}

// Start sends what waits in the outbox, and from then on what is scheduled.
func (s *Sender) Start(workers int) {
	ctx, cancel := context.WithCancel(context.Background())
	s.abort = cancel
	s.informedSince.Store(time.Now().UnixNano())
	s.Schedule(s.outbox.Waiting())
	s.repairs.Go(func() { s.outbox.RepairUntilDone(ctx, s.Schedule) })
	for range workers {
		s.workers.Go(func() {
			for ctx.Err() == nil {
				k, closed := s.queue.Get()
				if closed {
					return
				}
				s.send(ctx, k)
				s.queue.Done(k)
			}
		})
	}
}

// Schedule takes the keys that have begun to wait.
func (s *Sender) Schedule(keys []outbox.Key) {
	for _, k := range keys {
		s.queue.Add(k)
	}
}

// Stop gives the keys that are due a moment to be sent. It waits for no back-off.
func (s *Sender) Stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	context.AfterFunc(ctx, s.abort)
	s.queue.ShutDown()
	s.workers.Wait()
	s.abort()
	s.repairs.Wait()
	for _, breaker := range s.breakers {
		breaker.reset()
	}
}

func (s *Sender) send(ctx context.Context, k outbox.Key) {
	// CloudVision cannot refuse a deposed leader, so no call begins or goes on without the lease.
	held, cancel, err := s.term.Await(ctx)
	if err != nil {
		return
	}
	defer cancel()
	e := s.outbox.Get(k)
	if e.Pending == nil {
		return
	}
	kind := callKindOf(k, e.Pending)
	breaker := s.breakers[kind]
	if !breaker.admit(k) {
		return
	}
	answer, kept := s.call(held, k, e)
	failed := answer.MustBeRepeated()
	if failed && ctx.Err() != nil {
		return
	}
	if failed && held.Err() != nil {
		s.outbox.Abandon(ctx, k)
		s.queue.Add(k)
		return
	}
	s.counters.Called(ctx, answer.Result)
	if failed {
		s.retry(k, kind, answer)
		return
	}
	s.hasDelivered.Store(true)
	breaker.reset()
	s.backOff.Forget(k)
	s.health.answered(k, answer)
	var fallback *outbox.Payload
	answered := outbox.Outcome{Kept: kept}
	if answer.Result == computejob.Rejected {
		answered.Refusal, fallback = answer.Detail, s.rejected(ctx, k, e, answer)
	}
	s.health.NoteRefusedEnd(k, e.Final && answer.Result == computejob.Rejected && fallback == nil)
	if s.outbox.Ack(k, e.Pending, answered, fallback) {
		s.queue.Add(k)
	}
}

// call also reports whether the payload was not sent, as CloudVision holds the job as finished.
func (s *Sender) call(ctx context.Context, k outbox.Key, e outbox.Entry) (_ computejob.Reply, kept bool) {
	p, instead := s.readFirst(ctx, k, e)
	if p == nil {
		return instead, instead.Result == computejob.Delivered
	}
	r, err := newRequest(k, p)
	if err != nil {
		return computejob.Reply{Result: computejob.Rejected, Detail: "it cannot be encoded: " + err.Error()}, false
	}
	answer := s.api.Call(ctx, r)
	if answer.MustBeRepeated() {
		s.failedReads.reset()
	}
	return answer, false
}

func (s *Sender) retry(k outbox.Key, kind callKind, answer computejob.Reply) {
	backOff, pause := wait.Jitter(s.backOff.When(k), backOffJitter), answer.RetryAfter
	if answer.Result == computejob.SetupError {
		pause = max(pause, setupRetry)
	}
	delay := max(backOff, pause)
	s.health.failed(k, kind, answer, time.Now().Add(delay))
	s.breakers[kind].postpone(answer.RetryAfter)
	s.breakers[kind].recordFailure(k, pause)
	s.queue.AddAfter(k, delay)
}

// Obstacle gives the failure that keeps a pending key waiting: its own or, while calls of its kind are held, another key's.
// It has no reply if the key only waits for its turn.
func (s *Sender) Obstacle(k outbox.Key, p *outbox.Payload) Failure {
	if !s.term.HoldsLease() {
		return Failure{Reply: &computejob.Reply{Result: computejob.Retry, Detail: election.ErrNoLease.Error()}}
	}
	kind := callKindOf(k, p)
	own, latest := s.health.failures(k, kind)
	if s.breakers[kind].holding() {
		// The breaker does not know when this key's turn will come.
		return Failure{Reply: cmp.Or(own.Reply, latest)}
	}
	return own
}

// rejected logs a payload that CloudVision will never take, and gives what to send in its place, if anything.
func (s *Sender) rejected(ctx context.Context, k outbox.Key, e outbox.Entry, answer computejob.Reply) *outbox.Payload {
	fields := []zap.Field{zap.String(string(k.Kind), k.ID), zap.String("reply", answer.Detail)}
	fallback := e.Fallback(e.Pending, answer.TooLarge)
	if fallback == nil {
		s.rejectionLog.Log(zap.ErrorLevel, "CloudVision refused a record for good; a newer one for the same key will be tried", fields...)
		return nil
	}
	if answer.TooLarge {
		s.counters.ListShortened(ctx, e.Pending.Len()-fallback.Len())
	}
	s.finishLog.Log(zap.WarnLevel, "CloudVision refused a job's finish; so that the job ends, it is sent again with an incomplete list",
		append(fields, zap.Int("refused_items", e.Pending.Len()), zap.Int("items", fallback.Len()))...)
	return fallback
}
