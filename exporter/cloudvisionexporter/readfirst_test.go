package cloudvisionexporter

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func vanished(id string) record.Event {
	event := finished(id, 9, 1)
	event.Job.State, event.Job.Reason = record.Cancelled, record.ReasonVanished
	return event
}

// completeUnseen has CloudVision hold an end that the exporter's state does not know of.
func (r *rig) completeUnseen(id string) cvsim.Job {
	job := r.job(id)
	job.State, job.End = cvsim.StateCompleted, at(5)
	r.sim.PutJob(job)
	return job
}

func TestAGuessLeavesAnOutcomeAsItIs(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("ended", 1, 40_000), running("open", 1, 1))
		want := r.completeUnseen("ended")
		r.send(vanished("ended"), vanished("open"), vanished("never sent"))
		assert.Equal(t, want, r.job("ended"))
		assert.Equal(t, cvsim.StateCancelled, r.job("open").State)
		assert.Equal(t, cvsim.StateCancelled, r.job("never sent").State)

		r.restart(nil)
		assert.Equal(t, "outcome_kept", r.explainJob("ended")[0].Reason)
	})
}

func TestAGuessWaitsOutAnOutageAndARestart(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("job", 1, 1))
		want := r.completeUnseen("job")
		r.sim.SetFault(cvsim.Status(http.StatusServiceUnavailable, 0))
		r.send(vanished("job"))
		r.restart(nil)
		pass(time.Hour)
		r.sim.ClearFaults()
		pass(time.Minute)
		assert.Equal(t, want, r.job("job"))
		assert.Zero(t, r.metric("outbox_size"))
	})
}

func TestAGuessIsDeliveredWithoutReads(t *testing.T) {
	for name, tc := range map[string]struct {
		fault cvsim.Fault
		after time.Duration
	}{
		"not implemented": {cvsim.Status(http.StatusNotImplemented, 0), 0},
		"forbidden":       {cvsim.Status(http.StatusForbidden, 0), 0},
		"failing":         {cvsim.Status(http.StatusInternalServerError, 0), 3 * time.Minute},
		"a login page":    {cvsim.HTMLPage(), 4 * time.Minute},
		"hanging":         {cvsim.Hang(), 3 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetReadFault(tc.fault)
				r.send(running("job", 1, 1), finished("known", 1, 1))
				r.send(vanished("job"), vanished("known"))
				pass(tc.after)
				assert.Equal(t, cvsim.StateCancelled, r.job("job").State)
				assert.Equal(t, cvsim.StateCompleted, r.job("known").State, "the exporter itself knows that outcome")
			})
		})
	}
}

func TestAGuessWaitsForReadsThatHaveWorked(t *testing.T) {
	for name, fault := range map[string]cvsim.Fault{
		"an error": cvsim.Status(http.StatusInternalServerError, 0), "a proxy's 404": cvsim.Status(http.StatusNotFound, 0),
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.send(running("job", 1, 1), vanished("never sent"))
				want := r.completeUnseen("job")
				r.sim.SetReadFault(fault)
				r.send(vanished("job"), running("other", 1, 1))
				pass(3 * time.Hour)
				assert.Equal(t, cvsim.StateRunning, r.job("other").State)
				r.sim.SetReadFault(cvsim.Fault{})
				pass(time.Minute)
				assert.Equal(t, want, r.job("job"))
				assert.Zero(t, r.metric("outbox_size"))
			})
		})
	}
}

func TestAGuessWaitsForASlowRead(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("job", 1, 1), vanished("never sent"))
		want := r.completeUnseen("job")
		r.sim.SetReadFault(cvsim.Slow(20 * time.Second))
		r.send(vanished("job"))
		pass(5 * time.Minute)
		assert.Equal(t, want, r.job("job"))
		assert.Zero(t, r.metric("outbox_size"))
	})
}
