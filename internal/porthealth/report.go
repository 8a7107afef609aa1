// Package porthealth describes the NodePortHealth resource, in which the node agent reports what has gone wrong on each port, and for
// which times it can tell.
package porthealth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The names of the resource. An object is namespaced, and named after its node.
const (
	Group      = "fabricjobs.github.io"
	Version    = "v1"
	ObjectKind = "NodePortHealth"
	Resource   = "nodeporthealths"
	// FieldManager is the agent's name in an object's managedFields.
	FieldManager = "interface-discovery"
)

// What the agent promises, and the collector relies on.
const (
	// SampleInterval is how often the ports are read.
	SampleInterval = 10 * time.Second
	// ReportPause is the least time between two reports. News that comes after it is reported at once.
	ReportPause = time.Minute
	// Heartbeat is the longest time between two reports.
	Heartbeat = 10 * time.Minute
	// Overdue is the age from which a report no longer shows that its agent runs.
	Overdue = Heartbeat + time.Minute
	// MostBehind is how far a node's clock may seem to be behind. An agent dates each attempt anew, and gives one up well within this time.
	MostBehind = 30 * time.Second
)

// The limits of a report.
const (
	MaxPorts    = 256
	MaxPeriods  = 8
	MaxEpisodes = 128
	maxText     = 256
)

// Report is the object's status. It is whole: every episode that overlaps one of its periods is in it.
type Report struct {
	// Time is when the ports were last read.
	Time time.Time `json:"time"`
	// Stopped is set if the agent has stopped, so that the lack of a later report says nothing. Its open episodes may go on unseen.
	Stopped bool `json:"stopped,omitempty"`
	// BootID changes when the node boots.
	BootID   string    `json:"bootID,omitempty"`
	Ports    []Port    `json:"ports,omitempty"`
	Episodes []Episode `json:"episodes,omitempty"`
}

// Port is a physical NIC, with the times for which it was watched.
type Port struct {
	// Name is that of its interface or, if RDMAOnly is set, of its RDMA device.
	Name string `json:"name"`
	// RDMAOnly is set for one that has no Ethernet interface, such as EFA. No inventory lists it.
	RDMAOnly bool `json:"rdmaOnly,omitempty"`
	// Periods has the oldest first.
	Periods []Period `json:"periods"`
	// Checksum is of the counters of faults. If a new process finds the same, no fault came while none was running.
	Checksum string `json:"checksum,omitempty"`
	// FastestMbps is the highest speed that its link has had.
	FastestMbps int64 `json:"fastestMbps,omitempty"`
}

// Period is a time in which the same could be told of a port. One that ends at the report's time goes on.
type Period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Problem, if set, says why the port was not measured.
	Problem string `json:"problem,omitempty"`
	// Lacks has the kinds that a measured port has no counter for. None is of the class Fault, unless the port is RDMAOnly.
	Lacks []Kind `json:"lacks,omitempty"`
}

// NoLink is the Problem of a port that is set down or seems to have no cable. That is no fault unless a job has the port.
const NoLink = "it has no link"

// ClockBehind is the Problem that the collector gives a node's ports while its clock is behind. A fault is then dated too early,
// and would leave its job clean. The agent does not know that, so this overrules the periods of its later reports.
const ClockBehind = "the node's clock was behind"

// Episode is a time in which something was wrong on a port.
type Episode struct {
	Port string `json:"port"`
	Kind Kind   `json:"kind"`
	// Since is when the port was last seen well, and Until when it was last seen in trouble.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Open is set until the port has been well for a while.
	Open bool `json:"open,omitempty"`
	// Counter names the one that rose most for its threshold. Amount is by how much, and Threshold is its least rise in a minute that counts.
	// For SlowLink, they are the speed that it had and that it should have, in Mb/s.
	Counter   string `json:"counter,omitempty"`
	Amount    int64  `json:"amount"`
	Threshold int64  `json:"threshold,omitempty"`
}

// Same reports whether the two are one episode, of which one may be newer.
func (e Episode) Same(other Episode) bool {
	return e.Port == other.Port && e.Kind == other.Kind && e.Since.Equal(other.Since)
}

// Validate fails on a report that cannot be relied on. It is taken whole or not at all, as its periods vouch for its episodes.
func (r *Report) Validate() error {
	if r.Time.Unix() <= 0 {
		return errors.New("it has no time")
	}
	if len(r.Ports) > MaxPorts || len(r.Episodes) > MaxEpisodes {
		return fmt.Errorf("it has more than %d ports or %d episodes", MaxPorts, MaxEpisodes)
	}
	var errs []error
	check := func(since, until time.Time, port string, texts ...string) {
		if port == "" || slices.ContainsFunc(append(texts, port), func(text string) bool { return len(text) > maxText || strings.ContainsFunc(text, unicode.IsControl) }) {
			errs = append(errs, fmt.Errorf("the port %.40q has a text that is missing, too long or not printable", port))
		} else if since.Unix() <= 0 || until.Before(since) || until.After(r.Time) {
			errs = append(errs, fmt.Errorf("the port %s has times that are missing or out of order", port))
		}
	}
	for _, port := range r.Ports {
		if len(port.Periods) > MaxPeriods {
			return fmt.Errorf("the port %.40q has more than %d periods", port.Name, MaxPeriods)
		}
		for _, period := range port.Periods {
			check(period.Since, period.Until, port.Name, period.Problem, JoinKinds(period.Lacks))
		}
	}
	for _, e := range r.Episodes {
		check(e.Since, e.Until, e.Port, string(e.Kind), e.Counter)
	}
	return errors.Join(errs[:min(len(errs), 1)]...)
}
