package jobhistoryexporter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// maxWait is the longest that a sender waits for its records to be written.
	maxWait = 250 * time.Millisecond
	// retryInterval is the pause after a failed write, and maxRetryTime how long its records are tried again.
	retryInterval = 5 * time.Second
	maxRetryTime  = time.Minute
	// tidyInterval is how often housekeeping looks for work.
	tidyInterval = time.Minute
	// repeatInterval is the least time between two requests for all that is open, as each costs CloudVision a call for each key.
	repeatInterval = 10 * time.Minute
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
}

func newWriter(config *Config, path string, host component.Host, logger *zap.Logger, telemetry *telemetry) *writer {
	q := &queue{ready: make(chan struct{}, 1)}
	return &writer{
		config: config, db: &database{path: path}, queue: q, host: host, telemetry: telemetry,
		health:   &health{host: host, logger: logger, path: path, queue: q, lostSince: forever},
		stopping: make(chan struct{}), stopped: make(chan struct{}), repeating: map[string]bool{},
	}
}

// start fails only on a newer release's database. Any other trouble must not keep the collector from running.
func (w *writer) start(ctx context.Context) error {
	err := w.open(ctx)
	if errors.Is(err, errNewerSchema) {
		return fmt.Errorf("cannot use %s: %w", w.db.path, err)
	}
	w.health.wrote(err)
	ctx, w.abort = context.WithCancel(context.WithoutCancel(ctx))
	go w.run(ctx)
	return nil
}

// stop writes what is queued, for as long as ctx allows.
func (w *writer) stop(ctx context.Context) error {
	defer w.abort()
	defer context.AfterFunc(ctx, w.abort)()
	close(w.stopping)
	<-w.stopped
	return w.db.close()
}

// submit returns once the events are written, unless the database is slow or failing.
func (w *writer) submit(ctx context.Context, events []record.Event) {
	b := w.queue.push(events)
	if b == nil {
		w.lose(ctx, now(), len(events))
		return
	}
	if w.health.behindSince() != forever {
		return
	}
	select {
	case <-b.done:
	case <-ctx.Done():
	case <-time.After(maxWait):
	}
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
			// Opening it anew finds a file that has been replaced or deleted.
			_ = w.db.close()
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
	if w.db.isOpen() {
		w.health.wrote(w.commit(context.WithoutCancel(ctx), endingStopped, func(*txn) error { return nil }))
	}
}

// giveUp drops the batches that had arrived by then.
func (w *writer) giveUp(ctx context.Context, arrivedBy instant) {
	for batches := w.queue.peek(); len(batches) > 0 && batches[0].arrived <= arrivedBy; batches = w.queue.peek() {
		w.lose(ctx, batches[0].arrived, len(batches[0].events))
		w.queue.pop(batches[:1])
	}
}

// open continues the database's last period if nothing can have been missed since, and else begins one.
func (w *writer) open(ctx context.Context) error {
	if err := w.db.open(ctx); err != nil {
		return err
	}
	var (
		last  period
		found bool
	)
	err := w.db.view(ctx, func(tx *txn) (err error) {
		last, found, err = tx.lastPeriod()
		return err
	})
	if err == nil {
		wasOurs := last.since == w.period.since
		if w.period = last; found && (wasOurs || last.continuesAt(now())) {
			err = w.commit(ctx, endingNone, func(*txn) error { return nil })
		} else {
			err = w.beginPeriod(ctx)
		}
		if err != nil && !wasOurs {
			w.period = period{}
		}
	}
	if err != nil {
		return errors.Join(err, w.db.close())
	}
	return nil
}

// beginPeriod follows a gap, and asks for what is open.
func (w *writer) beginPeriod(ctx context.Context) error {
	lostSince, at := w.health.resetLoss(), max(now(), w.period.since+1)
	next := period{span: span{at, at}}
	if err := w.db.update(ctx, func(tx *txn) error {
		if err := tx.doubtOpenRuns(w.period.until, at.add(w.config.Retention)); err != nil {
			return err
		}
		return tx.savePeriod(next)
	}); err != nil {
		if lostSince != forever {
			w.health.lost(lostSince)
		}
		return err
	}
	w.period, w.nextRepeat = next, at.add(repeatInterval)
	if lostSince == forever {
		w.nextRepeat = 0
	}
	clear(w.repeating)
	if processor, found := peer.Factory[peer.Repeater](w.host, component.KindProcessor, "lifecycle"); found {
		processor.RepeatAll()
	}
	return nil
}

// commit makes a change, and with it notes how far the period has come.
func (w *writer) commit(ctx context.Context, end ending, change func(*txn) error) error {
	p := w.period
	if lostSince, _ := w.health.state(); lostSince != forever {
		p.until, p.ending = lostSince, endingLost
	} else if p.ending != endingLost {
		p.until, p.ending = now(), end
	}
	err := w.db.update(ctx, func(tx *txn) error {
		if err := tx.savePeriod(p); err != nil {
			return err
		}
		return change(tx)
	})
	if err == nil {
		w.period = p
	}
	return err
}

// flush writes until the queue is empty.
func (w *writer) flush(ctx context.Context) error {
	if !w.db.isOpen() {
		if err := w.open(ctx); err != nil {
			return err
		}
	}
	for batches := w.queue.peek(); len(batches) > 0; batches = w.queue.peek() {
		if err := w.write(ctx, batches); err != nil {
			return err
		}
		err := w.keepSize(ctx)
		if w.queue.pop(batches); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) write(ctx context.Context, batches []*batch) error {
	var events []record.Event
	for _, b := range batches {
		events = append(events, b.events...)
	}
	arrived := len(events)
	if w.full {
		// Only what ends something can make room.
		events = slices.DeleteFunc(events, func(e record.Event) bool { return e.Name != record.JobFinished && e.Name != record.NodeRemoved })
		if len(events) < arrived {
			w.health.lost(batches[0].arrived)
		}
	}
	repeating := maps.Clone(w.repeating)
	if err := w.commit(ctx, endingNone, func(tx *txn) error {
		for _, event := range events {
			save := tx.saveJob
			if event.Node != nil {
				save = tx.saveNode
			}
			repeat, err := save(event)
			if cluster := event.Resource.Cluster(); err == nil && repeat && !repeating[cluster] {
				repeating[cluster] = true
				err = tx.expectRepeats(cluster, now().add(confirmationWait))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	w.repeating = repeating
	w.telemetry.count(ctx, resultRecorded, len(events))
	w.telemetry.count(ctx, resultLost, arrived-len(events))
	return nil
}
