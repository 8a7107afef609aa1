package cloudvisionexporter

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// answerer gives the exporter as fabric_api has it.
func (r *rig) answerer() fabricapi.Answerer {
	return testhost.Registered(r.t, r.Host, component.NewID(metadata.Type))
}

func (r *rig) explainJob(id string) []fabricapi.Step {
	return r.answerer().Stage.Explain(r.t.Context(), fabricapi.Subject{Type: fabricapi.SubjectJob, RunID: id})
}

func (r *rig) explainNode(cluster, name string) []fabricapi.Step {
	return r.answerer().Stage.Explain(r.t.Context(), fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: cluster, Name: name})
}

func (r *rig) find(name string) []fabricapi.Subject {
	subjects, err := r.answerer().Stage.Find(r.t.Context(), fabricapi.ParseName(name))
	require.NoError(r.t, err)
	return subjects
}

// states gives each step's state and reason.
func states(steps []fabricapi.Step) string {
	texts := make([]string, len(steps))
	for i, step := range steps {
		texts[i] = strings.TrimSpace(string(step.State) + " " + step.Reason)
	}
	return strings.Join(texts, ", ")
}

func refusal(message string) cvsim.Fault {
	return cvsim.Reply(http.StatusBadRequest, nil, `{"code":3,"message":"`+message+`"}`)
}

func TestExplanationsOutliveARestart(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		unresolved := func(job *record.Job) { job.UnresolvedNICs = 1 }
		r.sim.SetKeyFault("refused", refusal("bad name, with "+testToken))
		r.sim.SetKeyFault("refused finish", refusal("bad end"))
		pass(time.Minute)
		r.send(running("open", 1, 2), finished("done", 1, 1), running("no NIC", 1, 0), finished("unresolved", 1, 0, unresolved),
			running("refused", 1, 1), finished("refused finish", 1, 1), finished("huge", 1, 60_000), running("idle", 1, 1), running("late", 1, 0))
		pass(time.Minute)
		r.send(running("idle", 2, 0), running("late", 2, 1))
		before := map[string][]fabricapi.Step{}
		for id, want := range map[string]struct{ states, detail string }{
			"open":           {"delivered", "running (interfaces: 2)"},
			"done":           {"delivered", "its finish"},
			"no NIC":         {"skipped no_fabric_nic", "no fabric NIC"},
			"unresolved":     {"skipped unresolved_nics", "usable MAC"},
			"refused":        {"refused", "HTTP 400: bad name, with [REDACTED]"},
			"refused finish": {"refused", "its finish: HTTP 400: bad end"},
			"huge":           {"refused, delivered incomplete_list", "larger than max"},
			"idle":           {"delivered, skipped no_fabric_nic", "running (interfaces: 1)"},
		} {
			steps := r.explainJob(id)
			before[id] = steps
			assert.Equal(t, want.states, states(steps), id)
			assert.Contains(t, steps[0].Detail, want.detail, id)
			assert.Equal(t, at(60), steps[0].Since, id)
			assert.Equal(t, len(steps) == 1 && want.states != "delivered", steps[0].Fix != "", id)
		}
		assert.Equal(t, "delivered", states(r.explainJob("late")))
		assert.Equal(t, "not_seen", states(r.explainJob("other")))
		assert.Empty(t, r.explainJob(""))

		r.restart(nil)
		for id, steps := range before {
			assert.Equal(t, steps, r.explainJob(id), id)
		}
		r.sim.ClearFaults()
		r.send(running("refused", 3, 1), finished("refused finish", 3, 1))
		assert.Equal(t, "delivered", states(r.explainJob("refused")))
		assert.Equal(t, "delivered", states(r.explainJob("refused finish")))
		r.withFile(func(file storage.Client) {
			value, err := file.Get(t.Context(), "gone/job/done")
			require.NoError(t, err)
			assert.Equal(t, `946684860 {"t":946684801000000000,"l":"interfaces"}`, string(value), "a delivered job costs nothing more")
		})
	})
}

func TestExplainSaysWhatHoldsAKeyBack(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Slow(time.Second))
		r.sim.SetToken("another")
		r.send(running("a", 1, 1))
		assert.Equal(t, "held_back queued", states(r.explainJob("a")))
		pass(2 * time.Second)
		steps := r.explainJob("a")
		require.Equal(t, "held_back setup_error", states(steps))
		assert.Contains(t, steps[0].Detail, "HTTP 401")
		assert.Contains(t, steps[0].Fix, "does not accept the token")
		assert.True(t, steps[0].Since.Equal(at(0)) && steps[0].Until.Equal(at(31)), steps[0])

		r.sim.SetFault(cvsim.Down())
		r.restart(nil)
		assert.Equal(t, "held_back retry", states(r.explainJob("a")))
		r.send(manyJobs(failuresBeforeHold)...)
		r.send(running("never tried", 1, 1))
		require.Empty(t, r.sim.CallsFor("never tried"))
		steps = r.explainJob("never tried")
		require.Equal(t, "held_back retry", states(steps))
		assert.Contains(t, steps[0].Detail, "dropped the connection")
		assert.Zero(t, steps[0].Until)
	})
}

