package nodestatereceiver

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// gaugesOf gives the wanted NICs of each node.
func gaugesOf(builder *metadata.MetricsBuilder, nodes map[string][]nic, wanted interfaceType) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	var details []metadata.MetricAttributeOption
	ifKnown := func(option func(string) metadata.MetricAttributeOption, value string) {
		if value != "" {
			details = append(details, option(value))
		}
	}
	for node, nics := range nodes {
		for _, nic := range nics {
			slot := nic.slot.Value()
			if !wanted.includes(slot.vf) {
				continue
			}
			details = details[:0]
			ifKnown(metadata.WithFabricNicNameMetricAttribute, slot.name)
			ifKnown(metadata.WithFabricNicMacMetricAttribute, nic.mac.String())
			ifKnown(metadata.WithFabricNicPciAddressMetricAttribute, slot.pciAddress)
			ifKnown(metadata.WithFabricNicParentMetricAttribute, slot.parent)
			ifKnown(metadata.WithFabricNicRdmaDeviceMetricAttribute, slot.rdmaDevice)
			builder.RecordFabricNodeNicInfoDataPoint(now, 1, node, details...)
		}
	}
	return builder.Emit()
}
