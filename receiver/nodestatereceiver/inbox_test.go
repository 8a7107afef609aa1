package nodestatereceiver

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/nodetest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadatatest"
)

// site is a receiver of `source: otlp` without its port, on a fake clock. The test plays the agents.
type site struct {
	*rig
	host    *testhost.Host
	inbox   *inbox
	answers *answerer
	stop    func()
}

// withSite starts from gpu-1 and gpu-2, which have reported, and a remove_after of one hour.
func withSite(t *testing.T, test func(s *site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &site{rig: &rig{t: t}, host: testhost.New()}
		s.start()
		defer func() { s.stop() }()
		assert.ElementsMatch(t, []string{"gpu-1: otlp/rail0", "gpu-2: otlp/rail0"}, s.hear(time.Minute, "gpu-1", "gpu-2"))
		test(s)
	})
}

func (s *site) start() {
	config, settings := createDefaultConfig().(*Config), metadatatest.NewSettings(componenttest.NewTelemetry())
	config.Source, config.OTLP.RemoveAfter = sourceOTLP, time.Hour
	telemetry, err := newTelemetry(settings)
	require.NoError(s.t, err)
	store, err := statestore.Open(s.t.Context(), s.host, testhost.DiskID(), statestore.Owner{Kind: component.KindReceiver, Logger: settings.Logger})
	require.NoError(s.t, err)
	s.cache = newCache(config, telemetry)
	health := newHealthCache(settings.Logger)
	s.inbox, err = loadInbox(s.t.Context(), store, s.cache, health, settings.Logger)
	require.NoError(s.t, err)
	s.source = newObservations(s.cache, health, settings, &s.sink)
	s.answers = &answerer{cache: s.cache, health: health, feed: &agentServer{inbox: s.inbox}}
	s.inbox.replay()

	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.source.queue.Run(ctx) })
	running.Go(func() { s.inbox.sweepUntilDone(ctx) })
	s.stop = func() {
		cancel()
		running.Wait()
		assert.NoError(s.t, s.inbox.close(s.t.Context()))
	}
}

func (s *site) restart() {
	s.stop()
	s.start()
}

func agentReport(node, nic string) *record.AgentReport {
	return &record.AgentReport{Node: node, Interfaces: []interfacestate.Interface{{NIC: interfacestate.NIC{Name: nic, MAC: "02:00:00:00:00:01"}, Link: "up"}}}
}

// hear has the nodes report once a minute for that long, and gives the snapshots and markers that were sent.
func (s *site) hear(duration time.Duration, nodes ...string) (sent []string) {
	for ; duration > 0; duration -= time.Minute {
		for _, node := range nodes {
			require.NoError(s.t, s.inbox.take(s.t.Context(), agentReport(node, "rail0")))
		}
		for _, observation := range s.take(min(duration, time.Minute)) {
			sent = append(sent, nodetest.Summary(observation))
		}
	}
	return sent
}

func (s *site) checkNamed(name string) fabricapi.Check {
	checks := s.answers.Check(s.t.Context())
	i := slices.IndexFunc(checks, func(check fabricapi.Check) bool { return check.Name == name })
	require.GreaterOrEqual(s.t, i, 0, "%s is not among %v", name, checks)
	return checks[i]
}

func TestAHeartbeatCostsNoWriteAndNoSnapshot(t *testing.T) {
	withSite(t, func(s *site) {
		writes := s.host.Disk.Batches.Load()
		assert.Empty(s.t, s.hear(time.Second, "gpu-1", "gpu-2"))
		assert.Equal(s.t, writes, s.host.Disk.Batches.Load())
		assert.Equal(s.t, fabricapi.OK, s.checkNamed("agents").Status)
		assert.Equal(s.t, fabricapi.OK, s.checkNamed("inventories").Status)
	})
}

func TestWhatWasAcknowledgedIsSentAfterARestart(t *testing.T) {
	withSite(t, func(s *site) {
		report := agentReport("gpu-1", "rail1")
		report.Health = &porthealth.Report{Time: time.Now().UTC()}
		require.NoError(s.t, s.inbox.take(s.t.Context(), report))
		s.restart()
		var nodes []string
		var healths []record.Health
		for _, observation := range s.take(time.Second) {
			if observation.Health != nil {
				healths = append(healths, *observation.Health)
			} else {
				nodes = append(nodes, nodetest.Summary(observation))
			}
		}
		assert.ElementsMatch(s.t, []string{"gpu-1: otlp/rail1", "gpu-2: otlp/rail0"}, nodes)
		assert.Equal(s.t, []record.Health{{Node: "gpu-1", Report: report.Health}}, healths)
	})
}

