package lifecycleprocessor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// This file keeps, for good, how many runs each numbered key has had. Slurm gives a job id to another job after millions more,
// long after its tombstone has expired, and that job's run would else overwrite the first. A count takes less than a byte.

const (
	runCountsPrefix = "runs/"
	countsInAnEntry = 1024
)

// runCounts is the value of one storage key. It has a count for each of countsInAnEntry numbers in a row.
type runCounts [countsInAnEntry]int

// runCountPlace is where a key's count is stored.
type runCountPlace struct {
	entry string
	index uint64
}

// readRunCounts gives the places of those keys that are numbered, and the entries that have those places.
func (s *store) readRunCounts(ctx context.Context, keys []key) (map[key]runCountPlace, map[string]*runCounts, error) {
	places, entries := map[key]runCountPlace{}, map[string]*runCounts{}
	for _, k := range keys {
		if number, cluster, ok := record.SplitNumberedKey(strings.TrimPrefix(string(k), jobPrefix)); ok {
			place := runCountPlace{fmt.Sprintf("%s%s/%d", runCountsPrefix, cluster, number/countsInAnEntry), number % countsInAnEntry}
			if places[k] = place; entries[place.entry] == nil {
				entries[place.entry] = &runCounts{}
			}
		}
	}
	if len(entries) == 0 {
		return nil, nil, nil
	}
	values, err := s.storage.GetAll(ctx, slices.Collect(maps.Keys(entries)))
	s.report.read(ctx, err)
	for name, value := range values {
		if err := s.codec.decode(value, entries[name]); err != nil {
			s.report.logger.Error("A stored count of runs is corrupt; its job ids begin again at their first run", zap.String("key", name), zap.Error(err))
		}
	}
	return places, entries, err
}

// restoreRunCounts gives an entry for each of the keys that has had a run.
func (s *store) restoreRunCounts(ctx context.Context, keys []key) (map[key]*entry, error) {
	places, entries, err := s.readRunCounts(ctx, keys)
	restored := map[key]*entry{}
	for k, place := range places {
		if runs := entries[place.entry][place.index]; runs > 0 {
			longAgo := time.Unix(0, 0).UTC()
			restored[k] = &entry{Job: new(jobrules.Tombstone{Runs: runs}.State(strings.TrimPrefix(string(k), jobPrefix), longAgo))}
		}
	}
	return restored, err
}

// runCountOperations stores the counts of the numbered jobs whose tombstones the transaction is about to write.
func (s *store) runCountOperations(ctx context.Context, edited map[key]*entry) (operations []*storage.Operation, err error) {
	var gone []key
	for k, e := range edited {
		if e.gone() && e.Job.Numbered && e.Job.Runs > 0 && (!e.saved.isTombstone || len(e.emitted) > 0) {
			gone = append(gone, k)
		}
	}
	places, entries, err := s.readRunCounts(ctx, gone)
	if err != nil {
		return nil, err
	}
	for k, place := range places {
		entries[place.entry][place.index] = edited[k].Job.Runs
	}
	for name, counts := range entries {
		value, err := s.codec.encode(counts)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", name, err)
		}
		operations = append(operations, storage.SetOperation(name, value))
	}
	return operations, nil
}
