package slurmjobreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/tracker"
)

// watermarkKey stands for the watermark among the tracker's keys.
const watermarkKey = "watermark"

// observations sends the tracker's changes. It reads the tracker when a key is due, so a retry never sends older state.
type observations struct {
	logger *zap.Logger
	origin record.Origin
	queue  *keyqueue.Queue[string]

	// mu guards all below.
	mu      sync.Mutex
	tracker *tracker.Tracker
	stopped bool
}

func newObservations(jobs *tracker.Tracker, settings receiver.Settings, next consumer.Logs) *observations {
	s := &observations{tracker: jobs, logger: settings.Logger, origin: record.NewOrigin(settings.ID.String())}
	s.queue = keyqueue.New(s, next, metadata.ScopeName, settings.Logger)
	// Until the processor has heard of this receiver, another's watermark would speak for all jobs.
	s.queue.Schedule(watermarkKey, 0)
	return s
}

// polled takes the result of a poll.
func (s *observations) polled(poll *slurmrest.Poll, err error) tracker.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changed []string
	if err != nil {
		s.tracker.Fail(err)
	} else {
		changed = s.tracker.Apply(poll)
	}
	for _, key := range changed {
		s.queue.Schedule(key, 0)
	}
	if len(changed) == 0 {
		s.queue.Schedule(watermarkKey, 0)
	}
	return s.tracker.Status()
}

// Collect implements keyqueue.Source.
func (s *observations) Collect(key string, batch *record.Batch) {
	refused, _ := s.queue.Refusals()
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.tracker.Collect(key)
	if key == watermarkKey {
		all = []record.Observation{{Watermark: s.tracker.Watermark(time.Now(), refused == 0 && !s.stopped)}}
	}
	for _, observation := range all {
		observation.Origin = s.origin.Next()
		if err := batch.AddObservation(observation, time.Now()); err != nil {
			s.logger.Error("Cannot send an observation", zap.String("about", key), zap.Error(err))
		}
	}
}

// Ack implements keyqueue.Source.
func (s *observations) Ack(keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		switch {
		case key == watermarkKey:
			s.queue.Schedule(key, record.CoverageInterval)
		case s.tracker.Accepted(key):
			s.queue.Schedule(key, 0)
		case s.tracker.CaughtUp():
			s.queue.Schedule(watermarkKey, 0)
		}
	}
}

// Refused implements keyqueue.Source. The tracker keeps every run until it is accepted, so a refusal only delays the watermark.
func (*observations) Refused([]string) {}

// stop sends what is left and then the last watermark, once the queue has stopped.
func (s *observations) stop(ctx context.Context) {
	s.mu.Lock()
	unsent := s.tracker.Unsent()
	s.stopped = true
	s.mu.Unlock()
	s.queue.Flush(ctx, unsent)
	s.queue.Flush(ctx, []string{watermarkKey})
}
