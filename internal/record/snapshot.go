package record

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// JobSnapshot is the present state of one job, with the pods that left it since the last accepted snapshot.
// It may leave out ended pods that have been accepted, which Status.SettledPods then counts.
type JobSnapshot struct {
	// Key is the workload's UID or, for a group of pods, its kind, namespace and name.
	Key      string   `json:"key"`
	Workload Workload `json:"workload"`
	// GroupBy is the receiver's group_by, so that a change of it can be told from a deletion.
	GroupBy string `json:"group_by"`
	Status  Status `json:"status,omitzero"`
	Pods    []Pod  `json:"pods,omitempty"`
}

// SplitNumberedKey gives the parts of a key such as 7@lab.
func SplitNumberedKey(key string) (number uint64, cluster string, ok bool) {
	digits, cluster, found := strings.Cut(key, "@")
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, cluster, found && err == nil
}

// IsPodGroup reports whether the job is a group of pods, which has no status of its own.
func (s *JobSnapshot) IsPodGroup() bool { return s.Workload.UID == "" }

// Status is read from a workload's own object.
type Status struct {
	// Outcome is a final state, or empty.
	Outcome State  `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// EarlyOutcome is an outcome that a retry may still take back. It counts only if the workload is deleted first.
	EarlyOutcome State `json:"early_outcome,omitempty"`
	Suspended    bool  `json:"suspended,omitempty"`
	// End is when it reached its outcome or was suspended.
	End time.Time `json:"end,omitzero"`
	// Noticed is when the receiver first saw that. A snapshot may reach the processor much later.
	Noticed time.Time `json:"noticed,omitzero"`
	// StartTime is when its controller last started or resumed it.
	StartTime time.Time `json:"activated,omitzero"`
	// Restart says how an earlier run was cancelled, should StartTime show that there was one. Without it, that run was suspended.
	Restart Restart `json:"restart,omitzero"`
	// ExpectedPods is 0 if unknown.
	ExpectedPods int  `json:"expected_pods,omitempty"`
	Ignored      bool `json:"ignored,omitempty"`
	// Deleting is set from when deletion is asked for, Deleted once the object is gone.
	Deleting bool `json:"deleting,omitempty"`
	Deleted  bool `json:"deleted,omitempty"`
	// EndsWithPods is set for a bare pod, an owner that cannot be read, and a workload whose deletion orphans its pods.
	// The pods then give the outcome, and Deleted waits for them too.
	EndsWithPods bool `json:"ends_with_pods,omitempty"`
	// MayReturn is set if the key can run again at any time after Deleted, as an owner that cannot be read can.
	MayReturn bool `json:"may_return,omitempty"`
	// Numbered is set if the key is a number that is given to another job in time. SplitNumberedKey takes such a key apart.
	Numbered bool `json:"numbered,omitempty"`
	// Leader is the UID of the pod that owns a group's pods, and whose result is the Outcome.
	Leader string `json:"leader,omitempty"`
	// SettledPods counts the pods that the snapshot leaves out, as they had ended in one that was accepted.
	// Only an active workload's does that, and only if it has many.
	SettledPods int `json:"settled_pods,omitempty"`
	// PodsHidden is set while a kind between the workload and its pods is forbidden, so that the snapshot may lack pods that exist.
	PodsHidden bool `json:"pods_hidden,omitempty"`
}

// Restart is why a workload's earlier run was cancelled, and the time by which it had ended.
type Restart struct {
	Reason string    `json:"reason"`
	End    time.Time `json:"end,omitzero"`
}

// Active reports whether the workload wants pods to run.
func (s Status) Active() bool {
	return s.Outcome == "" && !s.Suspended && !s.Ignored && !s.Deleting && !s.Deleted
}

// LeaderRuns reports whether a group waits for the result of the pod that owns its pods.
func (s Status) LeaderRuns() bool { return s.Leader != "" && s.Outcome == "" }

// Phase is where a pod stands.
type Phase string

// The phases of a pod. PodRemoved is a pod that was deleted before it ended by itself.
const (
	PodPending   Phase = "pending"
	PodRunning   Phase = "running"
	PodSucceeded Phase = "succeeded"
	PodFailed    Phase = "failed"
	PodRemoved   Phase = "removed"
)

// Ended reports whether the pod will never run (again).
func (p Phase) Ended() bool { return p != PodPending && p != PodRunning }

// Pod is one pod of a job. A scheduler without pods has one for each node of a run, with no name.
type Pod struct {
	UID   string `json:"uid"`
	Name  string `json:"name"`
	Node  string `json:"node,omitempty"`
	Phase Phase  `json:"phase"`
	// Parts has the UIDs of the workloads between it and its job, nearest first, without the links.
	Parts   []string  `json:"parts,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// Start is zero unless the pod has run.
	Start time.Time `json:"start,omitzero"`
	// End is zero if the pod has not ended, or nothing says when it did.
	End time.Time `json:"end,omitzero"`
	// MACs are its last known fabric NICs; NICs repeats them in detail if the receiver is asked to.
	MACs           mac.Set     `json:"macs,omitempty"`
	NICs           []Interface `json:"nics,omitempty"`
	UnresolvedNICs int         `json:"unresolved_nics,omitempty"`
	// SharedMACs has those of MACs that other pods on its node can have too.
	SharedMACs mac.Set `json:"shared_macs,omitempty"`
	// NonEthernetNICs counts the attachments that will never have a MAC.
	NonEthernetNICs int `json:"non_ethernet_nics,omitempty"`
	// HostNetwork is set if it uses the host's network and asks for GPUs or RDMA devices.
	HostNetwork bool `json:"host_network,omitempty"`
	// Helper is set for a launcher or submitter that asks for no NIC or accelerator.
	Helper bool `json:"helper,omitempty"`
	// Leader is set if its result is that of its group of pods.
	Leader bool `json:"leader,omitempty"`
	// Overlaps is set if the watch showed it while another pod of its group had not ended.
	Overlaps bool `json:"overlaps,omitempty"`
	// Terminating is set from when deletion is asked for, Gone once the object no longer exists.
	Terminating bool    `json:"terminating,omitempty"`
	Gone        bool    `json:"gone,omitempty"`
	Problem     Problem `json:"problem,omitzero"`
}

