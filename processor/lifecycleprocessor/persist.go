package lifecycleprocessor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// formatVersion covers the keys below and the JSON of entry and record.Event.
const formatVersion = 1

const unsentPrefix = "unsent/"

func (s *store) load(ctx context.Context) error {
	for _, prefix := range []string{jobPrefix, nodePrefix} {
		if err := s.storage.Load(ctx, prefix, func(name string, value []byte) error {
			k, e := key(prefix+name), &entry{savedSum: maphash.Bytes(s.seed, value)}
			if err := json.Unmarshal(value, e); err != nil {
				return err
			}
			if k.isJob() != (e.Job != nil) || k.isJob() == (e.Node != nil) {
				return errors.New("its content does not fit its key")
			}
			s.put(k, e)
			return nil
		}); err != nil {
			return err
		}
	}
	return s.storage.Load(ctx, unsentPrefix, func(name string, value []byte) error {
		var events []record.Event
		if err := json.Unmarshal(value, &events); err != nil {
			return err
		}
		k := key(name)
		if slices.ContainsFunc(events, func(event record.Event) bool { return !event.WellFormed() }) {
			return errors.New("an event lacks its job or node")
		}
		// The entry is missing only if it was corrupt, which need not cost its records too.
		if s.entries[k] == nil {
			s.entries[k] = newEntry(k)
		}
		s.entries[k].unsent = events
		return nil
	})
}

// save writes new states and their records in one batch. A nil entry is a key to forget.
func (s *store) save(ctx context.Context, edited map[key]*entry) error {
	var operations []*storage.Operation
	for k, e := range edited {
		if e == nil || !e.needsSaving() {
			if before := s.entries[k]; before != nil && before.savedSum != 0 {
				operations = append(operations, storage.DeleteOperation(string(k)), storage.DeleteOperation(unsentPrefix+string(k)))
			}
			continue
		}
		value, err := json.Marshal(e)
		if err != nil {
			return fmt.Errorf("encoding the state of %s: %w", k, err)
		}
		if sum := maphash.Bytes(s.seed, value); sum != e.savedSum {
			e.savedSum = sum
			operations = append(operations, storage.SetOperation(string(k), value))
		}
		if len(e.unsent) > s.unsentCount(k) || e.clearFailed {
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

func unsentOperation(k key, events []record.Event) (*storage.Operation, error) {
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
