package nodestatereceiver

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// gaugesOf gives the wanted NICs of each node, and all of its physical ports.
func gaugesOf(builder *metadata.MetricsBuilder, nodes map[string]inventory, plans map[string]plannedRows, wanted interfaceType) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	var details sharedreceiver.KnownAttributes[metadata.MetricAttributeOption]
	for node, inventory := range nodes {
		for _, nic := range inventory.nics {
			device := nic.device.Value()
			if !wanted.includes(device.vf) {
				continue
			}
			addr, id := nic.hardwareAddress()
			details = details[:0]
			details.Add(metadata.WithFabricNicNameMetricAttribute, device.name)
			details.Add(metadata.WithFabricNicMacMetricAttribute, addr.String())
			details.Add(metadata.WithFabricNicGUIDMetricAttribute, id.String())
			details.Add(metadata.WithFabricNicPciAddressMetricAttribute, device.pciAddress)
			details.Add(metadata.WithFabricNicParentMetricAttribute, device.parent)
			details.Add(metadata.WithFabricNicRdmaDeviceMetricAttribute, device.rdmaDevice)
			builder.RecordFabricNodeNicInfoDataPoint(now, 1, node, details...)
		}
		for index, port := range inventory.physicalPorts(plans[node]) {
			details = details[:0]
			details.Add(metadata.WithFabricNicNameMetricAttribute, port.Name)
			details.Add(metadata.WithFabricNicMacMetricAttribute, port.MAC.String())
			details.Add(metadata.WithFabricNicGUIDMetricAttribute, port.GUID.String())
			details.Add(metadata.WithFabricNicPciAddressMetricAttribute, port.PCIAddress)
			details.Add(metadata.WithFabricNicRdmaDeviceMetricAttribute, port.RDMADevice)
			details.Add(metadata.WithFabricNicBondMetricAttribute, port.Bond)
			details.Add(metadata.WithFabricSwitchNameMetricAttribute, port.Switch)
			details.Add(metadata.WithFabricSwitchPortMetricAttribute, port.SwitchPort)
			details.Add(metadata.WithFabricSwitchChassisIDMetricAttribute, port.ChassisID)
			details.Add(metadata.WithFabricSwitchManagementAddressMetricAttribute, port.link.managementAddress)
			if port.PlannedSwitch != "" {
				details.Add(metadata.WithFabricCablePlannedMetricAttribute, port.PlannedSwitch+":"+port.PlannedSwitchPort)
			}
			if state := port.LLDP; state == interfacestate.Silent || state == interfacestate.Ambiguous {
				details.Add(metadata.WithFabricLldpProblemMetricAttribute, string(state))
			}
			builder.RecordFabricNodePortInfoDataPoint(now, 1, node, strconv.Itoa(index), port.LinkLayer, port.Role == record.RoleManagement, port.source(), port.LLDP == interfacestate.Stale, cabling.Miscabled(&port.Port), details...)
		}
	}
	return builder.Emit()
}

// recordFaults adds a series for each open episode. describe gives a node's ports, or nil.
func recordFaults(builder *metadata.MetricsBuilder, open map[string][]openEpisode, describe func(node string) *record.Node) {
	now := pcommon.NewTimestampFromTime(time.Now())
	var details sharedreceiver.KnownAttributes[metadata.MetricAttributeOption]
	for node, episodes := range open {
		ports := cmp.Or(describe(node), &record.Node{}).Ports
		for _, e := range episodes {
			name, kind := e.port.Value(), e.kind.Value()
			details = details[:0]
			details.Add(metadata.WithFabricNicNameMetricAttribute, name)
			var port record.Port
			if i := slices.IndexFunc(ports, func(port record.Port) bool { return port.Name == name }); i >= 0 {
				port = ports[i]
			}
			details.Add(metadata.WithFabricSwitchNameMetricAttribute, port.Switch)
			details.Add(metadata.WithFabricSwitchPortMetricAttribute, port.SwitchPort)
			builder.RecordFabricNodePortFaultDataPoint(now, 1, node, string(kind.Class()), string(kind), port.Role == record.RoleManagement, details...)
		}
	}
}

func (p physicalPort) source() metadata.AttributeFabricCableSource {
	switch {
	case p.Switch == "":
		return metadata.AttributeFabricCableSourceNone
	case !p.OnlyPlanned() && p.LinkLayer == record.InfiniBand:
		return metadata.AttributeFabricCableSourceIbnetdiscover
	case !p.OnlyPlanned():
		return metadata.AttributeFabricCableSourceLldp
	case p.plannedInFile:
		return metadata.AttributeFabricCableSourceFile
	}
	return metadata.AttributeFabricCableSourceAnnotation
}
