package lifecycleprocessor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	holdingsPrefix = "holdings/"
	// coverageNumber stands in the queue for the coverage that waits, which has no number and is not saved.
	coverageNumber = 0
	// maxRefused bounds the records of holdings that are kept for an exporter that refuses. The numbers show a history the rest as missing.
	maxRefused = 1024
	// maxCoverage is room for the ends of several stretches of each subject.
	maxCoverage = 16
)

// historyOutbox has the holdings and the coverage that the next component has not accepted. It has a queue of its own, by
// the records' numbers, so that no job event waits behind them. The store's lock guards it.
type historyOutbox struct {
	store *store
	send  func(number uint64, delay time.Duration)
	// unsent has the records that wait, as they are stored.
	unsent  map[uint64][]byte
	refused []uint64
	// undeleted has the records that no longer wait, and are still stored.
	undeleted []uint64
	// coverage has the oldest first. coverageOffered is what the last Collect took of it.
	coverage, coverageOffered []record.Event
	// collected is the highest number that has had its turn. coverageWaits is set while coverage waits for a higher one.
	collected     uint64
	coverageWaits bool
}

func (o *historyOutbox) read(value []byte) (event record.Event, err error) {
	if err = o.store.codec.decode(value, &event); err == nil && !event.WellFormed() {
		err = errors.New("it lacks its job")
	}
	return event, err
}

func (o *historyOutbox) load(ctx context.Context) error {
	return o.store.storage.Load(ctx, holdingsPrefix, func(name string, value []byte) error {
		number, err := strconv.ParseUint(name, 10, 64)
		if err == nil {
			_, err = o.read(value)
		}
		if err == nil {
			o.unsent[number] = slices.Clone(value)
		}
		return err
	})
}

// waiting gives the numbers of all that waits, with the coverage last.
func (o *historyOutbox) waiting() (numbers []uint64) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	for number := range o.unsent {
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	return append(numbers, coverageNumber)
}

// emitHoldings has a record saved with the transaction, and then sent.
func (tx *txn) emitHoldings(event record.Event) error {
	h := tx.store.history
	tx.number(&event)
	tx.source.LastTime = record.NextTime(tx.source.LastTime, tx.now)
	event.Time, event.Resource = tx.source.LastTime, h.streams[record.SubjectJobs].resource
	value, err := tx.store.codec.encode(event)
	if err != nil {
		return fmt.Errorf("encoding the holdings of %s: %w", event.Job.Workload, err)
	}
	tx.operations = append(tx.operations, storage.SetOperation(numberedKey(holdingsPrefix, event.Number), value))
	tx.onSaved(func() {
		tx.store.report.emitted(context.Background(), []record.Event{event})
		h.outbox.unsent[event.Number] = value
		h.outbox.send(event.Number, 0)
		tx.store.health.noteEnded(event, tx.now)
	})
	return nil
}

// addCoverage replaces any that waits and is about the same stretch of time.
func (o *historyOutbox) addCoverage(event record.Event) {
	next := event.Coverage
	o.coverage = append(slices.DeleteFunc(o.coverage, func(other record.Event) bool {
		return other.Coverage.Subject == next.Subject && other.Coverage.First == next.First && other.Coverage.Since.Equal(next.Since)
	}), event)
	o.coverage = o.coverage[max(len(o.coverage)-maxCoverage, 0):]
	o.store.report.emitted(context.Background(), []record.Event{event})
	o.send(coverageNumber, 0)
}

// Collect implements keyqueue.Source.
func (o *historyOutbox) Collect(number uint64, batch *record.Batch) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	if number == coverageNumber {
		o.collectCoverage(batch)
		return
	}
	if o.collected = max(o.collected, number); o.coverageWaits {
		o.send(coverageNumber, 0)
	}
	// A record that no longer waits has no value to read.
	if event, err := o.read(o.unsent[number]); err == nil {
		batch.AddEvent(event)
	}
}

// collectCoverage leaves coverage until the holdings that it counts have had their turn, or they would seem to be lost.
func (o *historyOutbox) collectCoverage(batch *record.Batch) {
	next := uint64(math.MaxUint64)
	for number := range o.unsent {
		if number > o.collected {
			next = min(next, number)
		}
	}
	o.coverageOffered, o.coverageWaits = nil, false
	for _, event := range o.coverage {
		if o.coverageWaits = event.Coverage.Subject == record.SubjectJobs && event.Coverage.Last >= next; o.coverageWaits {
			return
		}
		o.coverageOffered = append(o.coverageOffered, event)
		batch.AddEvent(event)
	}
}

// Ack implements keyqueue.Source.
func (o *historyOutbox) Ack(numbers []uint64) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	for _, number := range numbers {
		if number == coverageNumber {
			o.store.report.sent(len(o.coverageOffered))
			o.coverage = slices.DeleteFunc(o.coverage, func(event record.Event) bool {
				return slices.ContainsFunc(o.coverageOffered, func(sent record.Event) bool { return sent.Coverage == event.Coverage })
			})
		} else if o.unsent[number] != nil {
			o.store.report.sent(1)
			o.remove(number)
		}
	}
	o.deleteRemoved()
}

// Refused implements keyqueue.Source.
func (o *historyOutbox) Refused(numbers []uint64) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	for _, number := range numbers {
		if o.unsent[number] != nil && !slices.Contains(o.refused, number) {
			o.refused = append(o.refused, number)
		}
	}
	if excess := len(o.refused) - maxRefused; excess > 0 {
		for range excess {
			o.remove(o.refused[0])
		}
		o.store.report.droppedHoldings(excess)
		o.deleteRemoved()
	}
}

func (o *historyOutbox) remove(number uint64) {
	delete(o.unsent, number)
	o.refused = slices.DeleteFunc(o.refused, func(other uint64) bool { return other == number })
	o.undeleted = append(o.undeleted, number)
}

// deleteRemoved leaves a failed write to its next call. Until that succeeds, a restart repeats the records, unchanged.
func (o *historyOutbox) deleteRemoved() {
	operations := make([]*storage.Operation, len(o.undeleted))
	for i, number := range o.undeleted {
		operations[i] = storage.DeleteOperation(numberedKey(holdingsPrefix, number))
	}
	if o.store.write(context.Background(), operations) == nil {
		o.undeleted = nil
	}
}
