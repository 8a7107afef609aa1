package page

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// percent is a part of a drawing's width or height. With it a drawing fits any window, and its text keeps its size.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

const (
	mostTicks = 7
	// thinnest keeps a holding of seconds visible among days.
	thinnest percent = 0.4
)

// axis is the time from the left of a timeline to its right.
type axis struct {
	From, Until time.Time
	Ticks       []tick
}

type tick struct {
	X     percent
	Label string
}

// bar is a period on an axis.
type bar struct{ X, Width percent }

func newAxis(from, until time.Time, zone *time.Location) axis {
	a := axis{From: from, Until: later(until, from.Add(time.Second))}
	step, layout := tickStep(a.Until.Sub(a.From))
	// Counting on the wall clock keeps the ticks round after a change of daylight saving time.
	year, month, firstDay := from.In(zone).Date()
	hour, minute, second := from.In(zone).Clock()
	seconds := int(step / time.Second)
	for n := (hour*3600 + minute*60 + second) / seconds; ; n++ {
		at := time.Date(year, month, firstDay, 0, 0, n*seconds, 0, zone)
		if at.After(a.Until) {
			return a
		}
		// A label at the very edge would be cut off.
		if x := a.x(at); x > 3 && x < 97 {
			label := at.Format(layout)
			if label == "00:00" {
				label = at.Format("Jan 2")
			}
			a.Ticks = append(a.Ticks, tick{x, label})
		}
	}
}

func tickStep(length time.Duration) (step time.Duration, layout string) {
	for _, step := range []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second} {
		if length/step < mostTicks {
			return step, time.TimeOnly
		}
	}
	for _, minutes := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 2 * 60, 4 * 60, 6 * 60, 12 * 60} {
		if step := minutes * time.Minute; length/step < mostTicks {
			return step, "15:04"
		}
	}
	return (length/day/mostTicks + 1) * day, "Jan 2"
}

func (a axis) x(at time.Time) percent {
	return percent(min(max(100*at.Sub(a.From).Seconds()/a.Until.Sub(a.From).Seconds(), 0), 100))
}

// bar runs to the end of the axis if until is zero.
func (a axis) bar(from, until time.Time) bar {
	width := max(a.x(cmp.Or(until, a.Until))-a.x(from), thinnest)
	return bar{min(a.x(from), 100-width), width}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// holdingBar is a period for which a run held some part of a thing.
type holdingBar struct {
	bar
	// Uncertain is set if the holdings are inferred or approximate.
	Uncertain bool
}

// holdingBars joins holdings that overlap, as a switch has hundreds at once. Certain ones come last, to be drawn on top.
func (a axis) holdingBars(holdings []fabricapi.Holding) []holdingBar {
	holdings = slices.SortedFunc(slices.Values(holdings), func(a, b fabricapi.Holding) int { return a.From.Compare(b.From) })
	var bars []holdingBar
	for _, uncertain := range []bool{true, false} {
		for _, h := range holdings {
			if (h.Inferred || h.Approximate) != uncertain {
				continue
			}
			next := a.bar(h.From, h.Until)
			if i := len(bars) - 1; i >= 0 && bars[i].Uncertain == uncertain && next.X <= bars[i].X+bars[i].Width {
				bars[i].Width = max(bars[i].Width, next.X+next.Width-bars[i].X)
			} else {
				bars = append(bars, holdingBar{next, uncertain})
			}
		}
	}
	return bars
}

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
	c := chart{Axis: newAxis(job.Run.Start, cmp.Or(job.Run.End, r.now), r.zone), Unit: "node"}
	held := func(change fabricapi.Change) int { return change.Nodes }
	if slices.ContainsFunc(job.Changes, func(change fabricapi.Change) bool { return change.NICs > 0 }) {
		c.Unit, held = "NIC", func(change fabricapi.Change) int { return change.NICs }
	}
	for _, change := range job.Changes {
		c.Most = max(c.Most, held(change))
	}
	for i, change := range job.Changes {
		if held(change) == 0 {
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
