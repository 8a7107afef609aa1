package nodestatereceiver

import (
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// gaugesOf gives the wanted NICs of each node, and all of its physical ports.
func gaugesOf(builder *metadata.MetricsBuilder, nodes map[string]inventory, plans map[string]plan, wanted interfaceType) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	var details []metadata.MetricAttributeOption
	ifKnown := func(option func(string) metadata.MetricAttributeOption, value string) {
		if value != "" {
			details = append(details, option(value))
		}
	}
	for node, inventory := range nodes {
		for _, nic := range inventory.nics {
			device := nic.device.Value()
			if !wanted.includes(device.vf) {
				continue
			}
			details = details[:0]
			ifKnown(metadata.WithFabricNicNameMetricAttribute, device.name)
			ifKnown(metadata.WithFabricNicMacMetricAttribute, nic.mac.String())
			ifKnown(metadata.WithFabricNicPciAddressMetricAttribute, device.pciAddress)
			ifKnown(metadata.WithFabricNicParentMetricAttribute, device.parent)
			ifKnown(metadata.WithFabricNicRdmaDeviceMetricAttribute, device.rdmaDevice)
			builder.RecordFabricNodeNicInfoDataPoint(now, 1, node, details...)
		}
		ports := inventory.physicalPorts(plans[node].cables)
		onFabric := inferredPorts(ports)
		for index, port := range ports {
			source := metadata.AttributeFabricCableSourceNone
			if port.link.heard().nic != "" {
				source = metadata.AttributeFabricCableSourceLldp
			} else if port.planned.nic != "" {
				source = metadata.AttributeFabricCableSourceAnnotation
			}
			details = details[:0]
			ifKnown(metadata.WithFabricNicNameMetricAttribute, port.Name)
			ifKnown(metadata.WithFabricNicMacMetricAttribute, port.MAC.String())
			ifKnown(metadata.WithFabricNicPciAddressMetricAttribute, port.PCIAddress)
			ifKnown(metadata.WithFabricNicRdmaDeviceMetricAttribute, port.RDMADevice)
			ifKnown(metadata.WithFabricNicBondMetricAttribute, port.Bond)
			ifKnown(metadata.WithFabricSwitchNameMetricAttribute, port.Switch)
			ifKnown(metadata.WithFabricSwitchPortMetricAttribute, port.SwitchPort)
			ifKnown(metadata.WithFabricSwitchChassisIDMetricAttribute, port.ChassisID)
			ifKnown(metadata.WithFabricSwitchManagementAddressMetricAttribute, port.link.managementAddress)
			if port.planned.nic != "" {
				ifKnown(metadata.WithFabricCablePlannedMetricAttribute, port.planned.switchName+":"+port.planned.port)
			}
			if state := port.link.state; state == interfacestate.Silent || state == interfacestate.Ambiguous {
				ifKnown(metadata.WithFabricLldpProblemMetricAttribute, string(state))
			}
			builder.RecordFabricNodePortInfoDataPoint(now, 1, node, strconv.Itoa(index), !onFabric.Has(port.Name), source, port.link.state == interfacestate.Stale, port.differs(), details...)
		}
	}
	return builder.Emit()
}

// inferredPorts names those that a job on the host network is given.
func inferredPorts(ports []physicalPort) sets.Set[string] {
	node, names := record.Node{}, sets.New[string]()
	for _, port := range ports {
		node.Ports = append(node.Ports, port.Port)
	}
	for _, port := range node.PortsOf(record.Interface{}).Ports {
		names.Insert(port.Name)
	}
	return names
}
