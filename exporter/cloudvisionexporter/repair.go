package cloudvisionexporter

import (
	"context"
	"time"
)

// repairDelays count from a takeover. The first follows a slow server, and the last the 15 minutes for which Linux
// retransmits to a peer that does not answer.
func repairDelays() []time.Duration {
	return []time.Duration{30 * time.Second, 3 * time.Minute, 20 * time.Minute}
}

// repair makes up for a call of the last leader that lands after a newer one. CloudVision keeps whichever comes last.
type repair struct {
	// Times are those at which Payload is still to be sent again.
	Times []time.Time `json:"times,omitempty"`
	// Payload is the key's newest. It is nil for as long as a late call could only say the same.
	Payload *payload `json:"payload,omitempty"`
}

func (r repair) planned() bool { return len(r.Times) > 0 }

// planRepairs is called at the start of a term. A payload is saved before its call and cleared after the reply, so the
// pending keys include all that the last leader had in flight.
func (o *outbox) planRepairs(ctx context.Context) error {
	var times []time.Time
	for _, delay := range repairDelays() {
		times = append(times, time.Now().UTC().Add(delay))
	}
	inFlight := map[key]entry{}
	for k, e := range o.entries {
		if e.Pending == nil {
			continue
		}
		if e.Repair.Times = times; e.Replaced {
			e.Repair.Payload = e.Pending
		}
		inFlight[k] = e
	}
	return o.replace(ctx, inFlight, nil)
}

// repairUntilDone has each repair sent at its times, until none is left or ctx ends.
func (o *outbox) repairUntilDone(ctx context.Context, schedule func([]key)) {
	for next := o.nextRepair(); !next.IsZero(); next = o.nextRepair() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
		if o.lock(ctx) != nil {
			return
		}
		due, err := o.queueRepairs(ctx)
		o.unlock()
		if schedule(due); err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(saveRetryInterval):
			}
		}
	}
}

// nextRepair is zero if none is planned.
func (o *outbox) nextRepair() (next time.Time) {
	o.each(func(_ key, e entry) {
		if e.Repair.planned() && (next.IsZero() || e.Repair.Times[0].Before(next)) {
			next = e.Repair.Times[0]
		}
	})
	return next
}

// queueRepairs saves the repairs that are due as pending, and gives the keys that began to wait. The caller holds writeLock.
func (o *outbox) queueRepairs(ctx context.Context) ([]key, error) {
	var updates []update
	staged, now := map[key]entry{}, time.Now().UTC()
	o.each(func(k key, e entry) {
		if e.Repair.planned() && !e.Repair.Times[0].After(now) {
			updates, staged[k] = append(updates, update{key: k}), e.repaired(now)
		}
	})
	if err := o.writeEntries(ctx, staged, nil); err != nil {
		return nil, err
	}
	due := o.commit(updates, staged)
	o.dropDone(staged)
	return due, nil
}

// repaired gives the entry once the repairs that are due have been queued.
func (e entry) repaired(now time.Time) entry {
	if e.Repair.Payload != nil {
		if e.Pending == nil {
			e.Since = now
		}
		// The reply to a call that is in flight clears only its own payload, so the copy is sent after it.
		e.Pending = new(*e.Repair.Payload)
	}
	for e.Repair.planned() && !e.Repair.Times[0].After(now) {
		e.Repair.Times = e.Repair.Times[1:]
	}
	if !e.Repair.planned() {
		e.Repair = repair{}
	}
	return e
}
