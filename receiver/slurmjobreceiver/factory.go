package slurmjobreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/metadata"
)

// NewFactory returns the factory of the slurm_job receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	config := &Config{ClientConfig: confighttp.NewDefaultClientConfig(), CollectionInterval: 15 * time.Second}
	// slurmrestd takes 10 s to say that the controller is down, and longer to list a big cluster's jobs.
	config.ClientConfig.Timeout = time.Minute
	return config
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	counted, err := sharedreceiver.CountRecords(settings, next)
	if err != nil {
		return nil, err
	}
	return election.NewFollower(settings.ID, func() (*slurmJobReceiver, error) { return newSlurmJobReceiver(settings, config.(*Config), counted) })
}
