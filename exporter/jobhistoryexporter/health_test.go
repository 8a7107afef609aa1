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