// Ran reports whether the pod runs or has run.
func (p *Pod) Ran() bool { return !p.Start.IsZero() }

// Held reports whether the pod holds, or has held, its node and NICs for its job.
func (p *Pod) Held() bool { return p.Ran() && !p.Helper && p.Node != "" }

// Holds reports whether it still does.
func (p *Pod) Holds() bool { return p.Phase == PodRunning && p.Held() }

// OwnerlessPods are the pods that ran, and whose owner was gone, when the receiver started. One that has ended counts as Gone.
// Only the processor still knows their jobs. The first OwnerlessPods come before any snapshot or marker of their scope.
type OwnerlessPods struct {
	GroupBy string `json:"group_by"`
	Pods    []Pod  `json:"pods"`
}

// BlockReason is a reason for which a job cannot start.
type BlockReason string

// The values of fabric.job.reason in JobBlocked. In a snapshot, ImagePullTimeout stands for any
// failing pull: whether it has failed for long enough is the processor's to say.
const (
	ImageNotFound    BlockReason = "image_not_found"
	ImagePullTimeout BlockReason = "image_pull_timeout"
	InvalidImage     BlockReason = "invalid_image"
	ContainerConfig  BlockReason = "container_config"
	NetworkNotFound  BlockReason = "network_not_found"
	Unschedulable    BlockReason = "unschedulable"
	PodFailure       BlockReason = "pod_failed"
)

// Fix says what to do about it.
func (r BlockReason) Fix() string {
	switch r {
	case ImageNotFound, InvalidImage, ImagePullTimeout:
		return "Check the image's name, the pull secret and the registry"
	case ContainerConfig:
		return "Create the Secret or ConfigMap that it names, or mend the pod's spec"
	case NetworkNotFound:
		return "Create that NetworkAttachmentDefinition, or correct the pod's annotation k8s.v1.cni.cncf.io/networks"
	case Unschedulable:
		return "Free what it asks for, or ask for less"
	default:
		return "Read the pod's log"
	}
}

// Problem is what keeps a pod from running.
type Problem struct {
	Reason    BlockReason `json:"obstacle"`
	Container string      `json:"container,omitempty"`
	Message   string      `json:"message,omitempty"`
}

