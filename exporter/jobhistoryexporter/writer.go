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
)

const (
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
	return &writer{
		config: config, db: &database{path: path}, queue: &queue{ready: make(chan struct{}, 1)}, host: host, telemetry: telemetry,
		health:   &health{host: host, logger: logger, path: path, lostSince: forever},
		stopping: make(chan struct{}), stopped: make(chan struct{}), repeating: map[string]bool{},
	}
}

// start fails only on a newer release's database. Any other trouble must not keep the collector from running.
func (w *writer) start(ctx context.Context) error {
	err := w.resume(ctx)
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

func (w *writer) submit(ctx context.Context, entries []entry) {
	if !w.queue.push(entries) {
		w.lose(ctx, now(), len(entries))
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
		w.health.wrote(w.mark(context.WithoutCancel(ctx), endingStopped))
	}
}

// giveUp drops the batches that had arrived by then.
func (w *writer) giveUp(ctx context.Context, arrivedBy instant) {
	for batches := w.queue.peek(); len(batches) > 0 && batches[0].arrived <= arrivedBy; batches = w.queue.peek() {
		w.lose(ctx, batches[0].arrived, len(batches[0].entries))
		w.queue.pop(batches[:1])
	}
}

// commit makes a change, and with it notes how far the period has come.
func (w *writer) commit(ctx context.Context, end ending, change func(*txn) error) error {
	p := w.period
	lostSince, _ := w.health.state()
	switch {
	case lostSince != forever:
		p.until, p.ending = lostSince, endingLost
	case end == endingWriting:
		p.until, p.ending = min(now(), w.queue.oldest()), end
	default:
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

// mark is a commit that changes nothing else.
func (w *writer) mark(ctx context.Context, end ending) error {
	return w.commit(ctx, end, func(*txn) error { return nil })
}

// flush writes until the queue is empty.
func (w *writer) flush(ctx context.Context) error {
	if err := w.resume(ctx); err != nil {
		return err
	}
	for batches := w.queue.peek(); len(batches) > 0; batches = w.queue.peek() {
		// Senders have been told that these are taken, so the next start must be able to tell that a crash lost them.
		if w.period.ending == endingIdle {
			if err := w.mark(ctx, endingWriting); err != nil {
				return err
			}
		}
		if err := w.write(ctx, batches); err != nil {
			return err
		}
		w.queue.pop(batches)
		if err := w.keepSize(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) write(ctx context.Context, batches []*batch) error {
	var entries []entry
	for _, b := range batches {
		entries = append(entries, b.entries...)
	}
	arrived := len(entries)
	if w.full {
		// Only what ends something can make room.
		if entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.endsSomething() }); len(entries) < arrived {
			w.health.lost(batches[0].arrived)
		}
	}
	end := endingIdle
	if w.queue.length() > len(batches) {
		end = endingWriting
	}
	repeating := maps.Clone(w.repeating)
	if err := w.commit(ctx, end, func(tx *txn) error {
		for _, e := range entries {
			repeat, err := tx.save(e)
			if err == nil && repeat && !repeating[e.cluster] {
				repeating[e.cluster] = true
				err = tx.expectRepeats(e.cluster, now().add(confirmationWait))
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
	w.telemetry.count(ctx, resultRecorded, len(entries))
	w.telemetry.count(ctx, resultLost, arrived-len(entries))
	return nil
}
