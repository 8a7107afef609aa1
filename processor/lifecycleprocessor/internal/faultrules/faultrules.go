// Package faultrules decides which of a node's episodes are news. The rule is a pure function of what has been told, and a report.
//
// The JSON tags of State are part of the stored format.
package faultrules

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// State is what has been told of a node. It is zero if its last report had no episode. It is never changed in place.
type State struct {
	// Until is the time of that report. Every episode that was seen by then has been told.
	Until time.Time `json:"until"`
	// Open has those whose end has not.
	Open []record.Fault `json:"open,omitempty"`
}

// Observe gives a fault for each episode that has opened, and another for each that has closed. describe gives a port's switch port
// and jobs. The end of an episode names the jobs of its beginning too, since they may have failed of it.
func Observe(told State, health *record.Health, describe func(port string) record.Fault) (next State, faults []record.Fault) {
	closing := slices.Clone(told.Open)
	for _, e := range health.Report.Episodes {
		i := slices.IndexFunc(closing, func(f record.Fault) bool { return f.Same(e) })
		// After the node's clock has stepped back, all that it reports is new.
		if i < 0 && (e.Until.After(told.Until) || health.Report.Time.Before(told.Until)) {
			opened := describe(e.Port)
			opened.Episode = e
			opened.Open = true
			i, closing, faults = len(closing), append(closing, opened), append(faults, opened)
		}
		if i < 0 {
			continue
		}
		if closing[i].Episode = e; e.Open {
			next.Open, closing = append(next.Open, closing[i]), slices.Delete(closing, i, i+1)
		}
	}
	for _, fault := range closing {
		fault.Open, fault.Jobs = false, slices.Clip(fault.Jobs)
		for _, job := range describe(fault.Port).Jobs {
			if !slices.ContainsFunc(fault.Jobs, func(other record.FaultJob) bool { return other.ID == job.ID }) {
				fault.Jobs = append(fault.Jobs, job)
			}
		}
		faults = append(faults, fault)
	}
	if len(health.Report.Episodes) > 0 {
		next.Until = health.Report.Time
	}
	return next, faults
}
