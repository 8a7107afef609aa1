package cloudvisionexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
)

// NewFactory gives the factory of the cloudvision exporter.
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
	client := confighttp.NewDefaultClientConfig()
	client.Timeout = 30 * time.Second
	// Collector v0.160.0 leaves this section empty by default.
	client.Keepalive = configoptional.Some(confighttp.NewDefaultKeepaliveClientConfig())
	return &Config{
		ClientConfig:          client,
		Allocation:            outbox.AllocationAuto,
		MaxConcurrentRequests: 32,
		MaxOutboxKeys:         100_000,
		Retention:             7 * 24 * time.Hour,
	}
}

func (f *factory) createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	follower, err := election.NewFollower(settings.ID, func() (*cloudVisionExporter, error) {
		telemetry, err := newTelemetry(settings)
		return &cloudVisionExporter{settings: settings, config: config.(*Config), telemetry: telemetry, links: &f.Links}, err
	})
	if err != nil {
		return nil, err
	}
	consume := func(ctx context.Context, logs plog.Logs) error {
		e, err := follower.Running()
		if err != nil {
			return err
		}
		return e.intake.consume(ctx, logs)
	}
	// The helper would log each refusal with a stack trace, and advise a sending_queue. consume logs them sparingly.
	quiet := settings
	quiet.Logger = zap.NewNop()
	// The outbox stands in for the helper's queue, retry and timeout: that queue reorders records after a restart.
	return exporterhelper.NewLogs(ctx, quiet, config, consume,
		exporterhelper.WithStart(follower.Start),
		exporterhelper.WithShutdown(follower.Shutdown),
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	)
}
