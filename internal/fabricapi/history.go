package fabricapi

import (
	"context"
	"time"
)

// History says who held what, and when. A name that it does not know, or that fits several things, gives an Error with candidates.
type History interface {
	// Who takes a MAC, a node, node/nic, a switch or switch:port.
	Who(ctx context.Context, query Query) (*Holders, error)
	// Job takes namespace/name, a bare name or an id.
	Job(ctx context.Context, query Query) (*JobHistory, error)
	// Jobs takes no name.
	Jobs(ctx context.Context, query Query) (*JobList, error)
}

// Query is a question to the history.
type Query struct {
	// Name is as a person typed it. Where clusters share a name, "@cluster" after it picks one.
	Name string
	// At is zero for now.
	At time.Time
	// Since, if set, makes Who and Jobs answer for all the time from then until At.
	Since time.Time
	// Limit, if set, is the most runs to list.
	Limit int
}

// Moment is the time that an answer is about.
type Moment struct {
	At time.Time `json:"at"`
	// Known is false if the history was not kept at that time. Whatever is listed then is true, but more may be missing.
	Known bool `json:"known"`
	// KnownSince is when the unbroken history that has At began or, if At is not known, when the next began. It is zero if none has.
	KnownSince time.Time `json:"known_since,omitzero"`
	// Doubt says why it is not known, unless that is because the history was not kept.
	Doubt string `json:"doubt,omitempty"`
}

// CastDoubt makes a moment that is known one that is not, for a reason that completes "Not known: ".
func (m *Moment) CastDoubt(why string) {
	if m.Known {
		m.Known, m.KnownSince, m.Doubt = false, time.Time{}, why
	}
}

// JobSource is a receiver of jobs.
type JobSource interface {
	// BehindSince gives the time since which it may have missed jobs, or zero if it has caught up.
	BehindSince() time.Time
}

// Run is one run of a job.
type Run struct {
	ID        string `json:"id"`
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Kind      string `json:"kind,omitempty"`
	// State is the newest that is known, whatever time was asked for.
	State  string    `json:"state"`
	Reason string    `json:"reason,omitempty"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero"`
	// Nodes and NICs count what it held at the time asked for or, if it did not run then, all that it ever held.
	Nodes int `json:"nodes"`
	NICs  int `json:"nics"`
}

// FullName is namespace/name, or the name of a job that has no namespace.
func (r Run) FullName() string { return FullName(r.Namespace, r.Name) }

// Holding is a NIC, or only a node, that a run held for a time. One on a bond comes once for each of the bond's switch ports.
type Holding struct {
	// Node is empty for a MAC that is in no inventory, of a run on several nodes.
	Node string `json:"node,omitempty"`
	MAC  string `json:"mac,omitempty"`
	// NIC is its name in the node's inventory, and Parent that of a VF's PF.
	NIC        string `json:"nic,omitempty"`
	Parent     string `json:"parent,omitempty"`
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
	// Inferred is set for a port that the run is given only because it is on the port's node, as with macvlan or the host network.
	Inferred bool      `json:"inferred,omitempty"`
	From     time.Time `json:"from"`
	// Until is zero while it is held.
	Until time.Time `json:"until,omitzero"`
	// Approximate is set if it was held at some time between From and Until, and no record says when.
	Approximate bool `json:"approximate,omitempty"`
}

// ThingType is what a name given to Who turned out to be.
type ThingType string

// The types of thing.
const (
	ThingMAC        ThingType = "mac"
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
	// Ports are the physical NICs that it is, has, is a VF of, or is cabled to, at the time asked for.
	Ports []Port `json:"ports,omitempty"`
}

// Port is a node's physical NIC, and the far end of its cable if that is known.
type Port struct {
	Cluster    string `json:"cluster,omitempty"`
	Node       string `json:"node"`
	NIC        string `json:"nic"`
	MAC        string `json:"mac,omitempty"`
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
}

// Holders is the answer to Who.
type Holders struct {
	Moment
	Thing Thing `json:"thing"`
	// Holders has the newest run first. If it is empty and the moment is known, nobody held the thing.
	Holders []Holder `json:"holders"`
	// Omitted counts the runs beyond the limit.
	Omitted int `json:"omitted,omitempty"`
}

// Holder is a run, with those of its holdings that are on a thing.
type Holder struct {
	Run
	Holdings []Holding `json:"holdings"`
}

// JobHistory is the answer to Job.
type JobHistory struct {
	Moment
	// Runs has the runs of that name, newest first, and Omitted counts those beyond the limit.
	Runs    []Run `json:"runs"`
	Omitted int   `json:"omitted,omitempty"`
	// Run is the one that the rest is about: that of the id, else the one that ran at the time, else the last before it, else the first.
	Run Run `json:"run"`
	// Running says that it ran at the time asked for. The lists below are then of that time, and otherwise of the whole run.
	Running bool `json:"running"`
	// Holdings is sorted by node and NIC.
	Holdings  []Holding  `json:"holdings"`
	Neighbors []Neighbor `json:"neighbors"`
	// Changes is the whole run's timeline, oldest first. Of a long one it has the start and the newest.
	Changes []Change `json:"changes"`
}

// Neighbor is another run, with the switches that it shared.
type Neighbor struct {
	Run
	Switches []string `json:"switches"`
	// Inferred is set if every one of them is shared only by an inferred port.
	Inferred bool `json:"inferred,omitempty"`
}

// Change is a moment from which a run held other nodes or NICs. A finished run's last has none.
type Change struct {
	Time time.Time `json:"time"`
	// Nodes and NICs count what it held from then on.
	Nodes int `json:"nodes"`
	NICs  int `json:"nics"`
	// Joined and Left name the nodes that came and went. A start and an end name none.
	Joined []string `json:"joined,omitempty"`
	Left   []string `json:"left,omitempty"`
}

// JobList is the answer to Jobs.
type JobList struct {
	Moment
	// Runs has the newest first, and Omitted counts those beyond the limit.
	Runs    []Run `json:"runs"`
	Omitted int   `json:"omitted,omitempty"`
}
