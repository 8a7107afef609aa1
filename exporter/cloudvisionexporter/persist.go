package cloudvisionexporter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

func (k key) storageKey() string { return string(k.kind) + "/" + k.id }

func parseStorageKey(name string) key {
	kind, id, _ := strings.Cut(name, "/")
	return key{keyKind(kind), id}
}

// load is called before anything else uses the outbox.
func (o *outbox) load(ctx context.Context) error {
	o.beforeDryRun = map[key]bool{}
	for _, kind := range []keyKind{jobKey, nodeKey} {
		if !o.dryRun {
			if err := o.convertDone(ctx, kind); err != nil {
				return err
			}
		}
		if err := o.store.Load(ctx, key{kind: kind}.storageKey(), func(id string, value []byte) error {
			e, err := decodeEntry(kind, value)
			if err != nil || e.done() {
				return err
			}
			o.put(key{kind, id}, e)
			if o.latestClock = later(o.latestClock, e.Since); o.dryRun {
				o.beforeDryRun[key{kind, id}.unqualified()] = true
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func decodeEntry(kind keyKind, value []byte) (e entry, err error) {
	if err = json.Unmarshal(value, &e); err != nil {
		return entry{}, err
	}
	switch p := e.Pending; {
	case e.Time.IsZero():
		err = errors.New("it has no time")
	case p == nil:
		// An earlier release stored no outcome, but a job's lists show that it was refused.
		if e.Outcome == (outcome{}) && e.List != "" && (e.Accepted.len() == 0 || e.Rejected.len() > 0) {
			e.Outcome.Refusal = refusalNotStored
		}
	case kind == jobKey && (jobState(p.State) == "" || p.len() == 0):
		err = errors.New("its job has no state or no list")
	case kind == nodeKey && (p.Inventory == nil) != e.Final:
		err = errors.New("its node has neither an inventory nor a removal")
	case p.Inventory != nil:
		_, err = unpackInventory(p.Inventory)
	}
	return e, err
}

// entryOperations stores the entries. A zero entry stands for a key to forget.
func (o *outbox) entryOperations(entries map[key]entry) ([]*storage.Operation, error) {
	operations := make([]*storage.Operation, 0, len(entries))
	for k, e := range entries {
		if e.Time.IsZero() {
			operations = append(operations, storage.DeleteOperation(k.storageKey()))
			continue
		}
		if e.done() {
			put, err := o.tombstones.Put(k.storageKey(), e.tombstone())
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

// recordOperations stores the records that the outbox has taken, for a later run with other settings.
func (o *outbox) recordOperations(updates []update, staged map[key]entry) (operations []*storage.Operation, err error) {
	for i := range updates {
		var operation *storage.Operation
		switch u := &updates[i]; {
		case !u.admission.changesEntry():
			continue
		case o.dryRun:
			operation, err = dryRunOperation(u, o.beforeDryRun[u.key.unqualified()])
		default:
			operation, err = lastRecordOperation(u, staged[u.key])
		}
		if err != nil {
			return nil, err
		}
		operations = append(operations, operation)
	}
	return operations, nil
}

// replace saves entries and makes them current. It is for the start, when nothing else uses the outbox.
func (o *outbox) replace(ctx context.Context, entries map[key]entry, alsoWrite []*storage.Operation) error {
	for k, e := range entries {
		o.put(k, e)
	}
	return o.writeEntries(ctx, entries, alsoWrite)
}

func (o *outbox) writeEntries(ctx context.Context, entries map[key]entry, alsoWrite []*storage.Operation) error {
	operations, err := o.entryOperations(entries)
	if err == nil && o.dryRun {
		operations, err = nil, o.tombstones.Store.Write(ctx, operations...)
	}
	if operations = append(operations, alsoWrite...); err != nil || len(operations) == 0 {
		return err
	}
	err = o.store.Write(ctx, operations...)
	if err == nil || ctx.Err() == nil {
		o.health.wrote(err)
	}
	return err
}