func TestExplainStateOfTheFirstRelease(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		const times = `{"time":"2000-01-01T00:00:00Z","since":"2000-01-01T00:00:00Z"`
		r.withFile(func(file storage.Client) {
			require.NoError(t, file.Set(t.Context(), "format_version", []byte("1")))
			for name, fields := range map[string]string{
				"job/open": `,"list":"nodes","accepted":{"nodes":["n"]}`, "job/done": `,"final":true,"list":"nodes","accepted":{"nodes":["n"]}`,
				"job/skipped": `,"skipped":true`, "job/skipped finish": `,"final":true,"skipped":true`,
				"job/refused": `,"list":"nodes"`, "job/refused finish": `,"final":true,"list":"nodes"`, "node/n": "",
			} {
				require.NoError(t, file.Set(t.Context(), name, []byte(times+fields+"}")))
			}
		})
		r.restart(nil)
		for id, want := range map[string]string{
			"open": "delivered", "done": "delivered", "skipped": "skipped no_list", "skipped finish": "skipped no_list", "refused": "refused", "refused finish": "refused",
		} {
			assert.Equal(t, want, states(r.explainJob(id)), id)
		}
		assert.Zero(t, r.explainJob("open")[0].Since)
		assert.Equal(t, "delivered", states(r.explainNode("", "n")))
		r.send(running("skipped", 1, 0))
		assert.Equal(t, "skipped no_fabric_nic", states(r.explainJob("skipped")))
	})
}

func TestExplainInADryRun(t *testing.T) {
	onFakeClock(t, settings{"dry_run": true}, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 1), running("no NIC", 1, 0), finished("done", 1, 1))
		assert.Equal(t, "skipped dry_run", states(r.explainJob("done")))
		r.restart(settings{"dry_run": true})
		assert.Equal(t, "skipped dry_run", states(r.explainJob("a")))
		assert.Equal(t, "skipped no_fabric_nic, skipped dry_run", states(r.explainJob("no NIC")))
		assert.Equal(t, "not_seen, skipped dry_run", states(r.explainJob("other")))
	})
}

func TestNodesOfSeveralClusters(t *testing.T) {
	onFakeClock(t, settings{"qualify_node_names": true}, func(t *testing.T, r *rig) {
		r.send(inventory("gpu-1", 1, 1), inCluster("north", inventory("gpu-1", 1, 1)), inCluster("east", removed("gpu-1", 1)))
		var clusters []string
		for _, subject := range r.find("gpu-1") {
			clusters = append(clusters, subject.Cluster)
		}
		assert.Equal(t, []string{"", "east", "north"}, clusters)
		assert.Contains(t, r.explainNode("", "gpu-1")[0].Detail, "its inventory")
		assert.Contains(t, r.explainNode("east", "gpu-1")[0].Detail, "its removal")
		assert.Equal(t, "not_seen", states(r.explainNode("south", "gpu-1")))
	})
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(inCluster("east", inventory("gpu-1", 1, 1)), inCluster("north", inventory("gpu-1", 2, 1)))
		assert.Equal(t, "skipped other_cluster", states(r.explainNode("east", "gpu-1")))
		assert.Equal(t, "delivered", states(r.explainNode("north", "gpu-1")))
	})
}

func TestFind(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 0), finished("done", 1, 1), inventory("gpu-1", 1, 1))
		r.restart(settings{"allocation": "node"})
		for _, name := range []string{"a", "train", "ml/train"} {
			assert.Equal(t, []fabricapi.Subject{{Type: fabricapi.SubjectJob, Namespace: "ml", Name: "train", RunID: "a"}}, r.find(name), name)
		}
		assert.Equal(t, []fabricapi.Subject{{Type: fabricapi.SubjectJob, Name: "done", RunID: "done"}}, r.find("done"))
		assert.Equal(t, []fabricapi.Subject{{Type: fabricapi.SubjectNode, Name: "gpu-1"}}, r.find("gpu-1"))
		assert.Empty(t, r.find("other/train"))
		assert.ElementsMatch(t, []string{"ml/train", "gpu-1"}, r.answerer().Stage.Names(t.Context()))
	})
}
