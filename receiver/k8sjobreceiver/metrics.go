package k8sjobreceiver

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
)

// gaugesOf gives the map of jobs, pods and NICs.
func gaugesOf(builder *metadata.MetricsBuilder, jobs []*record.JobSnapshot) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	var details []metadata.MetricAttributeOption
	for _, job := range jobs {
		key, name, kind, namespace := job.Key, job.Workload.Name, job.Workload.Kind.Name, job.Workload.Namespace
		builder.RecordFabricJobInfoDataPoint(now, 1, key, name, kind, namespace, metadata.WithWorkload(job.Workload))

		byPhase := map[record.Phase]int64{}
		for i := range job.Pods {
			pod := &job.Pods[i]
			if !pod.Gone {
				byPhase[pod.Phase]++
			}
			if !pod.Holds() {
				continue
			}
			builder.RecordFabricJobPodInfoDataPoint(now, 1, key, name, kind, namespace, pod.Name, pod.UID, pod.Node, pod.HostNetwork)
			for _, nic := range pod.NICs {
				details = appendKnown(details[:0], nic)
				builder.RecordFabricJobNicInfoDataPoint(now, 1, key, name, kind, namespace, pod.Name, pod.Node, nic.MAC.String(), details...)
			}
		}
		for phase, state := range metadata.MapAttributeFabricPodState {
			builder.RecordFabricJobPodsDataPoint(now, byPhase[record.Phase(phase)], key, name, kind, namespace, state)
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
	if nic.Parent != "" {
		details = append(details, metadata.WithFabricNicMasterMetricAttribute(nic.Parent))
	}
	return details
}
