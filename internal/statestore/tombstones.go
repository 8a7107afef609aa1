package statestore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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
	// Keeps, if set, picks the tombstones that outlast the retention. The newest of those stay, up to KeptBytes of keys and values.
	Keeps     func(V) bool
	KeptBytes int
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
		count, err := t.sweep(ctx)
		// The sweep after a failed one is told even if it deletes nothing, or a quiet cluster would show the failure for good.
		if ctx.Err() == nil && (count > 0 || err != nil || failed) {
			swept(count, err)
		}
		failed = err != nil
	}
}

func (t Tombstones[V]) sweep(ctx context.Context) (int, error) {
	// The stored time is rounded down.
	expired := time.Now().Add(-t.Retention - time.Second)
	keptBytes := 0
	count, err := t.deleteUntil(ctx, expired, func(key string, stored []byte) bool {
		size := t.keptSize(key, stored)
		keptBytes += size
		return size > 0
	})
	// Rewrite may visit an entry twice, so keptBytes only shows whether it is worth counting.
	if err != nil || keptBytes <= t.KeptBytes {
		return count, err
	}
	cutOff, err := t.cutOff(ctx, expired)
	if err != nil || cutOff.IsZero() {
		return count, err
	}
	more, err := t.deleteUntil(ctx, cutOff, func(string, []byte) bool { return false })
	return count + more, err
}

func (t Tombstones[V]) deleteUntil(ctx context.Context, until time.Time, spared func(key string, stored []byte) bool) (int, error) {
	return t.Store.Rewrite(ctx, tombstonePrefix, func(key string, stored []byte) []*storage.Operation {
		if since, _ := splitTombstone(stored); since.After(until) || spared(key, stored) {
			return nil
		}
		return []*storage.Operation{t.Delete(key)}
	})
}

// keptSize is 0 for a tombstone that does not outlast the retention.
func (t Tombstones[V]) keptSize(key string, stored []byte) int {
	var value V
	if _, text := splitTombstone(stored); t.Keeps == nil || json.Unmarshal(text, &value) != nil || !t.Keeps(value) {
		return 0
	}
	return len(tombstonePrefix) + len(key) + len(stored)
}

// cutOff gives the time of the newest expired tombstone for which KeptBytes has no room, or zero.
func (t Tombstones[V]) cutOff(ctx context.Context, expired time.Time) (time.Time, error) {
	bytesAt := map[int64]int{}
	err := t.Store.Load(ctx, tombstonePrefix, func(key string, stored []byte) error {
		if since, _ := splitTombstone(stored); !since.After(expired) {
			bytesAt[since.Unix()] += t.keptSize(key, stored)
		}
		return nil
	})
	room := t.KeptBytes
	for _, second := range slices.Backward(slices.Sorted(maps.Keys(bytesAt))) {
		if room -= bytesAt[second]; room < 0 {
			return time.Unix(second, 0), err
		}
	}
	return time.Time{}, err
}
