package statestore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

const (
	tombstonePrefix = "gone/"
	// firstSweep comes after the processor has repeated its unsent records, yet soon enough for a collector that often restarts.
	firstSweep           = time.Minute
	longestSweepInterval = time.Hour
)

// Tombstones keeps a small value for each key that is over, until the retention has passed. There may be a million, and
// almost none is ever read again, so they are on disk alone. Each is stored as its time in Unix seconds, a space, and JSON.
type Tombstones[V any] struct {
	Store     *Store
	Retention time.Duration
}

// Tombstone is what is kept of a key.
type Tombstone[V any] struct {
	Since time.Time
	Value V
}

// Put gives the operations that replace a key's entry with a tombstone.
func (Tombstones[V]) Put(key string, tombstone Tombstone[V]) ([]*storage.Operation, error) {
	value, err := json.Marshal(tombstone.Value)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", key, err)
	}
	return []*storage.Operation{
		storage.DeleteOperation(key),
		storage.SetOperation(tombstonePrefix+key, fmt.Appendf(nil, "%d %s", tombstone.Since.Unix(), value)),
	}, nil
}

// Delete gives the operation that removes a key's tombstone.
func (Tombstones[V]) Delete(key string) *storage.Operation {
	return storage.DeleteOperation(tombstonePrefix + key)
}

// Get gives the tombstones that the keys have. One that is corrupt counts as none.
func (t Tombstones[V]) Get(ctx context.Context, keys []string) (map[string]Tombstone[V], error) {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = tombstonePrefix + key
	}
	all, err := t.Store.GetAll(ctx, names)
	if err != nil {
		return nil, err
	}
	found := map[string]Tombstone[V]{}
	for name, stored := range all {
		var value V
		if since, text := splitTombstone(stored); json.Unmarshal(text, &value) == nil {
			found[name[len(tombstonePrefix):]] = Tombstone[V]{since, value}
		}
	}
	return found, nil
}

func splitTombstone(stored []byte) (since time.Time, value []byte) {
	text, value, _ := bytes.Cut(stored, []byte(" "))
	seconds, _ := strconv.ParseInt(string(text), 10, 64) // A corrupt one has expired.
	return time.Unix(seconds, 0).UTC(), value
}

// Count gives the number of tombstones.
func (t Tombstones[V]) Count(ctx context.Context) (count int, err error) {
	err = t.Store.Load(ctx, tombstonePrefix, func(string, []byte) error {
		count++
		return nil
	})
	return count, err
}

// SweepUntilDone deletes expired tombstones from time to time until ctx ends, and tells swept how many.
func (t Tombstones[V]) SweepUntilDone(ctx context.Context, swept func(count int, err error)) {
	interval := min(max(t.Retention/4, time.Second), longestSweepInterval)
	failed := false
	for wait := min(firstSweep, interval); ; wait = interval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		// The stored time is rounded down.
		expired := time.Now().Add(-t.Retention - time.Second)
		count, err := t.Store.Rewrite(ctx, tombstonePrefix, func(key string, stored []byte) []*storage.Operation {
			if since, _ := splitTombstone(stored); since.After(expired) {
				return nil
			}
			return []*storage.Operation{t.Delete(key)}
		})
		// The sweep after a failed one is told even if it deletes nothing, or a quiet cluster would show the failure for good.
		if ctx.Err() == nil && (count > 0 || err != nil || failed) {
			swept(count, err)
		}
		failed = err != nil
	}
}
