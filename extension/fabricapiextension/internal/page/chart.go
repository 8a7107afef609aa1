package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// chart shows how much a run held over time.
type chart struct {
	Axis axis
	// Unit is NIC or, for a run that never had one, node. Most is the count at the top.
	Unit  string
	Most  int
	Steps []chartStep
	// Moment is nil if the time of the view is outside the run.
	Moment *percent
}

type chartStep struct {
	bar
	Y, Height percent
	Change    fabricapi.Change
}

func newChart(r *request, job *fabricapi.JobHistory) chart {
	c := chart{Axis: runAxis(r, job), Unit: "node"}
	held := func(change fabricapi.Change) int { return change.Nodes }
	if slices.ContainsFunc(job.Changes, func(change fabricapi.Change) bool { return change.NICs > 0 }) {
		c.Unit, held = "NIC", func(change fabricapi.Change) int { return change.NICs }
	}
	for _, change := range job.Changes {
		c.Most = max(c.Most, held(change))
	}
	for i, change := range job.Changes {
		// How long a change lasted is not known if the next is left out.
		nextLeftOut := i == 0 && job.ChangesOmitted > 0 || i == len(job.Changes)-1 && r.offsets.Changes > 0
		if held(change) == 0 || nextLeftOut {
			continue
		}
		var until time.Time
		if i+1 < len(job.Changes) {
			until = job.Changes[i+1].Time
		}
		height := percent(100 * float64(held(change)) / float64(c.Most))
		c.Steps = append(c.Steps, chartStep{c.Axis.bar(change.Time, until), 100 - height, height, change})
	}
	if job.Running {
		c.Moment = new(c.Axis.x(job.At))
	}
	return c
}

// runAxis covers the run and its changes, as pods hold their NICs before a job starts and after it ends.
func runAxis(r *request, job *fabricapi.JobHistory) axis {
	from, until := job.Run.Start, cmp.Or(job.Run.End, r.now)
	if len(job.Changes) > 0 {
		first, last := job.Changes[0], job.Changes[len(job.Changes)-1]
		if first.Time.Before(from) {
			from = first.Time
		}
		until = times.Later(until, last.Time)
		if r.offsets.Changes == 0 && last.Nodes+last.NICs > 0 {
			until = times.Later(until, r.now)
		}
	}
	return newAxis(from, until, r.zone)
}
