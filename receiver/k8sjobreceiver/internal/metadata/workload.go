// Package metadata is what mdatagen makes of metadata.yaml, and one option that it cannot make.
package metadata

import (
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// WithWorkload describes a workload as its records do. It is written by hand, as the names of its labels are not known to mdatagen.
func WithWorkload(workload record.Workload) MetricAttributeOption {
	return metricAttributeOptionFunc(func(point pmetric.NumberDataPoint) { record.WriteWorkload(point.Attributes(), workload) })
}
