package publish

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

var (
	stateVersion = schema.GroupVersion{Group: interfacestate.Group, Version: interfacestate.Version}
	nodeResource = schema.GroupVersionResource{Version: "v1", Resource: "nodes"}
)

// Object is one node's NodeInterfaceState in the API server.
type Object struct {
	states dynamic.ResourceInterface
	nodes  dynamic.ResourceInterface
	name   string
	logger *slog.Logger

	ownerChecked bool
	// sent is the last status written, and kept is what the server made of it: a CRD drops the fields that it lacks.
	sent, kept interfacestate.Status
}

// NewObject does not contact the API server.
func NewObject(client dynamic.Interface, namespace, node string, logger *slog.Logger) *Object {
	return &Object{
		states: client.Resource(stateVersion.WithResource(interfacestate.Resource)).Namespace(namespace),
		nodes:  client.Resource(nodeResource),
		name:   node,
		logger: logger,
	}
}

// Read gives the interfaces that the object lists, or none if it does not exist.
func (o *Object) Read(ctx context.Context) ([]interfacestate.Interface, error) {
	object, err := o.get(ctx)
	if object == nil {
		return nil, err
	}
	return statusOf(object).Interfaces, nil
}

// Write makes the object list these interfaces, starting from a fresh read. It changes nothing that is already right.
func (o *Object) Write(ctx context.Context, interfaces []interfacestate.Interface) error {
	object, err := o.get(ctx)
	if err == nil && object == nil {
		object, err = o.create(ctx)
	}
	if err != nil {
		return err
	}
	// A list, even if empty: a CRD's schema may refuse null.
	status := interfacestate.Status{Interfaces: append([]interfacestate.Interface{}, interfaces...), SyncStatus: "Succeeded"}
	if !o.hasStatus(object, status) {
		if object, err = o.updateStatus(ctx, object, status); err != nil {
			return err
		}
	}
	if !o.ownerChecked {
		err = o.adopt(ctx, object)
		o.ownerChecked = err == nil
	}
	return err
}

// get gives nil for an object that does not exist.
func (o *Object) get(ctx context.Context) (*unstructured.Unstructured, error) {
	object, err := o.states.Get(ctx, o.name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the object: %w", err)
	}
	return object, nil
}

func (o *Object) create(ctx context.Context) (*unstructured.Unstructured, error) {
	owner, err := ownerOf(ctx, o.nodes, o.name)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(stateVersion.WithKind(interfacestate.Kind))
	object.SetName(o.name)
	object.SetOwnerReferences([]metav1.OwnerReference{owner})
	object, err = o.states.Create(ctx, object, metav1.CreateOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("creating the object, which needs its namespace and the CRD %s.%s: %w", interfacestate.Resource, interfacestate.Group, err)
	case err != nil:
		return nil, fmt.Errorf("creating the object: %w", err)
	}
	o.ownerChecked = true
	return object, nil
}

func (o *Object) hasStatus(object *unstructured.Unstructured, status interfacestate.Status) bool {
	stored, equal := statusOf(object), equality.Semantic.DeepEqual
	return equal(stored, status) || equal(o.sent, status) && equal(o.kept, stored)
}

func (o *Object) updateStatus(ctx context.Context, object *unstructured.Unstructured, status interfacestate.Status) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return nil, fmt.Errorf("encoding the status: %w", err)
	}
	object.Object["status"] = fields
	if object, err = o.states.UpdateStatus(ctx, object, metav1.UpdateOptions{}); err != nil {
		return nil, fmt.Errorf("writing the status: %w", err)
	}
	hasLLDP := func(status interfacestate.Status) bool {
		return slices.ContainsFunc(status.Interfaces, func(pf interfacestate.Interface) bool { return pf.LLDP != nil })
	}
	if kept := statusOf(object); hasLLDP(status) && !hasLLDP(kept) && !hasLLDP(o.sent) {
		o.logger.Warn("The CRD drops the lldp field, so the collector learns no switch port; apply this project's CRD")
	}
	o.sent, o.kept = status, statusOf(object)
	vfs := 0
	for _, pf := range status.Interfaces {
		vfs += len(pf.VFs)
	}
	o.logger.Info("Wrote the inventory", "nics", len(status.Interfaces), "vfs", vfs)
	return object, nil
}

// adopt gives to the Node an object that cloudvision-job-kubernetes left, or that an earlier Node of this name owned.
func (o *Object) adopt(ctx context.Context, object *unstructured.Unstructured) error {
	owner, err := ownerOf(ctx, o.nodes, o.name)
	if err != nil {
		return err
	}
	owners := object.GetOwnerReferences()
	if slices.ContainsFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == owner.UID }) {
		return nil
	}
	owners = slices.DeleteFunc(owners, func(other metav1.OwnerReference) bool { return other.Kind == owner.Kind })
	object.SetOwnerReferences(append(owners, owner))
	switch _, err = o.states.Update(ctx, object, metav1.UpdateOptions{}); {
	case apierrors.IsForbidden(err):
		// Some clusters let only those who may delete an object change its owners. The inventory is of use without.
		o.logger.Warn("Cannot make the Node the owner of the object, which will outlive it", "error", err)
	case err != nil:
		return fmt.Errorf("making the Node the object's owner: %w", err)
	}
	return nil
}

func ownerOf(ctx context.Context, nodes dynamic.ResourceInterface, name string) (metav1.OwnerReference, error) {
	node, err := nodes.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return metav1.OwnerReference{}, fmt.Errorf("reading the Node: %w", err)
	}
	return metav1.OwnerReference{APIVersion: nodeResource.Version, Kind: "Node", Name: name, UID: node.GetUID()}, nil
}

// statusOf takes a status that cannot be read for an empty one, which is then replaced.
func statusOf(object *unstructured.Unstructured) interfacestate.Status {
	var status interfacestate.Status
	fields, _ := object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status); err != nil {
		return interfacestate.Status{}
	}
	return status
}
