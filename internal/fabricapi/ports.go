package fabricapi

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Port is a node's physical NIC, and the far end of its cable if that is known.
type Port struct {
	Cluster    string `json:"cluster,omitempty"`
	Node       string `json:"node"`
	NIC        string `json:"nic"`
	MAC        string `json:"mac,omitempty"`
	GUID       string `json:"guid,omitempty"`
	PCIAddress string `json:"pci_address,omitempty"`
	RDMADevice string `json:"rdma_device,omitempty"`
	// LinkLayer is ethernet or infiniband, or empty if it is not known.
	LinkLayer  string `json:"link_layer,omitempty"`
	Management bool   `json:"management,omitempty"`
	// Link is up, down, or taken if the NIC is not on the host. LLDP is heard, stale, silent or ambiguous. Each is empty if it is not known.
	Link string `json:"link,omitempty"`
	LLDP string `json:"lldp,omitempty"`
	// AgentSilent is set if the node's agent had stopped reporting on its ports by then, so that Link and LLDP may be out of date.
	AgentSilent bool `json:"agent_silent,omitempty"`
	// Switch and SwitchPort are the last that were heard or, if the port has the problem NeverHeard, the planned ones.
	Switch            string    `json:"switch,omitempty"`
	SwitchPort        string    `json:"switch_port,omitempty"`
	PlannedSwitch     string    `json:"planned_switch,omitempty"`
	PlannedSwitchPort string    `json:"planned_switch_port,omitempty"`
	Problems          []Problem `json:"problems,omitempty"`
	// Faults counts those in the time asked for or, for a moment, in the day before it. Episodes has the newest few of that time:
	// for Ports only the newest fault, and for Who those of any class.
	Faults   int       `json:"faults,omitempty"`
	Episodes []Episode `json:"episodes,omitempty"`
}

// Problem is what is wrong with a cable, or with a row of a plan.
type Problem string

// The problems.
const (
	// Miscabled has heard another switch port than the plan names.
	Miscabled Problem = "miscabled"
	// NeverHeard is in the plan, and has never heard a switch.
	NeverHeard Problem = "never_heard"
	// Stale no longer hears its switch.
	Stale Problem = "stale"
	// Faulty has a fault at the moment asked for, or had one in the span of time.
	Faulty Problem = "faulty"
	// Doubled has the same switch port as another NIC. Only Ports looks for this.
	Doubled Problem = "doubled"
	// AmbiguousSwitch is planned for a name that fits several switches of its cluster. Only Ports looks for this.
	AmbiguousSwitch Problem = "ambiguous_switch"
	// Unknown is a row that names a node or NIC which does not exist, and BadRow one that cannot be read.
	Unknown Problem = "unknown"
	BadRow  Problem = "bad_row"
)

// Heard gives the switch and port that the port last heard, which are empty if it never has.
func (p Port) Heard() (switchName, port string) {
	if slices.Contains(p.Problems, NeverHeard) {
		return "", ""
	}
	return p.Switch, p.SwitchPort
}

// Describe says in a few sentences where the cable leads, and how it is.
func (p Port) Describe() string {
	farEnd := SwitchPortName(p.Switch, p.SwitchPort)
	text := "is cabled to " + farEnd + "."
	switch {
	case farEnd == "":
		text = "is cabled to no known switch port."
	case slices.Contains(p.Problems, NeverHeard):
		text = "is planned for " + farEnd + ", and has never heard it."
	case slices.Contains(p.Problems, Stale):
		text = "last heard " + farEnd + ", and no longer does."
	}
	if slices.Contains(p.Problems, Miscabled) {
		text += " The plan has " + SwitchPortName(p.PlannedSwitch, p.PlannedSwitchPort) + "."
	}
	switch {
	case p.Link == "":
	case p.AgentSilent:
		text += " Its agent has stopped reporting, and last gave its link as " + p.Link + "."
	case p.Link == "taken":
		text += " It is not on the host, as when a job has it whole."
	default:
		text += " Its link is " + p.Link + "."
	}
	if HasChipNumber(p.LinkLayer, p.SwitchPort) {
		text += " " + ChipNumberNote
	}
	return p.Node + "/" + p.NIC + " " + text
}

// LinkText is Link for a table.
func (p Port) LinkText() string {
	if p.AgentSilent && p.Link != "" {
		return p.Link + " (agent silent)"
	}
	return p.Link
}

// ChipNumberNote goes with a switch port of which HasChipNumber holds, as someone may go and pull its cable.
const ChipNumberNote = "An InfiniBand switch port's number is its chip's, which may not be the number on the switch's front."

// HasChipNumber reports whether a switch port is named by its number on the switch's chip.
func HasChipNumber(linkLayer, switchPort string) bool {
	return linkLayer == record.InfiniBand && switchPort != ""
}

// SwitchPortName gives switch:port, or "" if there is no switch.
func SwitchPortName(switchName, port string) string {
	if switchName == "" {
		return ""
	}
	return switchName + ":" + port
}

