//go:build slurm

package slurm_test

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/slurm"
)

// period is two times between which something must have happened. Both come from events, so load widens it and breaks nothing.
type period struct{ from, until time.Time }

// slurmsTime is the earliest that Slurm could write for a moment, as it has whole seconds of a clock that lags a little.
func slurmsTime(at time.Time) time.Time { return at.Add(-100 * time.Millisecond).Truncate(time.Second) }

// slurmsNowAfter waits until Slurm can tell the present from an earlier time.
func slurmsNowAfter(earlier time.Time) time.Time {
	for !slurmsTime(time.Now()).After(earlier) {
		time.Sleep(100 * time.Millisecond)
	}
	return slurmsTime(time.Now())
}

// job is one that the test has submitted.
type job struct {
	id   int
	name string
	// queued is the earliest that its next run can have started.
	queued time.Time
}

// run is what the test knows of a run without the collector: what it asked of Slurm, and what the job's script wrote down.
type run struct {
	*slurm.Run
	name           string
	started, ended period
}

func (r *run) id() string {
	if r.Restarts > 0 {
		return fmt.Sprintf("%d@%s-%d", r.JobID, slurm.Name, r.Restarts+1)
	}
	return fmt.Sprintf("%d@%s", r.JobID, slurm.Name)
}

func (r *run) fullName() string { return r.name + "@" + slurm.Partition }

// submit takes options of sbatch.
func (s *scene) submit(name string, options ...string) job {
	s.t.Helper()
	queued := slurmsTime(time.Now())
	id, err := s.slurm.Submit(s.t.Context(), append([]string{"--job-name=" + name}, options...)...)
	require.NoError(s.t, err)
	return job{id: id, name: name, queued: queued}
}

// started waits for a job's script to run, after so many requeues.
func (s *scene) started(j job, restarts int) *run {
	s.t.Helper()
	script, err := s.slurm.WaitForStart(s.t.Context(), j.id, restarts)
	require.NoError(s.t, err)
	return &run{Run: script, name: j.name, started: period{j.queued, script.Start}}
}

// launch runs a job on each host list, all at once, and waits until they are reported.
func (s *scene) launch(hostLists ...string) (runs []*run) {
	s.t.Helper()
	var jobs []job
	for i, nodes := range hostLists {
		jobs = append(jobs, s.submit(fmt.Sprint("train-", i), "--nodelist="+nodes))
	}
	for _, j := range jobs {
		r := s.started(j, 0)
		s.expectRunning(r)
		runs = append(runs, r)
	}
	return runs
}

// end does what ends a run, and waits until its script has ended.
func (s *scene) end(r *run, action func() error) {
	s.t.Helper()
	// Slurm's end must not be rounded down to before the script's start, which is the time that the history is asked about.
	r.ended.from = slurmsNowAfter(r.Start)
	require.NoError(s.t, action())
	require.NoError(s.t, s.slurm.WaitForEnd(s.t.Context(), r.Run))
}

// noticed waits until slurmctld knows that a run has ended, and so has given it its end.
func (s *scene) noticed(r *run) {
	s.t.Helper()
	require.NoError(s.t, s.slurm.WaitForState(s.t.Context(), r.JobID, "COMPLETING", "COMPLETED", "FAILED", "CANCELLED", ""))
	r.ended.until = time.Now()
}

// exitUnnoticed needs no controller.
func (s *scene) exitUnnoticed(r *run, code int) {
	s.t.Helper()
	s.end(r, func() error { return s.slurm.Exit(s.t.Context(), r.Run, code) })
	r.ended.from = slurmsTime(r.End)
}

func (s *scene) exit(r *run, code int) {
	s.t.Helper()
	s.exitUnnoticed(r, code)
	s.noticed(r)
}

func (s *scene) cancel(r *run) {
	s.t.Helper()
	s.end(r, func() error { return s.order(r.JobID, "scancel") })
	s.noticed(r)
}

// requeue leaves the job pending. Slurm keeps no end of the old run, so all that is sure is that it was over by then.
func (s *scene) requeue(r *run) {
	s.t.Helper()
	s.end(r, func() error { return s.order(r.JobID, "scontrol", "requeue") })
	require.NoError(s.t, s.slurm.WaitForState(s.t.Context(), r.JobID, "PENDING"))
	r.ended.until = time.Now()
}

// rerun starts the run that follows a requeued one.
func (s *scene) rerun(old *run) *run {
	s.t.Helper()
	next := job{id: old.JobID, name: old.name, queued: slurmsNowAfter(old.ended.until)}
	require.NoError(s.t, s.slurm.Release(s.t.Context(), old.JobID))
	return s.started(next, old.Restarts+1)
}

// order runs a command on a job, as its owner.
func (s *scene) order(jobID int, command ...string) error {
	_, err := s.slurm.AsUser(s.t.Context(), append(command, strconv.Itoa(jobID))...)
	return err
}