func TestWhenTheNodesAreVouchedFor(t *testing.T) {
	for name, test := range map[string]func(s *site){
		"after a restart, once every agent has reported": func(s *site) {
			s.restart()
			assert.False(s.t, s.newestWatermark(time.Hour).Open)
			s.hear(time.Second, "gpu-1")
			assert.False(s.t, s.newestWatermark(0).Open)
			assert.NotEmpty(s.t, s.OutOfStep(s.t.Context()))
			caughtUp := time.Now()
			s.hear(time.Second, "gpu-2")
			assert.WithinRange(s.t, s.newestWatermark(0).Since, caughtUp, time.Now())
		},
		"after a restart, once an agent that has died has had its chance": func(s *site) {
			s.restart()
			s.hear(time.Minute, "gpu-1")
			assert.False(s.t, s.newestWatermark(0).Open)
			s.hear(time.Minute, "gpu-1")
			assert.True(s.t, s.newestWatermark(0).Open)
		},
		"after a restart, without a wait for a node that was long silent": func(s *site) {
			s.hear(10*time.Minute, "gpu-1")
			s.restart()
			s.hear(time.Second, "gpu-1")
			assert.True(s.t, s.newestWatermark(0).Open)
		},
		"not from when the last agent was heard, if all are silent": func(s *site) {
			lastHeard := time.Now()
			s.hear(time.Second, "gpu-1")
			mark := s.newestWatermark(4 * time.Minute)
			assert.False(s.t, mark.Open)
			assert.Equal(s.t, lastHeard.UTC(), mark.Until)
			assert.Equal(s.t, fabricapi.Failed, s.checkNamed("agents").Status)
			s.hear(time.Second, "gpu-1")
			assert.False(s.t, s.newestWatermark(0).Open)
			s.hear(time.Second, "gpu-2")
			assert.True(s.t, s.newestWatermark(0).Open)
		},
		"not while a report cannot be stored": func(s *site) {
			s.host.Disk.Broken.Store(true)
			assert.Error(s.t, s.inbox.take(s.t.Context(), agentReport("gpu-1", "rail1")))
			assert.Empty(s.t, s.hear(30*time.Second, "gpu-2"))
			assert.False(s.t, s.newestWatermark(0).Open)
			assert.Equal(s.t, fabricapi.Failed, s.checkNamed("storage").Status)
			s.host.Disk.Broken.Store(false)
			require.NoError(s.t, s.inbox.take(s.t.Context(), agentReport("gpu-1", "rail1")))
			s.sends("gpu-1: otlp/rail1")
			assert.True(s.t, s.newestWatermark(0).Open)
		},
	} {
		t.Run(name, func(t *testing.T) { withSite(t, test) })
	}
}

func TestASilentNodeIsNamedAndThenNotMeasured(t *testing.T) {
	withSite(t, func(s *site) {
		report := agentReport("gpu-2", "rail0")
		report.Health = &porthealth.Report{Time: time.Now().UTC()}
		require.NoError(s.t, s.inbox.take(s.t.Context(), report))
		s.take(time.Second)
		s.hear(2*time.Minute, "gpu-1")
		assert.Equal(s.t, fabricapi.OK, s.checkNamed("agents").Status)
		s.hear(2*time.Minute, "gpu-1")
		assert.Equal(s.t, []string{"gpu-2"}, s.checkNamed("agents").Names)
		steps := s.answers.Explain(s.t.Context(), fabricapi.Subject{Type: fabricapi.SubjectNode, Name: "gpu-2"})
		assert.Equal(s.t, "agent_silent", steps[len(steps)-1].Reason)
		assert.NotContains(s.t, s.checkNamed("port_health").Names, "gpu-2")
		s.hear(porthealth.Overdue, "gpu-1")
		assert.Contains(s.t, s.checkNamed("port_health").Names, "gpu-2")
		assert.True(s.t, s.newestWatermark(0).Open, "one node must not put the others in doubt")
	})
}

