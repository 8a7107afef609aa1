package lifecycleprocessor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadata"
)

func (r *rig) answerer() *answerer {
	return testhost.Registered(r.t, r.Host, component.NewID(metadata.Type)).Stage.(*answerer)
}

// explain gives the steps in short.
func (r *rig) explain(subject fabricapi.Subject) string {
	var words []string
	for _, step := range r.answerer().Explain(r.t.Context(), subject) {
		require.NotEmpty(r.t, step.Detail)
		word := strings.TrimSpace(fmt.Sprint(step.State, " ", step.Reason))
		if !step.Until.IsZero() {
			word += " for " + time.Until(step.Until).String()
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

func TestExplainAJob(t *testing.T) {
	with := func(change func(*record.JobSnapshot)) record.Observation { return changed(job("j", "a", "b"), change) }
	pending := func(s *record.JobSnapshot) {
		s.Pods[1] = record.Pod{UID: "late", Phase: record.PodPending, Problem: record.Problem{Reason: record.Unschedulable}}
	}
	ended := func(s *record.JobSnapshot) { s.Pods[0].Phase, s.Pods[1].Phase = record.PodFailed, record.PodFailed }
	for name, c := range map[string]struct {
		play func(r *rig)
		want string
	}{
		"never seen":    {func(*rig) {}, "not_seen"},
		"no pod yet":    {func(r *rig) { r.send(job("j")) }, "waiting no_running_pod"},
		"queued":        {func(r *rig) { r.send(changed(job("j"), func(s *record.JobSnapshot) { s.Status.Suspended = true })) }, "waiting suspended"},
		"over, unrun":   {func(r *rig) { r.send(changed(job("j"), completed)) }, "skipped no_run"},
		"a pending pod": {func(r *rig) { r.send(with(pending)) }, "waiting pending_timeout for 10m0s, blocked unschedulable"},
		"running":       {func(r *rig) { r.send(job("j", "a", "b")) }, "reported"},
		"changing":      {func(r *rig) { r.send(job("j", "a"), job("j", "a", "b")) }, "reported, waiting stability_delay for 10s"},
		"idle":          {func(r *rig) { r.send(job("j", "a", "b"), with(ended)) }, "reported, waiting idle_timeout for 5m0s"},
		"released":      {func(r *rig) { r.send(job("j", "a", "b"), with(ended)); pass(time.Hour) }, "reported, waiting released"},
		"refused":       {func(r *rig) { r.refusing("j"); r.send(job("j", "a")) }, "reported, held_back next_component"},
		"unheard of":    {func(r *rig) { r.send(job("j", "a")); r.restart() }, "reported, waiting no_snapshot"},
		"only on disk":  {func(r *rig) { r.send(job("j", "a")); r.send(jobMarker(batchJob(), "ml")); r.restart() }, "reported"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, r *rig) {
				c.play(r)
				assert.Equal(t, c.want, r.explain(fabricapi.Subject{Type: fabricapi.SubjectJob, JobKey: "j"}))
			})
		})
	}
}

func TestExplainANode(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		subject := fabricapi.Subject{Type: fabricapi.SubjectNode, Name: "a"}
		r.send(node("a"))
		assert.Equal(t, "reported", r.explain(subject))
		r.restart()
		assert.Equal(t, "reported, waiting no_snapshot", r.explain(subject))
		r.send(nodeMarker(record.SubjectNodeStates, "net"))
		assert.Equal(t, "reported, waiting node_grace_period for 30m0s", r.explain(subject))
	})
}

func TestOpenRunsAndResend(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("running", "a"), job("coming"), job("over", "b"), changed(job("over", "b"), completed), node("a"))
		r.expect("running running [a]", "over running [b]", "over completed [b]", "a has 1")
		assert.ElementsMatch(t, []string{"running", "coming"}, r.answerer().OpenRuns())

		keys, err := r.answerer().Resend(t.Context())
		require.NoError(t, err)
		assert.Equal(t, fabricapi.Keys{Runs: []string{"running"}, Nodes: []string{"a"}}, keys)
		r.expect("running running [a]", "a has 1")

		r.refusing("running")
		r.send(changed(job("running", "a"), completed))
		assert.ElementsMatch(t, []string{"running", "coming"}, r.answerer().OpenRuns(), "its finish has not been passed on")
	})
}

