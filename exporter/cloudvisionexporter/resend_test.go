package cloudvisionexporter

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func (r *rig) resend() (fabricapi.Keys, error) {
	defer synctest.Wait()
	keys, err := r.answerer().Resender.Resend(r.t.Context())
	slices.Sort(keys.Runs)
	return keys, err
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

		keys, err := r.resend()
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

func TestResendLeavesToAProcessorWhatItCanRepeat(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("refused", refusal("no"))
		r.send(running("open", 0, 1), running("tenant", 1, 1))
		r.sendRepeatable(asCatchUp(running("open", 1, 1)), running("refused", 1, 1), running("idle", 1, 1), inventory("gpu-1", 1, 1))
		r.sendRepeatable(running("idle", 2, 0))
		keys, err := r.resend()
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"idle", "tenant"}}, keys)

		r.sendRepeatable(running("open", 3, 1), running("refused", 3, 1), running("idle", 3, 0), inventory("gpu-1", 3, 1))
		for _, id := range []string{"open", "refused", "idle", "gpu-1", "tenant"} {
			assert.Len(t, r.sim.CallsFor(id), 2, id)
		}
		assert.ElementsMatch(t, []string{"last/job/idle", "last/job/tenant"}, slices.DeleteFunc(r.storedKeys(), func(name string) bool { return !strings.HasPrefix(name, "last/") }))
	})
}

func TestResendWritesNothingForWhatIsOnItsWay(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("waiting", cvsim.Down())
		r.sendRepeatable(running("repeated", 1, 1))
		r.send(running("waiting", 1, 1))
		r.Disk.Broken.Store(true)
		keys, err := r.resend()
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"waiting"}}, keys)
	})
}

func TestResendThatCannotWorkSaysSo(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 1))
		r.Disk.Broken.Store(true)
		_, err := r.resend()
		require.ErrorContains(t, err, "storage")
		r.Disk.Broken.Store(false)
		pass(time.Minute)
		assert.Equal(t, 1, r.calls())
	})
}

func TestResendWorksWithoutStorage(t *testing.T) {
	onFakeClock(t, settings{"storage": nil}, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 1))
		_, err := r.resend()
		require.NoError(t, err)
		assert.Equal(t, 2, r.calls())
	})
}

func TestACorruptStoredRecordCostsNoOtherItsResend(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 1), running("torn", 1, 1))
		r.withFile(func(file storage.Client) { require.NoError(t, file.Set(t.Context(), "last/job/torn", []byte("{"))) })
		r.restart(nil)
		keys, err := r.resend()
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"a"}}, keys)
		assert.Len(t, r.logged("cannot be sent again"), 1)
	})
}

func TestACatchUpCausesACallOnlyIfItHasNews(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		catchUp := func(events ...record.Event) int {
			before := r.calls()
			for _, event := range events {
				r.send(asCatchUp(event))
			}
			return r.calls() - before
		}
		assert.Equal(t, 2, catchUp(running("a", 1, 1), inventory("gpu-1", 1, 1)))
		assert.Zero(t, catchUp(running("a", 2, 1), inventory("gpu-1", 2, 1)))
		assert.Equal(t, 2, catchUp(running("a", 3, 2), inventory("gpu-1", 3, 2)))
		assert.Equal(t, 2, catchUp(inCluster("east", running("a", 4, 2)), inCluster("east", inventory("gpu-1", 4, 2))))
	})
}

// forgetSums leaves the entries as format 1 may have them.
func (r *rig) forgetSums(names ...string) {
	r.withFile(func(file storage.Client) {
		for _, name := range names {
			value, err := file.Get(r.t.Context(), name)
			require.NoError(r.t, err)
			require.Contains(r.t, string(value), `"sums"`)
			require.NoError(r.t, file.Set(r.t.Context(), name, bytes.Replace(value, []byte(`"sums"`), []byte(`"unread"`), 1)))
		}
	})
}

func TestACatchUpIsComparedWithTheListOfAnEntryWithoutSums(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("same", 1, 1), running("grown", 1, 1))
		r.forgetSums("job/same", "job/grown")
		r.restart(nil)
		r.send(asCatchUp(running("same", 2, 1)), asCatchUp(running("grown", 2, 2)))
		assert.Equal(t, 3, r.calls())
		assert.Len(t, r.job("grown").Interfaces, 2)
	})
}

func TestACatchUpInADryRunHidesNoChange(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(inventory("gpu-1", 1, 1))
		r.forgetSums("node/gpu-1")
		r.restart(settings{"dry_run": true})
		r.send(inventory("gpu-1", 2, 2))
		r.send(asCatchUp(inventory("gpu-1", 3, 2)))
		r.restart(nil)
		assert.Len(t, r.sim.Nodes()["gpu-1"].Interfaces, 2)
	})
}

func TestSumsOfAnEarlierReleaseStillTellAResendFromNews(t *testing.T) {
	node := func(second int, change func(*record.Port)) record.Event {
		event := inventory("gpu-1", second, 2)
		event.Node.Interfaces[0].PCIAddress = "0000:3b:00.0"
		event.Node.Ports = []record.Port{{Name: "eth0", PCIAddress: "0000:3b:00.0", Switch: "leaf-7", SwitchPort: "Et1"}, {Name: "eth1"}}
		change(&event.Node.Ports[0])
		return event
	}
	same := func(*record.Port) {}
	for name, c := range map[string]struct {
		change func(*record.Port)
		calls  int
	}{
		"a resend":      {same, 1},
		"another cable": {func(port *record.Port) { port.SwitchPort = "Et2" }, 0},
		"a new detail":  {func(port *record.Port) { port.ChassisID = "chassis" }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.send(node(1, same))
				r.withFile(func(file storage.Client) {
					// This is how 0.2 summed the cables.
					cables := fnv.New64a()
					fmt.Fprintf(cables, "%q", []struct{ NIC, Switch, Port string }{{"eth0", "leaf-7", "Et1"}})
					value, err := file.Get(t.Context(), "node/gpu-1")
					require.NoError(t, err)
					value = regexp.MustCompile(`"cables":[^}]*`).ReplaceAll(value, fmt.Appendf(nil, `"cables":%d`, cables.Sum64()))
					require.NoError(t, file.Set(t.Context(), "node/gpu-1", value))
				})
				r.restart(nil)
				r.send(node(2, c.change))
				assert.Equal(t, 1+c.calls, r.calls())
				r.send(node(3, c.change))
				assert.Equal(t, 2+c.calls, r.calls(), "a resend")
				r.send(node(4, func(port *record.Port) {
					c.change(port)
					port.RDMADevice = "mlx5_0"
				}))
				assert.Equal(t, 2+c.calls, r.calls(), "another device")
			})
		})
	}
}
