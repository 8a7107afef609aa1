package jobrules

import (
	"testing"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestStart(t *testing.T) {
	playAll(t, map[string]story{
		"at once when the gang is whole": {func(h *history) {
			h.see(1, expecting(2), runs("a", 1), pending("b"))
			h.see(3, expecting(2), runs("a", 1), runs("b", 2))
		}, []string{"3: u started [a b] 1.."}},
		"an unresolved NIC waits for the delay": {func(h *history) {
			h.see(1, expecting(1), with(runs("a", 1), func(p *record.Pod) { p.UnresolvedNICs = 1 }))
		}, []string{"11: u started [a] 1.."}},
		"unknown size waits for the allocation to be stable": {func(h *history) {
			h.see(1, expecting(0), runs("a", 1))
			h.see(5, expecting(0), runs("a", 1), runs("b", 5))
			h.see(9, expecting(0), runs("a", 1), runs("b", 5))
		}, []string{"15: u started [a b] 1.."}},
		"timers count from when we noticed": {func(h *history) {
			h.see(500, expecting(0), runs("a", 1))
		}, []string{"510: u started [a] 1.."}},
		"churn through Pending delays by max_wait at most": {func(h *history) {
			for second := 0; second < 60; second += 6 {
				h.see(second, expecting(0), runs("a", 0), pending("b"))
				h.see(second+3, expecting(0), runs("a", 0), runs("b", 3))
			}
		}, []string{"60: u started [a b] 0.."}},
		"short gaps without any pod do not restart max_wait": {func(h *history) {
			for second := 0; second < 56; second += 8 {
				h.see(second, expecting(0), runs("a", 0))
				h.see(second+4, expecting(0))
			}
			h.see(56, expecting(0), runs("a", 0))
		}, []string{"60: u started [a] 0.."}},
		"a pending pod holds back until pending_timeout": {func(h *history) {
			h.see(1, expecting(2), runs("a", 1), pending("b"))
		}, []string{"601: u started [a] 1.."}},
		"pending_timeout 0 waits for ever": {func(h *history) {
			h.rules.PendingTimeout = 0
			h.see(1, expecting(2), runs("a", 1), pending("b"))
		}, nil},
		"a failed pod that was retried does not hold back": {func(h *history) {
			h.see(8, expecting(1), ended("a", record.PodFailed, 1, 4), runs("b", 7))
		}, []string{"8: u started [b] 1.."}},
		"a helper counts towards the gang, but holds nothing and gives no start": {func(h *history) {
			h.see(3, expecting(2), with(runs("l", 1), func(p *record.Pod) { p.Helper = true }), runs("w", 2))
		}, []string{"3: u started [w] 2.."}},
		"no timer runs after a restart until there is a snapshot": {func(h *history) {
			h.see(1, expecting(0), runs("a", 1))
			h.restart()
			h.see(100, expecting(0), runs("a", 1))
		}, []string{"110: u started [a] 1.."}},
	})
}

func TestUpdate(t *testing.T) {
	started := func(h *history) { h.see(1, expecting(2), runs("a", 1), runs("b", 1)) }
	const start = "1: u started [a b] 1.."
	playAll(t, map[string]story{
		"a lost pod leaves though its replacement is pending": {func(h *history) {
			started(h)
			h.see(20, expecting(2), runs("a", 1), ended("b", record.PodFailed, 1, 20), pending("c"))
			h.see(50, expecting(2), runs("a", 1), runs("c", 50))
		}, []string{start, "30: u updated [a] 1..", "60: u updated [a c] 1.."}},
		"a change that is undone in time causes no record": {func(h *history) {
			started(h)
			h.see(20, expecting(2), runs("a", 1))
			h.see(25, expecting(2), runs("a", 1), runs("b", 1))
		}, []string{start}},
		"a new MAC on the same node is an update": {func(h *history) {
			started(h)
			h.see(20, expecting(2), runs("a", 1), with(runs("b", 1), func(p *record.Pod) { p.MACs = mac.Set{{2, 9}} }))
		}, []string{start, "30: u updated [a b] 1.."}},
		"an empty allocation is not sent, and a long gap starts the timers afresh": {func(h *history) {
			h.rules.IdleTimeout = 0
			started(h)
			h.see(20, expecting(0), runs("a", 1))
			h.see(22, expecting(0))
			h.see(500, expecting(0), runs("c", 500))
			h.see(502, expecting(0), runs("c", 500), runs("d", 502))
		}, []string{start, "512: u updated [c d] 1.."}},
		"the start never moves": {func(h *history) {
			h.see(10, expecting(1), runs("a", 10))
			h.see(20, expecting(1), runs("a", 10), runs("b", 2))
		}, []string{"10: u started [a] 10..", "30: u updated [a b] 10.."}},
		"a restart with nothing new says nothing": {func(h *history) {
			started(h)
			h.restart()
			h.see(50, expecting(2), runs("a", 1), runs("b", 1))
		}, []string{start}},
	})
}

func TestBlocked(t *testing.T) {
	playAll(t, map[string]story{
		"once for each reason, whatever the pods do": {func(h *history) {
			h.see(1, expecting(3), stuck("a", record.ImageNotFound), stuck("b", record.ImageNotFound), stuck("c", record.InvalidImage))
			h.restart()
			h.see(5, expecting(3), stuck("b", record.ImageNotFound), stuck("a", record.ImagePullTimeout))
		}, []string{"1: u blocked image_not_found a", "1: u blocked invalid_image c"}},
		"what may clear by itself waits": {func(h *history) {
			h.see(1, expecting(2), stuck("a", record.Unschedulable), stuck("b", record.ContainerConfig))
			h.see(5, expecting(2), stuck("a", record.Unschedulable), pending("b"))
		}, []string{"11: u blocked unschedulable a"}},
		"failing pulls time out, even after a partial start": {func(h *history) {
			h.see(1, expecting(2), runs("a", 1), stuck("b", record.ImagePullTimeout))
			h.see(700, expecting(2), runs("a", 1), stuck("b", record.ImagePullTimeout))
		}, []string{"601: u started [a] 1..", "901: u blocked image_pull_timeout b"}},
		"a started job is not blocked": {func(h *history) {
			h.see(1, expecting(1), with(stuck("x", record.PodFailure), func(p *record.Pod) { p.Phase = record.PodFailed }), runs("a", 1))
			h.see(20, expecting(2), runs("a", 1), stuck("b", record.Unschedulable))
		}, []string{"1: u started [a] 1.."}},
		"a job that fails before any pod runs says why, and gets no finish": {func(h *history) {
			rejected := with(stuck("a", record.PodFailure), func(p *record.Pod) { p.Phase = record.PodFailed })
			h.see(1, outcome(record.Failed, 1), rejected)
			h.see(2, outcome(record.Failed, 1), rejected)
		}, []string{"1: u blocked pod_failed a"}},
		"a suspended job is not blocked": {func(h *history) {
			h.see(1, expecting(1), stuck("a", record.Unschedulable))
			h.see(2, record.Status{Suspended: true}, stuck("a", record.Unschedulable))
		}, nil},
		"it has the id of the run that would start": {func(h *history) {
			h.see(1, expecting(1), runs("a", 1))
			h.see(5, record.Status{Suspended: true}, with(runs("a", 1), terminating))
			h.see(9, expecting(1), stuck("b", record.ImageNotFound))
			h.see(20, expecting(1), runs("c", 20))
		}, []string{
			"1: u started [a] 1..", "5: u finished cancelled suspended [a] 1..5",
			"9: u-2 blocked image_not_found b", "20: u-2 started [c] 20..",
		}},
	})
}
