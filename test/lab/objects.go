package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

const (
	fieldManager = "lab"
	crdKind      = "CustomResourceDefinition"
)

const schemalessCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[4]s.%[1]s
  # Groups under k8s.io need this.
  annotations: {api-approved.kubernetes.io: "unapproved, for tests"}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - name: %[2]s
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

// InstallSchemalessCRD serves a namespaced kind that takes any content and has a status subresource.
func (c *Cluster) InstallSchemalessCRD(ctx context.Context, kind schema.GroupVersionKind) error {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	_, err := c.Apply(ctx, "", fmt.Sprintf(schemalessCRD, kind.Group, kind.Version, kind.Kind, plural.Resource))
	return err
}

// InstallNetworkCRD serves NetworkAttachmentDefinitions, whose plural cannot be guessed.
func (c *Cluster) InstallNetworkCRD(ctx context.Context) error {
	_, err := c.Apply(ctx, "", fmt.Sprintf(schemalessCRD, "k8s.cni.cncf.io", "v1", "NetworkAttachmentDefinition", "network-attachment-definitions"))
	return err
}

// ApplyFile is Apply for a file of CRDs, or of other objects that need no namespace given.
func (c *Cluster) ApplyFile(ctx context.Context, path string) error {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	_, err = c.Apply(ctx, "", string(manifest))
	return err
}

// Apply creates or updates the objects of a YAML or JSON manifest, under strict validation, and gives
// them as stored. Those that name no namespace go into the given one. A CRD is served on return.
func (c *Cluster) Apply(ctx context.Context, namespace, manifest string) ([]*unstructured.Unstructured, error) {
	var applied []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return applied, nil
		} else if err != nil {
			return nil, err
		}
		if len(object.Object) == 0 {
			continue
		}
		if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		stored, err := c.apply(ctx, object)
		if err == nil && object.GetKind() == crdKind {
			err = c.waitUntilServed(ctx, stored)
		}
		if err != nil {
			return nil, fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
		applied = append(applied, stored)
	}
}

// SetStatus replaces an object's status, as its controller would. The status is anything that encodes to JSON.
func (c *Cluster) SetStatus(ctx context.Context, object *unstructured.Unstructured, status any) error {
	resource, err := c.Resource(object.GroupVersionKind(), object.GetNamespace())
	if err != nil {
		return err
	}
	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/status", "value": status}})
	if err != nil {
		return err
	}
	_, err = resource.Patch(ctx, object.GetName(), types.JSONPatchType, patch,
		metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, "status")
	return err
}

// Resource gives a client for a kind's objects in a namespace, which a cluster-scoped kind ignores.
func (c *Cluster) Resource(kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	served, err := c.Client.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", kind, err)
	}
	for _, resource := range served.APIResources {
		if resource.Kind != kind.Kind || strings.Contains(resource.Name, "/") {
			continue
		}
		client := c.Dynamic.Resource(kind.GroupVersion().WithResource(resource.Name))
		if resource.Namespaced {
			return client.Namespace(namespace), nil
		}
		return client, nil
	}
	return nil, fmt.Errorf("%s is not served", kind)
}

func (c *Cluster) apply(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(object.GroupVersionKind(), object.GetNamespace())
	if err != nil {
		return nil, err
	}
	body, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return resource.Patch(ctx, object.GetName(), types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
}

func (c *Cluster) waitUntilServed(ctx context.Context, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
	return WaitFor(ctx, func(context.Context) error {
		_, err := c.Resource(schema.GroupVersionKind{Group: group, Version: versions[len(versions)-1], Kind: kind}, "")
		return err
	})
}
