//go:build postgres

package standby_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgproxy"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// takeInFlight takes the changes, and returns once CloudVision has got their calls. It applies none of them before land.
func (s *scene) takeInFlight(changes ...change) (land func()) {
	arrived, gate := make(chan struct{}, 100), make(chan struct{})
	land = sync.OnceFunc(func() { close(gate) })
	s.t.Cleanup(land)
	for _, c := range changes {
		s.CloudVision.SetKeyFault(c.run, cvsim.Late(func() {
			arrived <- struct{}{}
			<-gate
		}))
	}
	take(changes)
	s.WaitFor(func() error {
		if len(arrived) < len(changes) {
			return fmt.Errorf("%d of %d calls have arrived", len(arrived), len(changes))
		}
		return nil
	})
	s.CloudVision.ClearFaults()
	return land
}

func TestAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ strike, mend func(*scene, replica) }{
		"killed":    {strike: func(_ *scene, r replica) { r.Kill() }},
		"shut down": {strike: func(s *scene, r replica) { require.NoError(s.t, r.Terminate()) }},
		"frozen":    {func(_ *scene, r replica) { r.Freeze() }, func(_ *scene, r replica) { r.Wake() }},
		"cut off":   {func(_ *scene, r replica) { r.proxy.Cut() }, func(_ *scene, r replica) { r.proxy.Restore() }},
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			first, second := s.startPair()
			steady, _, _ := s.running("steady")
			inFlight, meanwhile, afterwards := s.oneOfEach("in-flight"), s.oneOfEach("meanwhile"), s.aFinish("afterwards")
			s.waitForRest(first)
			s.takeInFlight(inFlight...)
			// A question waits for the history's queue, whose finishes a kill would lose.
			s.says(first, "steady", "jobs")

			tc.strike(s, first)
			take(meanwhile)
			s.expectTruth(second, 2, slices.Concat(inFlight, meanwhile)...)

			// The old leader has seen all of that too, and has calls to repeat. It must save and send none.
			calls := len(s.CloudVision.Calls())
			if tc.mend != nil {
				tc.mend(s, first)
				s.waitForStandby(first, "second")
				s.expectReady(first)
				assert.Len(t, s.CloudVision.Calls(), calls)
				require.NoError(t, second.Terminate())
				second = first
			}
			afterwards.take()
			s.expectTruth(second, 1, slices.Concat(inFlight, meanwhile, []change{afterwards})...)
			assert.Len(t, s.CloudVision.CallsFor(labtest.ID(steady)), 1, "a takeover repeats only the calls in flight")
		})
	}
}

func TestACallOfTheOldLeaderThatLandsLateIsRepaired(t *testing.T) {
	s := prepare(t)
	first, second := s.startPair()
	start := s.aStart("train")
	mac := start.truth[start.run].MACs[0]
	land := s.takeInFlight(start)
	first.Kill()
	s.WaitForJob(start.run, labtest.Running(mac))
	s.Delete(start.job, metav1.DeletePropagationBackground)
	s.WaitForJob(start.run, labtest.Cancelled(mac))

	land()
	s.WaitForHistory(start.run, labtest.Running(mac), labtest.Cancelled(mac), labtest.Running(mac), labtest.Cancelled(mac))
	s.waitForRest(second)
}

func TestChangesWaitWhileTheDatabaseIsDown(t *testing.T) {
	s := prepare(t)
	first, second := s.startPair()
	inFlight, meanwhile, gone := s.oneOfEach("in-flight"), s.oneOfEach("meanwhile"), s.aFinish("gone")
	land := s.takeInFlight(inFlight...)

	s.database.Crash()
	land()
	take(append(meanwhile, gone))
	// Only the leader's memory then has this job's outcome.
	s.WaitFor(func() error {
		return s.Cluster.CheckJobCondition(t.Context(), s.Namespace, gone.job.Name, batchv1.JobComplete)
	})
	s.Delete(gone.job, metav1.DeletePropagationBackground)
	s.fails(first, `^FAILED +lifecycle +storage .*lease is not renewed`, "check")
	s.fails(second, `^FAILED +postgres_storage +lease .*\n(?s:.*)Fix: See that the database is up`, "check")
	s.says(first, `held_back \(storage\)`, "explain", s.Namespace+"/meanwhile-start")
	s.expectReady(first, second)
	assert.Empty(t, s.History(meanwhile[0].run))

	require.NoError(t, s.database.Start(t.Context()))
	s.expectTruth(first, 0, slices.Concat(inFlight, meanwhile, []change{gone})...)
	s.waitForStandby(second, "first")
}

func TestReplicasThatStartWithoutTheDatabaseBecomeReady(t *testing.T) {
	s := prepare(t)
	s.database.Crash()
	only, start := s.startReplica("only"), s.aStart("train")
	start.take()
	s.fails(only, "cannot ask PostgreSQL who leads", "jobs")
	require.NoError(t, s.database.Start(t.Context()))
	s.expectTruth(only, 0, start)
}

func TestAConnectionDropsInTheMiddleOfACommit(t *testing.T) {
	t.Parallel()
	for name, trap := range map[string]pgproxy.Trap{
		"the request is lost":                 {Fault: pgproxy.LoseRequest},
		"the reply is lost":                   {Fault: pgproxy.LoseReply},
		"the reply is lost, then the network": {Fault: pgproxy.LoseReply, ThenCut: true},
	} {
		// Each component's write of a record is known by a part of its stored JSON.
		for component, text := range map[string]string{"lifecycle": `"name":"fabric.job.`, "cloudvision": `"pending":`} {
			t.Run(component+"/"+name, func(t *testing.T) {
				s := prepare(t)
				leader := s.startReplica("only", "extensions::postgres_storage::timeout: 2s")
				changes := s.oneOfEach("job")
				for _, c := range changes {
					s.waitForRest(leader)
					failures := s.failedWrites(leader)
					trap := trap
					trap.Texts = []string{"WITH allowed", c.run, text}
					sprung := leader.proxy.Set(trap).Sprung()
					c.take()
					s.WaitFor(func() error {
						select {
						case <-sprung:
						default:
							return fmt.Errorf("no write of %s has met the fault", c.run)
						}
						if trap.ThenCut && s.failedWrites(leader) == failures {
							return fmt.Errorf("the write of %s has not timed out", c.run)
						}
						return nil
					})
					leader.proxy.Restore()
					s.WaitForJob(c.run, c.truth[c.run])
				}
				s.expectTruth(leader, 0, changes...)

				// What is stored must be the truth too.
				calls := len(s.CloudVision.Calls())
				require.NoError(t, leader.Terminate())
				next := s.startReplica("next")
				last := s.aStart("last")
				last.take()
				s.expectTruth(next, 0, append(changes, last)...)
				assert.Len(t, s.CloudVision.Calls(), calls+1)
			})
		}
	}
}

func (s *scene) failedWrites(r replica) float64 {
	metrics, err := r.Metrics(s.t.Context())
	require.NoError(s.t, err)
	return metrics.Sum("otelcol_processor_lifecycle_storage_errors") + metrics.Sum("otelcol_exporter_send_failed_log_records", "exporter", "cloudvision")
}
