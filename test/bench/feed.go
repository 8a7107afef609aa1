package main

import (
	"context"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// recordsInAPost keeps a transaction far below the exporter's time limit.
const recordsInAPost = 64

// feed stands in for a lifecycle processor that has watched without a break: it numbers the records, and sends coverage.
// Its clock is the time of its newest record, since a month's come in minutes.
type feed struct {
	to         gateway
	since, now time.Time
	last       map[record.Subject]uint64
	waiting    []record.Event
}

func newFeed(to gateway, since time.Time) *feed {
	return &feed{to: to, since: since, now: since, last: map[record.Subject]uint64{}}
}

// add posts the records once enough of them wait.
func (f *feed) add(ctx context.Context, events ...record.Event) error {
	for _, event := range events {
		f.last[event.Subject()]++
		event.Number = f.last[event.Subject()]
		f.queue(event)
	}
	if len(f.waiting) < recordsInAPost {
		return nil
	}
	return f.flush(ctx, f.now)
}

func (f *feed) queue(event record.Event) {
	f.now = record.NextTime(f.now, event.Time)
	event.Time, event.Source, event.Resource = f.now, string(uidOf("history", "source")), record.Resource{"k8s.cluster.name": "bench"}
	f.waiting = append(f.waiting, event)
}

// flush posts what waits, and vouches for all the time until then. It returns once the history has committed.
func (f *feed) flush(ctx context.Context, until time.Time) error {
	for _, subject := range []record.Subject{record.SubjectJobs, record.SubjectNodes} {
		f.queue(record.Event{Name: record.SourceCoverage, Time: until, Coverage: &record.Coverage{
			Watermark: record.Watermark{Subject: subject, Since: f.since, Until: until, Open: true}, First: 1, Last: f.last[subject],
		}})
	}
	events := f.waiting
	f.waiting = nil
	return f.to.post(ctx, events)
}
