package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// StateOwner describes the stored state of an exporter.
func StateOwner(id component.ID, logger *zap.Logger) statestore.Owner {
	return statestore.Owner{Kind: component.KindExporter, ID: id, Logger: logger, Migrations: []statestore.Migration{migrateTo2}, OnDiskAlone: []string{lastPrefix}}
}

// Resume goes on from the stored state. It gives the records of a dry run that it has taken in. After it has succeeded, call Close.
func (o *Outbox) Resume(ctx context.Context, isTakeover bool) (fromDryRun []Update, err error) {
	if err = o.load(ctx); err == nil && isTakeover && !o.Settings.DryRun {
		err = o.planRepairs(ctx)
	}
	if err == nil && !o.Settings.DryRun {
		err = o.followSettings(ctx)
	}
	if err == nil {
		fromDryRun, err = o.admitDryRun(ctx)
	}
	if err == nil {
		o.startSaving()
	}
	return fromDryRun, err
}

// Probe says whether the storage takes writes.
func (o *Outbox) Probe(ctx context.Context) statestore.Status { return o.store.Probe(ctx) }

func (o *Outbox) load(ctx context.Context) error {
	o.beforeDryRun = map[Key]bool{}
	for _, kind := range []Kind{KindJob, KindNode} {
		if err := o.store.Load(ctx, Key{Kind: kind}.storageKey(), func(id string, value []byte) error {
			e, err := decodeEntry(kind, value)
			if err != nil {
				return err
			}
			o.put(Key{kind, id}, e)
			if o.latestClock = times.Later(o.latestClock, e.Since); o.Settings.DryRun {
				o.beforeDryRun[Key{kind, id}.Unqualified()] = true
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func decodeEntry(kind Kind, value []byte) (e Entry, err error) {
	if err = json.Unmarshal(value, &e); err != nil {
		return Entry{}, err
	}
	switch p := e.Pending; {
	case e.Time.IsZero():
		err = errors.New("it has no time")
	case p == nil:
	case kind == KindJob && (p.State != record.Running && !p.State.Final() || p.Len() == 0):
		err = errors.New("its job has no state or no list")
	case kind == KindNode && (p.Inventory == nil) != e.Final:
		err = errors.New("its node has neither an inventory nor a removal")
	case p.Inventory != nil:
		_, err = p.InventoryRows()
	}
	return e, err
}

// entryOperations stores the entries. A zero entry stands for a key to forget.
func entryOperations(entries map[Key]Entry) ([]*storage.Operation, error) {
	operations := make([]*storage.Operation, 0, len(entries))
	for k, e := range entries {
		if e.Time.IsZero() {
			operations = append(operations, storage.DeleteOperation(k.storageKey()))
			continue
		}
		if e.done() {
			put, err := statestore.Tombstones[tombstone]{}.Put(k.storageKey(), e.tombstone())
			if err != nil {
				return nil, err
			}
			operations = append(operations, put...)
			continue
		}
		value, err := json.Marshal(e)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", k, err)
		}
		operations = append(operations, storage.SetOperation(k.storageKey(), value))
	}
	return operations, nil
}

// recordOperations stores the records that the outbox has taken, where it may need them again.
func (o *Outbox) recordOperations(updates []Update, staged map[Key]Entry) (operations []*storage.Operation, err error) {
	for i := range updates {
		var operation *storage.Operation
		switch u := &updates[i]; {
		case !u.Admission.changesEntry(), u.replayed:
			continue
		case o.Settings.DryRun && u.event.CatchUp && u.Admission == Unchanged:
			// Stored in place of the record that had the news, it would pass for none in the real run.
			continue
		case o.Settings.DryRun:
			operation, err = dryRunOperation(u, o.beforeDryRun[u.Key.Unqualified()])
		default:
			operation, err = lastRecordOperation(u, staged[u.Key])
		}
		if err != nil {
			return nil, err
		}
		operations = append(operations, operation)
	}
	return operations, nil
}

// replace saves entries and makes them current. It is for the start, when nothing else uses the outbox.
func (o *Outbox) replace(ctx context.Context, entries map[Key]Entry, alsoWrite []*storage.Operation) error {
	for k, e := range entries {
		o.put(k, e)
	}
	return o.writeEntries(ctx, entries, alsoWrite)
}

func (o *Outbox) writeEntries(ctx context.Context, entries map[Key]Entry, alsoWrite []*storage.Operation) error {
	operations, err := entryOperations(entries)
	if err == nil && o.Settings.DryRun {
		operations, err = nil, o.tombstones.Store.Write(ctx, operations...)
	}
	if operations = append(operations, alsoWrite...); err != nil || len(operations) == 0 {
		return err
	}
	err = o.store.Write(ctx, operations...)
	if err == nil || ctx.Err() == nil {
		o.health.Wrote(err)
	}
	return err
}
