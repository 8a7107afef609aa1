package model

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

var errRefused = errors.New("refused downstream")

// refusal is how the pipeline after the processor misbehaves.
type refusal int

const (
	noRefusal refusal = iota
	// refuseFirst is a memory_limiter: the exporter gets nothing.
	refuseFirst
	// refuseAfter is a second exporter with a full queue: ours gets the records, and will get them again.
	refuseAfter
)

// tap stands between the processor and the exporter. It checks the records as any other backend would see them.
type tap struct {
	diary *diary

	mu      sync.Mutex
	refusal refusal
	count   int
	// said has each key's distinct records, oldest first.
	said     map[string][]saying
	finishes map[string]int
	starts   map[string]time.Time
	err      error
}

type saying struct {
	event record.Event
	log   plog.LogRecord
}

func (t *tap) refuse(how refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refusal = how
}

func (t *tap) pass(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
	how := t.inspect(logs)
	if how == noRefusal {
		return next.ConsumeLogs(ctx, logs)
	}
	t.diary.reached.note(recordRefused)
	if how == refuseAfter {
		return errors.Join(errRefused, next.ConsumeLogs(ctx, logs))
	}
	return errRefused
}

func (t *tap) inspect(logs plog.Logs) refusal {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				if t.count++; t.err == nil {
					t.err = t.check(log)
				}
			}
		}
	}
	return t.refusal
}

func (t *tap) check(log plog.LogRecord) error {
	if !record.IsStateChange(log) {
		return broke("only events leave the processor", "%s did", log.EventName())
	}
	event, _, err := record.ReadStateChange(nil, log)
	if err != nil {
		return broke("records can be read", "%v", err)
	}
	var key string
	if event.Job != nil {
		key = event.Job.Name
	} else {
		key = event.Node.Name
	}
	said := t.said[key]
	for _, earlier := range said {
		if earlier.event.Time.Equal(event.Time) && earlier.log.Attributes().Equal(log.Attributes()) {
			t.diary.reached.note(recordRepeated)
			return nil
		}
	}
	t.diary.write("  record at %s: %s", clock(event.Time), log.Body().Str())
	kept := plog.NewLogRecord()
	log.CopyTo(kept)
	t.said[key] = append(said, saying{event, kept})
	if len(said) > 0 && !event.Time.After(said[len(said)-1].event.Time) {
		return broke("a key's timestamps rise strictly", "%s has %s after %s", key, clock(event.Time), clock(said[len(said)-1].event.Time))
	}
	if event.Job != nil {
		return t.checkJob(event)
	}
	return nil
}

func (t *tap) checkJob(event record.Event) error {
	job := event.Job
	start, known := t.starts[job.ID]
	switch {
	case t.finishes[job.ID] > 0 && job.State.Final():
		return broke("a run has one finish", "%s has another", job.ID)
	case t.finishes[job.ID] > 0:
		return broke("never running after a final state", "%s is", job.ID)
	case known && !start.Equal(job.Start):
		return broke("a start time never moves", "that of %s went from %s to %s", job.ID, clock(start), clock(job.Start))
	case known && event.Name == record.JobStarted || !known && event.Name == record.JobUpdated:
		return broke("a run has one start, before any update", "%s has %s", job.ID, event.Name)
	}
	if t.starts[job.ID] = job.Start; job.State.Final() {
		t.finishes[job.ID]++
	}
	return nil
}

// result gives the number of records so far, repeats included, and the first rule that they broke.
func (t *tap) result() (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count, t.err
}

func (t *tap) finished(id string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.finishes[id] > 0
}
