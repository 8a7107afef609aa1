package k8sjobreceiver

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// gaugesOf gives the map of jobs, pods and NICs.
func gaugesOf(builder *metadata.MetricsBuilder, holdings []tracker.Holding) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	var details []metadata.MetricAttributeOption
	for _, job := range holdings {
		key, name, kind, namespace := job.Key, job.Workload.Name, job.Workload.Kind.Name, job.Workload.Namespace
		builder.RecordFabricJobInfoDataPoint(now, 1, key, name, kind, namespace, metadata.WithWorkload(job.Workload))

		countPods := func(phase metadata.AttributeFabricPodState, count int) {
			builder.RecordFabricJobPodsDataPoint(now, int64(count), key, name, kind, namespace, phase)
		}
		countPods(metadata.AttributeFabricPodStatePending, job.Pending)
		countPods(metadata.AttributeFabricPodStateRunning, job.Running)
		countPods(metadata.AttributeFabricPodStateSucceeded, job.Succeeded)
		countPods(metadata.AttributeFabricPodStateFailed, job.Failed)

		for _, pod := range job.Pods {
			builder.RecordFabricJobPodInfoDataPoint(now, 1, key, name, kind, namespace, pod.Name, pod.UID, pod.Node, pod.HostNetwork)
			for _, nic := range pod.NICs {
				details = appendKnown(details[:0], nic)
				builder.RecordFabricJobNicInfoDataPoint(now, 1, key, name, kind, namespace, pod.Name, pod.Node, nic.MAC.String(), details...)
			}
		}
	}
	return builder.Emit()
}

func appendKnown(details []metadata.MetricAttributeOption, nic record.Interface) []metadata.MetricAttributeOption {
	if nic.Name != "" {
		details = append(details, metadata.WithFabricNicNameMetricAttribute(nic.Name))
	}
	if nic.PCIAddress != "" {
		details = append(details, metadata.WithFabricNicPciAddressMetricAttribute(nic.PCIAddress))
	}
	if nic.RDMADevice != "" {
		details = append(details, metadata.WithFabricNicRdmaDeviceMetricAttribute(nic.RDMADevice))
	}
	return details
}
