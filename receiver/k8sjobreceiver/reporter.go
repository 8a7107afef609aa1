package k8sjobreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// Each reason may log a burst of lines, and then one every logInterval. All are counted.
const (
	logBurst    = 20
	logInterval = 30 * time.Second
)

// reporter shows what was left out, in the log and in metrics. The tracker's lock guards limiters.
type reporter struct {
	receiver  attribute.KeyValue
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	limiters  map[string]*rate.Limiter
}

func newReporter(settings receiver.Settings) (*reporter, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &reporter{
		receiver:  attribute.Stringer("receiver", settings.ID),
		logger:    settings.Logger,
		telemetry: telemetry,
		limiters:  map[string]*rate.Limiter{},
	}, err
}

func (r *reporter) SkippedJob(job record.Workload, reason tracker.SkipReason, advice string) {
	if !r.count(r.telemetry.ReceiverK8sJobSkippedJobs, string(reason), 1) {
		return
	}
	r.logger.Info("A job is left out: "+advice,
		zap.String("reason", string(reason)), zap.Stringer("kind", job.Kind), zap.String("namespace", job.Namespace), zap.String("name", job.Name))
}

func (r *reporter) SkippedValues(object record.Workload, reason string, count int) {
	if r.count(r.telemetry.ReceiverK8sJobSkippedValues, reason, count) {
		r.logger.Warn("Values were left out; the rest of the object is used",
			zap.Stringer("object", object), zap.String("reason", reason), zap.Int("count", count))
	}
}

func (r *reporter) UnusableField(object record.Workload, key string, err error) {
	if r.count(r.telemetry.ReceiverK8sJobSkippedValues, "unusable_field", 1) {
		r.logger.Warn("An annotation or a kind's expression gave nothing usable, and counts as unknown",
			zap.Stringer("object", object), zap.String("key", key), zap.String("error", record.Truncate(err.Error())))
	}
}

// count adds to a counter, and reports whether there is room in the log.
func (r *reporter) count(counter metric.Int64Counter, reason string, count int) bool {
	counter.Add(context.Background(), int64(count), metric.WithAttributes(r.receiver, attribute.String("reason", reason)))
	if r.limiters[reason] == nil {
		r.limiters[reason] = rate.NewLimiter(rate.Every(logInterval), logBurst)
	}
	return r.limiters[reason].Allow()
}
