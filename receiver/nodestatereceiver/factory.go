package nodestatereceiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// NewFactory returns the factory of the node_state receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	return &Config{AuthType: kube.AuthServiceAccount, Source: sourceDiscovery, InterfaceType: interfacesAll}
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	telemetry, err := newTelemetry(settings)
	if err != nil {
		return nil, err
	}
	counted, err := telemetry.countRecords(next)
	if err != nil {
		return nil, err
	}
	return &nodeStateReceiver{config: config.(*Config), settings: settings, telemetry: telemetry, next: counted}, nil
}
