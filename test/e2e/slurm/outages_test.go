//go:build slurm

package slurm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outage is a time in which slurmrestd lists no job, though some run.
type outage struct {
	begin, repair func() error
	// cause is the word by which `fabricctl check` must name it.
	cause string
}

func (s *scene) expectFailedCheck(cause string) {
	s.t.Helper()
	s.fails(command("check"), `^FAILED +slurm_job .*`+cause+`.*\n +Fix: `)
}

// goThrough has one job outlast an outage, and another end during it.
func (s *scene) goThrough(o outage) {
	s.t.Helper()
	runs := s.launch("gpu[008-009]", "gpu010")
	long, short := runs[0], runs[1]
	calls := len(s.cv.Calls())

	require.NoError(s.t, o.begin())
	s.expectFailedCheck(o.cause)
	blind := time.Now()
	s.exitUnnoticed(short, 3)
	s.expectNotKnown("gpu010", blind)
	assert.Len(s.t, s.cv.Calls(), calls, "CloudVision was told something during the outage")

	require.NoError(s.t, o.repair())
	s.noticed(short)
	s.says(command("check"))
	s.expect(short, failed())
	s.expectRunning(long)
	s.says(command("who", "gpu010"), "Nobody held it")
	s.expectNotKnown("gpu010", blind)

	s.exit(long, 0)
	s.expect(long, completed())
	s.expectOnly(runs...)
}

func (s *scene) expectNotKnown(node string, at time.Time) {
	s.t.Helper()
	assert.NotContains(s.t, s.says(who(node, at), "^Not known"), "Nobody")
}

func TestADeadControllerEndsNoJob(t *testing.T) {
	s := start(t)
	s.goThrough(outage{
		begin:  func() error { return s.slurm.StopController(t.Context()) },
		repair: func() error { return s.slurm.StartController(t.Context()) },
		cause:  "slurmctld",
	})
}

func TestAnExpiredTokenEndsNoJob(t *testing.T) {
	s := start(t)
	s.goThrough(outage{
		begin:  func() error { return s.writeToken(time.Second) },
		repair: func() error { return s.writeToken(time.Hour) },
		cause:  "token expired",
	})
}

func TestPrivateDataEndsNoJob(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"PrivateData=jobs", "PrivateData=jobs,nodes"} {
		t.Run(setting, func(t *testing.T) {
			s := start(t)
			s.goThrough(outage{
				begin:  func() error { return s.slurm.Reconfigure(t.Context(), setting) },
				repair: func() error { return s.slurm.Reconfigure(t.Context()) },
				cause:  "PrivateData",
			})
		})
	}
}