// resendOnlyTheNode leaves a resend half done, as the job has not been observed since the restart.
func (r *rig) resendOnlyTheNode() {
	r.t.Helper()
	r.send(job("j", "a"), node("a"))
	r.expect("j running [a]", "a has 1")
	pass(time.Minute)
	r.restart()
	_, err := r.answerer().Resend(r.t.Context())
	require.NoError(r.t, err)
	r.send(node("a"))
	r.expect("a has 1")
}

func TestARepeatOfEverythingOutlastsARestart(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.config.Holdings = false // A history needs the repeat to begin again, which has a test of its own.
		r.restart()
		r.resendOnlyTheNode()
		for _, want := range [][]string{{"j running [a]"}, nil} {
			r.restart()
			r.send(job("j", "a"), node("a"))
			r.expect(want...)
		}
	})
}

func TestOnlyARepeatForAHistoryAloneIsMarkedAsNoNews(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		marked := func() bool {
			r.restart()
			r.send(job("j", "a"))
			r.expect("j running [a]")
			event, _, err := record.ReadStateChange(nil, r.taken()[r.read-1])
			require.NoError(t, err)
			return event.CatchUp
		}
		ask := func(alsoResend bool) {
			pass(time.Minute)
			r.restart()
			if alsoResend {
				_, err := r.answerer().Resend(t.Context())
				require.NoError(t, err)
			}
			r.link.AskForCatchUp()
		}
		assert.False(t, marked())
		ask(false)
		assert.True(t, marked())
		ask(true)
		assert.False(t, marked())
	})
}

func TestAnExporterThatAsksBeforeTheProcessorStartsGetsItsCatchUp(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("j", "a"), node("a"))
		r.expect("j running [a]", "a has 1")
		r.stop()
		r.link.AskForCatchUp()
		require.NoError(t, r.start())
		r.send(job("j", "a"), node("a"))
		r.expect("j running [a]", "a has 1")
	})
}

func TestAResendFollowsAChangeOfCables(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(node("a"))
		r.expect("a has 1")
		r.restart()
		_, err := r.answerer().Resend(t.Context())
		require.NoError(t, err)
		recabled := node("a")
		recabled.Node.Ports = []record.Port{{Name: "eth0", MAC: mac.Addr{2, 1}, Switch: "leaf-7", SwitchPort: "Et1"}}
		r.send(recabled)
		r.expect("a has 1", "a has 1")
	})
}

func TestCheck(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		check := func() (results []string) {
			for _, check := range r.answerer().Check(t.Context()) {
				results = append(results, fmt.Sprint(check.Name, " ", check.Status))
			}
			return results
		}
		attached := func(node string) record.Observation {
			return record.Observation{Attached: &record.Attached{Node: node, MACs: mac.Set{{2, node[0]}}}}
		}
		r.send(job("j", "a"), attached("a"))
		assert.Equal(t, []string{"storage ok", "job_nics not_verified"}, check())
		r.send(node("b"), attached("c"))
		assert.Equal(t, []string{"storage ok", "job_nics failed"}, check())
		inventory := node("a")
		r.send(inventory)
		assert.Equal(t, []string{"storage ok", "job_nics warning"}, check())
		inventory.Node.Ports = []record.Port{{Name: "rail0", MAC: mac.Addr{2, 'r'}}}
		for master, want := range map[string]string{"rail0.100": "job_nics ok", "br0": "job_nics warning"} {
			macvlan := attached("a")
			macvlan.Attached.Masters = map[mac.Addr]string{{2, 'a'}: master}
			r.send(inventory, macvlan)
			assert.Equal(t, []string{"storage ok", want}, check(), master)
		}
		inventory.Node.Interfaces[0].MAC = mac.Addr{2, 'a'}
		r.send(inventory)
		assert.Equal(t, []string{"storage ok", "job_nics ok"}, check(), "no job holds the NIC on c")

		r.restart()
		r.send(jobMarker(batchJob(), "other"))
		assert.Equal(t, []string{"storage ok", "job_nics ok", "open_runs warning"}, check())
	})
}
