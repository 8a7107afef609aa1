package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// ErrLive and ErrEnding are the reasons for which a job cannot be ended on request.
var (
	ErrLive   = errors.New("is now open in this collector, or has its finish on the way")
	ErrEnding = errors.New("is being ended by another request")
)

// End has cancel end a job that is not open here, and refuses the job's records meanwhile. cancel gives the list that it has sent.
// Only a pending key has a call in flight, so none overlaps with cancel's.
func (o *Outbox) End(ctx context.Context, k Key, cancel func() (ListKind, error)) error {
	before, err := o.beginEnding(ctx, k)
	if err != nil {
		return err
	}
	list, err := cancel()

	o.writeLock <- struct{}{}
	defer o.unlock()
	if delete(o.ending, k); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// CloudVision cannot forget an end, so the tombstone keeps running records out. Its early time lets the job's own finish in.
	now := o.now()
	o.putUnsaved(k, Entry{
		Time: times.Later(before.Time, time.Unix(0, 1).UTC()), Final: true, List: list, Since: now, Outcome: Outcome{Time: now, Reconciled: true},
	})
	return nil
}

func (o *Outbox) beginEnding(ctx context.Context, k Key) (Entry, error) {
	if err := o.lock(ctx); err != nil {
		return Entry{}, err
	}
	defer o.unlock()
	held, err := o.LookUp(ctx, k)
	switch {
	case err != nil:
		return Entry{}, err
	case held.Live():
		return Entry{}, ErrLive
	case o.ending[k]:
		return Entry{}, ErrEnding
	}
	o.ending[k] = true
	return held, nil
}
