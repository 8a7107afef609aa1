package lifecycleprocessor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/holdingrules"
)

const (
	podsPrefix = "pods/"
	// podsInAnEntry bounds what a change to one pod reads and writes. Pods of one run differ in few bytes, so they compress well together.
	podsInAnEntry = 16
)

// storedPod is a pod that has held something, and still exists. It is on disk alone, as there may be 150,000.
// One that has let go is empty: it only keeps a restart from reporting the pod again.
type storedPod struct {
	run
	Open holdingrules.Open `json:"open,omitempty"`
}

// podEntry is the value of one key: pods of one run that were first stored together, by UID.
type podEntry map[string]storedPod

// numberedKey sorts as the numbers do.
func numberedKey(prefix string, number uint64) string { return fmt.Sprintf("%s%020d", prefix, number) }

func (s *store) loadPods(name string, value []byte) error {
	number, err := strconv.ParseUint(name, 10, 64)
	if err != nil {
		return err
	}
	var entry podEntry
	if err := s.codec.decode(value, &entry); err != nil {
		return err
	}
	h := s.history
	h.lastPodEntry = max(h.lastPodEntry, number)
	for uid, stored := range entry {
		h.pods[uid] = heldPod{entry: number, runID: record.Intern(stored.ID)}
	}
	return nil
}

// podEntries has those that a transaction has read or made, by number.
type podEntries struct {
	history *history
	entries map[uint64]podEntry
	changed map[uint64]bool
	// filling has the entry that takes each run's new pods.
	filling map[string]uint64
}

// readPodEntries reads those of the pods that the transaction has news of.
func (tx *txn) readPodEntries(ctx context.Context) (*podEntries, error) {
	p := &podEntries{history: tx.store.history, entries: map[uint64]podEntry{}, changed: map[uint64]bool{}, filling: map[string]uint64{}}
	numbers := map[string]uint64{}
	for uid := range tx.pods {
		if number := p.history.pods[uid].entry; number != 0 {
			numbers[numberedKey(podsPrefix, number)] = number
		}
	}
	values, err := tx.store.storage.GetAll(ctx, slices.Collect(maps.Keys(numbers)))
	for name, number := range numbers {
		entry := podEntry{}
		_ = tx.store.codec.decode(values[name], &entry) // It was read at the start. A pod that is not stored begins anew.
		p.entries[number] = entry
	}
	return p, err
}

// put gives the number of the pod's entry, which is a new one if it had 0.
func (p *podEntries) put(number uint64, uid string, stored storedPod) uint64 {
	if number == 0 {
		if number = p.filling[stored.ID]; number == 0 || len(p.entries[number]) == podsInAnEntry {
			p.history.lastPodEntry++
			number = p.history.lastPodEntry
			p.filling[stored.ID], p.entries[number] = number, podEntry{}
		}
	}
	p.entries[number][uid], p.changed[number] = stored, true
	return number
}

func (p *podEntries) remove(number uint64, uid string) {
	if number != 0 {
		delete(p.entries[number], uid)
		p.changed[number] = true
	}
}

func (p *podEntries) operations(codec *compactCodec) (operations []*storage.Operation, err error) {
	for _, number := range slices.Sorted(maps.Keys(p.changed)) {
		operation := storage.DeleteOperation(numberedKey(podsPrefix, number))
		if entry := p.entries[number]; len(entry) > 0 {
			value, err := codec.encode(entry)
			if err != nil {
				return nil, fmt.Errorf("encoding the holdings of pods: %w", err)
			}
			operation = storage.SetOperation(operation.Key, value)
		}
		operations = append(operations, operation)
	}
	return operations, nil
}
