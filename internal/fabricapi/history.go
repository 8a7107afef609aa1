package fabricapi

import (
	"context"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// History says who held what, and when. A name that it does not know, or that fits several things, gives an Error with candidates.
type History interface {
	// Who takes a MAC, a GUID, an IP address, a pod, a node, node/nic, a switch or switch:port.
	Who(ctx context.Context, query Query) (*Holders, error)
	// Job takes namespace/name, a bare name, an id or an alias.
	Job(ctx context.Context, query Query) (*JobHistory, error)
	// Jobs takes no name.
	Jobs(ctx context.Context, query Query) (*JobList, error)
	// Impact takes Things in place of a name.
	Impact(ctx context.Context, query Query) (*Impact, error)
	// Ports takes Things in place of a name, or none for all ports.
	Ports(ctx context.Context, query Query) (*PortList, error)
	// Diagnose takes Names in place of a name.
	Diagnose(ctx context.Context, query Query) (*Diagnosis, error)
}

// Query is a question to the history.
type Query struct {
	// Name is as a person typed it. Where clusters share a name, "@cluster" after it picks one.
	Name string
	// Names has names that Job would take.
	Names []string
	// Things has names that Who would take.
	Things []string
	// At is zero for now.
	At time.Time
	// Since, if set, makes Who, Jobs and Diagnose answer for all the time from then until At. Job then lists only the changes in that time,
	// and Ports the faults.
	Since time.Time
	// Limit, if set, is the most runs to list or, for Ports, the most ports. It cannot raise MaxRuns or MaxPortRows.
	Limit int
	// Offsets skip the first items of the answer's lists, which gives their later pages.
	Offsets Offsets

	// Cluster, if set, narrows Jobs and Ports. The others narrow Jobs.
	Cluster, Namespace, Queue, User, Account string
	States                                   []string
	// Filter has Job mark the holdings that are on what it names, as Who would read it.
	Filter string
	// Problems has Ports list only the ports that have one.
	Problems bool
	// Plan, if set, is what Ports compares with, in place of the collector's own plans.
	Plan *PlanFile
	// PlanErrors is filled in by the extension, with those of the collector's own plans.
	PlanErrors []PlanError
}

// Offsets has an offset for each list that an answer can have.
type Offsets struct {
	// Main is for the list that Limit cuts: the runs of Job, Jobs and Impact, the holders of Who, and the ports of Ports.
	Main int
	// Holdings is for those of Job, and for those of each holder of Who.
	Holdings  int
	Neighbors int
	// Changes counts from the newest.
	Changes int
	// Ports is for those of the thing in Who.
	Ports int
}

// The most items that one answer has in each list.
const (
	MaxRuns = 1000
	// MaxHoldings is shared among the holders of Who.
	MaxHoldings  = 20_000
	MaxNeighbors = 1000
	MaxChanges   = 200
	MaxPorts     = 1000
	// MaxPortRows is for Ports, and is about twice what 5,000 nodes have.
	MaxPortRows = 100_000
	// MaxThings is the most that one question may name.
	MaxThings = 5000
)

// Moment is the time that an answer is about.
type Moment struct {
	At time.Time `json:"at"`
	// Known is false unless the history can vouch for that time. Whatever is listed then is true, but more may be missing.
	Known bool `json:"known"`
	// KnownSince is when the unbroken history that has At began or, if At is not known, when the next began. It is zero if none has.
	KnownSince time.Time `json:"known_since,omitzero"`
	// Doubt says why it is not known, unless that is because the history was not kept.
	Doubt string `json:"doubt,omitempty"`
	// ConfirmedUntil is set if At is later than the newest coverage, as the present always is.
	// What changed after it is listed only if its record has arrived, which takes under a second from a watch, and longer from a poll.
	ConfirmedUntil time.Time `json:"confirmed_until,omitzero"`
}

// Overdue reports whether a known answer rests on coverage that should have been renewed by then, as just after its sender has died.
func (m Moment) Overdue() bool {
	const renewedWithin = 12 * time.Second
	return m.Known && !m.ConfirmedUntil.IsZero() && m.At.Sub(m.ConfirmedUntil) > renewedWithin
}

// Run is one run of a job.
type Run struct {
	ID        string `json:"id"`
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Kind      string `json:"kind,omitempty"`
	Queue     string `json:"queue,omitempty"`
	// User, Account and Aliases are as in record.Workload.
	User    string   `json:"user,omitempty"`
	Account string   `json:"account,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
	// Labels has those that k8s_job's labels setting names.
	Labels map[string]string `json:"labels,omitempty"`
	// State is the newest that is known, whatever time was asked for: that of a job event, or one of the states below.
	State  string    `json:"state"`
	Reason string    `json:"reason,omitempty"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero"`
	// Nodes and NICs count what it held at the time asked for or, if it did not run then, all that it ever held.
	Nodes int `json:"nodes"`
	NICs  int `json:"nics"`
}

// The states of a run that no job event has.
const (
	// StateStarting has pods that hold something, and no job event yet. Start is when the first of them began to.
	StateStarting = "starting"
	// StateNotStarted had such pods, and they have all let go.
	StateNotStarted = "not_started"
	// StateUnknown has ended, and the record of how was lost.
	StateUnknown = record.StateUnknown
)

// RunStates gives every state that a run can have.
func RunStates() []string {
	return []string{"running", "completed", "failed", "cancelled", StateStarting, StateNotStarted, StateUnknown}
}

// FullName is namespace/name, or the name of a job that has no namespace.
func (r Run) FullName() string { return FullName(r.Namespace, r.Name) }

// Alias is the id by which its scheduler shows it, or "".
func (r Run) Alias() string { return FirstAlias(r.Aliases) }

// HasPods is false for a job outside Kubernetes, which has no namespace.
func (r Run) HasPods() bool { return r.Namespace != "" }

// Holding is a NIC, or only a node, that a run or one of its pods held for a time. One on a bond comes once for each of the bond's switch ports.
type Holding struct {
	// Node is empty for a MAC that is in no inventory, of a run on several nodes.
	Node string `json:"node,omitempty"`
	// Pod is empty for a run that has no pods, and for one that is known only by its job events.
	Pod string `json:"pod,omitempty"`
	// PodIP is the pod's own address in the cluster's network.
	PodIP string `json:"pod_ip,omitempty"`
	// These are as the pod has them.
	MAC        string   `json:"mac,omitempty"`
	GUID       string   `json:"guid,omitempty"`
	Network    string   `json:"network,omitempty"`
	IPs        []string `json:"ips,omitempty"`
	PCIAddress string   `json:"pci_address,omitempty"`
	RDMADevice string   `json:"rdma_device,omitempty"`
	// NIC is its name in the node's inventory, and Parent that of a VF's PF.
	NIC    string `json:"nic,omitempty"`
	Parent string `json:"parent,omitempty"`
	// LinkLayer is that of its port.
	LinkLayer  string `json:"link_layer,omitempty"`
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
	// Inferred is set for a port that the run is given only because it is on the port's node, as with macvlan or the host network.
	Inferred bool `json:"inferred,omitempty"`
	// Planned is set if the switch port is a plan's word, and was never heard.
	Planned bool `json:"planned,omitempty"`
	// From and Until are the time for which the pod had the NIC on this switch port.
	From time.Time `json:"from"`
	// Until is zero while it is held.
	Until time.Time `json:"until,omitzero"`
	// Approximate is set if it may not have been held at the time asked for or, for a span of time, in a part of that.
	Approximate bool `json:"approximate,omitempty"`
	// ApproximateFrom is set if it may have begun before From, while the collector could not see.
	ApproximateFrom bool `json:"approximate_from,omitempty"`
	// CertainUntil is set if it may have ended at any time from then on, and before Until.
	CertainUntil time.Time `json:"certain_until,omitzero"`
	// Whole is set if the pod had the NIC for longer, as when its cable was moved meanwhile.
	Whole *Period `json:"whole,omitempty"`
	// FaultKinds has the kinds of the faults that the port had under this holding, by the time asked for.
	FaultKinds []porthealth.Kind `json:"fault_kinds,omitempty"`
	// Matches is set if it is on what the query's Filter names.
	Matches bool `json:"-"`
}

// Address is the NIC's MAC or GUID, or "".
func (h Holding) Address() string { return h.MAC + h.GUID }

// Device is the same for the holdings of one NIC, and is "" for one that is of no NIC in particular.
func (h Holding) Device() string {
	if h.Address()+h.PCIAddress == "" {
		return ""
	}
	return h.Node + " " + h.Address() + " " + h.PCIAddress
}

// Period is the time for which a pod had a NIC. Its fields are as in Holding.
type Period struct {
	From            time.Time `json:"from"`
	Until           time.Time `json:"until,omitzero"`
	ApproximateFrom bool      `json:"approximate_from,omitempty"`
	CertainUntil    time.Time `json:"certain_until,omitzero"`
}

// ThingType is what a name given to Who turned out to be.
type ThingType string

// The types of thing.
const (
	ThingMAC        ThingType = "mac"
	ThingGUID       ThingType = "guid"
	ThingIP         ThingType = "ip"
	ThingPod        ThingType = "pod"
	ThingNode       ThingType = "node"
	ThingNIC        ThingType = "nic"
	ThingSwitch     ThingType = "switch"
	ThingSwitchPort ThingType = "switch_port"
)

// Thing is a part of the fabric.
type Thing struct {
	Type ThingType `json:"type"`
	// Name is its proper spelling, which can be asked as it is.
	Name string `json:"name"`
	// Cluster is empty for a switch and its ports, which clusters may share.
	Cluster string `json:"cluster,omitempty"`
	// Ports are the physical NICs that it is, has, is a VF of, or is cabled to, at the time asked for.
	Ports        []Port `json:"ports,omitempty"`
	PortsOmitted int    `json:"ports_omitted,omitempty"`
	// Recablings has, for a switch port, a NIC or its address, the last move of each of its cables by the time asked for.
	Recablings []Recabling `json:"recablings,omitempty"`
	// Latest is set for a pod or an IP address that had no holder at the time asked for. It has the newest holding of any time.
	Latest *LatestHolder `json:"latest,omitempty"`
}

// LastingName is Name with its cluster, so that it still fits once another cluster has a namesake.
func (t Thing) LastingName() string {
	if _, scope := CutScope(t.Name); scope.Set {
		return t.Name
	}
	return InCluster(t.Name, t.Cluster)
}

// LatestHolder is a run, and when it had a thing. Until is zero while it does.
type LatestHolder struct {
	Run   Run       `json:"run"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
}

// Holders is the answer to Who.
type Holders struct {
	Moment
	Thing Thing `json:"thing"`
	// Holders has the newest run first. If it is empty and the moment is known, nobody held the thing.
	Holders []Holder `json:"holders"`
	// Omitted counts the runs after these. Of very many it also counts those that were only on the thing's nodes.
	Omitted int `json:"omitted,omitempty"`
}

// NobodyNote goes with an answer that names no job, as someone may reboot a switch on it.
const NobodyNote = "Not counted: per-node daemons, and jobs that the collector ignores or does not watch."

// Holder is a run, with those of its holdings that are on a thing.
type Holder struct {
	Run
	Holdings []Holding `json:"holdings"`
	// HoldingsOmitted is the least number of holdings after these.
	HoldingsOmitted int `json:"holdings_omitted,omitempty"`
}

// JobHistory is the answer to Job.
type JobHistory struct {
	Moment
	// Runs has the runs of that name or, of a job with aliases, its own. The newest is first, and Omitted counts those beyond the limit.
	Runs    []Run `json:"runs"`
	Omitted int   `json:"omitted,omitempty"`
	// Run is the one that the rest is about: that of the id, else the one that ran at the time, else the last before it, else the first.
	Run Run `json:"run"`
	// Running says that it ran at the time asked for. The lists below are then of that time, and otherwise of the whole run.
	Running bool `json:"running"`
	// Holdings is sorted by node and NIC. HoldingsOmitted is the least number of those after them.
	Holdings        []Holding `json:"holdings"`
	HoldingsOmitted int       `json:"holdings_omitted,omitempty"`
	// Neighbors has the newest first, whatever the limit. NeighborsOmitted counts those after them, as Holders.Omitted does.
	Neighbors        []Neighbor `json:"neighbors"`
	NeighborsOmitted int        `json:"neighbors_omitted,omitempty"`
	// Changes is the whole run's timeline, oldest first. Of a long one it has the start and the newest,
	// and ChangesOmitted counts those between them. With Since, it has only those of that time.
	Changes        []Change `json:"changes"`
	ChangesOmitted int      `json:"changes_omitted,omitempty"`
	// Waiting has, in an answer about the present, the jobs of this name that have yet to start. The extension fills it in.
	Waiting []WaitingJob `json:"waiting,omitempty"`
}

// Neighbor is another run, with the switches that it shared.
type Neighbor struct {
	Run
	Switches []string `json:"switches"`
	// Inferred is set if every one of them is shared only by an inferred port.
	Inferred bool `json:"inferred,omitempty"`
}

// Change is a moment from which a run held other nodes, NICs or switch ports. Once all is let go, the last has none.
type Change struct {
	Time time.Time `json:"time"`
	// Nodes and NICs count what it held from then on.
	Nodes int `json:"nodes"`
	NICs  int `json:"nics"`
	// Joined and Left name the nodes that came and went. A start and an end name none.
	Joined []string `json:"joined,omitempty"`
	Left   []string `json:"left,omitempty"`
	// Recabled has the cables that were moved under it.
	Recabled []Recabling `json:"recabled,omitempty"`
	// First is set for the change at which its first pod got a node, or else the oldest that is kept.
	First bool `json:"first,omitempty"`
}

// JobList is the answer to Jobs.
type JobList struct {
	Moment
	// Runs has the newest first, and Omitted counts those beyond the limit.
	Runs    []Run `json:"runs"`
	Omitted int   `json:"omitted,omitempty"`
}
