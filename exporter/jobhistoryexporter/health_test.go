package jobhistoryexporter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// reportAt is of a node whose port rail0 has been measured from minute 0 on.
func reportAt(at, node int, episodes ...porthealth.Episode) record.Event {
	return record.Event{Name: record.NodeHealth, Time: minute(at), Source: "source-1", Health: &record.Health{Node: gpu(node), Report: &porthealth.Report{
		Time: minute(at), Episodes: episodes, Ports: []porthealth.Port{{Name: "rail0", Periods: []porthealth.Period{{Since: minute(0), Until: minute(at)}}}},
	}}}
}

func flap(port string, since, until int, open bool) porthealth.Episode {
	return porthealth.Episode{Port: port, Kind: porthealth.LinkDown, Since: minute(since), Until: minute(until), Open: open, Amount: int64(until - since)}
}

func (r *rig) diagnose(name string) fabricapi.JobDiagnosis {
	r.t.Helper()
	answer, err := r.Diagnose(r.t.Context(), fabricapi.Query{Names: []string{name}})
	require.NoError(r.t, err)
	return answer.Jobs[0]
}

func TestReportsMayComeTwiceAndOutOfOrder(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		job := newJob("llama", 0).holding(pf(1, 0))
		r.send(nodeAt(0, 1), job.started(0))
		opened, grown, closed := reportAt(2, 1, flap("rail0", 1, 2, true)), reportAt(3, 1, flap("rail0", 1, 3, true)), reportAt(5, 1, flap("rail0", 1, 4, false))
		r.send(opened, opened, closed, grown, closed, reportAt(15, 1, flap("rail0", 1, 4, false)), opened)
		assert.Equal(t, []int{1, 1}, []int{r.rows("episodes"), r.rows("port_periods")})
		got := r.diagnose("llama").Suspects
		require.Len(t, got, 1)
		assert.Equal(t, "the link went down 3 times, between 1 and 4", got[0].Episode.Text(func(at time.Time) string { return fmt.Sprint(at.Minute()) }))
	})
}

func TestALaterReportSaysWhenAClockWasBehind(t *testing.T) {
	withReports(t, func(t *testing.T, r *rig, _ *sender) {
		report := reportAt(6, 1)
		port := &report.Health.Report.Ports[0]
		port.Periods = []porthealth.Period{{Since: minute(2), Until: minute(4), Problem: porthealth.ClockBehind}, port.Periods[0]}
		r.send(reportAt(2, 1), report)
		want := fabricapi.Unmeasured{Reason: porthealth.ClockBehind, From: minute(2), Until: minute(4).Add(time.Second), Ports: []string{"gpu-1/rail0"}}
		assert.Equal(t, []fabricapi.Unmeasured{want}, r.diagnose("llama").Unmeasured)
	})
}

func TestAStormEvictsNoJob(t *testing.T) {
	withRig(t, settings{"max_size_mib": 2 * smallMiB, "max_health_size_mib": 1}, func(t *testing.T, r *rig) {
		const minutes, nodes = 40, 5
		job := newJob("llama", 0).holding(pf(1, 0))
		r.send(nodeAt(0, 1), job.started(0), job.finished(2, 2), reportAt(2, 1, flap("rail0", 1, 2, false)))
		require.Equal(t, fabricapi.VerdictSuspect, r.diagnose("llama").Verdict)
		for at := 3; at < minutes; at++ {
			var episodes []porthealth.Episode
			for port := range porthealth.MaxEpisodes {
				episodes = append(episodes, flap(fmt.Sprint("a-port-with-a-long-name-", port), at-1, at, false))
			}
			for node := range nodes {
				r.send(reportAt(at, node+2, episodes...))
			}
		}
		sleepUntil(minute(minutes + 5))
		assert.InDelta(t, 3000, r.rows("episodes"), 500, "of some 24,000")
		assert.Equal(t, []string{"id-llama"}, r.holders("gpu-1", minute(1)))
		assert.True(t, r.known(minute(1)))
		got := r.diagnose("llama")
		assert.Equal(t, fabricapi.VerdictNotKnown, got.Verdict, "a port whose episode is removed does not become clean")
		assert.Equal(t, "the episodes of that time have been removed", got.Unmeasured[0].Reason)
	})
}

func TestHealthIsKeptForTheRetention(t *testing.T) {
	withRig(t, settings{"retention": "1h"}, func(t *testing.T, r *rig) {
		r.send(reportAt(5, 1, flap("rail0", 1, 2, false), flap("rail0", 4, 5, true)))
		sleepUntil(minute(50))
		assert.Equal(t, 2, r.rows("episodes"))
		sleepUntil(minute(300))
		assert.Zero(t, r.rows("episodes")+r.rows("port_periods")+r.rows("health_reports"))
		assert.Equal(t, 1, r.rows("health_budget WHERE bytes = 0"))
	})
}

func TestAPortThatNoInventoryHasIsHeldWhileAnyOfItsNodeIs(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, narrowed, report := newSender(r), nodeAt(2, 1), reportAt(6, 1, flap("efa0", 3, 4, false))
		narrowed.Node.Ports = narrowed.Node.Ports[:2]
		report.Health.Report.Ports[0].Name, report.Health.Report.Ports[0].RDMAOnly = "efa0", true
		s.send(nodeAt(0, 1), newJob("llama", 0).holdings(0, podOn("llama-0", 0, vf(1, 5, 0))), narrowed)
		s.runUntil(6)
		r.send(report)
		for range 50 {
			require.Equal(t, fabricapi.VerdictSuspect, r.diagnose("llama").Verdict)
		}
	})
}

