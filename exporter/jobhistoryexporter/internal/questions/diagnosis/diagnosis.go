// Package diagnosis decides which of a job's ports are to blame, and what several jobs share. Each rule is a pure function.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// Job is a run, with the ports that it had in the time asked for.
type Job struct {
	// Cluster is set if other jobs of the question are in other clusters, whose nodes may have the same names.
	Cluster string
	// Ports is sorted by node and NIC.
	Ports []*Port
	// PodEnds has the end of each of its pods, oldest first. In a job without pods, each of its nodes stands for one.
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
	*fabricapi.Episode
	// place orders those that began at once: by their ports, and then by their kinds.
	place int
}

// Result is what the episodes of a job come to.
type Result struct {
	// Suspects has the worst first, and Omitted counts those after them.
	Suspects []fabricapi.Suspect
	Omitted  int
	Unblamed []fabricapi.Unblamed
	// Clean counts the ports that were measured, and are not blamed.
	Clean int
}

// Judge describes at most that many suspects.
func Judge(job Job, most int) Result {
	var faults []finding
	others, count := map[porthealth.Kind][]finding{}, 0
	for _, port := range job.Ports {
		slices.SortFunc(port.Episodes, func(a, b fabricapi.Episode) int { return porthealth.CompareKinds(a.Kind, b.Kind) })
		for i := range port.Episodes {
			f := finding{port, &port.Episodes[i], count}
			if count++; f.Class == porthealth.Fault {
				faults = append(faults, f)
			} else {
				others[f.Kind] = append(others[f.Kind], f)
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
		loss := job.judgeLoss(others[kind], causes)
		if more := loss.causes(); len(more) > 0 {
			causes = append(causes, more...)
			slices.SortFunc(causes, byStart)
		}
		groups, blamed, unblamed = append(groups, loss.groups...), append(blamed, loss.blamed...), append(unblamed, loss.unblamed...)
	}
	result, isBlamed := Result{Suspects: []fabricapi.Suspect{}, Unblamed: unblamed}, map[*Port]bool{}
	for _, f := range causes {
		isBlamed[f.port] = true
	}
	for _, port := range job.Ports {
		if port.Measured && !isBlamed[port] {
			result.Clean++
		}
	}
	ranked := job.rank(groups, blamed)
	result.Omitted = max(len(ranked)-most, 0)
	for _, g := range ranked[:len(ranked)-result.Omitted] {
		result.Suspects = append(result.Suspects, job.describe(g))
	}
	return result
}

func byStart(a, b finding) int {
	return cmp.Or(a.From.Compare(b.From), a.place-b.place)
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
