package cloudvisionexporter

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

const day = 24 * time.Hour

// asStandby runs a test with a rig that waits for its first term.
func asStandby(t *testing.T, test func(t *testing.T, r *rig, elector *testhost.Elector)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		elector := testhost.Elect(r.Host)
		require.NoError(t, r.start(nil))
		test(t, r, elector)
	})
}

// sendLate leaves the event's call in flight. Its result lets that land.
func (r *rig) sendLate(key string, event record.Event) (land func()) {
	gate := make(chan struct{})
	r.sim.SetKeyFault(key, cvsim.Late(func() { <-gate }))
	r.send(event)
	r.sim.ClearFaults()
	return func() {
		close(gate)
		synctest.Wait()
	}
}

func takeOver(t *testing.T, elector *testhost.Elector) {
	elector.Depose(t)
	elector.Begin(t, day)
}

func TestAStandbyTakesAndSendsNothing(t *testing.T) {
	asStandby(t, func(t *testing.T, r *rig, _ *testhost.Elector) {
		assert.ErrorIs(t, r.offer(running("a", 1, 1)), election.ErrStandby)
		assert.Zero(t, r.calls())
	})
}

func TestAStandbyWithoutItsTokenDoesNotStart(t *testing.T) {
	r := newRig(t)
	testhost.Elect(r.Host)
	assert.ErrorContains(t, r.start(settings{"token": nil, "token_file": "/no/such/token"}), "/no/such/token")
}

func TestNoCallIsMadeWithoutTheLease(t *testing.T) {
	asStandby(t, func(t *testing.T, r *rig, elector *testhost.Elector) {
		term := elector.Begin(t, 8*time.Second)
		r.sim.SetFault(cvsim.Slow(9 * time.Second))
		r.send(running("a", 1, 1))
		r.sim.ClearFaults()
		pass(time.Hour)
		assert.Equal(t, 1, r.calls())
		assert.Empty(t, r.sim.Jobs(), "the call was given up with the lease")

		term.Renew(time.Now().Add(day))
		synctest.Wait()
		assert.Len(t, r.sim.Jobs(), 1)
	})
}

func TestALateCallOfTheLastLeaderIsRepaired(t *testing.T) {
	for name, tc := range map[string]struct {
		finishedBefore   bool
		lands, repairsBy time.Duration
	}{
		"finished before the takeover": {true, 20 * time.Second, 30 * time.Second},
		"finished after it":            {false, 20 * time.Second, 30 * time.Second},
		"after the first repair":       {true, time.Minute, 3 * time.Minute},
		"after the second":             {false, 19 * time.Minute, 20 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			asStandby(t, func(t *testing.T, r *rig, elector *testhost.Elector) {
				elector.Begin(t, day)
				land := r.sendLate("a", running("a", 1, 1))
				if tc.finishedBefore {
					r.send(finished("a", 2, 2))
				}
				takeOver(t, elector)
				r.send(finished("a", 2, 2))
				// What is planned outlasts the next takeover.
				pass(10 * time.Second)
				takeOver(t, elector)

				pass(tc.lands - 10*time.Second)
				land()
				assert.Equal(t, cvsim.StateRunning, r.job("a").State)
				pass(tc.repairsBy - tc.lands)
				assert.Equal(t, cvsim.StateCompleted, r.job("a").State)
				assert.Len(t, r.job("a").Interfaces, 2)

				pass(time.Hour)
				assert.NotContains(t, r.storedKeys(), "job/a")
			})
		})
	}
}

func TestACallThatIsGivenUpWithTheLeaseIsRepairedInTheSameTerm(t *testing.T) {
	asStandby(t, func(t *testing.T, r *rig, elector *testhost.Elector) {
		term := elector.Begin(t, 8*time.Second)
		land := r.sendLate("a", running("a", 1, 1))
		pass(10 * time.Second)
		assert.True(t, r.Healthy(), "CloudVision is not to blame")
		term.Renew(time.Now().Add(day))
		r.send(finished("a", 2, 1))
		land()
		pass(30 * time.Second)
		assert.Equal(t, cvsim.StateCompleted, r.job("a").State)
	})
}

func TestALateCallDoesNotBringARemovedNodeBack(t *testing.T) {
	asStandby(t, func(t *testing.T, r *rig, elector *testhost.Elector) {
		elector.Begin(t, day)
		land := r.sendLate("gpu-1", inventory("gpu-1", 1, 1))
		takeOver(t, elector)
		r.send(removed("gpu-1", 2))
		land()
		assert.Len(t, r.sim.Nodes(), 1)
		pass(30 * time.Second)
		assert.Empty(t, r.sim.Nodes())
	})
}

func TestATakeoverRepeatsOnlyWhatWasInFlight(t *testing.T) {
	asStandby(t, func(t *testing.T, r *rig, elector *testhost.Elector) {
		elector.Begin(t, day)
		r.send(running("delivered", 1, 1), inventory("gpu-1", 1, 1))
		land := r.sendLate("in-flight", running("in-flight", 1, 1))
		takeOver(t, elector)
		r.send(finished("delivered", 2, 1))
		land()
		pass(time.Hour)
		for key, want := range map[string]int{"delivered": 2, "gpu-1": 1, "in-flight": 2} {
			assert.Len(t, r.sim.CallsFor(key), want, key)
		}
	})
}
