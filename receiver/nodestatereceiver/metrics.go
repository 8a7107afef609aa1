package nodestatereceiver

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// gaugesOf gives the wanted NICs of each node.
func gaugesOf(builder *metadata.MetricsBuilder, nodes map[string]inventory, wanted interfaceType) pmetric.Metrics {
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
	}
	return builder.Emit()
}
