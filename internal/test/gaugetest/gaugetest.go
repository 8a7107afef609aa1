// Package gaugetest writes gauges as lines that tests can compare.
package gaugetest

import (
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Lines gives each point of one metric as "key=value key=value 1", in sorted order, less the attributes to omit.
// A point with the no-recorded-value flag has "ended" for its value.
func Lines(metrics pmetric.Metrics, name string, omit ...string) []string {
	var lines []string
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if metric.Name() != name {
					continue
				}
				for _, point := range metric.Gauge().DataPoints().All() {
					lines = append(lines, line(point, omit))
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func line(point pmetric.NumberDataPoint, omit []string) string {
	var words []string
	for key, value := range point.Attributes().All() {
		if !slices.Contains(omit, key) {
			words = append(words, key+"="+value.AsString())
		}
	}
	slices.Sort(words)
	value := fmt.Sprint(point.IntValue())
	if point.Flags().NoRecordedValue() {
		value = "ended"
	}
	return strings.Join(append(words, value), " ")
}
