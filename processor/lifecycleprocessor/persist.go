package lifecycleprocessor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// The stored format is made of the keys in this package and the fields of entry, tombstone, jobrules.Past, source, storedPod,
// runCounts, faultrules.State and record.Event.

const unsentPrefix = "unsent/"

// tombstone is what is stored of a job that is gone.
type tombstone struct {
	LastTime int64 `json:"t,omitempty"`
	jobrules.Tombstone
}

// keptTombstoneBytes has room for about 100,000.
const keptTombstoneBytes = 8 << 20

// isKept reports whether it outlasts the retention. Without it, the key's next run would take the id of its first.
func (t tombstone) isKept() bool { return t.MayReturn && t.Runs > 0 }

// saved is what storage holds of an entry.
type saved struct {
	// sum is the checksum of the entry or its tombstone, or 0 if there is neither.
	sum         uint64
	isTombstone bool
	past        savedPast
}

func (s *store) load(ctx context.Context) (err error) {
	for _, prefix := range []string{jobPrefix, nodePrefix} {
		if err := s.storage.Load(ctx, prefix, func(name string, value []byte) error { return s.loadEntry(key(prefix+name), value) }); err != nil {
			return err
		}
	}
	if err = s.loadPasts(ctx); err != nil {
		return err
	}
	if err = s.loadOwedRepeats(ctx); err != nil {
		return err
	}
	if s.tombstoneCount, err = s.tombstones.Count(ctx); err != nil {
		return err
	}
	return s.loadUnsent(ctx)
}

func (s *store) loadEntry(k key, value []byte) error {
	e := &entry{saved: saved{sum: maphash.Bytes(s.seed, value)}}
	if err := json.Unmarshal(value, e); err != nil {
		return err
	}
	if k.isJob() != (e.Job != nil) || k.isJob() == (e.Node != nil) {
		return errors.New("its content does not fit its key")
	}
	e.Receiver = record.Intern(e.Receiver)
	s.put(k, e)
	return nil
}

func (s *store) loadUnsent(ctx context.Context) error {
	waiting := map[key]unsent{}
	if err := s.storage.Load(ctx, unsentPrefix, func(name string, value []byte) error {
		var events unsent
		if err := json.Unmarshal(value, &events); err != nil {
			return err
		}
		if slices.ContainsFunc(events, func(event record.Event) bool { return !event.WellFormed() }) {
			return errors.New("an event lacks its job or node")
		}
		waiting[key(name)] = events
		return nil
	}); err != nil {
		return err
	}
	restored, err := s.restore(ctx, slices.Collect(maps.Keys(waiting)))
	for k, events := range waiting {
		// Without a tombstone the entry is missing only if it was corrupt, which need not cost its records too.
		e := cmp.Or(s.entries[k], restored[k], newEntry(k))
		e.unsent, s.entries[k] = events, e
	}
	return err
}

