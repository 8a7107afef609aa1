// Package record turns typed values into log records and back. No other package spells an
// event or attribute name; docs/records.md describes them for users.
//
// The JSON tags of Event and all that it holds are part of the stored state's format.
package record

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// Name is a record's event name.
type Name string

// The events that backends receive.
const (
	JobStarted  Name = "fabric.job.started"
	JobUpdated  Name = "fabric.job.updated"
	JobFinished Name = "fabric.job.finished"
	JobBlocked  Name = "fabric.job.blocked"
	PodChanged  Name = "fabric.pod.changed"
	NodeUpdated Name = "fabric.node.updated"
	NodeRemoved Name = "fabric.node.removed"
	PortFault   Name = "fabric.port.fault"

	JobHoldings    Name = "fabric.job.holdings"
	NodeHealth     Name = "fabric.node.health"
	SourceCoverage Name = "fabric.coverage"
)

// MaxClockSkew is how far ahead of its clock an exporter lets a record's timestamp be. One further ahead would hide the key's later records.
const MaxClockSkew = 24 * time.Hour

// Event is one record for backends. Job is set for job and pod events, Node for node events, and Coverage for coverage.
type Event struct {
	Name     Name      `json:"name"`
	Time     time.Time `json:"time"`
	Resource Resource  `json:"resource,omitempty"`
	Job      *Job      `json:"job,omitempty"`
	Node     *Node     `json:"node,omitempty"`
	// Holdings is set in JobHoldings, whose Job has only the id and the workload.
	Holdings []Holding `json:"holdings,omitempty"`
	Coverage *Coverage `json:"-"`
	// Health is set in NodeHealth, and Fault in PortFault.
	Health *Health `json:"-"`
	Fault  *Fault  `json:"-"`
	// Source names the processor's state, if that sends coverage. Number counts its records of one Subject from 1.
	Source string `json:"source,omitempty"`
	Number uint64 `json:"number,omitempty"`
	// CatchUp marks a record that has no news for a backend that is up to date, such as a repeat for an exporter that missed records.
	CatchUp bool `json:"catch_up,omitempty"`
}

// WellFormed reports whether the event has the content that its name calls for, as one read from storage may not.
func (e Event) WellFormed() bool {
	if e.Name == NodeUpdated || e.Name == NodeRemoved {
		return e.Node != nil
	}
	return e.Job != nil
}

// Resource holds the resource attributes of a record, as text.
type Resource map[string]string

// Cluster gives the name of the cluster, or "".
func (r Resource) Cluster() string { return r[attrClusterName] }

// OnlyCluster gives the resource without its other attributes.
func (r Resource) OnlyCluster() Resource {
	if r.Cluster() == "" {
		return nil
	}
	return Resource{attrClusterName: r.Cluster()}
}

// State is where a run stands.
type State string

// The states of a run.
const (
	Running   State = "running"
	Completed State = "completed"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// StateUnknown is in no record. A history gives it to a run whose finish was lost.
const StateUnknown = "unknown"

// Final reports whether the state ends a run.
func (s State) Final() bool { return s == Completed || s == Failed || s == Cancelled }

// These are the reasons of a finish that was not seen in the cluster.
const (
	// ReasonVanished has a guess for its state, as the job was gone when the collector next looked.
	ReasonVanished = "vanished"
	// ReasonRecovered has the state that CloudVision held, which the collector's own state had lost.
	ReasonRecovered = "recovered"
)

// YieldsToEarlierFinish reports whether the record is a finish that must not replace one which a backend already has.
func (j *Job) YieldsToEarlierFinish() bool {
	return j.State.Final() && (j.Reason == ReasonVanished || j.Reason == ReasonRecovered)
}

// Kind is the API group and kind of an object. A group of pods without an owner has no API group.
type Kind struct {
	Group string `json:"group,omitempty"`
	Name  string `json:"name"`
}

// String gives the kind as kubectl takes it, such as "Job.batch".
func (k Kind) String() string {
	if k.Group == "" {
		return k.Name
	}
	return k.Name + "." + k.Group
}

// Workload describes what a user submitted.
type Workload struct {
	// UID is empty for a group of pods without an owner.
	UID       string            `json:"uid,omitempty"`
	Name      string            `json:"name"`
	Namespace string            `json:"namespace,omitempty"`
	Kind      Kind              `json:"kind,omitzero"`
	Queue     string            `json:"queue,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	// User submitted it, and Account is charged for it. They are empty unless its scheduler has such terms.
	User    string `json:"user,omitempty"`
	Account string `json:"account,omitempty"`
	// Aliases are short ids by which its users ask for it. The first is the one that its scheduler prints. Jobs may share the others.
	Aliases []string `json:"aliases,omitempty"`
}

// Job is one run of a workload, or a tenant's allocation.
type Job struct {
	Workload
	ID     string    `json:"id,omitempty"`
	State  State     `json:"state,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Start  time.Time `json:"start,omitzero"`
	End    time.Time `json:"end,omitzero"`
	Nodes  []string  `json:"nodes,omitempty"`
	MACs   mac.Set   `json:"macs,omitempty"`
	NICs   []PodNIC  `json:"nics,omitempty"`
	// NICsTruncated is set if NICs lacks some, for want of room.
	NICsTruncated bool `json:"nics_truncated,omitempty"`
	// UnresolvedNICs counts attachments that were requested but have no usable MAC.
	UnresolvedNICs int  `json:"unresolved_nics,omitempty"`
	HostNetwork    bool `json:"host_network,omitempty"`
	Tenant         bool `json:"tenant,omitempty"`
	// Corrected is set on a finish that replaces an earlier one of its run.
	Corrected bool `json:"corrected,omitempty"`
	// Pod is the pod that a JobBlocked or PodChanged event is about.
	Pod PodDetail `json:"pod,omitzero"`
}

// RunID gives the id of a job's run, of which the first has the number 1 and the job's own id.
func RunID(jobID string, number int) string {
	if number <= 1 {
		return jobID
	}
	return jobID + "-" + strconv.Itoa(number)
}

// PodDetail names a pod, or one of its containers, and says how it is doing.
type PodDetail struct {
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	Node      string `json:"node,omitempty"`
	Container string `json:"container,omitempty"`
	// State is the pod's phase or, with Container, the container's state.
	State   string `json:"state,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Interface is a NIC of a node or of a pod.
type Interface struct {
	Name string `json:"name,omitempty"`
	// MAC or else GUID is its hardware address, if that is known.
	MAC        mac.Addr     `json:"mac,omitzero"`
	GUID       guid.GUID    `json:"guid,omitzero"`
	IPs        []netip.Addr `json:"ips,omitempty"`
	PCIAddress string       `json:"pci,omitempty"`
	RDMADevice string       `json:"rdma,omitempty"`
	// Parent is the name of a VF's PF.
	Parent string `json:"parent,omitempty"`
}

// PodNIC is a NIC together with the pod that holds it.
type PodNIC struct {
	Interface
	Pod  string `json:"pod"`
	Node string `json:"node"`
}

// Node is a node's inventory. A removed node has no interfaces.
type Node struct {
	Name       string      `json:"name"`
	Interfaces []Interface `json:"interfaces,omitempty"`
	// Ports is sorted by name. It has the physical NICs, also those that Interfaces leaves out.
	Ports []Port `json:"cables,omitempty"`
}
