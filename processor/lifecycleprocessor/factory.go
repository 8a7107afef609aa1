package lifecycleprocessor

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadata"
)

// NewFactory returns the factory of the lifecycle processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, createDefaultConfig, processor.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	return &Config{
		StabilityDelay:   10 * time.Second,
		MaxWait:          time.Minute,
		PendingTimeout:   10 * time.Minute,
		IdleTimeout:      5 * time.Minute,
		ImagePullTimeout: 15 * time.Minute,
		NodeGracePeriod:  30 * time.Minute,
		Retention:        7 * 24 * time.Hour,
		Holdings:         true,
	}
}

func createLogs(ctx context.Context, settings processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	follower, err := election.NewFollower(settings.ID, func() (*lifecycle, error) {
		return newLifecycle(settings, config.(*Config), next)
	})
	if err != nil {
		return nil, err
	}
	process := func(ctx context.Context, logs plog.Logs) (plog.Logs, error) {
		p, err := follower.Running()
		if err != nil {
			return logs, err
		}
		return p.processLogs(ctx, logs)
	}
	return processorhelper.NewLogs(ctx, settings, config, next, process,
		processorhelper.WithCapabilities(consumer.Capabilities{MutatesData: true}),
		processorhelper.WithStart(follower.Start),
		processorhelper.WithShutdown(follower.Shutdown))
}
