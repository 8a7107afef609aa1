package jobhistoryexporter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// retryInterval is the pause after a failed write, and maxRetryTime how long its records are tried again.
	retryInterval = 5 * time.Second
	maxRetryTime  = time.Minute
	// tidyInterval is how often housekeeping looks for work.
	tidyInterval = time.Minute
	// repeatInterval is the least time between two requests for all that is open, as every exporter gets a record for each key.
	repeatInterval = 10 * time.Minute
	// openWait is how long a start waits for the database. One that is down, or an import, must not hold up a takeover.
	openWait = 2 * time.Second
	// stopWait is how long a stop writes what is queued. It fits a pod's grace period, and handoverWait a standby's patience.
	stopWait     = 20 * time.Second
	handoverWait = 5 * time.Second
	// lastMarkWait is for the write that notes the stop.
	lastMarkWait = 2 * time.Second
)

// writer is the one goroutine that changes the database.
type writer struct {
	config    *Config
	db        *database
	queue     *queue
	health    *health
	host      component.Host
	telemetry *telemetry

	stopping, stopped chan struct{}
	abort             context.CancelFunc

	// The rest belongs to the goroutine.

	// period is the present one as it was last saved. It is zero until the database has been opened.
	period                       period
	nextRepeat, nextRemoveUnused instant
	// repeating has the clusters that have repeated a record since the period began.
	repeating map[string]bool
	// full is set while max_size_mib is used up by what must be kept.
	full bool
	// room is the least that the database may grow by before its size must be measured again.
	room int64
}

func newWriter(config *Config, db *database, host component.Host, logger *zap.Logger, telemetry *telemetry) *writer {
	return &writer{
		config: config, db: db, queue: &queue{ready: make(chan struct{}, 1)}, host: host, telemetry: telemetry,
		health:   &health{host: host, logger: logger, engine: db.engine, lostSince: forever},
		stopping: make(chan struct{}), stopped: make(chan struct{}), repeating: map[string]bool{},
	}
}

// start fails only on a newer release's database. Any other trouble must not keep the collector from running.
func (w *writer) start(ctx context.Context) error {
	ctx, w.abort = context.WithCancel(context.WithoutCancel(ctx))
	opened, waited := make(chan error), make(chan struct{})
	defer close(waited)
	go func() {
		err := w.resume(ctx)
		select {
		case opened <- err:
			if errors.Is(err, errNewerSchema) {
				return
			}
		case <-waited:
		}
		w.health.wrote(err)
		w.run(ctx)
	}()
	select {
	case err := <-opened:
		if errors.Is(err, errNewerSchema) {
			w.abort()
			return fmt.Errorf("cannot use %s: %w", w.db.engine, err)
		}
	case <-time.After(openWait):
	}
	return nil
}

// stop writes what is queued, for as long as ctx allows. It does not wait for an import, which the next start makes again.
func (w *writer) stop(ctx context.Context) error {
	wait := stopWait
	if !w.db.isOpen() {
		wait = 0
	} else if w.db.term != nil {
		wait = handoverWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	defer w.abort()
	defer context.AfterFunc(ctx, w.abort)()
	close(w.stopping)
	<-w.stopped
	return w.db.close()
}

func (w *writer) submit(ctx context.Context, entries []entry) {
	if !w.queue.push(entries) {
		w.lose(ctx, now(), len(entries))
	}
}

func (w *writer) leaveOut(ctx context.Context, name record.Name, why error) {
	w.health.invalid(name, why)
	w.telemetry.count(ctx, resultInvalid, 1)
}

func (w *writer) lose(ctx context.Context, arrived instant, records int) {
	w.health.lost(arrived)
	w.telemetry.count(ctx, resultLost, records)
}

func (w *writer) run(ctx context.Context) {
	defer close(w.stopped)
	timer := time.NewTimer(0)
	defer timer.Stop()
	ready := w.queue.ready
	for {
		var (
			err  error
			more bool
		)
		select {
		case <-w.stopping:
			w.finish(ctx)
			return
		case <-ready:
			if err = w.flush(ctx); err == nil {
				continue
			}
		case <-timer.C:
			if err = w.flush(ctx); err == nil {
				more, err = w.tidy(ctx)
			}
		}
		w.health.wrote(err)
		switch ready = w.queue.ready; {
		case err != nil:
			ready = nil
			w.giveUp(ctx, now().add(-maxRetryTime))
			timer.Reset(retryInterval)
		case more:
			timer.Reset(0)
		default:
			timer.Reset(tidyInterval)
		}
	}
}

func (w *writer) finish(ctx context.Context) {
	if err := w.flush(ctx); err != nil {
		w.health.wrote(err)
		w.giveUp(ctx, forever)
	}
	if w.health.present() != 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastMarkWait)
		defer cancel()
		w.health.wrote(w.mark(ctx, endingStopped))
	}
}

// giveUp drops the batches that had arrived by then.
func (w *writer) giveUp(ctx context.Context, arrivedBy instant) {
	for batches := w.queue.peek(); len(batches) > 0 && batches[0].arrived <= arrivedBy; batches = w.queue.peek() {
		w.lose(ctx, batches[0].arrived, len(batches[0].entries))
		w.queue.pop(batches[:1])
	}
}
