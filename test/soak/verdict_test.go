package main

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestVerdictExcusesOnlyWhatCouldNotBeSeen(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(1000+second, 0) }
	truth := []*jobTruth{{uid: "uid", name: "train", runs: []*runTruth{{
		pods: []podTruth{
			{mac: "a", starting: at(10), visible: stretch{at(10), at(60)}},
			{mac: "b", starting: at(30), visible: stretch{at(30), at(60)}},
		},
		state: cvsim.StateCompleted, stopping: at(50), outcome: stretch{at(51), at(60)},
	}}}}
	downFrom := func(second int64) uptime { return uptime{{at(0), at(second)}, {from: at(70)}} }
	always := uptime{{from: at(0)}}

	for name, tc := range map[string]struct {
		uptime uptime
		change func(*cvsim.Job)
		want   string
	}{
		"right":             {always, func(*cvsim.Job) {}, ""},
		"lost":              {downFrom(20), func(j *cvsim.Job) { j.ID = "" }, "lost"},
		"never seen":        {downFrom(5), func(j *cvsim.Job) { j.ID = "" }, ""},
		"under another id":  {downFrom(5), func(j *cvsim.Job) { j.ID = "uid-2" }, "made up"},
		"left running":      {downFrom(20), func(j *cvsim.Job) { j.State = cvsim.StateRunning }, "wrong state"},
		"outcome lost":      {downFrom(55), func(j *cvsim.Job) { j.State = cvsim.StateCancelled }, "wrong state"},
		"outcome unseen":    {downFrom(40), func(j *cvsim.Job) { j.State = cvsim.StateCancelled }, ""},
		"outcome made up":   {downFrom(40), func(j *cvsim.Job) { j.State = cvsim.StateFailed }, "wrong state"},
		"pod lost":          {downFrom(40), func(j *cvsim.Job) { j.Interfaces = []string{"a"} }, "wrong MACs"},
		"pod unseen":        {downFrom(20), func(j *cvsim.Job) { j.Interfaces = []string{"a"} }, ""},
		"another job's pod": {downFrom(20), func(j *cvsim.Job) { j.Interfaces = []string{"a", "c"} }, "wrong MACs"},
		"late start":        {always, func(j *cvsim.Job) { j.Start = at(30) }, "wrong start"},
		"late end":          {always, func(j *cvsim.Job) { j.End = at(70) }, "wrong end"},
	} {
		t.Run(name, func(t *testing.T) {
			job := cvsim.Job{ID: "uid", Name: "train", State: cvsim.StateCompleted, Start: at(10), End: at(51), Interfaces: []string{"a", "b"}}
			tc.change(&job)
			held := map[string]cvsim.Job{job.ID: job}
			delete(held, "")
			if err := errors.Join(compareJobs(truth, held, tc.uptime).problems...); tc.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.want)
			}
		})
	}
}
