package outbox

import (
	"context"
	"time"
)

const saveRetryInterval = 5 * time.Second

func (o *Outbox) startSaving() {
	ctx, cancel := context.WithCancel(context.Background())
	o.stopSaving = cancel
	o.saver.Go(func() { o.tombstones.SweepUntilDone(ctx, func(_ int, err error) { o.health.Wrote(err) }) })
	o.saver.Go(func() {
		wake, retry := o.wakeSaver, (<-chan time.Time)(nil)
		for {
			select {
			case <-ctx.Done():
				return
			case <-wake:
			case <-retry:
			}
			wake, retry = o.wakeSaver, nil
			if o.save(ctx) != nil {
				wake, retry = nil, time.After(saveRetryInterval)
			}
		}
	})
}

// save writes all that has changed since it last did. The slower the disk, the more each write carries.
func (o *Outbox) save(ctx context.Context) error {
	o.writeLock <- struct{}{}
	defer o.unlock()
	changed := o.takeUnsaved()
	err := o.writeEntries(ctx, changed, nil)
	if err == nil {
		o.dropDone(changed)
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for k := range changed {
		o.unsaved[k] = struct{}{}
	}
	return err
}

func (o *Outbox) takeUnsaved() map[Key]Entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	changed := make(map[Key]Entry, len(o.unsaved))
	for k := range o.unsaved {
		changed[k] = o.entries[k]
	}
	o.unsaved = map[Key]struct{}{}
	return changed
}

// Close is called once no more calls are being made.
func (o *Outbox) Close(ctx context.Context) error {
	o.stopSaving()
	o.saver.Wait()
	o.writeLock <- struct{}{}
	closedBefore := o.closed
	o.closed = true
	o.unlock()
	if closedBefore {
		return nil
	}
	// A failure is logged, and is no reason to fail the shutdown: it costs only repeated calls.
	_ = o.save(ctx)
	return o.store.Close(ctx)
}
