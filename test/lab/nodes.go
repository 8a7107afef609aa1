package lab

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

// NodeStateKind is a kind of object that lists a node's NICs. It is also the value of node_state's source setting.
type NodeStateKind string

// The kinds of node state.
const (
	NodeInterfaceState    NodeStateKind = "discovery"
	SriovNetworkNodeState NodeStateKind = "sriov_operator"
)

// GroupVersionKind gives the kind's name in the API.
func (k NodeStateKind) GroupVersionKind() schema.GroupVersionKind {
	if k == SriovNetworkNodeState {
		return schema.GroupVersionKind{Group: "sriovnetwork.openshift.io", Version: "v1", Kind: "SriovNetworkNodeState"}
	}
	return schema.GroupVersionKind{Group: "cloudvision.arista.io", Version: "v1", Kind: "NodeInterfaceState"}
}

// NIC is an item of a node state's interfaces. The SR-IOV operator writes no IP, RDMADevice, Bond, Link or LLDP.
type NIC struct {
	Name       string               `json:"name,omitempty"`
	MAC        string               `json:"mac,omitempty"`
	IP         string               `json:"ip,omitempty"`
	PCIAddress string               `json:"pciAddress,omitempty"`
	RDMADevice string               `json:"rdmaDevice,omitempty"`
	VFs        []NIC                `json:"Vfs,omitempty"`
	Bond       string               `json:"bond,omitempty"`
	Link       string               `json:"link,omitempty"`
	LLDP       *interfacestate.LLDP `json:"lldp,omitempty"`
	// VFID is set by SetNodeState for the operator's kind, which requires it.
	VFID *int `json:"vfID,omitempty"`
}

// Heard is what the agent writes of a port that hears a switch.
func Heard(switchName, port string) *interfacestate.LLDP {
	return &interfacestate.LLDP{State: interfacestate.Heard, Neighbor: interfacestate.Neighbor{Switch: switchName, Port: port}}
}

func withVFIDs(nics []NIC) []NIC {
	nics = slices.Clone(nics)
	for i := range nics {
		nics[i].VFs = slices.Clone(nics[i].VFs)
		for id := range nics[i].VFs {
			nics[i].VFs[id].VFID = new(id)
		}
	}
	return nics
}

// InstallNodeStateCRD installs the agent's two CRDs as they are shipped, or a schemaless one for the operator's kind.
func (c *Cluster) InstallNodeStateCRD(ctx context.Context, kind NodeStateKind) error {
	if kind == SriovNetworkNodeState {
		return c.InstallSchemalessCRD(ctx, kind.GroupVersionKind())
	}
	checkout, err := FindCheckout()
	if err != nil {
		return err
	}
	return errors.Join(c.ApplyFile(ctx, checkout.Path("deploy/crd/nodeinterfacestates.yaml")), c.ApplyFile(ctx, checkout.Path("deploy/crd/nodeporthealths.yaml")))
}

// CreateNode registers a Node.
func (c *Cluster) CreateNode(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

// NewNodeState describes a node's state, for a simulated API server.
func NewNodeState(kind NodeStateKind, namespace, node string, nics []NIC) (*unstructured.Unstructured, error) {
	return newWithStatus(kind.GroupVersionKind(), namespace, node, &struct {
		Interfaces []NIC `json:"interfaces"`
	}{nics})
}

func newWithStatus(kind schema.GroupVersionKind, namespace, name string, status any) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	object := &unstructured.Unstructured{Object: map[string]any{"status": fields}}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object, err
}

// SetNodeState writes a node's state as its agent would: first the bare object, then the status.
// interfaces is a []NIC, or any other shape that a test wants read.
func (c *Cluster) SetNodeState(ctx context.Context, kind NodeStateKind, namespace, node string, interfaces any) error {
	if nics, ok := interfaces.([]NIC); ok && kind == SriovNetworkNodeState {
		interfaces = withVFIDs(nics)
	}
	state := &unstructured.Unstructured{}
	state.SetGroupVersionKind(kind.GroupVersionKind())
	state.SetNamespace(namespace)
	state.SetName(node)
	if _, err := c.apply(ctx, state); err != nil {
		return err
	}
	return c.SetStatus(ctx, state, map[string]any{"interfaces": interfaces, "syncStatus": "Succeeded"})
}

// DeleteNodeState deletes a node's state, and leaves the Node.
func (c *Cluster) DeleteNodeState(ctx context.Context, kind NodeStateKind, namespace, node string) error {
	states, err := c.Resource(kind.GroupVersionKind(), namespace)
	if err != nil {
		return err
	}
	return states.Delete(ctx, node, metav1.DeleteOptions{})
}
