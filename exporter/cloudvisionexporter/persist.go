package cloudvisionexporter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

const saveRetryInterval = 5 * time.Second

// tombstone is what is stored of an entry that is done. There may be a million, so its names are short.
type tombstone struct {
	Time int64    `json:"t"`
	List listKind `json:"l,omitempty"`
	// A key that was plainly delivered has none of these.
	SkipReason skipReason `json:"s,omitempty"`
	Refusal    string     `json:"r,omitempty"`
	Shortened  bool       `json:"p,omitempty"`
	Reconciled bool       `json:"c,omitempty"`
}

func (e entry) tombstone() statestore.Tombstone[tombstone] {
	t := tombstone{Time: e.Time.UnixNano(), List: e.List, Refusal: e.Outcome.Refusal, Shortened: e.Outcome.Shortened, Reconciled: e.Outcome.Reconciled}
	if e.List == "" {
		t.SkipReason = e.SkipReason
	}
	return statestore.Tombstone[tombstone]{Since: e.Since, Value: t}
}

func entryOf(stored statestore.Tombstone[tombstone]) entry {
	t := stored.Value
	return entry{
		Time: time.Unix(0, t.Time).UTC(), Final: true, List: t.List, Skipped: t.List == "", SkipReason: t.SkipReason, Since: stored.Since,
		Outcome: outcome{Time: stored.Since, Refusal: t.Refusal, Shortened: t.Shortened, Reconciled: t.Reconciled},
	}
}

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

// convertDone gives tombstones to the entries that an earlier release kept whole.
func (o *outbox) convertDone(ctx context.Context, kind keyKind) error {
	_, err := o.store.Rewrite(ctx, key{kind: kind}.storageKey(), func(id string, value []byte) (operations []*storage.Operation) {
		if !bytes.Contains(value, []byte(`"final":true`)) {
			return nil
		}
		if e, err := decodeEntry(kind, value); err == nil && e.done() {
			o.latestClock = later(o.latestClock, e.Since)
			operations, _ = o.entryOperations(map[key]entry{{kind, id}: e}) // A tombstone can always be encoded.
		}
		return operations
	})
	return err
}

// readTombstones gives the entries that are done, of the updates' keys that are not in memory.
func (o *outbox) readTombstones(ctx context.Context, updates []update) (map[key]entry, error) {
	keys := map[string]key{}
	for i := range updates {
		if k := updates[i].key; o.get(k).Time.IsZero() {
			keys[k.storageKey()] = k
		}
	}
	found, err := o.tombstones.Get(ctx, slices.Collect(maps.Keys(keys)))
	if err != nil && ctx.Err() == nil {
		o.health.wrote(err)
	}
	done := make(map[key]entry, len(found))
	for name, t := range found {
		done[keys[name]] = entryOf(t)
	}
	return done, err
}

// lookUp gives a key's entry from memory or from its tombstone, and a zero one if it has neither.
func (o *outbox) lookUp(ctx context.Context, k key) (entry, error) {
	if e := o.get(k); !e.Time.IsZero() {
		return e, nil
	}
	found, err := o.tombstones.Get(ctx, []string{k.storageKey()})
	if err == nil && len(found) == 0 && o.dryRun {
		found, err = statestore.Tombstones[tombstone]{Store: o.store}.Get(ctx, []string{k.storageKey()})
	}
	if stored, ok := found[k.storageKey()]; ok {
		return entryOf(stored), nil
	}
	return entry{}, err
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

// dropDone leaves to their tombstones those of the saved entries that are done.
func (o *outbox) dropDone(saved map[key]entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for k, e := range saved {
		if _, changed := o.unsaved[k]; e.done() && !changed {
			o.put(k, entry{})
		}
	}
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

func (o *outbox) startSaving() {
	ctx, cancel := context.WithCancel(context.Background())
	o.stopSaving = cancel
	o.saver.Go(func() { o.tombstones.SweepUntilDone(ctx, func(_ int, err error) { o.health.wrote(err) }) })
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
func (o *outbox) save(ctx context.Context) error {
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

func (o *outbox) takeUnsaved() map[key]entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	changed := make(map[key]entry, len(o.unsaved))
	for k := range o.unsaved {
		changed[k] = o.entries[k]
	}
	o.unsaved = map[key]struct{}{}
	return changed
}

// close is called once no more calls are being made.
func (o *outbox) close(ctx context.Context) error {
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
