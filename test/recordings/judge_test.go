package recordings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

const (
	// controllerLag is how long after its last pod a workload may end.
	controllerLag = 3 * time.Second
	// longestSharing is how long an update may take to give up a MAC that another job has taken.
	longestSharing = stabilityDelay + time.Second
)

// judge names all that is wrong with the result.
func judge(r recording, got result) []string {
	var problems []string
	unexpected := maps.Clone(got.jobs)
	for _, run := range r.Runs {
		delete(unexpected, run.ID)
		for _, problem := range judgeRun(r, run, got) {
			problems = append(problems, "run "+run.ID+": "+problem)
		}
	}
	for id := range unexpected {
		problems = append(problems, "run "+id+": not expected")
	}
	for _, violation := range got.violations {
		problems = append(problems, violation.String())
	}
	return append(problems, sharedMACs(got)...)
}

func judgeRun(r recording, run expectedRun, got result) (problems []string) {
	job, found := got.jobs[run.ID]
	if !found {
		return []string{"missing"}
	}
	compare := func(what string, got, want any) {
		if !assert.ObjectsAreEqual(want, got) {
			problems = append(problems, fmt.Sprintf("%s is %v, not %v", what, got, want))
		}
	}
	compare("name", job.Name, run.Name)
	compare("kind", distinct(got.kinds[run.ID]), []string{run.Kind})
	compare("state", job.State, "JOB_STATE_"+strings.ToUpper(string(run.State)))
	compare("list of MACs", distinct(job.Interfaces), run.macs())
	compare("start", job.Start.UTC(), run.start())
	if run.State == record.Running {
		compare("end", job.End, time.Time{})
	} else if earliest, latest := r.endBounds(run); job.End.Before(earliest) || job.End.After(latest) {
		problems = append(problems, fmt.Sprintf("end is %v, not from %v to %v", job.End, earliest, latest))
	}
	return problems
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func (run expectedRun) macs() []string {
	var macs []string
	for _, pod := range run.Pods {
		macs = append(macs, pod.MACs...)
	}
	return distinct(macs)
}

func (run expectedRun) start() time.Time {
	return slices.MinFunc(run.Pods, func(a, b expectedPod) int { return a.Start.Compare(b.Start) }).Start
}

// endBounds allows an end before that of the pods, since a workload that is suspended or fails stops them afterwards.
func (r recording) endBounds(run expectedRun) (earliest, latest time.Time) {
	var starts, ends []time.Time
	for _, pod := range run.Pods {
		if pod.End.IsZero() {
			pod.End = r.timeOf(r.events[len(r.events)-1].t)
		}
		starts, ends = append(starts, pod.Start), append(ends, pod.End)
	}
	earliest, latest = slices.MaxFunc(starts, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)
	for _, span := range r.CollectorDown {
		// What ended while the collector was down may be dated when it is noticed.
		if latest.Add(controllerLag).After(r.timeOf(span[0])) && latest.Before(r.timeOf(span[1])) {
			latest = r.timeOf(span[1])
		}
	}
	return earliest, latest.Add(controllerLag)
}

// sharedMACs names the MACs that CloudVision had under two running jobs for longer than longestSharing.
func sharedMACs(got result) (problems []string) {
	running := map[string][]string{}
	since := map[string]time.Time{}
	check := func(now time.Time) {
		for mac, began := range since {
			if now.Sub(began) > longestSharing {
				problems = append(problems, fmt.Sprintf("MAC %s: two running jobs hold it from %v", mac, began))
			}
		}
	}
	for _, call := range got.calls {
		if call.Job == nil || !call.Applied {
			continue
		}
		check(call.Time)
		if running[call.Key] = call.Job.Interfaces; call.Job.Final() {
			delete(running, call.Key)
		}
		holders := map[string]int{}
		for _, mac := range slices.Concat(slices.Collect(maps.Values(running))...) {
			if holders[mac]++; holders[mac] > 1 && since[mac].IsZero() {
				since[mac] = call.Time
			}
		}
		maps.DeleteFunc(since, func(mac string, _ time.Time) bool { return holders[mac] < 2 })
	}
	check(got.ended)
	return distinct(problems)
}

func TestJudgeNoticesEachMistake(t *testing.T) {
	r := readRecording(t, testdata, "jobset-success")
	right := replay(t, newConfig(t), r)
	require.Empty(t, judge(r, right))

	id := r.Runs[0].ID
	changeJob := func(change func(*cvsim.Job)) func(*result) {
		return func(got *result) {
			job := got.jobs[id]
			change(&job)
			got.jobs[id] = job
		}
	}
	hold := func(id string, at seconds, state string) cvsim.Call {
		return cvsim.Call{Key: id, Time: r.timeOf(at), Applied: true, Job: &cvsim.Job{State: state, Interfaces: []string{"shared"}}}
	}
	share := func(until seconds) func(*result) {
		return func(got *result) {
			got.calls = []cvsim.Call{hold("a", 0, cvsim.StateRunning), hold("b", 10, cvsim.StateRunning), hold("a", until, cvsim.StateFailed)}
		}
	}
	for name, test := range map[string]struct {
		change func(*result)
		want   string
	}{
		"missing run":   {func(got *result) { delete(got.jobs, id) }, "missing"},
		"extra run":     {func(got *result) { got.jobs["other"] = cvsim.Job{} }, "not expected"},
		"kind":          {func(got *result) { got.kinds = map[string][]string{id: {"JobSet", "Job"}} }, "kind is"},
		"violation":     {func(got *result) { got.violations = []cvsim.Violation{{Rule: cvsim.StartMoved}} }, "start time moved"},
		"name":          {changeJob(func(job *cvsim.Job) { job.Name = "other" }), "name is"},
		"state":         {changeJob(func(job *cvsim.Job) { job.State = cvsim.StateFailed }), "state is"},
		"MACs":          {changeJob(func(job *cvsim.Job) { job.Interfaces = job.Interfaces[1:] }), "MACs is"},
		"start":         {changeJob(func(job *cvsim.Job) { job.Start = job.Start.Add(time.Second) }), "start is"},
		"early end":     {changeJob(func(job *cvsim.Job) { job.End = job.Start.Add(-time.Second) }), "end is"},
		"late end":      {changeJob(func(job *cvsim.Job) { job.End = job.End.Add(10 * time.Second) }), "end is"},
		"long sharing":  {share(14), "two running jobs"},
		"brief sharing": {share(12), "^$"},
	} {
		t.Run(name, func(t *testing.T) {
			got := right
			got.jobs = maps.Clone(right.jobs)
			test.change(&got)
			assert.Regexp(t, test.want, strings.Join(judge(r, got), "\n"))
		})
	}
}
