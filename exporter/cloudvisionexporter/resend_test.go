package cloudvisionexporter

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func (r *rig) resend(repeated fabricapi.Keys) (fabricapi.Keys, error) {
	defer synctest.Wait()
	return ask[fabricapi.Resender](r).Resend(r.t.Context(), repeated)
}

func TestResendQueuesWhatIsOpen(t *testing.T) {
	onFakeClock(t, settings{"qualify_node_names": true}, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("refused", refusal("no"))
		r.send(running("open", 1, 2), running("host", 1, 0, func(job *record.Job) { job.HostNetwork = true }), running("refused", 1, 3),
			running("skipped", 1, 0), finished("done", 1, 1), inventory("gpu-1", 1, 2), removed("gone", 1))
		r.restart(settings{"qualify_node_names": true})
		r.sim.ClearFaults()
		r.sim.SetKeyFault("waiting", cvsim.Down())
		r.send(running("waiting", 1, 1))
		before := r.calls()

		keys, err := r.resend(fabricapi.Keys{})
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"host", "open", "refused", "waiting"}, Nodes: []string{"gpu-1"}}, keys)
		assert.Equal(t, before+4, r.calls())
		for _, id := range []string{"open", "host", "refused", "west/gpu-1"} {
			calls := r.sim.CallsFor(id)
			require.Len(t, calls, 2, id)
			assert.Equal(t, calls[0].Job, calls[1].Job, id)
			assert.Equal(t, calls[0].Node, calls[1].Node, id)
		}
		assert.Equal(t, "delivered", states(r.explainJob("open")))
		assert.Equal(t, "delivered", states(r.explainJob("refused")))
	})
}

func TestEveryRepeatCausesOneCall(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("refused", refusal("no"))
		r.send(running("open", 1, 1), running("refused", 1, 1), running("idle", 1, 1), inventory("gpu-1", 1, 1))
		r.send(running("idle", 2, 0))
		keys, err := r.resend(fabricapi.Keys{Runs: []string{"open", "refused", "idle"}, Nodes: []string{"gpu-1"}})
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"idle"}}, keys)

		recabled := inventory("gpu-1", 3, 1)
		recabled.Node.Ports = []record.Port{{Name: "eth0", Switch: "leaf-7", SwitchPort: "Et1"}}
		r.send(running("open", 3, 1), running("refused", 3, 1), running("idle", 3, 0), recabled)
		for _, id := range []string{"open", "refused", "idle", "gpu-1"} {
			assert.Len(t, r.sim.CallsFor(id), 2, id)
		}
	})
}

func TestResendNeedsNoStorageForWhatIsOnItsWay(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("waiting", cvsim.Down())
		r.send(running("repeated", 1, 1), running("waiting", 1, 1))
		r.Disk.Broken.Store(true)
		keys, err := r.resend(fabricapi.Keys{Runs: []string{"repeated"}})
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"waiting"}}, keys)
	})
}

func TestResendThatCannotWorkSaysSo(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 1))
		r.Disk.Broken.Store(true)
		_, err := r.resend(fabricapi.Keys{})
		require.ErrorContains(t, err, "storage")
		r.Disk.Broken.Store(false)
		pass(time.Minute)
		assert.Equal(t, 1, r.calls())

		r.restart(settings{"storage": nil})
		r.send(running("a", 1, 1))
		_, err = r.resend(fabricapi.Keys{})
		requireCode(t, fabricapi.Unavailable, "`storage`", err)
	})
}
