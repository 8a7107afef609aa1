package cloudvisionexporter

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
)

// The reasons in metadata.yaml for records and values.
const (
	reasonInvalid    = "invalid"
	reasonOutboxFull = "outbox_full"
	reasonStale      = "stale"
	reasonOverLimit  = "over_limit"
)

type telemetry struct {
	builder *metadata.TelemetryBuilder
	// exporter keeps the series of several cloudvision exporters apart.
	exporter attribute.KeyValue
}

func newTelemetry(settings exporter.Settings) (*telemetry, error) {
	builder, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &telemetry{builder: builder, exporter: attribute.String("exporter", settings.ID.String())}, err
}

func (t *telemetry) observe(box *outbox.Outbox) error {
	// An alert on increase() misses the first call of a series that did not begin at 0.
	for _, r := range []computejob.Result{computejob.Delivered, computejob.Rejected, computejob.SetupError, computejob.Retry} {
		t.builder.ExporterCloudvisionCalls.Add(context.Background(), 0, t.with("result", string(r)))
	}
	return errors.Join(
		t.builder.RegisterExporterCloudvisionOutboxSizeCallback(func(_ context.Context, observer metric.Int64Observer) error {
			size, _ := box.Backlog()
			observer.Observe(int64(size), metric.WithAttributes(t.exporter))
			return nil
		}),
		t.builder.RegisterExporterCloudvisionOutboxOldestAgeCallback(func(_ context.Context, observer metric.Float64Observer) error {
			_, oldest := box.Backlog()
			observer.Observe(oldest.Seconds(), metric.WithAttributes(t.exporter))
			return nil
		}),
	)
}

func (t *telemetry) Called(ctx context.Context, r computejob.Result) {
	t.builder.ExporterCloudvisionCalls.Add(ctx, 1, t.with("result", string(r)))
}

func (t *telemetry) ListShortened(ctx context.Context, dropped int) {
	t.valuesSkipped(ctx, reasonOverLimit, dropped)
}

func (t *telemetry) jobSkipped(ctx context.Context, reason outbox.SkipReason) {
	t.builder.ExporterCloudvisionSkippedJobs.Add(ctx, 1, t.with("reason", string(reason)))
}

func (t *telemetry) recordSkipped(ctx context.Context, reason string) {
	t.builder.ExporterCloudvisionSkippedRecords.Add(ctx, 1, t.with("reason", reason))
}

func (t *telemetry) valuesSkipped(ctx context.Context, reason string, count int) {
	if count > 0 {
		t.builder.ExporterCloudvisionSkippedValues.Add(ctx, int64(count), t.with("reason", reason))
	}
}

func (t *telemetry) with(name, value string) metric.MeasurementOption {
	return metric.WithAttributes(t.exporter, attribute.String(name, value))
}
