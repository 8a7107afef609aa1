package k8sjobreceiver

import (
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
)

// NewFactory returns the factory of the k8s_job receiver.
func NewFactory() receiver.Factory {
	shared := sharedreceiver.NewRegistry(newJobReceiver, func(config *Config) *scraperhelper.ControllerConfig { return &config.ControllerConfig })
	return factory{JobGauges: shared, Factory: receiver.NewFactory(metadata.Type, createDefaultConfig,
		receiver.WithLogs(shared.CreateLogs, metadata.LogsStability),
		receiver.WithMetrics(shared.CreateMetrics, metadata.MetricsStability))}
}

// factory also tells node_state which NICs pods have, and lets it ask for the gauges.
type factory struct {
	receiver.Factory
	sharedreceiver.JobGauges
}

func createDefaultConfig() component.Config {
	return &Config{
		AuthType:         kube.AuthServiceAccount,
		GroupBy:          groupByTopOwner,
		OtherWorkloads:   true,
		HonorAnnotations: true,
		Networks: NetworksConfig{
			DRADrivers:    []string{"dra.net", nics.SRIOVDriver, "cni.dra.networking.x-k8s.io"},
			RDMAResources: []string{"rdma/*", "*/*rdma*", "*/roce*", "*/*hca*", "*/mlnx*", "spidernet.io/*", "mellanox.com/*", "vpc.amazonaws.com/efa"},
		},
		Accelerators: []string{
			"*/*gpu*", "gpu.*/*", "nvidia.com/*", "habana.ai/gaudi", "google.com/tpu", "aws.amazon.com/neuron*", "huawei.com/Ascend*",
			"rdma/*", "*/*rdma*", "*/roce*", "*/*hca*", "spidernet.io/*", "mellanox.com/*", "vpc.amazonaws.com/efa",
		},
		ControllerConfig:     sharedreceiver.DefaultSchedule(),
		MetricsBuilderConfig: metadata.NewDefaultMetricsBuilderConfig(),
	}
}
