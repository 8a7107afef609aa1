package fabricapi

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// MaxDiagnosed is the most jobs that one question may name.
const MaxDiagnosed = 50

// Episode is a time in which something was wrong on a port.
type Episode struct {
	NIC   string           `json:"nic"`
	Kind  porthealth.Kind  `json:"kind"`
	Class porthealth.Class `json:"class"`
	// From is when the port was last seen well, and Until when it was last seen in trouble.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Ongoing is set if the trouble was still there at the node's last report.
	Ongoing bool `json:"ongoing,omitempty"`
	// Counter names the one that rose most for its threshold. Amount is by how much, and Threshold is its least rise in a minute that counts.
	// For a slow link, they are the speed that it had and that it should have, in Mb/s.
	Counter   string `json:"counter,omitempty"`
	Amount    int64  `json:"amount"`
	Threshold int64  `json:"threshold,omitempty"`
}

// Diagnosis is the answer to Diagnose.
type Diagnosis struct {
	At   time.Time      `json:"at"`
	Jobs []JobDiagnosis `json:"jobs"`
	// Shared has what several of the jobs had, if that is unlikely to be chance or had faults under them.
	Shared []SharedThing `json:"shared,omitempty"`
}

// Verdict says whether the network may have hurt a job.
type Verdict string

// The verdicts.
const (
	// VerdictSuspect has at least one suspect. Other ports may not have been measured.
	VerdictSuspect Verdict = "suspect"
	// VerdictClean had every port measured, and no suspect.
	VerdictClean    Verdict = "clean"
	VerdictNotKnown Verdict = "not_known"
)

// JobDiagnosis is about one run, from one time until another.
type JobDiagnosis struct {
	Run     Run       `json:"run"`
	Verdict Verdict   `json:"verdict"`
	From    time.Time `json:"from"`
	Until   time.Time `json:"until"`
	// Ports counts its physical ports, and CleanPorts those that were measured all the time and are in no suspect.
	Ports      int `json:"ports"`
	CleanPorts int `json:"clean_ports"`
	// Suspects has the worst first, and SuspectsOmitted counts those after them.
	Suspects        []Suspect    `json:"suspects"`
	SuspectsOmitted int          `json:"suspects_omitted,omitempty"`
	Unblamed        []Unblamed   `json:"unblamed,omitempty"`
	Unmeasured      []Unmeasured `json:"unmeasured,omitempty"`
	// Lacking counts, for each kind, the measured ports that had no counter of it for some of the time.
	Lacking map[porthealth.Kind]int `json:"lacking,omitempty"`
	// ConfirmedUntil is set if some node's last report is from before Until. Since then, the lack of a report stands for health.
	ConfirmedUntil time.Time `json:"confirmed_until,omitzero"`
	// Spare has, as node/nic, the ports that are left out: the job is only inferred to be on them, and they had no link and no known cable.
	Spare []string `json:"spare,omitempty"`
	// Unwatched is set if the job's pods or nodes changed while the collector did not watch, so that it may have had other ports too.
	Unwatched bool `json:"unwatched,omitempty"`
}

// Suspect is a port, or a node or switch whose ports failed together.
type Suspect struct {
	// Type is ThingNIC, ThingNode or ThingSwitch.
	Type ThingType `json:"type"`
	Name string    `json:"name"`
	// Episode is the worst of its ports'. For a node or a switch, it has the earliest start and the latest end of those of its kind.
	Episode Episode       `json:"episode"`
	Ports   []SuspectPort `json:"ports"`
	// Mishaps has the first loss of a pod after the episode began, and the job's end.
	Mishaps []Mishap `json:"mishaps,omitempty"`
	// AlreadyBad is set if the episode began before the job had the port. EarlierFaults counts those that ended in the day before that.
	AlreadyBad    bool `json:"already_bad,omitempty"`
	EarlierFaults int  `json:"earlier_faults,omitempty"`
}

// SuspectPort is a physical port, with its episodes under the job.
type SuspectPort struct {
	Node       string `json:"node"`
	NIC        string `json:"nic"`
	LinkLayer  string `json:"link_layer,omitempty"`
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
	// Inferred is as in a Holding.
	Inferred bool `json:"inferred,omitempty"`
	// Episodes has the worst first. Of very many it has only the first, and EpisodesOmitted counts the others.
	Episodes        []Episode `json:"episodes"`
	EpisodesOmitted int       `json:"episodes_omitted,omitempty"`
}

// Mishap is when a run lost a pod, or a node that it held without one. If Node is empty too, it is the end of the run.
type Mishap struct {
	Time time.Time `json:"time"`
	Pod  string    `json:"pod,omitempty"`
	Node string    `json:"node,omitempty"`
}

// Cause says why episodes blame no port.
type Cause string

// The causes.
const (
	// AfterPod began when a pod had ended, AfterNode when a job without pods had left a node, and AfterFault during what a suspect is blamed for.
	AfterPod   Cause = "after_pod"
	AfterNode  Cause = "after_node"
	AfterFault Cause = "after_fault"
	// Unexplained is loss that may have hurt the job. Scattered is too rare or brief to matter, or is congestion.
	Unexplained Cause = "unexplained"
	Scattered   Cause = "scattered"
)

// Unblamed is the episodes of loss or congestion that have the same kind and cause.
type Unblamed struct {
	Kind  porthealth.Kind `json:"kind"`
	Cause Cause           `json:"cause"`
	Ports int             `json:"ports"`
	From  time.Time       `json:"from"`
	// Pod is the one that had ended before the first of them, for AfterPod. Node is the one that was left, for AfterNode.
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
}

// Unmeasured is the ports that were not measured for the same reason, at some time from one moment to another.
type Unmeasured struct {
	Reason string    `json:"reason"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	// Ports has node/nic, or only the node if its ports are not known.
	Ports []string `json:"ports"`
}

// SharedThing is a node, a port or a switch that several jobs had.
type SharedThing struct {
	Type ThingType `json:"type"`
	Name string    `json:"name"`
	// Jobs counts those that had it, Faults its faults under them, and JobsWithFaults the jobs that those were under.
	Jobs           int `json:"jobs"`
	JobsWithFaults int `json:"jobs_with_faults"`
	Faults         int `json:"faults"`
	// Measured is set if all of its ports were, for all the time that the jobs had them.
	Measured bool `json:"measured"`
	// Chance is how likely it is that as many jobs of these sizes, placed at random, would share some such thing.
	Chance float64 `json:"chance"`
}
