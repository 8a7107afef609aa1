package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// dryRunPrefix is where a dry run keeps the newest record of each key, leaving the entries as they are.
// The records have been acknowledged and not delivered, so they wait there for the first real run.
const dryRunPrefix = "dry_run/"

// dryRunRecord is a record as it came, since the settings may change before it is used.
type dryRunRecord struct {
	record.Event
	Repeatable bool `json:"repeatable,omitempty"`
}

// dryRunOperation stores an update. The end of a key that no real run knows of leaves nothing to send, and so nothing to keep.
func dryRunOperation(u *Update, known bool) (*storage.Operation, error) {
	name := dryRunPrefix + url.PathEscape(u.event.Resource.Cluster()) + "/" + KeyOf(u.event).storageKey()
	if u.final && !known {
		return storage.DeleteOperation(name), nil
	}
	u.event.Time = u.Time
	value, err := json.Marshal(dryRunRecord{u.event, u.repeatable})
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", u.Key, err)
	}
	return storage.SetOperation(name, value), nil
}

// admitDryRun takes in the records that dry runs stored. A job that both began and ended during them is dropped.
func (o *Outbox) admitDryRun(ctx context.Context) ([]Update, error) {
	var updates []Update
	var deletions []*storage.Operation
	err := o.store.Load(ctx, dryRunPrefix, func(name string, value []byte) error {
		var stored dryRunRecord
		if err := json.Unmarshal(value, &stored); err != nil {
			return err
		}
		if !stored.WellFormed() {
			return errors.New("it is about no job or node")
		}
		u, err := o.Settings.NewUpdate(stored.Event, stored.Repeatable)
		if err != nil {
			return err
		}
		wanted := !o.Get(u.Key).Time.IsZero() || o.beforeDryRun[u.Key.Unqualified()] || !u.final
		if wanted {
			updates = append(updates, u)
		}
		if !wanted || !o.Settings.DryRun {
			deletions = append(deletions, storage.DeleteOperation(dryRunPrefix+name))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// These records were accepted before, so neither max_outbox_keys nor the check of their timestamps may drop them.
	for i := range updates {
		o.latestClock = times.Later(o.latestClock, updates[i].Time.Add(-record.MaxClockSkew))
	}
	_, err = o.admitUpTo(ctx, math.MaxInt, updates, deletions...)
	return updates, err
}
