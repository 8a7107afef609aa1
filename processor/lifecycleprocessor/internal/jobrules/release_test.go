package jobrules

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func noNIC(pod *record.Pod) { pod.MACs = nil }

func TestRelease(t *testing.T) {
	const start = "1: u started [a b] 1.."
	startTwo := func(h *history) { h.see(1, expecting(2), runs("a", 1), runs("b", 1)) }
	letGo := func(first, second record.Phase) func(h *history) {
		return func(h *history) {
			startTwo(h)
			h.see(20, expecting(2), with(ended("a", first, 1, 19), gone), runs("b", 1))
			h.restart()
			h.see(22, expecting(2), ended("b", second, 1, 21), pending("c"))
		}
	}
	head := with(runs("h", 1), noNIC)
	playAll(t, map[string]story{
		"failed if one of its last holders failed": {letGo(record.PodFailed, record.PodRemoved), []string{start, "322: u finished failed released [a b] 1..21"}},
		"completed if all succeeded":               {letGo(record.PodSucceeded, record.PodSucceeded), []string{start, "322: u finished completed released [a b] 1..21"}},
		"else cancelled":                           {letGo(record.PodRemoved, record.PodSucceeded), []string{start, "322: u finished cancelled released [a b] 1..21"}},
		"a failure that the run outlived does not count": {func(h *history) {
			startTwo(h)
			h.see(20, expecting(2), ended("a", record.PodFailed, 1, 19), runs("b", 1))
			h.see(90, expecting(2), ended("a", record.PodFailed, 1, 19), ended("b", record.PodSucceeded, 1, 89))
		}, []string{start, "30: u updated [b] 1..", "390: u finished completed released [a b] 1..89"}},
		"nor does one that was replaced unseen": {func(h *history) {
			h.see(90, expecting(1), ended("a", record.PodFailed, 1, 19), ended("b", record.PodSucceeded, 30, 89))
		}, []string{"390: u finished completed released [a b] 1..89"}},
		"a restart in place is one run": {func(h *history) {
			startTwo(h)
			h.see(20, expecting(2), pending("c"), pending("d"))
			h.see(319, expecting(2), runs("c", 319), runs("d", 319))
		}, []string{start, "329: u updated [c d] 1.."}},
		"a pod that came and went restarts the timer": {func(h *history) {
			startTwo(h)
			h.see(20, expecting(2))
			h.see(200, expecting(2), ended("c", record.PodFailed, 199, 200))
		}, []string{start, "500: u finished failed released [a b c] 1..200"}},
		"the timer outlasts a restart, but waits for a snapshot": {func(h *history) {
			startTwo(h)
			h.see(20, expecting(2))
			h.restart()
			h.see(400, expecting(2))
			h.see(500, expecting(1), runs("c", 500))
		}, []string{start, "400: u finished cancelled released [a b] 1..20", "500: u-2 started [c] 500.."}},
		"idle_timeout 0 never ends it": {func(h *history) {
			h.rules.IdleTimeout = 0
			startTwo(h)
			h.see(20, expecting(2))
		}, []string{start}},
		"a head without a NIC neither keeps the run nor starts the next, and moves to it": {func(h *history) {
			h.see(2, expecting(2), head, runs("a", 2))
			h.see(20, expecting(1), head, with(ended("a", record.PodRemoved, 2, 20), gone))
			h.see(400, expecting(1), head, with(ended("x", record.PodFailed, 350, 360), noNIC))
			h.restart()
			h.see(900, expecting(2), head, with(ended("x", record.PodFailed, 350, 360), noNIC), runs("b", 899))
			h.see(950, outcome(record.Completed, 950), head, runs("b", 899))
		}, []string{
			"2: u started [a h] 1..", "30: u updated [h] 1..", "320: u finished cancelled released [a h] 1..20",
			"900: u-2 started [b h] 899..", "950: u-2 finished completed [b h] 899..950",
		}},
		"a last step without NICs makes no run": {func(h *history) {
			done := ended("a", record.PodSucceeded, 1, 20)
			h.see(1, expecting(1), runs("a", 1))
			h.see(21, expecting(1), done, with(runs("c", 21), noNIC))
			h.see(900, outcome(record.Completed, 899), done, with(ended("c", record.PodSucceeded, 21, 899), noNIC))
		}, []string{"1: u started [a] 1..", "31: u updated [c] 1..", "321: u finished completed released [a c] 1..20"}},
		"a live pod gives up its NIC, and gains one": {func(h *history) {
			h.see(1, expecting(1), runs("a", 1))
			h.see(20, expecting(1), with(runs("a", 1), noNIC))
			h.see(500, expecting(1), runs("a", 1))
		}, []string{"1: u started [a] 1..", "30: u updated [a] 1..", "320: u finished cancelled released [a] 1..20", "500: u-2 started [a] 500.."}},
		"a run that never had NICs is idle only without nodes": {func(h *history) {
			h.see(1, expecting(1), head)
			h.see(900, expecting(1), with(ended("h", record.PodFailed, 1, 900), noNIC))
			h.see(2000, expecting(1), with(runs("i", 2000), noNIC))
		}, []string{"1: u started [h] 1..", "1200: u finished failed released [h] 1..900", "2000: u-2 started [i] 2000.."}},
		"pods behind a forbidden kind have not let go": {func(h *history) {
			startTwo(h)
			h.restart()
			h.see(20, record.Status{PodsHidden: true})
		}, []string{start}},
		"a group keeps its id's stem while a pod keeps running": {func(h *history) {
			h.workload.UID = ""
			h.see(2, expecting(2), head, runs("w", 2))
			h.see(20, expecting(2), head, with(ended("w", record.PodRemoved, 2, 20), gone))
			h.see(900, expecting(2), head, runs("x", 900))
		}, []string{"2: pod-h started [h w] 1..", "30: pod-h updated [h] 1..", "320: pod-h finished cancelled released [h w] 1..20", "900: pod-h-2 started [h x] 900.."}},
	})
}

func TestTakenOverNeedsTheSameMACOnTheSameNode(t *testing.T) {
	on := func(node string, last byte) record.Pod {
		return with(runs(node, 1), func(pod *record.Pod) { pod.MACs = mac.Set{{2, 0, 0, 0, 0, last}} })
	}
	low := newHistory(t)
	low.see(1, expecting(2), on("a", 1), on("b", 2))
	takenOverBy := func(pods ...record.Pod) bool {
		high := newHistory(t)
		high.see(5, expecting(0), pods...)
		return low.state.TakenOverBy(&high.state)
	}
	assert.False(t, takenOverBy(on("a", 1)), "it is not idle")
	low.see(3, expecting(2), with(ended("a", record.PodRemoved, 1, 3), noNIC), on("b", 2))
	low.see(4, expecting(2))
	assert.True(t, takenOverBy(on("a", 1)))
	assert.True(t, takenOverBy(on("b", 2), on("c", 7)))
	assert.False(t, takenOverBy(on("c", 1)))
	assert.False(t, takenOverBy(on("a", 2), on("b", 1)))
	assert.False(t, takenOverBy(with(on("a", 1), func(pod *record.Pod) { pod.Phase = record.PodSucceeded })))

	low.restart()
	assert.False(t, takenOverBy(on("a", 1)), "it may have pods again")
	low.see(9, expecting(2))
	assert.True(t, takenOverBy(on("a", 1)))
}
