package page

import (
	"cmp"
	"strconv"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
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
	a := axis{From: from, Until: times.Later(until, from.Add(time.Second))}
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
	for _, minutes := range []int{1, 2, 5, 10, 15, 30, 60, 2 * 60, 4 * 60, 6 * 60, 12 * 60} {
		if step := time.Duration(minutes) * time.Minute; length/step < mostTicks {
			return step, "15:04"
		}
	}
	days := int(length/day)/mostTicks + 1
	return time.Duration(days) * day, "Jan 2"
}

func (a axis) x(at time.Time) percent {
	return percent(min(max(100*at.Sub(a.From).Seconds()/a.Until.Sub(a.From).Seconds(), 0), 100))
}

// bar runs to the end of the axis if until is zero.
func (a axis) bar(from, until time.Time) bar {
	width := max(a.x(cmp.Or(until, a.Until))-a.x(from), thinnest)
	return bar{min(a.x(from), 100-width), width}
}
