// Package faultrules decides which of a node's episodes are news. The rule is a pure function of what has been told, and a report.
//
// The JSON tags of State are part of the stored format.
package faultrules

import (
	"slices"
	"time"
	"unique"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// memory is the age from which an episode is no news, so that what was told of it can be forgotten. A report outlasts its agent, and is
// listed again at each start.
const memory = 7 * 24 * time.Hour

// State is what has been told of a node. It is zero once a running agent has reported no episode. It is never changed in place.
//
// In a storm every port of every node has several episodes, so it keeps little of each, and each job once.
type State struct {
	// Until is the time of the last report with episodes. Every episode that was seen by then has been told.
	Until time.Time `json:"until"`
	// Open has those whose end has not, and Jobs the jobs that their beginnings named.
	Open []Open            `json:"open,omitempty"`
	Jobs []record.FaultJob `json:"jobs,omitempty"`
}

// Open is an episode whose beginning has been told.
type Open struct {
	Port string          `json:"port"`
	Kind porthealth.Kind `json:"kind"`
	// Since is in Unix seconds, as agents have no finer times.
	Since      int64  `json:"since"`
	Amount     int64  `json:"amount"`
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
	// Jobs has indexes into those of the State.
	Jobs []int32 `json:"jobs,omitempty"`
}

// Expired reports whether Observe can do without it.
func (s State) Expired(now time.Time) bool { return len(s.Open) == 0 && now.Sub(s.Until) > memory }

func (s *State) add(f record.Fault) {
	open := Open{
		Port: unique.Make(f.Port).Value(), Kind: unique.Make(f.Kind).Value(), Since: f.Since.Unix(), Amount: f.Amount,
		Switch: f.Switch, SwitchPort: f.SwitchPort,
	}
	for _, job := range f.Jobs {
		i := slices.IndexFunc(s.Jobs, func(other record.FaultJob) bool { return other.ID == job.ID && other.Inferred == job.Inferred })
		if i < 0 {
			i, s.Jobs = len(s.Jobs), append(s.Jobs, job)
		}
		open.Jobs = append(open.Jobs, int32(i))
	}
	s.Open = append(s.Open, open)
}

// faults gives the open ones as they were told, but for their counters.
func (s State) faults(node string) (faults []record.Fault) {
	for _, open := range s.Open {
		f := record.Fault{Node: node, Switch: open.Switch, SwitchPort: open.SwitchPort}
		f.Episode = porthealth.Episode{Port: open.Port, Kind: open.Kind, Since: time.Unix(open.Since, 0).UTC(), Until: s.Until, Amount: open.Amount}
		for _, i := range open.Jobs {
			if int(i) < len(s.Jobs) && i >= 0 {
				f.Jobs = append(f.Jobs, s.Jobs[i])
			}
		}
		faults = append(faults, f)
	}
	return faults
}

// Observe gives a fault for each episode that has opened, and another for each that has closed. describe gives an episode's switch
// port and jobs. The end of an episode names the jobs of its beginning too, which describe may have forgotten by then.
func Observe(told State, health *record.Health, now time.Time, describe func(porthealth.Episode) record.Fault) (next State, faults []record.Fault) {
	closing := told.faults(health.Node)
	for _, e := range health.Report.Episodes {
		e.Since = e.Since.Truncate(time.Second)
		i := slices.IndexFunc(closing, func(f record.Fault) bool { return f.Same(e) })
		// After the node's clock has stepped back, all that it reports is new.
		if i < 0 && now.Sub(e.Until) <= memory && (e.Until.After(told.Until) || health.Report.Time.Before(told.Until)) {
			opened := describe(e)
			opened.Node, opened.Episode = health.Node, e
			opened.Open = true
			i, closing, faults = len(closing), append(closing, opened), append(faults, opened)
		}
		if i < 0 {
			continue
		}
		if closing[i].Episode = e; e.Open {
			next.add(closing[i])
			closing = slices.Delete(closing, i, i+1)
		}
	}
	for _, fault := range closing {
		fault.Jobs = slices.Clip(fault.Jobs)
		for _, job := range describe(fault.Episode).Jobs {
			if !slices.ContainsFunc(fault.Jobs, func(other record.FaultJob) bool { return other.ID == job.ID }) {
				fault.Jobs = append(fault.Jobs, job)
			}
		}
		faults = append(faults, fault)
	}
	if len(health.Report.Episodes) > 0 {
		next.Until, next.Open = health.Report.Time, slices.Clone(next.Open)
	} else if health.Report.Stopped {
		// The receiver makes up such a report for one that is gone or unusable, and the agent's next one has the old episodes again.
		next.Until = told.Until
	}
	return next, faults
}
