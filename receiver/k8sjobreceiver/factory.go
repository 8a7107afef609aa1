package k8sjobreceiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
)

// NewFactory returns the factory of the k8s_job receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	return &Config{
		AuthType:         kube.AuthServiceAccount,
		GroupBy:          groupByTopOwner,
		HonorAnnotations: true,
		Networks: NetworksConfig{
			DRADrivers: []string{"dra.net", "sriovnetwork.k8snetworkplumbingwg.io", "cni.dra.networking.x-k8s.io"},
		},
		Accelerators: []string{
			"*/*gpu*", "gpu.*/*", "nvidia.com/*", "habana.ai/gaudi", "google.com/tpu", "aws.amazon.com/neuron*", "huawei.com/Ascend*",
			"rdma/*", "*/*rdma*", "*/roce*", "mellanox.com/*", "vpc.amazonaws.com/efa",
		},
	}
}

func createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return newJobReceiver(settings, config.(*Config), next)
}
