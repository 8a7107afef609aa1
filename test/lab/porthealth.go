package lab

import (
	"context"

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

// SetPortHealth writes a node's report as its agent would.
func (c *Cluster) SetPortHealth(ctx context.Context, namespace, node string, report *porthealth.Report) error {
	object, err := NewPortHealth(namespace, node, report)
	if err == nil {
		_, err = c.apply(ctx, object)
	}
	return err
}
