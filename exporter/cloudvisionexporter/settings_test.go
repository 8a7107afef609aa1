package cloudvisionexporter

import (
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestAChangeOfSettingsSendsAgainWhatItConcerns(t *testing.T) {
	for name, c := range map[string]struct {
		change settings
		want   []string
	}{
		"nothing":                     {nil, nil},
		"the endpoint's spelling":     {settings{"endpoint": "https://cloudvision.invalid/"}, nil},
		"the endpoint":                {settings{"endpoint": "other.invalid"}, []string{"open", "idle", "gpu-1"}},
		"the location":                {settings{"location": "east"}, []string{"open", "idle", "gpu-1"}},
		"the allocation":              {settings{"allocation": "node"}, []string{"skipped"}},
		"the location and allocation": {settings{"location": "east", "allocation": "node"}, []string{"open", "idle", "gpu-1", "skipped"}},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.send(running("open", 1, 2), running("idle", 1, 1), running("skipped", 1, 0), finished("done", 1, 1), inventory("gpu-1", 1, 2), removed("gone", 1))
				r.send(running("idle", 2, 0))
				before, job, node := r.calls(), r.job("open"), r.sim.Nodes()["gpu-1"]
				r.restart(c.change)
				r.restart(c.change)
				assert.Equal(t, before+len(c.want), r.calls())
				for _, key := range c.want {
					assert.Len(t, r.sim.CallsFor(key), map[bool]int{true: 1, false: 2}[key == "skipped"], key)
				}
				if location, changed := c.change["location"].(string); changed {
					job.Location, node.Location = location, location
				}
				assert.Equal(t, job, r.job("open"), "a run keeps its list")
				assert.Equal(t, node, r.sim.Nodes()["gpu-1"])
			})
		})
	}
}

func TestACorrectedLocationReachesWhatWaitsAndQualifiedNames(t *testing.T) {
	onFakeClock(t, settings{"qualify_node_names": true}, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Down())
		r.send(finished("done", 1, 1), inventory("gpu-1", 1, 1), inCluster("north", running("elsewhere", 1, 1)))
		r.stop()
		r.sim.ClearFaults()
		r.restart(settings{"qualify_node_names": true, "location": "east"})
		assert.Equal(t, []string{"east", "north"}, []string{r.job("done").Location, r.job("elsewhere").Location})
		assert.Equal(t, []string{"east/gpu-1"}, slices.Collect(maps.Keys(r.sim.Nodes())))
	})
}

func TestAStateWithoutSettingsCountsAsUnchanged(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("open", 1, 1))
		r.withFile(func(file storage.Client) { require.NoError(t, file.Delete(t.Context(), "settings")) })
		r.restart(settings{"location": "east"})
		assert.Empty(t, r.logged(""))
		assert.Equal(t, 1, r.calls())
	})
}

func TestNewSettingsAreAskedOfTheProcessorUntilItHasAnswered(t *testing.T) {
	south := settings{"location": "south", "allocation": "node", "qualify_node_names": true}
	onFakeClock(t, settings{"qualify_node_names": true}, func(t *testing.T, r *rig) {
		assert.True(t, r.asksForCatchUp(), "the storage is new")
		r.sendRepeatable(running("open", 1, 1), running("skipped", 1, 0), inventory("gpu-1", 1, 1))
		r.restart(settings{"qualify_node_names": true})
		assert.False(t, r.asksForCatchUp())
		for range 2 {
			r.restart(south)
			assert.True(t, r.asksForCatchUp())
		}
		pass(time.Hour)
		assert.Equal(t, 2, r.calls())
		assert.Equal(t, "delivered, waiting outdated", states(r.explainJob("open")))
		assert.Contains(t, r.problems(), "outdated warning")

		r.sendRepeatable(asCatchUp(running("open", 2, 1)), asCatchUp(running("skipped", 2, 0)), asCatchUp(inventory("gpu-1", 2, 1)))
		assert.Equal(t, []string{"south", "south", "south"}, []string{r.job("open").Location, r.job("skipped").Location, r.sim.Nodes()["south/gpu-1"].Location})
		r.restart(south)
		assert.False(t, r.asksForCatchUp())
		assert.Equal(t, 5, r.calls())
		assert.NotContains(t, r.problems(), "outdated")
	})
}

func TestANodesOldNameDoesNotReplaceItsNewOne(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(inventory("gpu-1", 1, 1))
		r.restart(settings{"qualify_node_names": true})
		r.send(inventory("gpu-1", 2, 3))
		r.restart(settings{"qualify_node_names": true, "endpoint": "other.invalid"})
		assert.Equal(t, 3, r.calls())
		assert.Len(t, r.sim.Nodes()["west/gpu-1"].Interfaces, 3)
		assert.NotContains(t, r.problems(), "outdated")
	})
}

func TestNewSettingsSendWhatTheOldOnesHadRejected(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("grown", 1, 2))
		r.sim.SetFault(cvsim.Status(http.StatusBadRequest, 0))
		r.send(running("new", 1, 2), running("grown", 2, 5))
		r.stop()
		r.sim.ClearFaults()
		r.restart(settings{"endpoint": "other.invalid"})
		assert.Len(t, r.job("new").Interfaces, 2)
		assert.Len(t, r.job("grown").Interfaces, 5)
	})
}

func TestQualifiedNamesFollowTheLocationThroughADryRun(t *testing.T) {
	east := settings{"qualify_node_names": true, "allocation": "node", "location": "east"}
	onFakeClock(t, settings{"qualify_node_names": true, "allocation": "node"}, func(t *testing.T, r *rig) {
		r.send(inventory("gpu-1", 1, 1))
		r.sim.SetFault(cvsim.Down())
		r.send(finished("done", 1, 1))
		r.restart(settings{"qualify_node_names": true, "location": "east", "dry_run": true})
		r.send(removed("gpu-1", 5))
		r.sim.ClearFaults()
		r.restart(east)
		assert.Equal(t, []string{"east/gpu-1", "east/gpu-2"}, r.job("done").Nodes)
		assert.NotContains(t, r.sim.Nodes(), "east/gpu-1")
	})
}

func TestRecablingAloneCausesNoCall(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		cabled := func(second, nicCount int, port string) record.Event {
			event := inventory("gpu-1", second, nicCount)
			event.Node.Ports = []record.Port{{Name: event.Node.Interfaces[0].Name, Switch: "leaf-7", SwitchPort: port}}
			return event
		}
		r.sim.SetFault(cvsim.Down())
		r.send(inventory("gpu-1", 1, 1))
		r.send(cabled(2, 1, "Et1"))
		r.sim.ClearFaults()
		r.restart(nil)
		require.Contains(t, r.sim.Nodes(), "gpu-1", "what waited is still sent")
		before := r.calls()

		r.send(cabled(3, 1, "Et2"))
		assert.Equal(t, before, r.calls())
		r.send(cabled(4, 1, "Et2"))
		assert.Equal(t, before+1, r.calls(), "a refresh")
		r.send(cabled(5, 2, "Et3"))
		assert.Equal(t, before+2, r.calls(), "another NIC too")
		r.send(cabled(6, 2, "Et4"))
		r.restart(settings{"location": "east"})
		assert.Equal(t, "east", r.sim.Nodes()["gpu-1"].Location)
	})
}
