package nodestatereceiver

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/watermark"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// observations turns the cache's state into snapshots and markers. It reads the cache when a key is due,
// so a retry never sends older state than the attempt before it.
type observations struct {
	cache  *cache
	health *healthCache
	logger *zap.Logger
	origin record.Origin
	queue  *keyqueue.Queue[queueKey]

	// mu guards all below. A cache's lock may be held when it is taken, and never the other way round.
	mu sync.Mutex
	// unsent has the oldest change of each key that has not been collected, and inFlight of each that has not been accepted.
	unsent, inFlight map[queueKey]time.Time
	watermark        watermark.Tracker
}

// newObservations has the cache's changes sent, once its queue runs.
func newObservations(cache *cache, health *healthCache, settings receiver.Settings, next consumer.Logs) *observations {
	s := &observations{
		cache: cache, health: health, logger: settings.Logger, origin: record.NewOrigin(settings.ID.String()),
		unsent: map[queueKey]time.Time{}, inFlight: map[queueKey]time.Time{}, watermark: watermark.Tracker{Subject: record.SubjectNodes},
	}
	s.queue = keyqueue.New(s, next, metadata.ScopeName, settings.Logger)
	cache.changed, cache.missing = s.changed, s.breakWatermark
	health.changed, health.missing = s.changed, s.breakWatermark
	s.queue.Schedule(queueKey{watermark: true}, 0)
	return s
}

func (s *observations) changed(key queueKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent[key] = cmp.Or(s.unsent[key], time.Now())
	s.queue.Schedule(key, keyqueue.CoalesceDelay)
}

func (s *observations) breakWatermark(missedSince time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watermark.Break(missedSince); s.watermark.Open() {
		s.queue.Schedule(queueKey{watermark: true}, 0)
	}
}

// Collect implements keyqueue.Source.
func (s *observations) Collect(key queueKey, batch *record.Batch) {
	s.mu.Lock()
	if changed, found := s.unsent[key]; found {
		s.inFlight[key] = cmp.Or(s.inFlight[key], changed)
		delete(s.unsent, key)
	}
	s.mu.Unlock()

	var observation record.Observation
	switch {
	case key.watermark:
		observation.Watermark = s.nextWatermark()
	case key.health != "":
		observation.Health = s.health.snapshot(key.health)
	case key.marker != "":
		// It is nil if a watch has failed since. Its next list brings another marker.
		observation.Marker = s.cache.marker(key.marker)
	default:
		observation.Node = s.cache.snapshot(key.node)
	}
	if observation == (record.Observation{}) {
		return
	}
	observation.Origin = s.origin.Next()
	if err := batch.AddObservation(observation, time.Now()); err != nil {
		s.logger.Error("Cannot send an observation", zap.Stringer("about", key), zap.Error(err))
	}
}

func (s *observations) nextWatermark() *record.Watermark {
	progress := watermark.Progress{InStep: s.cache.inStep() && s.health.inStep()}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, changes := range []map[queueKey]time.Time{s.unsent, s.inFlight} {
		for _, changed := range changes {
			progress.Waits(changed)
		}
	}
	return s.watermark.Next(progress, time.Now())
}

// Ack implements keyqueue.Source.
func (s *observations) Ack(keys []queueKey) {
	for _, key := range keys {
		s.health.accepted(key.health)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if delete(s.inFlight, key); key.watermark {
			s.queue.Schedule(key, s.watermark.Wait(time.Now()))
		}
	}
}

// Refused implements keyqueue.Source.
func (s *observations) Refused(keys []queueKey) {
	if slices.Contains(keys, queueKey{watermark: true}) {
		s.mu.Lock()
		s.watermark.Repeat()
		s.mu.Unlock()
	}
	s.breakWatermark(time.Now())
}

// prepareStop vouches for the time until now. It is called before the watches stop, which the cache cannot tell from a failure.
func (s *observations) prepareStop() {
	s.nextWatermark()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watermark.Stop(time.Now())
}

// stop sends the last watermark, once the queue has stopped.
func (s *observations) stop(ctx context.Context) { s.queue.Flush(ctx, []queueKey{{watermark: true}}) }
