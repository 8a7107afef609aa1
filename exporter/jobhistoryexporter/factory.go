package jobhistoryexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
)

// NewFactory gives the factory of the job_history exporter.
func NewFactory() exporter.Factory {
	f := &factory{}
	f.Factory = exporter.NewFactory(metadata.Type, createDefaultConfig, exporter.WithLogs(f.createLogs, metadata.LogsStability))
	return f
}

// factory lets a lifecycle processor find the exporters that run.
type factory struct {
	exporter.Factory
	peer.Links
}

func createDefaultConfig() component.Config {
	return &Config{Retention: 30 * 24 * time.Hour, MaxSizeMiB: 1024, MaxHealthSizeMiB: 128}
}

func (f *factory) createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	follower, err := election.NewFollower(settings.ID, func() (*historyExporter, error) {
		telemetry, err := newTelemetry(settings)
		return &historyExporter{settings: settings, config: config.(*Config), telemetry: telemetry, links: &f.Links}, err
	})
	if err != nil {
		return nil, err
	}
	consume := func(ctx context.Context, logs plog.Logs) error {
		e, err := follower.Running()
		if err != nil {
			return err
		}
		return e.consume(ctx, logs)
	}
	// The helper would log each refusal with a stack trace, and advise a sending_queue, which this exporter lacks.
	quiet := settings
	quiet.Logger = zap.NewNop()
	return exporterhelper.NewLogs(ctx, quiet, config, consume,
		exporterhelper.WithStart(follower.Start),
		exporterhelper.WithShutdown(follower.Shutdown),
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	)
}
