package nodestatereceiver

import (
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/pump"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// coalescingDelay makes one snapshot of a burst of changes to a node.
const coalescingDelay = 250 * time.Millisecond

// sender turns the cache's answers into observations. It asks when a topic's turn has come,
// so what it sends is never older than what it sent before.
type sender struct {
	cache  *cache
	logger *zap.Logger
	origin record.Origin
	pump   *pump.Pump[topic]
}

func newSender(cache *cache, settings receiver.Settings, next consumer.Logs) *sender {
	s := &sender{
		cache:  cache,
		logger: settings.Logger,
		origin: record.Origin{Receiver: settings.ID.String(), Session: uuid.NewString()},
	}
	s.pump = pump.New(s, next, metadata.ScopeName, settings.Logger)
	return s
}

func (s *sender) schedule(topic topic) { s.pump.Schedule(topic, coalescingDelay) }

// Collect implements pump.Source.
func (s *sender) Collect(topic topic, batch *record.Batch) {
	var observation record.Observation
	if topic.marker == "" {
		observation.Node = s.cache.snapshot(topic.node)
	} else if observation.Marker = s.cache.marker(topic.marker); observation.Marker == nil {
		// A watch has failed since. Its next list brings another marker.
		return
	}
	observation.Origin = s.origin.Next()
	if err := batch.AddObservation(observation, time.Now()); err != nil {
		s.logger.Error("Cannot send an observation", zap.Stringer("about", topic), zap.Error(err))
	}
}

// Settle implements pump.Source. The cache keeps no history, so there is nothing to release.
func (*sender) Settle([]topic) {}
