package jobhistoryexporter

import (
	"context"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
)

const (
	// housekeepingInterval is how often the goroutine looks for what has expired.
	housekeepingInterval = time.Minute
	// removeUnusedInterval is long because that step reads every node.
	removeUnusedInterval = time.Hour
)

// keepHouse keeps the database open and within its bounds until ctx ends. Each step is a short transaction, so records are written in between.
func (w *writer) keepHouse(ctx context.Context) {
	var nextRemoveUnused time.Time
	for pause := time.Duration(0); ; {
		w.mu.Lock()
		wake := w.wake
		if w.paused {
			pause, wake = retryInterval, nil
		}
		w.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-wake:
			pause = 0
			continue
		case <-time.After(pause):
		}
		more, err := false, w.open(ctx)
		if err == nil {
			more, err = w.removeSome(ctx)
		}
		if err == nil && !more {
			more, err = w.removeSomeHealth(ctx)
		}
		if err == nil && !more && time.Now().After(nextRemoveUnused) {
			nextRemoveUnused = time.Now().Add(removeUnusedInterval)
			err = store.Update(ctx, w.db, w.started, func(tx *store.Writer) error { return tx.RemoveUnused(span.Now().Add(-w.config.Retention)) })
		}
		switch pause = housekeepingInterval; {
		case ctx.Err() != nil:
			return
		case err != nil:
			w.failed(err)
		case more:
			pause = 0
			fallthrough
		default:
			w.reached()
		}
	}
}

// removeSome removes some of what has expired or must make room, or shrinks a file that is over max_size_mib. It reports whether it did.
func (w *writer) removeSome(ctx context.Context) (removed bool, err error) {
	err = store.Update(ctx, w.db, w.started, func(tx *store.Writer) error {
		size, err := tx.Size()
		if err != nil {
			return err
		}
		endedBy := span.Now().Add(-w.config.Retention)
		if size.Used > w.config.threshold() {
			endedBy = span.Now()
		}
		if removed, err = tx.RemoveOldest(endedBy); err != nil {
			return err
		}
		w.telemetry.setSize(ctx, size.Used)
		w.mu.Lock()
		w.full = !removed && size.Used > w.config.maxSize()
		w.mu.Unlock()
		if removed || size.Free == 0 || size.Used+size.Free <= w.config.maxSize() {
			return nil
		}
		removed = true
		return tx.Shrink()
	})
	return removed, err
}

// removeSomeHealth is removeSome for the health of ports.
func (w *writer) removeSomeHealth(ctx context.Context) (removed bool, err error) {
	err = store.Update(ctx, w.db, w.started, func(tx *store.Writer) error {
		size, _, err := tx.HealthBudget()
		if err != nil {
			return err
		}
		endedBy := span.Now().Add(-w.config.Retention)
		if size > w.config.maxHealthSize() {
			endedBy = span.Now()
		}
		removed, err = tx.RemoveOldestHealth(endedBy)
		return err
	})
	return removed, err
}
