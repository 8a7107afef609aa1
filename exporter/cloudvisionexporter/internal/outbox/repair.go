package outbox

import (
	"context"
	"time"
)

// repair makes up for a call that was left behind with a lease, and lands after a newer one. CloudVision keeps whichever comes last.
type repair struct {
	// Times are those at which Payload is still to be sent again.
	Times []time.Time `json:"times,omitempty"`
	// Payload is the key's newest. It is nil for as long as a late call could only say the same.
	Payload *Payload `json:"payload,omitempty"`
}

func (r repair) planned() bool { return len(r.Times) > 0 }

func (r repair) due(now time.Time) bool { return r.planned() && !r.Times[0].After(now) }

// withRepair is for a pending key. The first repair follows a slow server, and the last the 15 minutes for which Linux
// retransmits to a peer that does not answer.
func (e Entry) withRepair(now time.Time) Entry {
	e.Repair.Times = []time.Time{now.Add(30 * time.Second), now.Add(3 * time.Minute), now.Add(20 * time.Minute)}
	if e.Replaced {
		e.Repair.Payload = e.Pending
	}
	return e
}

// repaired gives the entry once the repairs that are due have been queued.
func (e Entry) repaired(now time.Time) Entry {
	if e.Repair.Payload != nil {
		if e.Pending == nil {
			e.Since = now
		}
		// The reply to a call that is in flight clears only its own payload, so the copy is sent after it.
		e.Pending = new(*e.Repair.Payload)
	}
	for e.Repair.due(now) {
		e.Repair.Times = e.Repair.Times[1:]
	}
	if !e.Repair.planned() {
		e.Repair = repair{}
	}
	return e
}

// planRepairs is called at the start of a term. A payload is saved before its call and cleared after the reply, so the
// pending keys include all that the last leader had in flight.
func (o *Outbox) planRepairs(ctx context.Context) error {
	inFlight, now := map[Key]Entry{}, time.Now().UTC()
	for k, e := range o.entries {
		if e.Pending != nil {
			inFlight[k] = e.withRepair(now)
		}
	}
	return o.replace(ctx, inFlight, nil)
}

// Abandon is for a call that was given up as the lease ran out. The term may go on, and then no takeover plans its repair.
func (o *Outbox) Abandon(ctx context.Context, k Key) {
	if o.lock(ctx) != nil {
		return
	}
	defer o.unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.putUnsaved(k, o.entries[k].withRepair(o.now()))
	select {
	case o.wakeRepairs <- struct{}{}:
	default:
	}
}

// RepairUntilDone has each repair sent at its times, until ctx ends.
func (o *Outbox) RepairUntilDone(ctx context.Context, schedule func([]Key)) {
	for pause := time.Duration(0); ; {
		var timer <-chan time.Time
		if next := o.nextRepair(); !next.IsZero() {
			timer = time.After(max(time.Until(next), pause))
		}
		select {
		case <-ctx.Done():
			return
		case <-o.wakeRepairs:
		case <-timer:
			due, err := o.queueRepairs(ctx)
			if pause = 0; err != nil {
				pause = saveRetryInterval
			}
			schedule(due)
		}
	}
}

// nextRepair is zero if none is planned.
func (o *Outbox) nextRepair() (next time.Time) {
	o.Each(func(_ Key, e Entry) {
		if e.Repair.planned() && (next.IsZero() || e.Repair.Times[0].Before(next)) {
			next = e.Repair.Times[0]
		}
	})
	return next
}

// queueRepairs saves the repairs that are due as pending, and gives the keys that began to wait.
func (o *Outbox) queueRepairs(ctx context.Context) ([]Key, error) {
	if err := o.lock(ctx); err != nil {
		return nil, err
	}
	defer o.unlock()
	var keys []Key
	staged, now := map[Key]Entry{}, time.Now().UTC()
	o.Each(func(k Key, e Entry) {
		if e.Repair.due(now) {
			keys, staged[k] = append(keys, k), e.repaired(now)
		}
	})
	if err := o.writeEntries(ctx, staged, nil); err != nil {
		return nil, err
	}
	due := o.commit(keys, staged)
	o.dropDone(staged)
	return due, nil
}
