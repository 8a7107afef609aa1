package cloudvisionexporter

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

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

// sender empties the outbox. Its queue hands a key to one worker at a time.
//
// A key is scheduled when it begins to wait, and from then on only by the worker that has it.
// So a newer record takes the place of an older one, but does not cut its back-off short.
type sender struct {
	outbox       *outbox
	api          caller
	term         *election.Term
	health       *health
	telemetry    *telemetry
	rejectionLog *throttledLog
	finishLog    *throttledLog

	queue    workqueue.TypedDelayingInterface[key]
	backOff  workqueue.TypedRateLimiter[key]
	breakers map[operation]*circuitBreaker
	workers  sync.WaitGroup
	repairs  sync.WaitGroup
	abort    context.CancelFunc

	// informedSince is the time, in Unix nanoseconds, from which records are made in knowledge of what CloudVision holds.
	informedSince atomic.Int64
	// hasDelivered is set whenever CloudVision answers a write, and cleared by each list of its jobs.
	hasDelivered atomic.Bool
	failedReads  failedReads
}

func newSender(box *outbox, api caller, term *election.Term, health *health, telemetry *telemetry, logger *zap.Logger) *sender {
	s := &sender{
		outbox:       box,
		api:          api,
		term:         term,
		health:       health,
		telemetry:    telemetry,
		rejectionLog: newThrottledLog(logger, keyLogInterval, keyLogBurst),
		finishLog:    newThrottledLog(logger, keyLogInterval, keyLogBurst),
		queue:        newQueue(func(k key) priority { return box.get(k).priority(k) }),
		backOff:      workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstBackOff, lastBackOff),
		breakers:     map[operation]*circuitBreaker{},
	}
	for _, op := range operations() {
		s.breakers[op] = &circuitBreaker{release: s.queue.Add, failures: s.backOff.NumRequeues}
	}
	return s
}

func (s *sender) start(workers int) {
	ctx, cancel := context.WithCancel(context.Background())
	s.abort = cancel
	s.informedSince.Store(time.Now().UnixNano())
	s.schedule(s.outbox.waiting())
	s.repairs.Go(func() { s.outbox.repairUntilDone(ctx, s.schedule) })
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

func (s *sender) schedule(keys []key) {
	for _, k := range keys {
		s.queue.Add(k)
	}
}

// stop gives the keys that are due a moment to be sent. It waits for no back-off.
func (s *sender) stop(ctx context.Context) {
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

func (s *sender) send(ctx context.Context, k key) {
	// CloudVision cannot refuse a deposed leader, so no call begins or goes on without the lease.
	held, cancel, err := s.term.Await(ctx)
	if err != nil {
		return
	}
	defer cancel()
	e := s.outbox.get(k)
	if e.Pending == nil {
		return
	}
	op := operationFor(k, e.Pending)
	breaker := s.breakers[op]
	if !breaker.admit(k) {
		return
	}
	answer := s.call(held, k, e)
	failed := answer.result == resultRetry || answer.result == resultSetupError
	if failed && ctx.Err() != nil {
		return
	}
	if failed && held.Err() != nil {
		s.outbox.abandon(ctx, k)
		s.queue.Add(k)
		return
	}
	s.telemetry.called(ctx, answer.result)
	if failed {
		s.retry(k, op, answer)
		return
	}
	s.hasDelivered.Store(true)
	breaker.reset()
	s.backOff.Forget(k)
	s.health.answered(k, answer)
	var fallback *payload
	if answer.result == resultRejected {
		fallback = s.rejected(ctx, k, e, answer)
	}
	s.health.noteRefusedEnd(k, e.Final && answer.result == resultRejected && fallback == nil)
	if s.outbox.ack(k, e.Pending, answer, fallback) {
		s.queue.Add(k)
	}
}

func (s *sender) call(ctx context.Context, k key, e entry) reply {
	p, instead := s.readFirst(ctx, k, e)
	if p == nil {
		return instead
	}
	r, err := newRequest(k, p)
	if err != nil {
		return reply{result: resultRejected, detail: "it cannot be encoded: " + err.Error()}
	}
	answer := s.api.call(ctx, r)
	if answer.result == resultRetry || answer.result == resultSetupError {
		s.failedReads.reset()
	}
	return answer
}

func (s *sender) retry(k key, op operation, answer reply) {
	backOff, pause := wait.Jitter(s.backOff.When(k), backOffJitter), answer.retryAfter
	if answer.result == resultSetupError {
		pause = max(pause, setupRetry)
	}
	delay := max(backOff, pause)
	s.health.failed(k, op, answer, time.Now().Add(delay))
	s.breakers[op].postpone(answer.retryAfter)
	s.breakers[op].recordFailure(k, pause)
	s.queue.AddAfter(k, delay)
}

// obstacle gives the failure that keeps a pending key waiting: its own or, while calls of its kind are held, another key's.
// It has no reply if the key only waits for its turn.
func (s *sender) obstacle(k key, p *payload) failure {
	if !s.term.HoldsLease() {
		return failure{reply: &reply{result: resultRetry, detail: election.ErrNoLease.Error()}}
	}
	op := operationFor(k, p)
	own, latest := s.health.failures(k, op)
	if s.breakers[op].holding() {
		// The breaker does not know when this key's turn will come.
		return failure{reply: cmp.Or(own.reply, latest)}
	}
	return own
}

// rejected logs a payload that CloudVision will never take, and gives what to send in its place, if anything.
func (s *sender) rejected(ctx context.Context, k key, e entry, answer reply) *payload {
	fields := []zap.Field{zap.String(string(k.kind), k.id), zap.String("reply", answer.detail)}
	fallback := e.fallback(e.Pending, answer.tooLarge)
	if fallback == nil {
		s.rejectionLog.log(zap.ErrorLevel, "CloudVision refused a record for good; a newer one for the same key will be tried", fields...)
		return nil
	}
	if answer.tooLarge {
		s.telemetry.valuesSkipped(ctx, reasonOverLimit, e.Pending.len()-fallback.len())
	}
	s.finishLog.log(zap.WarnLevel, "CloudVision refused a job's finish; so that the job ends, it is sent again with an incomplete list",
		append(fields, zap.Int("refused_items", e.Pending.len()), zap.Int("items", fallback.len()))...)
	return fallback
}