// restore gives an entry for each of the jobs that are not in memory, and have a tombstone or a count of runs.
func (s *store) restore(ctx context.Context, keys []key) (map[key]*entry, error) {
	var names []string
	for _, k := range keys {
		if k.isJob() && s.entries[k] == nil {
			names = append(names, string(k))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	found, err := s.tombstones.Get(ctx, names)
	s.report.read(ctx, err)
	if err != nil {
		return nil, err
	}
	var unknown []key
	for _, name := range names {
		if _, has := found[name]; !has {
			unknown = append(unknown, key(name))
		}
	}
	entries, err := s.restoreRunCounts(ctx, unknown)
	for name, t := range found {
		e := &entry{Job: new(t.Value.State(strings.TrimPrefix(name, jobPrefix), t.Since)), saved: saved{isTombstone: true}}
		if entries[key(name)] = e; t.Value.LastTime != 0 {
			e.LastTime = time.Unix(0, t.Value.LastTime).UTC()
		}
		operations, _ := s.tombstones.Put(name, e.tombstone()) // It has just been decoded.
		e.saved.sum = s.sumOf(operations)
	}
	return entries, err
}

// sumOf gives the checksum of the values that the operations store.
func (s *store) sumOf(operations []*storage.Operation) (sum uint64) {
	for _, operation := range operations {
		sum ^= maphash.Bytes(s.seed, operation.Value)
	}
	return sum
}

func (e *entry) gone() bool { return e.Job != nil && !e.Job.Gone.IsZero() }

func (e *entry) tombstone() statestore.Tombstone[tombstone] {
	t := statestore.Tombstone[tombstone]{Since: e.Job.Gone, Value: tombstone{Tombstone: e.Job.Tombstone()}}
	if !e.LastTime.IsZero() {
		t.Value.LastTime = e.LastTime.UnixNano()
	}
	return t
}

// save writes new states and their records in one batch.
func (s *store) save(ctx context.Context, tx *txn) error {
	counts, err := s.runCountOperations(ctx, tx.edited)
	if err != nil {
		return err
	}
	operations := tx.operations
	operations = append(operations, counts...)
	for k, e := range tx.edited {
		more, err := s.entryOperations(k, e, tx.now)
		if err != nil {
			return fmt.Errorf("encoding the state of %s: %w", k, err)
		}
		if operations = append(operations, more...); len(e.emitted) > 0 || e.clearFailed {
			e.clearFailed = false
			operation, err := unsentOperation(k, e.unsent)
			if err != nil {
				return err
			}
			operations = append(operations, operation)
		}
	}
	return s.write(ctx, operations)
}

// entryOperations brings storage to the entry, and notes that in it.
func (s *store) entryOperations(k key, e *entry, now time.Time) (operations []*storage.Operation, err error) {
	before := e.saved
	e.saved = saved{}
	var past *jobrules.Past
	switch {
	case !e.needsSaving() || (e.Node != nil && s.expired(e, now)):
		operations = []*storage.Operation{storage.DeleteOperation(string(k))}
	case e.gone():
		if operations, err = s.tombstones.Put(string(k), e.tombstone()); err != nil {
			return nil, err
		}
		e.saved = saved{sum: s.sumOf(operations), isTombstone: true}
	default:
		stored := *e
		if e.Job != nil {
			var recent jobrules.State
			recent, past = e.Job.Split(before.past.Past)
			stored.Job, stored.HasPast = &recent, past != nil
		}
		value, err := json.Marshal(stored)
		if err != nil {
			return nil, err
		}
		operations, e.saved.sum = []*storage.Operation{storage.SetOperation(string(k), value)}, maphash.Bytes(s.seed, value)
	}
	if e.saved.sum == before.sum {
		operations = nil
	}
	if before.isTombstone && !e.saved.isTombstone {
		operations = append(operations, s.tombstones.Delete(string(k)))
	}
	var more []*storage.Operation
	e.saved.past, more, err = before.past.replace(k, past)
	return append(operations, more...), err
}

// saveUnsent leaves a failed write to each key's timer. Until that succeeds, a restart repeats the records, unchanged.
func (s *store) saveUnsent(ctx context.Context, keys []key) {
	var operations []*storage.Operation
	for _, k := range keys {
		if operation, err := unsentOperation(k, s.entries[k].unsent); err == nil {
			operations = append(operations, operation)
		}
	}
	failed := s.write(ctx, operations) != nil
	for _, k := range keys {
		if s.entries[k].clearFailed = failed; failed {
			s.schedule(k, s.entries[k])
		}
	}
}

func unsentOperation(k key, events unsent) (*storage.Operation, error) {
	if len(events) == 0 {
		return storage.DeleteOperation(unsentPrefix + string(k)), nil
	}
	value, err := json.Marshal(events)
	if err != nil {
		return nil, fmt.Errorf("encoding the records of %s: %w", k, err)
	}
	return storage.SetOperation(unsentPrefix+string(k), value), nil
}

func (s *store) write(ctx context.Context, operations []*storage.Operation) error {
	if len(operations) == 0 {
		return nil
	}
	err := s.storage.Write(ctx, operations...)
	s.report.wrote(ctx, err)
	return err
}
