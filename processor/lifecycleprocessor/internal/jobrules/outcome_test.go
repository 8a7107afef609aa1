package jobrules

import (
	"testing"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestASuspensionCountsOnceItStopsAPod(t *testing.T) {
	suspended := record.Status{Suspended: true, End: at(10), StartTime: at(0)}
	resumed := record.Status{ExpectedPods: 1, StartTime: at(11)}
	blip := func(h *history) {
		startOne(h)
		h.see(10, suspended, runs("a", 1))
		h.see(11, resumed, runs("a", 1))
	}
	playAll(t, map[string]story{
		"taken back before any pod stops": {func(h *history) {
			blip(h)
			h.see(20, record.Status{Outcome: record.Completed, End: at(20), StartTime: at(11)}, ended("a", record.PodSucceeded, 1, 19))
		}, []string{firstStart, "20: u finished completed [a] 1..20"}},
		"the same, unseen": {func(h *history) {
			startOne(h)
			h.restart()
			h.see(20, record.Status{Outcome: record.Completed, End: at(20), StartTime: at(11)}, ended("a", record.PodSucceeded, 1, 19))
		}, []string{firstStart, "20: u finished completed [a] 1..20"}},
		"its pods stop after it was taken back": {func(h *history) {
			blip(h)
			h.restart()
			h.see(71, resumed, with(runs("a", 1), terminating), runs("b", 71))
			h.restart()
			h.see(200, record.Status{ExpectedPods: 1, StartTime: at(150)}, runs("c", 151))
		}, []string{
			firstStart, "71: u finished cancelled suspended [a] 1..10", "71: u-2 started [b] 71..",
			"200: u-2 finished cancelled suspended [b] 71..150", "200: u-3 started [c] 151..",
		}},
		"but not after max_wait": {func(h *history) {
			blip(h)
			h.see(72, resumed, with(ended("a", record.PodRemoved, 1, 72), gone), runs("b", 72))
		}, []string{firstStart, "82: u updated [b] 1.."}},
		"a slow controller": {func(h *history) {
			startOne(h)
			h.see(10, suspended, runs("a", 1))
			h.see(500, suspended, with(runs("a", 1), terminating))
		}, []string{firstStart, "500: u finished cancelled suspended [a] 1..10"}},
		"a pod that was already terminating proves nothing": {func(h *history) {
			startOne(h)
			leaving := with(runs("x", 2), terminating)
			h.see(5, record.Status{StartTime: at(0)}, runs("a", 1), leaving)
			h.see(10, suspended, runs("a", 1), leaving)
			h.see(11, resumed, runs("a", 1), with(ended("x", record.PodRemoved, 2, 11), gone))
		}, []string{firstStart}},
		"a pod may be seen before the resume, and the stop with it": {func(h *history) {
			startOne(h)
			h.see(10, record.Status{Suspended: true}, runs("a", 1))
			h.see(12, record.Status{Suspended: true}, with(runs("a", 1), terminating), runs("b", 12))
			h.see(13, expecting(1), runs("b", 12))
		}, []string{firstStart, "12: u finished cancelled suspended [a] 1..12", "13: u-2 started [b] 12.."}},
		"the whole next run went unseen": {func(h *history) {
			startOne(h)
			h.see(10, record.Status{Suspended: true}, runs("a", 1))
			h.restart()
			h.see(90, outcome(record.Completed, 60), ended("b", record.PodSucceeded, 31, 59))
		}, []string{firstStart, "90: u finished cancelled suspended [a] 1..90", "90: u-2 finished completed [b] 31..60"}},
	})
}

func TestAFinishIsCorrected(t *testing.T) {
	failed := outcome(record.Failed, 5)
	const first = "6: u finished failed [d] 6..6"
	playAll(t, map[string]story{
		"by pods that run after the outcome, once each": {func(h *history) {
			h.see(5, failed)
			h.see(6, failed, runs("d", 6))
			h.restart()
			h.see(9, failed, runs("d", 6), runs("e", 9))
			h.see(10, failed, runs("d", 6), ended("e", record.PodFailed, 9, 10))
			h.see(67, failed, runs("d", 6), runs("z", 67))
		}, []string{first, "9: u finished failed [d e] 6..6 corrected"}},
		"however long the collector was down": {func(h *history) {
			h.see(6, failed, runs("d", 6))
			h.restart()
			h.see(90_000, failed, ended("e", record.PodFailed, 9, 10))
		}, []string{first, "90000: u finished failed [d e] 6..6 corrected"}},
		"after the workload is gone": {func(h *history) {
			deleted := record.Status{Outcome: record.Failed, End: at(5), Deleted: true}
			h.see(6, deleted, with(ended("d", record.PodFailed, 1, 5), gone))
			h.see(30, deleted, with(ended("e", record.PodRemoved, 2, 5), gone))
		}, []string{"6: u finished failed [d] 1..5", "30: u finished failed [d e] 1..5 corrected"}},
		"by a pod's late NIC": {func(h *history) {
			h.see(6, failed, with(runs("d", 6), noNIC))
			h.see(7, failed, runs("d", 6))
		}, []string{first, "7: u finished failed [d] 6..6 corrected"}},
		"when the final condition follows an early one": {func(h *history) {
			h.see(6, failed, runs("d", 6))
			h.see(20, outcome(record.Failed, 19), ended("e", record.PodRemoved, 4, 18))
		}, []string{first, "20: u finished failed [d e] 6..6 corrected"}},
		"by a pod that still counts for a resume": {func(h *history) {
			h.see(6, failed, ended("d", record.PodFailed, 1, 5))
			h.see(9, failed, runs("e", 9))
			h.see(10, expecting(1), runs("e", 9))
		}, []string{"6: u finished failed [d] 1..5", "9: u finished failed [d e] 1..5 corrected", "10: u-2 started [e] 9.."}},
		"by a suspended run's pod that is seen after the resume": {func(h *history) {
			startOne(h)
			h.see(10, record.Status{Suspended: true, End: at(10)}, with(runs("a", 1), terminating))
			h.see(11, expecting(1))
			h.see(20, expecting(1), with(ended("x", record.PodRemoved, 3, 10), gone), runs("b", 12))
		}, []string{firstStart, "10: u finished cancelled suspended [a] 1..10", "20: u finished cancelled suspended [a x] 1..10 corrected", "20: u-2 started [b] 12.."}},
	})
}

func TestAnEarlyOutcomeCountsOnDeletion(t *testing.T) {
	failing := func(h *history) {
		startOne(h)
		h.see(5, record.Status{EarlyOutcome: record.Failed}, runs("a", 1))
	}
	playAll(t, map[string]story{
		"and not before": {failing, []string{firstStart}},
		"seen": {func(h *history) {
			failing(h)
			h.see(9, record.Status{EarlyOutcome: record.Failed, Deleting: true}, runs("a", 1))
		}, []string{firstStart, "9: u finished failed deleted [a] 1..9"}},
		"unseen": {func(h *history) {
			failing(h)
			h.restart()
			h.vanish(9)
		}, []string{firstStart, "9: u finished failed vanished [a] 1..9"}},
		"unless a retry took it back": {func(h *history) {
			failing(h)
			h.see(7, expecting(1), runs("a", 1))
			h.vanish(9)
		}, []string{firstStart, "9: u finished cancelled vanished [a] 1..9"}},
	})
}

func TestPodsGiveTheOutcome(t *testing.T) {
	byPods, allGone := record.Status{EndsWithPods: true}, record.Status{EndsWithPods: true, Deleted: true}
	group := func(play func(h *history)) func(h *history) {
		return func(h *history) {
			h.workload.UID = ""
			play(h)
		}
	}
	playAll(t, map[string]story{
		"of an orphaned job": {func(h *history) {
			startOne(h)
			h.see(5, byPods, runs("a", 1))
			h.see(50, byPods, ended("a", record.PodSucceeded, 1, 49))
		}, []string{firstStart, "50: u finished completed [a] 1..49"}},
		"of an unreadable owner, whose later pods are another run": {func(h *history) {
			h.see(1, byPods, runs("a", 1))
			h.see(20, allGone, with(ended("a", record.PodFailed, 1, 19), gone))
			h.see(21, allGone, with(ended("a", record.PodFailed, 1, 19), gone))
			h.see(30, allGone, with(ended("b", record.PodRemoved, 29, 30), gone))
		}, []string{"11: u started [a] 1..", "20: u finished failed [a] 1..19", "30: u-2 finished cancelled deleted [b] 29..30"}},
		"unless another pod owns them": {group(func(h *history) {
			h.see(1, record.Status{ExpectedPods: 1, Leader: "driver"}, runs("a", 1))
			h.see(5, record.Status{Leader: "driver"}, with(ended("a", record.PodRemoved, 1, 5), gone))
			h.see(9, record.Status{Outcome: record.Completed, Deleted: true})
		}), []string{"1: pod-a started [a] 1..", "9: pod-a finished completed [a] 1..5"}},
		"with a replacement that the watch showed in time, whatever the clocks say": {group(func(h *history) {
			h.see(2, expecting(2), runs("a", 1), runs("b", 2))
			replacement := with(ended("c", record.PodSucceeded, 60, 60), func(pod *record.Pod) { pod.Overlaps = true })
			h.see(61, expecting(2), ended("a", record.PodFailed, 1, 30), ended("b", record.PodSucceeded, 2, 30), replacement)
		}), []string{"2: pod-a started [a b] 1..", "61: pod-a finished completed [a b c] 1..60"}},
		"or that a list shows within the margin": {group(func(h *history) {
			h.see(50, expecting(2), ended("a", record.PodFailed, 1, 7), ended("b", record.PodSucceeded, 2, 7), ended("c", record.PodSucceeded, 10, 11))
		}), []string{"50: pod-a finished completed [a b c] 1..11"}},
	})
}
