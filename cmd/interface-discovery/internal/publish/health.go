package publish

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

var healthVersion = schema.GroupVersion{Group: porthealth.Group, Version: porthealth.Version}

// HealthObject is one node's NodePortHealth in the API server.
type HealthObject struct {
	objects, nodes dynamic.ResourceInterface
	name           string
	// last is the object as it was last seen, or nil. It lets a report be one request.
	last *unstructured.Unstructured
}

// NewHealthObject does not contact the API server.
func NewHealthObject(client dynamic.Interface, namespace, node string) *HealthObject {
	return &HealthObject{objects: client.Resource(healthVersion.WithResource(porthealth.Resource)).Namespace(namespace), nodes: client.Resource(nodeResource), name: node}
}

// Read implements monitor.Store.
func (o *HealthObject) Read(ctx context.Context) (*porthealth.Report, error) {
	object, err := o.objects.Get(ctx, o.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	o.last = object
	return porthealth.ReadObject(object)
}

// Write implements monitor.Store. It starts again from a fresh read if someone has changed or deleted the object.
func (o *HealthObject) Write(ctx context.Context, report *porthealth.Report) error {
	status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(report)
	if err != nil {
		return fmt.Errorf("encoding the report: %w", err)
	}
	known := o.last != nil
	if err = o.write(ctx, status); known && (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) {
		err = o.write(ctx, status)
	}
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("it needs the CRD %s.%s: %w", porthealth.Resource, porthealth.Group, err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("it needs get, create and update on %s: %w", porthealth.Resource, err)
	}
	return err
}

func (o *HealthObject) write(ctx context.Context, status map[string]any) (err error) {
	object := o.last
	if o.last = nil; object == nil {
		object, err = o.objects.Get(ctx, o.name, metav1.GetOptions{})
	}
	switch {
	case err == nil:
		object.Object["status"] = status
		o.last, err = o.objects.Update(ctx, object, metav1.UpdateOptions{FieldManager: porthealth.FieldManager})
	case apierrors.IsNotFound(err):
		var owner metav1.OwnerReference
		if owner, err = ownerOf(ctx, o.nodes, o.name); err != nil {
			return fmt.Errorf("%v", err) //nolint:errorlint // A Node that is missing or forbidden must not pass for the CRD.
		}
		object = &unstructured.Unstructured{Object: map[string]any{"status": status}}
		object.SetGroupVersionKind(healthVersion.WithKind(porthealth.ObjectKind))
		object.SetName(o.name)
		object.SetOwnerReferences([]metav1.OwnerReference{owner})
		o.last, err = o.objects.Create(ctx, object, metav1.CreateOptions{FieldManager: porthealth.FieldManager})
	}
	return err
}
