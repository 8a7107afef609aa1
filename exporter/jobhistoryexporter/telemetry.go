package jobhistoryexporter

import (
	"context"

	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/metadata"
)

// result is what became of a record, as in metadata.yaml.
type result string

const (
	resultRecorded result = "recorded"
	resultInvalid  result = "invalid"
	resultLost     result = "lost"
)

type telemetry struct {
	builder *metadata.TelemetryBuilder
	// exporter keeps the series of several job_history exporters apart.
	exporter attribute.KeyValue
}

func newTelemetry(settings exporter.Settings) (*telemetry, error) {
	builder, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &telemetry{builder: builder, exporter: attribute.String("exporter", settings.ID.String())}, err
}

func (t *telemetry) count(ctx context.Context, r result, records int) {
	t.builder.ExporterJobHistoryRecords.Add(ctx, int64(records), metric.WithAttributes(t.exporter, attribute.String("result", string(r))))
}

func (t *telemetry) setSize(ctx context.Context, size int64) {
	t.builder.ExporterJobHistorySize.Record(ctx, size, metric.WithAttributes(t.exporter))
}
