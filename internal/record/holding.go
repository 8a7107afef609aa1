package record

import (
	"net/netip"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// These are the Network of a HeldNIC that stands for a pod's use of its node's own NICs.
const (
	HostNetwork = "host"
	// RDMANetwork is an RDMA device of a pod that has no NIC, and ExtraRDMANetwork one that did not come with the NICs that it has.
	RDMANetwork      = "rdma"
	ExtraRDMANetwork = "extra_rdma"
)

// HeldNIC is a NIC as its pod has it. One with no address stands for a use of the fabric that no NIC shows:
// the host network, an RDMA device, or an attachment that is not resolved. Its Parent is the master that its network names.
type HeldNIC struct {
	Interface
	Network string
}

// UsesNodeNICs reports whether it stands for the host network or an RDMA device.
func (n HeldNIC) UsesNodeNICs() bool {
	return n.Network == HostNetwork || n.Network == RDMANetwork || n.Network == ExtraRDMANetwork
}

// NICKey tells the NICs of one pod apart.
type NICKey struct {
	mac   mac.Addr
	guid  guid.GUID
	other string
}

// Key goes by the hardware address, else by the PCI address, else by the network.
func (n HeldNIC) Key() NICKey {
	switch {
	case n.HasAddress():
		return NICKey{mac: n.MAC, guid: n.GUID}
	case n.PCIAddress != "":
		return NICKey{other: n.PCIAddress}
	}
	return NICKey{other: n.Network}
}

// Is reports whether the two are one NIC of a pod. A claim names a device before its hardware address is known, and after that is erased.
func (n HeldNIC) Is(other HeldNIC) bool {
	return n.Key() == other.Key() || n.PCIAddress != "" && n.PCIAddress == other.PCIAddress && n.HasAddress() != other.HasAddress()
}

// Addressed reports whether it is a NIC in particular.
func (n HeldNIC) Addressed() bool { return n.HasAddress() || n.PCIAddress != "" }

// Holding is one pod's use of its node, and of the NICs that it had for just that time.
// A NIC that the pod got later or gave up earlier is in another Holding.
type Holding struct {
	// ID is the same in each record about it.
	ID string `json:"id"`
	// Pod is empty for a job that holds the node without one. PodUID is then left out of records.
	Pod    string `json:"pod"`
	PodUID string `json:"pod_uid"`
	Node   string `json:"node"`
	// PodIP is the pod's own address in the cluster's network, by which NCCL names a peer. A pod on the host network has none.
	PodIP netip.Addr `json:"pod_ip,omitzero"`
	Start time.Time  `json:"start"`
	// End is zero while it lasts.
	End time.Time `json:"end,omitzero"`
	// StartUnseen and EndUnseen are set if that happened while the collector could not see. The time is then when it found out.
	StartUnseen bool `json:"start_unseen,omitempty"`
	EndUnseen   bool `json:"end_unseen,omitempty"`
	// Unconfirmed is the deletion time of a pod whose node has not said that it stopped. From then on it may or may not hold.
	Unconfirmed time.Time  `json:"unconfirmed,omitzero"`
	NICs        PackedNICs `json:"nics,omitempty"`
}

// Size is about how many bytes the holding takes in a record.
func (h *Holding) Size() int {
	const keysAndTimes = 200
	return keysAndTimes + len(h.ID) + len(h.Pod) + len(h.PodUID) + len(h.Node) + h.PodIP.BitLen()/2 + h.NICs.size()
}

// Sightings tell the processor of the pods of one job whose holdings have changed.
type Sightings struct {
	// Key is that of the job's snapshots. For a pod that is in no job, it and Workload are those of the pod's owner.
	Key      string     `json:"key"`
	Workload Workload   `json:"workload"`
	Pods     []Sighting `json:"pods"`
}

// Sighting is what a receiver has seen of a pod's use of its node and NICs. Its times are as in Holding.
type Sighting struct {
	UID  string `json:"uid"`
	Name string `json:"name"`
	Node string `json:"node"`
	// Serial rises with each change within the receiver's session.
	Serial      uint64    `json:"serial"`
	Start       time.Time `json:"start"`
	End         time.Time `json:"end,omitzero"`
	StartUnseen bool      `json:"start_unseen,omitempty"`
	EndUnseen   bool      `json:"end_unseen,omitempty"`
	Unconfirmed time.Time `json:"unconfirmed,omitzero"`
	// Last is set if no more will be said of the pod, as it is gone or ignored.
	Last bool `json:"last,omitempty"`
	// Changes has the oldest first, and leaves out those that were accepted before.
	Changes []NICChange `json:"changes,omitempty"`
}

// NICChange gives all the NICs that a pod has from a time on, and its own address if that is known.
type NICChange struct {
	At    time.Time  `json:"at"`
	NICs  PackedNICs `json:"nics,omitempty"`
	PodIP netip.Addr `json:"pod_ip,omitzero"`
	// Unseen is set if they were found in a list, so that the change, if it is one, may have come earlier.
	Unseen bool `json:"unseen,omitempty"`
	// Partial is set if teardown may have erased NICs that the pod still has.
	Partial bool `json:"partial,omitempty"`
}