// NodeSnapshot is the whole state of one node.
type NodeSnapshot struct {
	Name string `json:"name"`
	// Kind and Namespace locate the state object that Interfaces came from.
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	// Interfaces is empty if unknown. A VF that a pod took may have only its PCI address.
	Interfaces []Interface `json:"interfaces,omitempty"`
	// Ports also has, with no hardware address, the cables of NICs that are not listed. One of those may be a PF that a pod has taken.
	Ports []Port `json:"ports,omitempty"`
	// CablesUnknown is set while a source of them has not been listed.
	CablesUnknown bool `json:"cables_unknown,omitempty"`
	// StateGone is set if the node is known to have no state object, NodeGone if its Node is known not to exist.
	StateGone bool `json:"state_gone,omitempty"`
	NodeGone  bool `json:"node_gone,omitempty"`
}

// Attached is the NICs that the pods of a node have, from before they run and whether or not they are in a job.
// It tells a PF that a pod took from one that was removed.
type Attached struct {
	Node string  `json:"node"`
	MACs mac.Set `json:"macs,omitempty"`
	// Masters has, for those that are made on one of the node's interfaces, that one's name.
	Masters map[mac.Addr]string `json:"masters,omitempty"`
	// PCIAddresses is empty, or has that of each of MACs or "". A pod may give a VF a MAC that no inventory has.
	PCIAddresses []string `json:"pci_addresses,omitempty"`
	// WithoutMAC has all else that each pod holds, by the pod's UID.
	WithoutMAC map[string]PackedNICs `json:"without_mac,omitempty"`
}

// Includes reports whether a pod has the PF.
func (a *Attached) Includes(pf Interface) bool {
	for _, nics := range a.WithoutMAC {
		for nic := range nics.All() {
			if nic.Is(HeldNIC{Interface: pf}) {
				return true
			}
		}
	}
	return slices.Contains(a.MACs, pf.MAC)
}

// Subject says what the keys of a marker are.
type Subject string

// The subjects of markers.
const (
	// SubjectJobs has the keys of job snapshots.
	SubjectJobs Subject = "jobs"
	// SubjectNodeStates has the names of the nodes that have a state object.
	SubjectNodeStates Subject = "node_states"
	// SubjectNodes has the names of all Nodes. Its scope is the cluster.
	SubjectNodes Subject = "nodes"
)

// Scope is a part of the cluster: some kinds in some namespaces, or in all if none is named.
type Scope struct {
	Kinds      []Kind   `json:"kinds,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
}

// Covers reports whether an object lies in the scope.
func (s Scope) Covers(kind Kind, namespace string) bool {
	return slices.Contains(s.Kinds, kind) && s.CoversNamespace(namespace)
}

// CoversNamespace reports whether the scope reaches into the namespace.
func (s Scope) CoversNamespace(namespace string) bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
}

// Marker says that a scope was listed in full, and that it holds these keys and no others.
// It follows the snapshots of that list.
type Marker struct {
	Subject Subject  `json:"subject"`
	Scope   Scope    `json:"scope"`
	Keys    []string `json:"keys,omitempty"`
	// Undecided has the keys that pods may yet get, which wait for an owner or a claim. It says nothing of a workload's own object.
	Undecided []string `json:"undecided,omitempty"`
	// Leaders has the outcome, or Running, of each pod that may have led a group whose pods are gone, by UID.
	Leaders map[string]State `json:"leaders,omitempty"`
	// Podless has the UIDs of the workloads that exist, but of which no pod with a NIC is in a job.
	Podless []string `json:"podless,omitempty"`
	GroupBy string   `json:"group_by,omitempty"`
}

// Sight says which jobs may get a pod without a snapshot to show it, as a watch is behind. It holds until the next one.
type Sight struct {
	// Namespace is empty if the receiver watches all as one.
	Namespace string `json:"namespace,omitempty"`
	// Blind is set if that goes for every job. BlindTo otherwise has the kinds for which it does.
	Blind   bool   `json:"blind,omitempty"`
	BlindTo []Kind `json:"blind_to,omitempty"`
}

// Misses reports whether the jobs of a kind are out of sight.
func (s Sight) Misses(kind Kind) bool { return s.Blind || slices.Contains(s.BlindTo, kind) }
