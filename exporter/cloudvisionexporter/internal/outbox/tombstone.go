package outbox

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// tombstone is what is stored of an entry that is done. There may be a million, so its names are short.
type tombstone struct {
	Time int64    `json:"t"`
	List ListKind `json:"l,omitempty"`
	// A key that was plainly delivered has none of these.
	SkipReason SkipReason `json:"s,omitempty"`
	Refusal    string     `json:"r,omitempty"`
	Shortened  bool       `json:"p,omitempty"`
	Reconciled bool       `json:"c,omitempty"`
	Kept       bool       `json:"k,omitempty"`
}

func (e Entry) tombstone() statestore.Tombstone[tombstone] {
	t := tombstone{Time: e.Time.UnixNano(), List: e.List, Refusal: e.Outcome.Refusal, Shortened: e.Outcome.Shortened, Reconciled: e.Outcome.Reconciled, Kept: e.Outcome.Kept}
	if e.List == "" {
		t.SkipReason = e.SkipReason
	}
	return statestore.Tombstone[tombstone]{Since: e.Since, Value: t}
}

func entryOf(stored statestore.Tombstone[tombstone]) Entry {
	t := stored.Value
	return Entry{
		Time: time.Unix(0, t.Time).UTC(), Final: true, List: t.List, SkipReason: t.SkipReason, Since: stored.Since,
		Outcome: Outcome{Time: stored.Since, Refusal: t.Refusal, Shortened: t.Shortened, Reconciled: t.Reconciled, Kept: t.Kept},
	}
}

// readTombstones gives the entries that are done, of the updates' keys that are not in memory.
func (o *Outbox) readTombstones(ctx context.Context, updates []Update) (map[Key]Entry, error) {
	keys := map[string]Key{}
	for i := range updates {
		if k := updates[i].Key; o.Get(k).Time.IsZero() {
			keys[k.storageKey()] = k
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	found, err := o.tombstones.Get(ctx, slices.Collect(maps.Keys(keys)))
	if err == nil || ctx.Err() == nil {
		o.health.Read(err)
	}
	done := make(map[Key]Entry, len(found))
	for name, t := range found {
		done[keys[name]] = entryOf(t)
	}
	return done, err
}

// LookUp gives a key's entry from memory or from its tombstone, and a zero one if it has neither.
func (o *Outbox) LookUp(ctx context.Context, k Key) (Entry, error) {
	if e := o.Get(k); !e.Time.IsZero() {
		return e, nil
	}
	found, err := o.tombstones.Get(ctx, []string{k.storageKey()})
	if err == nil && len(found) == 0 && o.Settings.DryRun {
		found, err = statestore.Tombstones[tombstone]{Store: o.store}.Get(ctx, []string{k.storageKey()})
	}
	if stored, ok := found[k.storageKey()]; ok {
		return entryOf(stored), nil
	}
	return Entry{}, err
}

// dropDone leaves to their tombstones those of the saved entries that are done.
func (o *Outbox) dropDone(saved map[Key]Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for k, e := range saved {
		if _, changed := o.unsaved[k]; e.done() && !changed {
			o.put(k, Entry{})
		}
	}
}
