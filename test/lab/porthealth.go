package lab

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// PortHealthKind is the kind of the agents' reports on their ports.
func PortHealthKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: porthealth.Group, Version: porthealth.Version, Kind: porthealth.ObjectKind}
}

// NewPortHealth describes the object of a report.
func NewPortHealth(namespace, node string, report *porthealth.Report) (*unstructured.Unstructured, error) {
	return newWithStatus(PortHealthKind(), namespace, node, report)
}

// FlapReport is that of a node whose ports have been measured for an hour. One of them has lost its link three times in the last seconds.
func FlapReport(flapping string, others ...string) *porthealth.Report {
	now := time.Now().Truncate(time.Second)
	report := &porthealth.Report{Time: now, Episodes: []porthealth.Episode{
		{Port: flapping, Kind: porthealth.LinkDown, Since: now.Add(-2 * time.Second), Until: now, Open: true, Amount: 3},
	}}
	for _, name := range append(others, flapping) {
		report.Ports = append(report.Ports, porthealth.Port{Name: name, Periods: []porthealth.Period{{Since: now.Add(-time.Hour), Until: now}}})
	}
	return report
}

// SetPortHealth writes a node's report as its agent would.
func (c *Cluster) SetPortHealth(ctx context.Context, namespace, node string, report *porthealth.Report) error {
	object, err := NewPortHealth(namespace, node, report)
	if err == nil {
		_, err = c.apply(ctx, object)
	}
	return err
}
