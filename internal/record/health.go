package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file has the two records about the health of ports.

const stateOpen, stateClosed = "open", "closed"

// Health is what a node's agent has last reported.
type Health struct {
	Node   string             `json:"node"`
	Report *porthealth.Report `json:"report"`
}

// Fault is an episode that has opened or closed, with what is known of its port.
type Fault struct {
	porthealth.Episode
	Node       string     `json:"node"`
	Switch     string     `json:"switch,omitempty"`
	SwitchPort string     `json:"switch_port,omitempty"`
	Jobs       []FaultJob `json:"jobs,omitempty"`
}

// FaultJob is a run on the port of a fault.
type FaultJob struct {
	Workload
	ID string `json:"id"`
	// Inferred is as in a Tie.
	Inferred bool `json:"inferred,omitempty"`
}

func (f *Fault) summary() string {
	line := f.Node + "/" + f.Port
	if f.Switch != "" {
		line += " on " + f.Switch + ":" + f.SwitchPort
	}
	if line += ": " + f.Describe(); !f.Open {
		line += ", which is over"
	}
	var jobs []string
	for _, job := range f.Jobs {
		jobs = append(jobs, job.String())
	}
	if jobs != nil {
		line += "; held by " + strings.Join(jobs, ", ")
	}
	return Truncate(line)
}

func writeFault(attrs pcommon.Map, fault *Fault) {
	attrs.PutStr(attrNodeName, fault.Node)
	attrs.PutStr(attrNICName, fault.Port)
	putText(attrs, attrSwitchName, fault.Switch)
	putText(attrs, attrSwitchPort, fault.SwitchPort)
	writeEpisode(attrs, attrFaultPrefix, fault.Episode)
	list := attrs.PutEmptySlice(attrFaultPrefix + keyJobs)
	for _, job := range fault.Jobs {
		item := list.AppendEmpty().SetEmptyMap()
		item.PutStr(keyID, job.ID)
		item.PutStr(keyName, job.Name)
		putText(item, keyNamespace, job.Namespace)
		putText(item, keyQueue, job.Queue)
		putText(item, keyUser, Truncate(job.User))
		putText(item, keyAccount, Truncate(job.Account))
		if putFlag(item, keyInferred, job.Inferred); len(job.Labels) > 0 {
			labels := item.PutEmptyMap(keyLabels)
			for _, key := range slices.Sorted(maps.Keys(job.Labels)) {
				labels.PutStr(key, job.Labels[key])
			}
		}
	}
}

func writeEpisode(attrs pcommon.Map, prefix string, e porthealth.Episode) {
	state := stateClosed
	if e.Open {
		state = stateOpen
	}
	attrs.PutStr(prefix+keyClass, string(e.Kind.Class()))
	attrs.PutStr(prefix+keyKind, string(e.Kind))
	attrs.PutStr(prefix+keyState, state)
	putTime(attrs, prefix+keyStartTime, e.Since)
	putTime(attrs, prefix+keyOfUntil(e.Open), e.Until)
	putText(attrs, prefix+keyCounter, e.Counter)
	attrs.PutInt(prefix+keyAmount, e.Amount)
	if e.Threshold != 0 {
		attrs.PutInt(prefix+keyThreshold, e.Threshold)
	}
}

// keyOfUntil keeps keyEndTime for what has ended, as the records of jobs and holdings do.
func keyOfUntil(open bool) string {
	if open {
		return keyLastSeenTime
	}
	return keyEndTime
}

func (h *Health) summary() string {
	return fmt.Sprintf("Node %s watches %s, and remembers %s", h.Node, count(len(h.Report.Ports), "port"), count(len(h.Report.Episodes), "episode"))
}

func (h *Health) size() int {
	const itemSize = 250
	size := len(h.Report.Episodes) * itemSize
	for _, port := range h.Report.Ports {
		size += len(port.Periods) * itemSize
	}
	return size
}

func writeHealth(attrs pcommon.Map, health *Health) {
	attrs.PutStr(attrNodeName, health.Node)
	putTime(attrs, attrHealthTime, health.Report.Time)
	putFlag(attrs, attrHealthStopped, health.Report.Stopped)
	list := attrs.PutEmptySlice(attrHealthPeriods)
	for _, port := range health.Report.Ports {
		for _, period := range port.Periods {
			item := list.AppendEmpty().SetEmptyMap()
			item.PutStr(keyPort, port.Name)
			putFlag(item, keyRDMAOnly, port.RDMAOnly)
			putTime(item, keyStartTime, period.Since)
			putTime(item, keyEndTime, period.Until)
			putText(item, keyProblem, period.Problem)
			if len(period.Lacks) > 0 {
				putTexts(item, keyLacks, convertTexts[string](period.Lacks))
			}
		}
	}
	list = attrs.PutEmptySlice(attrHealthEpisodes)
	for _, e := range health.Report.Episodes {
		item := list.AppendEmpty().SetEmptyMap()
		item.PutStr(keyPort, e.Port)
		writeEpisode(item, "", e)
	}
}

func convertTexts[To, From ~string](texts []From) (converted []To) {
	for _, text := range texts {
		converted = append(converted, To(text))
	}
	return converted
}

func readHealth(attrs *fields) *Health {
	report := &porthealth.Report{Time: attrs.requiredTime(attrHealthTime), Stopped: attrs.flag(attrHealthStopped)}
	attrs.eachItem(attrHealthPeriods, func(item *fields) {
		if name, n := item.requiredText(keyPort), len(report.Ports); n == 0 || report.Ports[n-1].Name != name {
			report.Ports = append(report.Ports, porthealth.Port{Name: name, RDMAOnly: item.flag(keyRDMAOnly)})
		}
		port := &report.Ports[len(report.Ports)-1]
		port.Periods = append(port.Periods, porthealth.Period{
			Since: item.time(keyStartTime), Until: item.time(keyEndTime), Problem: item.text(keyProblem), Lacks: convertTexts[porthealth.Kind](item.texts(keyLacks)),
		})
	})
	attrs.eachItem(attrHealthEpisodes, func(item *fields) {
		open := item.text(keyState) == stateOpen
		report.Episodes = append(report.Episodes, porthealth.Episode{
			Port: item.text(keyPort), Kind: porthealth.Kind(item.requiredText(keyKind)), Open: open,
			Since: item.time(keyStartTime), Until: item.time(keyOfUntil(open)),
			Counter: item.text(keyCounter), Amount: int64(item.number(keyAmount)), Threshold: int64(item.number(keyThreshold)),
		})
	})
	if attrs.skipped > 0 {
		attrs.invalid(attrHealthPeriods+" or "+attrHealthEpisodes, "has an item that cannot be read")
	} else if err := report.Validate(); err != nil {
		attrs.problems = append(attrs.problems, err.Error())
	}
	return &Health{Node: attrs.requiredText(attrNodeName), Report: report}
}
