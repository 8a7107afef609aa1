package nodestatereceiver

import (
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// NewFactory returns the factory of the node_state receiver.
func NewFactory() receiver.Factory {
	shared := sharedreceiver.NewRegistry(newNodeStateReceiver, func(config *Config) *scraperhelper.ControllerConfig { return &config.ControllerConfig })
	return factory{InventoryFinder: shared, Factory: receiver.NewFactory(metadata.Type, createDefaultConfig,
		receiver.WithLogs(shared.CreateLogs, metadata.LogsStability),
		receiver.WithMetrics(shared.CreateMetrics, metadata.MetricsStability))}
}

// factory also tells k8s_job which ports a node has.
type factory struct {
	receiver.Factory
	sharedreceiver.InventoryFinder
}

func createDefaultConfig() component.Config {
	return &Config{
		AuthType:             kube.AuthServiceAccount,
		Source:               sourceDiscovery,
		OTLP:                 defaultOTLPConfig(),
		InterfaceType:        interfacesAll,
		PortHealth:           true,
		ControllerConfig:     sharedreceiver.DefaultSchedule(),
		MetricsBuilderConfig: metadata.NewDefaultMetricsBuilderConfig(),
	}
}
