package jobhistoryexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/metadata"
)

// NewFactory gives the factory of the job_history exporter.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, createDefaultConfig, exporter.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	return &Config{Retention: 30 * 24 * time.Hour, MaxSizeMiB: 1024}
}

func createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	telemetry, err := newTelemetry(settings)
	if err != nil {
		return nil, err
	}
	e := &historyExporter{settings: settings, config: config.(*Config), telemetry: telemetry}
	return exporterhelper.NewLogs(ctx, settings, config, e.consume,
		exporterhelper.WithStart(e.start),
		exporterhelper.WithShutdown(e.shutdown),
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	)
}
