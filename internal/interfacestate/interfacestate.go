// Package interfacestate describes the NodeInterfaceState resource, which interface-discovery writes and
// the node_state receiver reads. Its shape is that of cloudvision-job-kubernetes, so either can stand in for ours.
package interfacestate

// The names of the resource. An object is namespaced, and named after its node.
const (
	Group    = "cloudvision.arista.io"
	Version  = "v1"
	Kind     = "NodeInterfaceState"
	Resource = "nodeinterfacestates"
)

// Status is the object's status subresource.
type Status struct {
	Interfaces []Interface `json:"interfaces"`
	SyncStatus string      `json:"syncStatus,omitempty"`
}

// Interface is a physical port with its virtual functions.
type Interface struct {
	NIC
	TotalVFs int   `json:"totalvfs,omitempty"`
	NumVFs   int   `json:"numVfs,omitempty"`
	VFs      []NIC `json:"Vfs,omitempty"`
	// Bond names the bond that the port is a member of. A CRD may lack this field and those after it, and drop them.
	Bond string `json:"bond,omitempty"`
	// Link is "up" or "down". It is empty if the kernel does not say, or the port is not on the host.
	Link string `json:"link,omitempty"`
	LLDP *LLDP  `json:"lldp,omitempty"`
}

// NIC is what ports and virtual functions have in common.
type NIC struct {
	Name string `json:"name,omitempty"`
	MAC  string `json:"mac,omitempty"`
	// PortGUID takes the place of MAC on InfiniBand. A CRD may lack this field, and drop it.
	PortGUID string `json:"portGUID,omitempty"`
	// IP is the first IPv4 address, which is all that cloudvision-job-kubernetes reads.
	IP string `json:"ip,omitempty"`
	// IPs lists all addresses, unless IP is the only one. A CRD may lack this field, and drop it.
	IPs        []string `json:"ips,omitempty"`
	PCIAddress string   `json:"pciAddress,omitempty"`
	RDMADevice string   `json:"rdmaDevice,omitempty"`
}
