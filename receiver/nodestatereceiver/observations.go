package nodestatereceiver

import (
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// observations turns the cache's state into snapshots and markers. It reads the cache when a key is due,
// so a retry never sends older state than the attempt before it.
type observations struct {
	cache  *cache
	logger *zap.Logger
	origin record.Origin
}

// newQueue gives the queue that sends the cache's changes.
func newQueue(cache *cache, settings receiver.Settings, next consumer.Logs) *keyqueue.Queue[queueKey] {
	source := &observations{cache: cache, logger: settings.Logger, origin: record.NewOrigin(settings.ID.String())}
	queue := keyqueue.New(source, next, metadata.ScopeName, settings.Logger)
	cache.changed = func(key queueKey) { queue.Schedule(key, keyqueue.CoalesceDelay) }
	return queue
}

// Collect implements keyqueue.Source.
func (s *observations) Collect(key queueKey, batch *record.Batch) {
	var observation record.Observation
	if key.marker == "" {
		observation.Node = s.cache.snapshot(key.node)
	} else if observation.Marker = s.cache.marker(key.marker); observation.Marker == nil {
		// A watch has failed since. Its next list brings another marker.
		return
	}
	observation.Origin = s.origin.Next()
	if err := batch.AddObservation(observation, time.Now()); err != nil {
		s.logger.Error("Cannot send an observation", zap.Stringer("about", key), zap.Error(err))
	}
}

// Ack implements keyqueue.Source. The cache keeps no history, so there is nothing to release.
func (*observations) Ack([]queueKey) {}