// Recabling is a moment from which a physical NIC was on another switch port.
type Recabling struct {
	Time    time.Time `json:"time"`
	Cluster string    `json:"cluster,omitempty"`
	Node    string    `json:"node"`
	NIC     string    `json:"nic"`
	// From and To are switch:port.
	From string `json:"from"`
	To   string `json:"to"`
	// FromPlan is set if From was never heard. The cable may then not have moved at all.
	FromPlan bool `json:"from_plan,omitempty"`
}

// String leaves out the time.
func (r Recabling) String() string {
	if r.FromPlan {
		return fmt.Sprintf("%s/%s went from the planned %s to %s", r.Node, r.NIC, r.From, r.To)
	}
	return fmt.Sprintf("%s/%s was recabled from %s to %s", r.Node, r.NIC, r.From, r.To)
}

// PortList is the answer to Ports.
type PortList struct {
	Moment
	// Ports is sorted by node and NIC or, for the problems in a span of time, has the most faults first.
	// Omitted counts those after them.
	Ports   []HeldPort `json:"ports"`
	Omitted int        `json:"omitted,omitempty"`
	// PlanErrors has the rows of the plan that cannot be used. Those of the collector's own plans are known only for the present.
	PlanErrors []PlanError `json:"plan_errors,omitempty"`
	// Checked counts the ports that were asked about, and WithProblems those of them that have one.
	// Uncabled counts those on the fabric whose link may be up, and whose switch port is neither heard nor planned.
	Checked      int `json:"checked"`
	WithProblems int `json:"with_problems"`
	Uncabled     int `json:"uncabled,omitempty"`
	// Unmeasured counts, for a span of time, those on the fabric that have no fault and were not measured for all of it.
	Unmeasured int `json:"unmeasured,omitempty"`
	// Unplanned counts those on the fabric that have heard a switch and are not in the plan, if there is a plan.
	Unplanned int `json:"unplanned,omitempty"`
}

// HasChipNumbers reports whether the list needs ChipNumberNote.
func (l *PortList) HasChipNumbers() bool {
	return slices.ContainsFunc(l.Ports, func(p HeldPort) bool { return HasChipNumber(p.LinkLayer, p.SwitchPort) })
}

// HeldPort is a port, with the runs on it or on its VFs.
type HeldPort struct {
	Port
	Holders []PortHolder `json:"holders,omitempty"`
}

// PortHolder names a run.
type PortHolder struct {
	ID        string `json:"id"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Alias is as in a Subject.
	Alias string `json:"alias,omitempty"`
	// Inferred is as in a Holding.
	Inferred bool `json:"inferred,omitempty"`
}

// PlanFile is a CSV file of the cabling.
type PlanFile struct {
	Name    string
	Content []byte
}

// ReadPlanFile refuses one that is too large.
func ReadPlanFile(name string, file io.Reader) (*PlanFile, error) {
	var content []byte
	file, err := cabling.Decompress(name, file)
	if err == nil {
		content, err = cabling.ReadFile(file)
	}
	// The name is repeated with each row that cannot be used. With .gz, a server would decompress the content again.
	name = fmt.Sprintf("%.100s", strings.TrimSuffix(name, ".gz"))
	if err != nil {
		return nil, Errorf(Invalid, "cannot read the plan %s: %v", name, err)
	}
	return &PlanFile{name, content}, nil
}

// PlanError is a row of a plan that cannot be used, with what could be read of it.
type PlanError struct {
	// Plan names the file or the annotation. Line is 0 for an annotation.
	Plan       string  `json:"plan"`
	Line       int     `json:"line,omitempty"`
	Node       string  `json:"node,omitempty"`
	NIC        string  `json:"nic,omitempty"`
	Switch     string  `json:"switch,omitempty"`
	SwitchPort string  `json:"switch_port,omitempty"`
	Problem    Problem `json:"problem"`
	Reason     string  `json:"reason"`
}

// Where names the row's place in its plan.
func (e PlanError) Where() string {
	if e.Line == 0 {
		return e.Plan
	}
	return fmt.Sprintf("%s line %d", e.Plan, e.Line)
}

// String gives the row's place, its NIC and the reason.
func (e PlanError) String() string {
	return strings.Replace(fmt.Sprintf("%s (%s: %s)", e.Where(), strings.Trim(e.Node+"/"+e.NIC, "/"), e.Reason), "(: ", "(", 1)
}

// Impact is the answer to Impact.
type Impact struct {
	Moment
	// Things has what each name turned out to be, without its ports.
	Things []Thing `json:"things"`
	// Jobs has the run with the most ports hit first, and Omitted counts those after them.
	Jobs    []ImpactedJob `json:"jobs"`
	Omitted int           `json:"omitted,omitempty"`
}

// ImpactedJob is a run that is on one of the things.
type ImpactedJob struct {
	Run
	// PortsHit counts its physical ports that are on the things, and Ports all that it has.
	PortsHit int `json:"ports_hit"`
	Ports    int `json:"ports"`
	// PortsInferred counts those of PortsHit that are only inferred to be the run's, and NodesHit the nodes on which it is hit.
	PortsInferred int `json:"ports_inferred,omitempty"`
	NodesHit      int `json:"nodes_hit"`
	// Approximate is set if it may have let go of all that is hit.
	Approximate bool `json:"approximate,omitempty"`
}
