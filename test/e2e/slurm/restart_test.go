//go:build slurm

package slurm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestARestartCatchesUp(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*scene){
		"after SIGTERM": func(s *scene) { require.NoError(s.t, s.collector.Terminate()) },
		"after a crash": func(s *scene) { s.collector.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			runs := s.launch("gpu[008-009]", "gpu008", "gpu009")
			steady, ends, requeued := runs[0], runs[1], runs[2]

			stop(s)
			newJob, briefJob := s.submit("new", "--nodelist=gpu[010-011]"), s.submit("brief", "--nodelist=gpu010")
			s.exit(ends, 3)
			s.requeue(requeued)
			fresh, brief := s.started(newJob, 0), s.started(briefJob, 0)
			s.exit(brief, 0)
			second := s.rerun(requeued)

			s.startCollector()
			s.expect(ends, failed())
			s.expect(brief, completed())
			s.expect(requeued, cancelled("REQUEUED"))
			open := []*run{steady, fresh, second}
			for _, r := range open {
				s.expectRunning(r)
			}
			for _, r := range open {
				s.exit(r, 0)
			}
			for _, r := range open {
				s.expect(r, completed())
			}
			s.expectOnly(append(open, ends, brief, requeued)...)
		})
	}
}

func TestAJobThatSlurmForgotMeanwhileHasVanished(t *testing.T) {
	s := start(t, "MinJobAge=2")
	r := s.launch("gpu008")[0]
	require.NoError(t, s.collector.Terminate())
	s.exit(r, 0)
	require.NoError(t, s.slurm.WaitForState(t.Context(), r.JobID, ""))

	s.startCollector()
	s.waitForCloudVision(r.id(), cvsim.StateCancelled)
	// Nobody knows its end any more.
	r.ended = period{r.started.from, time.Now()}
	s.expect(r, cancelled(record.ReasonVanished))
}

func TestARestartUnderPrivateDataEndsNoJob(t *testing.T) {
	s := start(t)
	r := s.launch("gpu[008-009]")[0]
	require.NoError(t, s.collector.Terminate())
	require.NoError(t, s.slurm.Reconfigure(t.Context(), "PrivateData=jobs"))

	require.NoError(t, s.collector.Start(t.Context()))
	s.expectFailedCheck("PrivateData")
	s.expectNotKnown("gpu008", time.Now())

	require.NoError(t, s.slurm.Reconfigure(t.Context()))
	s.says(command("check"))
	s.exit(r, 0)
	s.expect(r, completed())
	s.expectOnly(r)
}