func TestJobsOfTwoClustersShareASwitchButNoNode(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		for _, cluster := range []string{"west", "east"} {
			r.send(in(cluster, recabled(nodeAt(0, 1), "leaf-0"+domain, cluster), newJob(cluster, 0).holding(pf(1, 0)).started(0))...)
		}
		r.send(in("west", reportAt(5, 1, flap("rail0", 1, 2, false)))...)
		r.send(in("east", reportAt(5, 1, flap("rail0", 3, 4, false)))...)
		answer, err := r.Diagnose(t.Context(), fabricapi.Query{Names: []string{"west", "east"}})
		require.NoError(t, err)
		require.Len(t, answer.Shared, 1)
		assert.Regexp(t, "^2 of the 2 jobs had the switch leaf-0.*It had 2 faults", answer.Shared[0].Text(2))
	})
}

// withReports has llama on rail0 of gpu-1 since minute 1, and the clock at minute 6.
func withReports(t *testing.T, test func(t *testing.T, r *rig, s *sender)) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.runUntil(6)
		test(t, r, s)
	})
}

func TestWhoGivesTheFaultsUnderEachHolding(t *testing.T) {
	withReports(t, func(t *testing.T, r *rig, _ *sender) {
		r.send(reportAt(6, 1, flap("rail0", 3, 4, false)))
		assert.Equal(t, []porthealth.Kind{porthealth.LinkDown}, r.who("leaf-0", time.Time{}).Holders[0].Holdings[0].FaultKinds)
		assert.Empty(t, r.who("leaf-0", minute(2)).Holders[0].Holdings[0].FaultKinds)
	})
}

func TestNoLinkUnderAJobIsAFaultInEveryAnswer(t *testing.T) {
	withReports(t, func(t *testing.T, r *rig, s *sender) {
		report := reportAt(6, 1)
		periods := []porthealth.Period{{Since: minute(0), Until: minute(3)}, {Since: minute(3), Until: minute(6), Problem: porthealth.NoLink}}
		report.Health.Report.Ports = []porthealth.Port{{Name: "rail0", Periods: periods}, {Name: "rail1", Periods: periods}}
		r.send(report)
		s.send(newJob("bert", 4).holdings(6, podOn("bert-0", 4, vf(1, 0, 1))))
		s.runFor(20 * time.Second)

		lost := r.diagnose("llama").Suspects[0].Episode
		assert.Equal(t, []porthealth.Kind{porthealth.LinkDown}, r.job("llama", time.Time{}).Holdings[0].FaultKinds)
		assert.Equal(t, []fabricapi.Episode{lost}, r.who("gpu-1/rail0", time.Time{}).Thing.Ports[0].Episodes)
		faulty := r.ports(fabricapi.Query{Problems: true}).Ports
		require.Len(t, faulty, 1, "no job has rail1")
		assert.Equal(t, 1, faulty[0].Faults)

		s.send(llama().holdings(7, ended(llamaPod(), 7)), newJob("bert", 4).holdings(7, ended(podOn("bert-0", 4, vf(1, 0, 1)), 7)))
		s.runUntil(8)
		assert.Empty(t, r.ports(fabricapi.Query{Problems: true}).Ports)
		assert.Len(t, r.ports(fabricapi.Query{Problems: true, Since: minute(0)}).Ports, 1)
	})
}

func TestPortsAndDiagnoseAgreeOnWhatWasMeasured(t *testing.T) {
	withReports(t, func(t *testing.T, r *rig, s *sender) {
		r.send(reportAt(6, 1))
		s.runUntil(8)
		rail0 := fabricapi.Query{Things: []string{"gpu-1/rail0"}, Since: minute(1)}
		assert.Equal(t, fabricapi.VerdictClean, r.diagnose("llama").Verdict)
		assert.Zero(t, r.ports(rail0).Unmeasured)
		// With the collector silent, the report of a fault would not have arrived.
		sleepUntil(minute(12))
		assert.Equal(t, fabricapi.VerdictNotKnown, r.diagnose("llama").Verdict)
		assert.Equal(t, 1, r.ports(rail0).Unmeasured)
	})
}

func TestALinkIsNotCalledUpOnceItsAgentIsSilent(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		node := nodeAt(0, 1)
		node.Node.Ports[1].Link = "up"
		r.send(node, reportAt(5, 1))
		describe := func(at time.Time) string { return r.who("gpu-1/rail0", at).Thing.Ports[0].Describe() }
		sleepUntil(minute(15))
		assert.Contains(t, describe(time.Time{}), "Its link is up.")
		sleepUntil(minute(17))
		assert.Contains(t, describe(time.Time{}), "Its agent has stopped reporting, and last gave its link as up.")
		assert.Equal(t, "up (agent silent)", r.ports(fabricapi.Query{Things: []string{"gpu-1/rail0"}}).Ports[0].LinkText())
		assert.Contains(t, describe(minute(4)), "Its link is up.")
	})
}
