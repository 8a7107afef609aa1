package lifecycleprocessor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

const (
	pastPrefix = "past/"
	// pastPieceSize is a page. bbolt writes a value again whenever a neighbouring key changes, so a past is stored in pieces.
	pastPieceSize = 4000
)

// savedPast is a job's jobrules.Past as storage has it.
type savedPast struct {
	*jobrules.Past
	pieces int
}

func pieceKey(k key, i int) string { return fmt.Sprintf("%s%s#%05d", pastPrefix, k, i) }

// replace gives the operations that store next, which may be nil, in its place.
func (before savedPast) replace(k key, next *jobrules.Past) (after savedPast, operations []*storage.Operation, err error) {
	if next == before.Past {
		return before, nil, nil
	}
	if next != nil {
		var value []byte
		value, err = json.Marshal(next)
		for piece := range slices.Chunk(value, pastPieceSize) {
			operations = append(operations, storage.SetOperation(pieceKey(k, len(operations)), piece))
		}
	}
	after = savedPast{next, len(operations)}
	for i := after.pieces; i < before.pieces; i++ {
		operations = append(operations, storage.DeleteOperation(pieceKey(k, i)))
	}
	return after, operations, err
}

func (s *store) loadPasts(ctx context.Context) error {
	pieces := map[key]map[string][]byte{}
	if err := s.storage.Load(ctx, pastPrefix, func(name string, value []byte) error {
		k := key(name[:max(strings.LastIndex(name, "#"), 0)])
		if e := s.entries[k]; e == nil || e.Job == nil || !e.HasPast {
			return errors.New("its job has no use for it")
		}
		if pieces[k] == nil {
			pieces[k] = map[string][]byte{}
		}
		pieces[k][name] = bytes.Clone(value)
		return nil
	}); err != nil {
		return err
	}
	for k, byName := range pieces {
		var value []byte
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			value = append(value, byName[name]...)
		}
		e, past := *s.entries[k], &jobrules.Past{}
		if err := json.Unmarshal(value, past); err != nil {
			s.report.corruptPast(e.Job.Workload, err)
			past = &jobrules.Past{}
		}
		e.Job, e.saved.past = new(e.Job.Join(past)), savedPast{past, len(byName)}
		s.put(k, &e)
	}
	return nil
}
