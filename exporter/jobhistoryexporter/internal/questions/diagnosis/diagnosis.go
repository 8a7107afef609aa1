// Package diagnosis decides which of a job's ports are to blame, and what several jobs share. Each rule is a pure function.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// Job is a run, with the ports that it had in the time asked for.
type Job struct {
	Ports []*Port
	// PodEnds has the end of each of its pods, oldest first.
	PodEnds []fabricapi.Mishap
	// End is zero while it runs. Completed is set if it ended well.
	End       time.Time
	Completed bool
	// Until is the end of the time asked for.
	Until time.Time
}

// Port is a physical port of a job. Its Episodes are those under the job, in no order.
type Port struct {
	fabricapi.SuspectPort
	// Came is when the job got it, and EarlierFaults counts those that ended in the day before.
	Came          time.Time
	EarlierFaults int
	// Measured is set if it was for all of the job's time, and Known if for any of it.
	Measured, Known bool
}

// finding is an episode on one of the job's ports.
type finding struct {
	port *Port
	fabricapi.Episode
}

// Judge gives the suspects, worst first, and the episodes that blame no port.
func Judge(job Job) ([]fabricapi.Suspect, []fabricapi.Unblamed) {
	var faults []finding
	others := map[porthealth.Kind][]finding{}
	for _, port := range job.Ports {
		for _, e := range port.Episodes {
			if e.Class == porthealth.Fault {
				faults = append(faults, finding{port, e})
			} else {
				others[e.Kind] = append(others[e.Kind], finding{port, e})
			}
		}
	}
	slices.SortFunc(faults, byStart)
	groups, blamed := job.groupFaults(faults)
	var unblamed []fabricapi.Unblamed
	// What one port discards, its peers send again. So what is blamed explains the kinds after it.
	causes := slices.Clone(faults)
	for _, kind := range porthealth.Kinds() {
		slices.SortFunc(others[kind], byStart)
		result := job.judgeLoss(others[kind], causes)
		causes = append(causes, result.causes()...)
		slices.SortFunc(causes, byStart)
		groups, blamed, unblamed = append(groups, result.groups...), append(blamed, result.blamed...), append(unblamed, result.unblamed...)
	}
	return job.rank(groups, blamed), unblamed
}

func byStart(a, b finding) int {
	return cmp.Or(a.Since.Compare(b.Since), portname.Compare(a.port.Node, b.port.Node), portname.Compare(a.port.NIC, b.port.NIC), porthealth.CompareKinds(a.Kind, b.Kind))
}

// end is when the trouble was last seen or, if it goes on, the end of the time asked for.
func (j Job) end(f finding) time.Time {
	if f.Ongoing {
		return j.Until
	}
	return f.Until
}

// portsOf gives each once.
func portsOf(findings []finding) (ports []*Port) {
	seen := map[*Port]bool{}
	for _, f := range findings {
		if !seen[f.port] {
			seen[f.port], ports = true, append(ports, f.port)
		}
	}
	return ports
}
