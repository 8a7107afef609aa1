package lifecycleprocessor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	sourceKey = "source"
	// historyKey is the timer of the work in coverage.go.
	historyKey key = "history"
)

// history is what the processor keeps for the sake of a history: pods' holdings, the numbers of the records, and coverage.
type history struct {
	source  source
	pods    map[string]heldPod
	streams map[record.Subject]*stream
	// lastPodEntry is the highest number that a podEntry has had.
	lastPodEntry uint64
	// gone has the oldest first.
	gone []gonePod
	// vanished and unrepeated have the UIDs of the pods whose holdings are still to be ended, and to be sent again.
	vanished, unrepeated []string
	outbox               *historyOutbox
}

// source is the stored part of history, but for the pods. Its map is never changed in place.
type source struct {
	ID    string   `json:"id"`
	Jobs  sequence `json:"jobs"`
	Nodes sequence `json:"nodes"`
	// LastTime is the timestamp of the newest record of holdings.
	LastTime time.Time `json:"last_time,omitzero"`
	// Listed has, for each receiver of jobs, the session whose first list has been compared with the stored pods.
	Listed map[string]string `json:"listed,omitempty"`
}

// sequence numbers the records of one subject.
type sequence struct {
	Last     uint64   `json:"last"`
	Baseline baseline `json:"baseline,omitzero"`
	// Owed is set from when a repeat is asked for until it has become the baseline.
	Owed bool `json:"owed,omitempty"`
}

// baseline is a repeat of all that is open. A history that has every record from First on is whole from Since on.
type baseline struct {
	First uint64    `json:"first"`
	Since time.Time `json:"since"`
}

func (s *source) sequenceOf(subject record.Subject) *sequence {
	if subject == record.SubjectNodes {
		return &s.Nodes
	}
	return &s.Jobs
}

func (s *store) loadHistory(ctx context.Context) error {
	h := &history{
		pods:    map[string]heldPod{},
		streams: map[record.Subject]*stream{record.SubjectJobs: newStream(), record.SubjectNodes: newStream()},
		outbox:  &historyOutbox{store: s, unsent: map[uint64][]byte{}},
	}
	s.history = h
	if err := s.storage.Load(ctx, sourceKey, func(_ string, value []byte) error { return json.Unmarshal(value, &h.source) }); err != nil {
		return err
	}
	if h.source.ID == "" {
		// What was sent without numbers is of no use to a history, so it begins with a repeat.
		h.source = source{ID: uuid.NewString(), Jobs: sequence{Owed: true}, Nodes: sequence{Owed: true}}
	}
	if err := s.storage.Load(ctx, podsPrefix, s.loadPods); err != nil {
		return err
	}
	return h.outbox.load(ctx)
}

// dropHistory deletes what loadHistory reads. Kept, it would be out of date when holdings are turned on again.
func (s *store) dropHistory(ctx context.Context) error {
	for _, prefix := range []string{sourceKey, podsPrefix, holdingsPrefix} {
		if _, err := s.storage.Rewrite(ctx, prefix, func(name string, _ []byte) []*storage.Operation {
			return []*storage.Operation{storage.DeleteOperation(prefix + name)}
		}); err != nil {
			return err
		}
	}
	return nil
}

// number gives an event its place in its sequence, if a history needs it.
func (tx *txn) number(event *record.Event) {
	if subject := event.Subject(); subject != "" && tx.store.history != nil {
		sequence := tx.editSource().sequenceOf(subject)
		sequence.Last++
		event.Source, event.Number = tx.source.ID, sequence.Last
	}
}

func (tx *txn) editSource() *source {
	if tx.source == nil {
		tx.source = new(tx.store.history.source)
	}
	return tx.source
}

// finishHistory adds to the transaction's operations all that it has changed for a history.
func (tx *txn) finishHistory(ctx context.Context) error {
	if len(tx.pods) > 0 {
		if err := tx.applyPodNews(ctx); err != nil {
			return err
		}
	}
	if tx.source == nil {
		return nil
	}
	value, err := json.Marshal(tx.source)
	if err != nil {
		return fmt.Errorf("encoding the numbers of the records: %w", err)
	}
	tx.operations = append(tx.operations, storage.SetOperation(sourceKey, value))
	return nil
}
