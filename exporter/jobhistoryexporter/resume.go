package jobhistoryexporter

import (
	"context"
	"errors"

	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
)

// resume opens the database if need be, and then continues its last period or begins one.
// The database stays open if it cannot be written, so that a full disk leaves the history readable.
func (w *writer) resume(ctx context.Context) error {
	if w.db.isOpen() && w.db.engine.mustReopen() {
		w.health.setPresent(0)
		w.health.lost(now())
		if err := w.db.close(); err != nil {
			return err
		}
	}
	if !w.db.isOpen() {
		if err := w.db.open(ctx); err != nil {
			return err
		}
	}
	if w.health.present() != 0 {
		return nil
	}
	var found, awaitsRepeats bool
	if err := w.db.view(ctx, func(tx *txn) (err error) {
		if w.period, found, err = tx.lastPeriod(); found && w.db.term != nil {
			// The replica that asked for them may have lost its term before its processor had saved that.
			_, err = tx.row("SELECT EXISTS (SELECT 1 FROM unconfirmed) OR NOT EXISTS (SELECT 1 FROM clusters)").into(&awaitsRepeats)
		}
		return err
	}); err != nil {
		return errors.Join(err, w.db.close())
	}
	if awaitsRepeats {
		w.askForRepeats()
	}
	lostSince, _ := w.health.state()
	// A replica's own file has nothing of the terms of the others.
	ownFile := w.db.term != nil && w.config.DSN == ""
	missed := !found || ownFile || lostSince != forever || w.period.missedRecordsBy(now())
	if missed || now() > w.period.until.add(shortRestart) {
		return w.beginPeriod(ctx, missed)
	}
	err := w.mark(ctx, endingIdle)
	if err == nil {
		w.health.setPresent(w.period.since)
	}
	return err
}

// beginPeriod follows a gap. Only if records were missed does it ask for what is open, since every other exporter gets that too.
func (w *writer) beginPeriod(ctx context.Context, missed bool) error {
	lostSince, at := w.health.resetLoss(), max(now(), w.period.since+1)
	next := period{span{at, at}, endingIdle}
	if err := w.db.update(ctx, func(tx *txn) error {
		if err := tx.savePeriod(next); err != nil || !missed {
			return err
		}
		return tx.doubtOpenRuns(w.period.until, at.add(w.config.Retention))
	}); err != nil {
		w.health.restoreLoss(lostSince)
		return err
	}
	w.period = next
	w.health.setPresent(at)
	if lostSince != forever {
		w.nextRepeat = at.add(repeatInterval)
	}
	clear(w.repeating)
	if missed {
		w.askForRepeats()
	}
	return nil
}

func (w *writer) askForRepeats() {
	if processor, found := peer.FindRepeater(w.host); found {
		processor.CatchUp()
	}
}
