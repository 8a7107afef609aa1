package store

import (
	"fmt"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxIndexedBytes is how long the texts in one row of an index may be together. PostgreSQL takes about 2,700.
const maxIndexedBytes = 2500

// Validate fails on a record that one of the engines could not store.
func Validate(event record.Event) error {
	size := func(text string) int { return len(database.Storable(text)) }
	longest := size(event.Source)
	if job := event.Job; job != nil {
		name := max(size(job.Name), size(strings.ToLower(job.Name)))
		longest = max(longest, size(job.ID), size(job.UID), name+size(job.Namespace))
	}
	if node := event.Node; node != nil {
		longest = max(longest, size(node.Name))
		for _, port := range node.Ports {
			longest = max(longest, size(port.Switch))
		}
	}
	for i := range event.Holdings {
		longest = max(longest, size(event.Holdings[i].Node), size(event.Holdings[i].Pod), size(event.Holdings[i].ID))
	}
	if longest+size(event.Resource.Cluster()) > maxIndexedBytes {
		return fmt.Errorf("its ids or names are longer than %d bytes", maxIndexedBytes)
	}
	return nil
}

// origin is the record that a row comes from.
type origin struct {
	source int64
	number uint64
	sent   span.Instant
}

// Record applies a valid record. Records may come twice, and in any order.
func (w *Writer) Record(event record.Event) error {
	sent := span.InstantOf(event.Time)
	if event.Health != nil {
		return w.recordHealth(event.Resource.Cluster(), event.Health, sent)
	}
	if sent <= w.horizon && event.Name != record.JobFinished {
		// It may be a late copy of what has been removed, which nothing would end again. A finish opens nothing.
		return nil
	}
	if event.Name != record.JobHoldings {
		if err := w.flushHoldings(); err != nil {
			return err
		}
	}
	source, err := w.sourceOf(event)
	if err != nil {
		return err
	}
	if event.Coverage != nil {
		source.retracted = append(source.retracted, source.Claim(event.Coverage, sent, span.Now())...)
		return nil
	}
	if event.Number > 0 && source.Numbered() {
		if source.Has(event.Number) {
			return nil
		}
		source.Receive(event.Number, sent)
		source.hadLateRecord = source.hadLateRecord || event.Number < source.Baseline.First
	}
	from := origin{source.ID, event.Number, sent}
	if event.Node != nil {
		return w.recordNode(source.Cluster, event.Node, from)
	}
	run, err := w.run(runName{source.Cluster, event.Job.ID})
	switch {
	case err != nil:
		return err
	case event.Name == record.JobHoldings:
		w.recordHoldings(run, event, from)
		return nil
	case source.Numbered():
		run.describe(event.Job, from)
		return w.trimAllocation(run, sent)
	case event.Name == record.JobUpdated && run.State == "" && span.InstantOf(event.Job.Start) < source.Began:
		// The run is older than the source's first record, and nothing says what it held until now.
		source.Began = max(source.Began, sent)
	}
	return w.recordAllocation(run, event, from)
}
