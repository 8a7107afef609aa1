package cloudvisionexporter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const (
	// firstSweep comes after the processor has repeated its unsent records, yet soon enough for a collector that often restarts.
	firstSweep           = time.Minute
	longestSweepInterval = time.Hour
	saveRetryInterval    = 5 * time.Second
)

func (k key) storageKey() string { return string(k.kind) + "/" + k.id }

// load is called before anything else uses the outbox.
func (o *outbox) load(ctx context.Context) error {
	for _, kind := range []keyKind{jobKey, nodeKey} {
		err := o.store.Load(ctx, key{kind: kind}.storageKey(), func(id string, value []byte) error {
			e, err := decodeEntry(kind, value)
			if err == nil {
				o.put(key{kind, id}, e)
				o.latestClock = later(o.latestClock, e.Since)
			}
			return err
		})
		if err != nil {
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
func entryOperations(entries map[key]entry) ([]*storage.Operation, error) {
	operations := make([]*storage.Operation, 0, len(entries))
	for k, e := range entries {
		if e.Time.IsZero() {
			operations = append(operations, storage.DeleteOperation(k.storageKey()))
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

func (o *outbox) write(ctx context.Context, operations []*storage.Operation) error {
	if len(operations) == 0 {
		return nil
	}
	err := o.store.Write(ctx, operations...)
	if err == nil || ctx.Err() == nil {
		o.health.wrote(err)
	}
	return err
}

func (o *outbox) startSaving() {
	ctx, cancel := context.WithCancel(context.Background())
	o.stopSaving = cancel
	o.saver.Go(func() {
		interval := min(o.retention/4, longestSweepInterval)
		sweep := time.NewTimer(min(firstSweep, interval))
		defer sweep.Stop()
		wake, retry := o.wakeSaver, (<-chan time.Time)(nil)
		for {
			select {
			case <-ctx.Done():
				return
			case <-sweep.C:
				o.forgetExpired()
				sweep.Reset(interval)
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

func (o *outbox) forgetExpired() {
	o.writeLock <- struct{}{}
	defer func() { <-o.writeLock }()
	o.mu.Lock()
	defer o.mu.Unlock()
	now := o.now()
	for k, e := range o.entries {
		if e.expired(now, o.retention) {
			delete(o.entries, k)
			o.unsaved[k] = struct{}{}
		}
	}
}

// save writes all that has changed since it last did. The slower the disk, the more each write carries.
func (o *outbox) save(ctx context.Context) error {
	o.writeLock <- struct{}{}
	defer func() { <-o.writeLock }()
	changed := o.takeUnsaved()
	if o.dryRun {
		return nil
	}
	operations, err := entryOperations(changed)
	if err == nil {
		err = o.write(ctx, operations)
	}
	if err != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		for k := range changed {
			o.unsaved[k] = struct{}{}
		}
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
	<-o.writeLock
	if closedBefore {
		return nil
	}
	// A failure is logged, and is no reason to fail the shutdown: it costs only repeated calls.
	_ = o.save(ctx)
	return o.store.Close(ctx)
}