func TestWhenANodeIsRemoved(t *testing.T) {
	const removal = "gpu-2: StateGone NodeGone"
	for name, test := range map[string]func(s *site){
		"after remove_after, over restarts": func(s *site) {
			assert.Empty(s.t, s.hear(40*time.Minute, "gpu-1"))
			s.restart()
			assert.NotContains(s.t, s.hear(20*time.Minute, "gpu-1"), removal)
			assert.Contains(s.t, s.hear(5*time.Minute, "gpu-1"), removal)
			s.restart()
			assert.ElementsMatch(s.t, []string{"gpu-1: otlp/rail0", "node_states: gpu-1", "nodes: gpu-1"}, s.hear(time.Minute, "gpu-1"))
		},
		"not if it reports in between": func(s *site) {
			s.hear(50*time.Minute, "gpu-1")
			s.hear(time.Minute, "gpu-1", "gpu-2")
			assert.NotContains(s.t, s.hear(50*time.Minute, "gpu-1"), removal)
		},
		"not for an outage of the network": func(s *site) {
			assert.Empty(s.t, s.hear(3*time.Hour))
			assert.Empty(s.t, s.hear(50*time.Minute, "gpu-1"))
		},
		"not for an outage of the collector": func(s *site) {
			s.stop()
			time.Sleep(3 * time.Hour)
			s.start()
			assert.NotContains(s.t, s.hear(50*time.Minute, "gpu-1"), removal)
		},
		"not for lost storage, until that has listened for remove_after": func(s *site) {
			s.host = testhost.New()
			s.restart()
			assert.Equal(s.t, []string{"gpu-1: otlp/rail0"}, s.hear(59*time.Minute, "gpu-1"))
			assert.ElementsMatch(s.t, []string{"node_states: gpu-1", "nodes: gpu-1"}, s.hear(2*time.Minute, "gpu-1"))
		},
	} {
		t.Run(name, func(t *testing.T) { withSite(t, test) })
	}
}

func TestABadReportOnHealthSpoilsNoInventory(t *testing.T) {
	for want, health := range map[string]*porthealth.Report{"it has no time": {}, "its time is in the future": {Time: time.Now()}} {
		withSite(t, func(s *site) {
			report := agentReport("gpu-1", "rail1")
			report.Health = health
			require.NoError(s.t, s.inbox.take(s.t.Context(), report))
			s.sends("gpu-1: otlp/rail1")
			assert.Contains(s.t, fmt.Sprint(s.answers.Check(s.t.Context())), "gpu-1 ("+want)
		})
	}
}

func TestAnAgentThatNoLongerWatchesItsPortsHasStopped(t *testing.T) {
	withSite(t, func(s *site) {
		report := agentReport("gpu-1", "rail0")
		report.Health = &porthealth.Report{Time: time.Now().UTC()}
		require.NoError(s.t, s.inbox.take(s.t.Context(), report))
		s.take(time.Second)
		require.NoError(s.t, s.inbox.take(s.t.Context(), agentReport("gpu-1", "rail0")))
		sent := s.take(time.Second)
		require.Len(s.t, sent, 1)
		assert.True(s.t, sent[0].Health.Report.Stopped)
	})
}

func TestAReportFromAClockThatWasBehindIsNeverTrusted(t *testing.T) {
	withSite(t, func(s *site) {
		report := agentReport("gpu-1", "rail0")
		periods := func(at time.Time, behind bool) []porthealth.Period {
			report.ClockBehind = behind
			report.Health = &porthealth.Report{Time: at, Ports: []porthealth.Port{{Name: "rail0", Periods: []porthealth.Period{{Since: at, Until: at}}}}}
			require.NoError(s.t, s.inbox.take(s.t.Context(), report))
			return s.take(time.Second)[0].Health.Report.Ports[0].Periods
		}
		early := time.Now().Add(-5 * time.Minute).UTC()
		late, later := early.Add(time.Minute), early.Add(2*time.Minute)
		untrusted := []porthealth.Period{{Since: early, Until: early, Problem: porthealth.ClockBehind}}
		assert.Equal(s.t, untrusted, periods(early, true))
		assert.Equal(s.t, untrusted, periods(early, false), "the clock is right, but the report is the same")
		wasBehind := porthealth.Period{Since: early, Until: late, Problem: porthealth.ClockBehind}
		assert.Equal(s.t, []porthealth.Period{wasBehind, {Since: late, Until: late}}, periods(late, false), "a report that is only late")
		assert.Equal(s.t, []porthealth.Period{wasBehind, {Since: later, Until: later}}, periods(later, false), "a history may have missed the others")
	})
}

func TestTheNumberOfNodesIsBounded(t *testing.T) {
	withSite(t, func(s *site) {
		for n := len(s.inbox.digests); n < maxAgents; n++ {
			s.inbox.digests[fmt.Sprint(n)] = [32]byte{}
		}
		assert.ErrorContains(s.t, s.inbox.take(s.t.Context(), agentReport("gpu-3", "rail0")), "takes no more")
		assert.NoError(s.t, s.inbox.take(s.t.Context(), agentReport("gpu-1", "rail1")))
	})
}
