package cloudvisionexporter

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// tombstone is what is stored of an entry that is done. There may be a million, so its names are short.
type tombstone struct {
	Time int64    `json:"t"`
	List listKind `json:"l,omitempty"`
	// A key that was plainly delivered has none of these.
	SkipReason skipReason `json:"s,omitempty"`
	Refusal    string     `json:"r,omitempty"`
	Shortened  bool       `json:"p,omitempty"`
	Reconciled bool       `json:"c,omitempty"`
	Kept       bool       `json:"k,omitempty"`
}

func (e entry) tombstone() statestore.Tombstone[tombstone] {
	t := tombstone{Time: e.Time.UnixNano(), List: e.List, Refusal: e.Outcome.Refusal, Shortened: e.Outcome.Shortened, Reconciled: e.Outcome.Reconciled, Kept: e.Outcome.Kept}
	if e.List == "" {
		t.SkipReason = e.SkipReason
	}
	return statestore.Tombstone[tombstone]{Since: e.Since, Value: t}
}

func entryOf(stored statestore.Tombstone[tombstone]) entry {
	t := stored.Value
	return entry{
		Time: time.Unix(0, t.Time).UTC(), Final: true, List: t.List, Skipped: t.List == "", SkipReason: t.SkipReason, Since: stored.Since,
		Outcome: outcome{Time: stored.Since, Refusal: t.Refusal, Shortened: t.Shortened, Reconciled: t.Reconciled, Kept: t.Kept},
	}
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
