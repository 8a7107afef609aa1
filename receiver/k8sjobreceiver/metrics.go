package k8sjobreceiver

import (
	"cmp"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// holder is a pod that holds its node.
type holder struct {
	job  *record.JobSnapshot
	pod  *record.Pod
	held record.PackedNICs
}

// gaugesOf gives the map of jobs, pods, NICs and ports. inventories may be nil.
func gaugesOf(builder *metadata.MetricsBuilder, jobs []tracker.OpenJob, inventories sharedreceiver.InventoryFinder) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	byNode := map[string][]holder{}
	for _, job := range jobs {
		key, name, kind, namespace := job.Key, job.Workload.Name, job.Workload.Kind.Name, job.Workload.Namespace
		builder.RecordFabricJobInfoDataPoint(now, 1, key, name, kind, namespace, metadata.WithWorkload(job.Workload))

		byPhase := map[record.Phase]int64{}
		for i := range job.Pods {
			pod := &job.Pods[i]
			if !pod.Gone {
				byPhase[pod.Phase]++
			}
			if pod.Holds() {
				builder.RecordFabricJobPodInfoDataPoint(now, 1, key, name, kind, namespace, pod.Name, pod.UID, pod.Node, pod.HostNetwork)
				byNode[pod.Node] = append(byNode[pod.Node], holder{job.JobSnapshot, pod, job.Held[i]})
			}
		}
		for phase, state := range metadata.MapAttributeFabricPodState {
			builder.RecordFabricJobPodsDataPoint(now, byPhase[record.Phase(phase)], key, name, kind, namespace, state)
		}
	}
	// Going by node keeps only one inventory in memory at a time.
	for name, holders := range byNode {
		node := &record.Node{Name: name}
		if inventories != nil {
			node = cmp.Or(inventories.InventoryOf(name), node)
		}
		recordNICs(builder, now, node, holders)
		recordPorts(builder, now, node, holders)
	}
	return builder.Emit()
}

// recordNICs takes from the inventory what a pod does not say of its NIC, as a claim may give only a MAC.
func recordNICs(builder *metadata.MetricsBuilder, now pcommon.Timestamp, node *record.Node, holders []holder) {
	var details sharedreceiver.KnownAttributes[metadata.MetricAttributeOption]
	for _, h := range holders {
		for nic := range h.held.All() {
			if !nic.Addressed() {
				continue
			}
			onNode := node.PortsOf(nic.Interface).NIC
			details = details[:0]
			details.Add(metadata.WithFabricNicMacMetricAttribute, nic.MAC.String())
			details.Add(metadata.WithFabricNicGUIDMetricAttribute, cmp.Or(nic.GUID, onNode.GUID).String())
			details.Add(metadata.WithFabricNicNameMetricAttribute, nic.Name)
			details.Add(metadata.WithFabricNicPciAddressMetricAttribute, cmp.Or(nic.PCIAddress, onNode.PCIAddress))
			details.Add(metadata.WithFabricNicRdmaDeviceMetricAttribute, cmp.Or(nic.RDMADevice, onNode.RDMADevice))
			details.Add(metadata.WithFabricNicMasterMetricAttribute, nic.Parent)
			details.Add(metadata.WithFabricNicParentMetricAttribute, onNode.Parent)
			w := &h.job.Workload
			builder.RecordFabricJobNicInfoDataPoint(now, 1, h.job.Key, w.Name, w.Kind.Name, w.Namespace, h.pod.Name, node.Name, details...)
		}
	}
}

// recordPorts gives each job each of its ports once. A port is inferred only if none of the job's NICs is tied to it.
func recordPorts(builder *metadata.MetricsBuilder, now pcommon.Timestamp, node *record.Node, holders []holder) {
	type use struct {
		job                          *record.JobSnapshot
		port, switchName, switchPort string
	}
	tied := map[use]bool{}
	for _, h := range holders {
		for nic := range h.held.All() {
			tie := node.PortsOfHeld(nic)
			for _, port := range tie.Ports {
				u := use{h.job, port.Name, port.Switch, port.SwitchPort}
				tied[u] = tied[u] || !tie.Inferred
			}
		}
	}
	var details sharedreceiver.KnownAttributes[metadata.MetricAttributeOption]
	for u, isTied := range tied {
		details = details[:0]
		details.Add(metadata.WithFabricSwitchNameMetricAttribute, u.switchName)
		details.Add(metadata.WithFabricSwitchPortMetricAttribute, u.switchPort)
		w := &u.job.Workload
		builder.RecordFabricJobPortInfoDataPoint(now, 1, u.job.Key, w.Name, w.Kind.Name, w.Namespace, node.Name, u.port, !isTied, details...)
	}
}
