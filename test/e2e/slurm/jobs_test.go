//go:build slurm

package slurm_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/slurm"
)

func TestEachEndHasItsOutcome(t *testing.T) {
	s := start(t)
	runs := s.launch("gpu[008-009]", "gpu[009-010]", "gpu011")
	good, bad, unwanted := runs[0], runs[1], runs[2]
	require.Equal(t, []string{"gpu009", "gpu010"}, bad.Nodes)
	s.says(command("check"), `^ok +slurm_job .*v0\.0\.38`)
	s.says(command("who", "gpu009"), good.id(), bad.id())

	neverRan := s.submit("waiting", "--nodes=4", "--exclusive")
	s.says(command("explain", "waiting@gpu"), "PENDING")
	require.NoError(t, s.order(neverRan.id, "scancel"))

	s.exit(good, 0)
	s.exit(bad, 3)
	s.cancel(unwanted)
	s.expect(good, completed())
	s.expect(bad, failed())
	s.expect(unwanted, cancelled("CANCELLED"))
	for _, node := range slurm.Nodes() {
		s.says(command("who", node), "Nobody held it")
	}
	s.expectOnly(runs...)
}

func TestARequeueIsANewRun(t *testing.T) {
	s := start(t)
	first := s.launch("gpu[008-009]")[0]
	s.requeue(first)
	// The end is the time of the poll that showed the requeue.
	s.waitForCloudVision(first.id(), cvsim.StateCancelled)
	first.ended.until = time.Now()
	s.expect(first, cancelled("REQUEUED"))
	s.says(command("who", "gpu009"), "Nobody held it")

	second := s.rerun(first)
	require.Equal(t, "1@lab-2", second.id())
	s.expectRunning(second)
	s.exit(second, 0)
	s.expect(second, completed())
	s.expect(first, cancelled("REQUEUED"))
	s.expectOnly(first, second)
}

func TestEachTaskOfAnArrayIsAJob(t *testing.T) {
	s := start(t)
	array := s.submit("sweep", "--array=0-2%2", "--exclusive")
	// A task gets an id of its own as it starts, but the last takes the array's.
	task := func(id int) *run { return s.started(job{id: id, name: array.name, queued: array.queued}, 0) }
	tasks := []*run{task(array.id + 1), task(array.id + 2)}
	s.expectRunning(tasks[0])
	s.expectRunning(tasks[1])
	s.expectOnly(tasks...)

	s.exit(tasks[0], 0)
	array.queued = tasks[0].ended.from
	tasks = append(tasks, task(array.id))
	s.expectRunning(tasks[2])
	s.exit(tasks[1], 1)
	s.cancel(tasks[2])
	for i, want := range []outcome{completed(), failed(), cancelled("CANCELLED")} {
		s.expect(tasks[i], want)
	}
	s.expectOnly(tasks...)
	for i, r := range tasks {
		s.expectFound(fmt.Sprintf("%d_%d", array.id, i), r)
	}
	s.expectFound(strconv.Itoa(tasks[1].JobID), tasks[1])
}

func TestEachComponentOfAHeterogeneousJobIsAJob(t *testing.T) {
	// Only the backfill scheduler starts such a job.
	s := start(t, "SchedulerParameters=bf_interval=1")
	leader := s.started(s.submit("leader", "--nodelist=gpu008", ":", "--job-name=workers", "--nodelist=gpu[009-010]"), 0)
	// The script runs once, for both.
	leader.Nodes = []string{"gpu008"}
	workers := &run{
		Run:  &slurm.Run{JobID: leader.JobID + 1, Nodes: []string{"gpu009", "gpu010"}, Start: leader.Start},
		name: "workers", started: leader.started,
	}
	s.expectRunning(leader)
	s.expectRunning(workers)

	s.exit(leader, 0)
	workers.ended.from = leader.ended.from
	s.noticed(workers)
	s.expect(leader, completed())
	s.expect(workers, completed())
	s.expectOnly(leader, workers)
	s.expectFound("1+0", leader)
	s.expectFound("1+1", workers)
}

// expectFound checks that `fabricctl job` takes a name for just that run, and says whose it is.
func (s *scene) expectFound(name string, r *run) {
	s.t.Helper()
	answer, err := s.collector.Fabricctl(s.t.Context(), "job", name)
	require.NoError(s.t, err, answer)
	assert.Regexp(s.t, fmt.Sprintf(`(?m)^%s .*\b%s `, r.fullName(), r.id()), answer)
	for _, word := range []string{slurm.User, slurm.Account, slurm.Partition} {
		assert.Regexp(s.t, ` `+word+`\b`, answer)
	}
}

func TestAUnixSocketAndATokenInTheConfiguration(t *testing.T) {
	s := prepare(t)
	s.collector.Options.Overrides = []string{
		fmt.Sprintf("receivers::slurm_job: {endpoint: %q, user: %s, token: %q}", "unix:"+s.slurm.Socket(), slurm.Reader, s.issueToken(time.Hour)),
	}
	s.startCollector()
	r := s.launch("gpu[008-011]")[0]
	s.exit(r, 0)
	s.expect(r, completed())
}
