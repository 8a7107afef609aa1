package nodestatereceiver

import (
	"cmp"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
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
		for index, port := range inventory.physicalPorts(plans[node].cables) {
			heard := port.link.heard()
			cable, source := cmp.Or(heard, port.planned), metadata.AttributeFabricCableSourceNone
			if heard.NIC != "" {
				source = metadata.AttributeFabricCableSourceLldp
			} else if port.planned.NIC != "" {
				source = metadata.AttributeFabricCableSourceAnnotation
			}
			details = details[:0]
			ifKnown(metadata.WithFabricNicNameMetricAttribute, port.Name)
			ifKnown(metadata.WithFabricNicMacMetricAttribute, port.MAC.String())
			ifKnown(metadata.WithFabricNicBondMetricAttribute, port.link.bond)
			ifKnown(metadata.WithFabricSwitchNameMetricAttribute, cable.Switch)
			ifKnown(metadata.WithFabricSwitchPortMetricAttribute, cable.Port)
			ifKnown(metadata.WithFabricSwitchChassisIDMetricAttribute, port.link.chassisID)
			ifKnown(metadata.WithFabricSwitchManagementAddressMetricAttribute, port.link.managementAddress)
			if port.planned.NIC != "" {
				ifKnown(metadata.WithFabricCablePlannedMetricAttribute, port.planned.Switch+":"+port.planned.Port)
			}
			if state := port.link.state; state == interfacestate.Silent || state == interfacestate.Ambiguous {
				ifKnown(metadata.WithFabricLldpProblemMetricAttribute, string(state))
			}
			builder.RecordFabricNodePortInfoDataPoint(now, 1, node, strconv.Itoa(index), port.management, source, port.link.state == interfacestate.Stale, port.differs(), details...)
		}
	}
	return builder.Emit()
}
