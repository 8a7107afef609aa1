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
	if failure != nil || lost && w.period.ending != endingLost {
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

// keepSize removes the oldest history until the next records have room, and shrinks a file that is over max_size_mib.
func (w *writer) keepSize(ctx context.Context) error {
	limit := w.config.maxSize()
	for more := true; more; {
		if err := w.db.update(ctx, func(tx *txn) error {
			used, free, err := tx.size()
			if more = false; err == nil && used > limit-limit/20 {
				more, err = tx.removeOldest(now())
			}
			if err != nil || more {
				return err
			}
			w.full = used > limit
			w.telemetry.setSize(ctx, used)
			if more = free > 0 && used+free > limit; more {
				return tx.shrink()
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
