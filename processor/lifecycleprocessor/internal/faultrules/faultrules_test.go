package faultrules

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func minute(n int) time.Time { return time.Date(2026, time.January, 31, 2, n, 0, 0, time.UTC) }

func episode(since, until int, open bool) porthealth.Episode {
	return porthealth.Episode{Port: "rail0", Kind: porthealth.LinkDown, Since: minute(since), Until: minute(until), Open: open}
}

func report(at int, episodes ...porthealth.Episode) *porthealth.Report {
	return &porthealth.Report{Time: minute(at), Episodes: episodes}
}

func stopped(at int) *porthealth.Report { return &porthealth.Report{Time: minute(at), Stopped: true} }

func TestWhatIsNews(t *testing.T) {
	type step struct {
		report *porthealth.Report
		want   []string
	}
	old := episode(1, 2, false)
	first := step{report(5, old), []string{"1 opened", "1 closed"}}
	for name, steps := range map[string][]step{
		"an episode, once": {first, {report(5, old), nil}, {report(15, old), nil}},
		"its opening, and later its end": {
			{report(2, episode(1, 2, true)), []string{"1 opened"}}, {report(3, episode(1, 3, true)), nil}, {report(5, episode(1, 3, false)), []string{"1 closed"}},
		},
		"nothing old after a report that was made up":  {first, {stopped(5), nil}, {report(15, old), nil}},
		"what a report that was made up has overtaken": {first, {stopped(9), nil}, {report(15, old, episode(6, 7, false)), []string{"6 opened", "6 closed"}}},
		"an episode that goes on after a report that was made up": {
			{report(5, old, episode(4, 5, true)), []string{"1 opened", "4 opened", "1 closed"}},
			{stopped(5), []string{"4 closed"}},
			{report(6, old, episode(4, 6, true)), []string{"4 opened"}},
		},
		"everything after the clock has stepped back": {first, {report(4, episode(3, 4, true)), []string{"3 opened"}}},
	} {
		t.Run(name, func(t *testing.T) {
			var told State
			for i, step := range steps {
				var faults []record.Fault
				told, faults = observe(told, step.report)
				var got []string
				for _, f := range faults {
					got = append(got, fmt.Sprint(f.Since.Minute(), map[bool]string{true: " opened", false: " closed"}[f.Open]))
				}
				assert.Equal(t, step.want, got, "step %d", i)
			}
		})
	}
}

func observe(told State, report *porthealth.Report) (State, []record.Fault) {
	return Observe(told, &record.Health{Node: "gpu-1", Report: report}, minute(20), func(porthealth.Episode) record.Fault { return record.Fault{} })
}

func TestNothingIsKeptOfANodeThatIsWell(t *testing.T) {
	told, _ := observe(State{}, report(5, episode(1, 2, false)))
	told, _ = observe(told, report(15))
	assert.Zero(t, told)
}
