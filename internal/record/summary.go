package record

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// summary is the record's body: one line for a person.
func (e Event) summary() string {
	var line string
	switch e.Name {
	case JobStarted:
		line = fmt.Sprintf("%s started on %s", e.Job.Workload, e.Job.size())
	case JobUpdated:
		line = fmt.Sprintf("%s holds %s", e.Job.Workload, e.Job.size())
	case JobFinished:
		line = fmt.Sprintf("%s %s%s after %s, having held %s", e.Job.Workload, e.Job.State, bracketed(e.Job.Reason),
			e.Job.End.Sub(e.Job.Start).Round(time.Second), e.Job.size())
	case JobBlocked:
		line = fmt.Sprintf("%s cannot start%s: %s", e.Job.Workload, bracketed(e.Job.Reason), e.Job.Pod.summary())
	case JobHoldings:
		line = fmt.Sprintf("%s: %s began, ended or changed", e.Job.Workload, count(len(e.Holdings), "holding"))
	case SourceCoverage:
		line = e.Coverage.summary()
	case NodeHealth:
		line = e.Health.summary()
	case PortFault:
		line = e.Fault.summary()
	case PodChanged:
		line = fmt.Sprintf("%s: %s", e.Job.Workload, e.Job.Pod.summary())
	case NodeUpdated:
		line = fmt.Sprintf("Node %s has %s", e.Node.Name, count(len(e.Node.Interfaces), "NIC"))
	case NodeRemoved:
		line = fmt.Sprintf("Node %s was removed", e.Node.Name)
	}
	return oneLine(line)
}

// String names the workload for a person, such as "Job ml/llama".
func (w Workload) String() string {
	name := w.Name
	if w.Namespace != "" {
		name = w.Namespace + "/" + name
	}
	return strings.TrimSpace(w.Kind.Name + " " + name)
}

func (j *Job) size() string {
	return count(len(j.Nodes), "node") + " and " + count(len(j.MACs), "NIC")
}

func (c *Coverage) summary() string {
	if !c.Open {
		return fmt.Sprintf("The %s are not being watched", c.Subject)
	}
	return fmt.Sprintf("The %s have been watched since %s", c.Subject, c.Since.UTC().Format(time.RFC3339))
}

func (p PodDetail) summary() string {
	line := "pod " + p.Name
	if p.Container != "" {
		line = "container " + p.Container + " of " + line
	}
	if p.State != "" {
		line += " is " + p.State
	}
	line += bracketed(p.Reason)
	if p.Message != "" {
		line += ": " + p.Message
	}
	return line
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// oneLine keeps a tenant's names and messages from forging lines in a log.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
