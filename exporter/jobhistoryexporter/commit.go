package jobhistoryexporter

import (
	"context"
	"maps"
	"slices"
)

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
		if err := w.allowForGrowth(ctx, batches); err != nil {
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
	lost := 0
	if arrived := len(entries); w.full {
		// Only what ends something can make room.
		entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.endsSomething() })
		if lost = arrived - len(entries); lost > 0 {
			w.health.lost(batches[0].arrived)
		}
	}
	end := endingIdle
	if w.queue.length() > len(batches) {
		end = endingWriting
	}
	failed, err := w.save(ctx, end, entries)
	for failed >= 0 && unstorable(err) {
		w.leaveOut(ctx, entries[failed].name, err)
		entries = slices.Delete(entries, failed, failed+1)
		failed, err = w.save(ctx, end, entries)
	}
	if err == nil {
		w.telemetry.count(ctx, resultRecorded, len(entries))
		w.telemetry.count(ctx, resultLost, lost)
	}
	return err
}

// save writes all of the entries or none. It gives the index of the one that failed, or -1.
func (w *writer) save(ctx context.Context, end ending, entries []entry) (failed int, err error) {
	failed, repeating := -1, maps.Clone(w.repeating)
	err = w.commit(ctx, end, func(tx *txn) error {
		for i, e := range entries {
			repeat, err := tx.save(e)
			if err == nil && repeat && !repeating[e.cluster] {
				repeating[e.cluster] = true
				err = tx.expectRepeats(e.cluster, now().add(confirmationWait))
			}
			if err != nil {
				failed = i
				return err
			}
		}
		return nil
	})
	if err == nil {
		w.repeating = repeating
	}
	return failed, err
}
