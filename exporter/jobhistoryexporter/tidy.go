package jobhistoryexporter

import (
	"context"
	"time"
)

// removeUnusedInterval is long because that step reads every node.
const removeUnusedInterval = time.Hour

// tidy does one step of housekeeping, and reports whether more is waiting. It writes nothing unless something is due.
func (w *writer) tidy(ctx context.Context) (more bool, err error) {
	if err := w.keepSize(ctx); err != nil {
		return false, err
	}
	lostSince, failure := w.health.state()
	lost := lostSince != forever
	// After a failure something is written, so that the status does not turn good without proof.
	// A leader notes that it is alive, or a quiet stretch before a takeover would be "not known".
	if failure != nil || w.db.term != nil && w.period.until < now().add(-tidyInterval) || lost && w.period.ending != endingLost {
		if err := w.mark(ctx, endingIdle); err != nil {
			return false, err
		}
	}
	if lost && !w.full && now() >= w.nextRepeat {
		if err := w.beginPeriod(ctx, true); err != nil {
			return false, err
		}
	}
	err = w.db.update(ctx, func(tx *txn) error {
		ended, err := tx.endOverdueRuns(now())
		if err != nil {
			return err
		}
		removed, err := tx.removeOldest(now().add(-w.config.Retention))
		if more = removed || ended > 0; err != nil || more || now() < w.nextRemoveUnused {
			return err
		}
		w.nextRemoveUnused = now().add(removeUnusedInterval)
		return tx.removeUnused()
	})
	return more, err
}

// allowForGrowth calls keepSize only if the batches may have used up the room, as PostgreSQL reads whole tables to measure.
func (w *writer) allowForGrowth(ctx context.Context, written []*batch) error {
	// A MAC takes 6 bytes in the queue, and about 100 in the index of holders.
	const mostGrowthForAByte = 32
	for _, b := range written {
		w.room -= mostGrowthForAByte * int64(b.size)
	}
	if w.room > 0 {
		return nil
	}
	return w.keepSize(ctx)
}

// keepSize removes the oldest history until the next records have room, and shrinks a file that is over max_size_mib.
func (w *writer) keepSize(ctx context.Context) error {
	limit := w.config.maxSize()
	threshold := limit - limit/20
	for more := true; more; {
		if err := w.db.update(ctx, func(tx *txn) error {
			used, free, err := w.db.engine.size(tx)
			if more = false; err == nil && used > threshold {
				more, err = tx.removeOldest(now())
			}
			if err != nil || more {
				return err
			}
			w.full, w.room = used > limit, threshold-used
			w.telemetry.setSize(ctx, used)
			if more = free > 0 && used+free > limit; more {
				return w.db.engine.shrink(tx)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
