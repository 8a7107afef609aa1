package jobrules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const firstStart = "1: u started [a] 1.."

func startOne(h *history) { h.see(1, record.Status{ExpectedPods: 1, StartTime: at(0)}, runs("a", 1)) }

func TestFinish(t *testing.T) {
	playAll(t, map[string]story{
		"lists all that was ever held, over a restart": {func(h *history) {
			startOne(h)
			h.see(20, expecting(1), runs("b", 20))
			h.restart()
			h.see(25, outcome(record.Completed, 24), ended("b", record.PodSucceeded, 20, 23))
		}, []string{firstStart, "25: u finished completed [a b] 1..24"}},
		"the first outcome stands": {func(h *history) {
			startOne(h)
			h.see(5, record.Status{Outcome: record.Failed, Reason: "Deadline", End: at(5)}, runs("a", 1))
			h.see(6, outcome(record.Completed, 6), ended("a", record.PodSucceeded, 1, 6))
			h.see(7, record.Status{Deleted: true})
		}, []string{firstStart, "5: u finished failed Deadline [a] 1..5"}},
		"deletion cancels, when we notice": {func(h *history) {
			startOne(h)
			h.see(9, record.Status{Deleting: true}, runs("a", 1))
		}, []string{firstStart, "9: u finished cancelled deleted [a] 1..9"}},
		"a deleted workload's last status counts, once": {func(h *history) {
			last := record.Status{Outcome: record.Completed, End: at(3), Deleted: true}
			h.see(4, last, with(ended("a", record.PodSucceeded, 1, 3), gone))
			h.see(5, last, with(ended("a", record.PodSucceeded, 1, 3), gone))
		}, []string{"4: u finished completed [a] 1..3"}},
		"the end is the last container's if the workload has none": {func(h *history) {
			h.see(90, record.Status{Outcome: record.Completed}, ended("a", record.PodSucceeded, 1, 7), ended("b", record.PodSucceeded, 2, 5))
		}, []string{"90: u finished completed [a b] 1..7"}},
		"an early pod's end is not the job's when later pods went unseen": {func(h *history) {
			h.see(6, expecting(1), ended("x", record.PodFailed, 1, 2), runs("a", 5))
			h.restart()
			h.see(90, record.Status{Outcome: record.Completed})
		}, []string{"6: u started [a] 1..", "90: u finished completed [a x] 1..90"}},
		"the end is never before the start": {func(h *history) {
			h.see(9, outcome(record.Completed, 2), ended("a", record.PodSucceeded, 5, 6))
		}, []string{"9: u finished completed [a] 5..5"}},
		"the outcome may be seen before the pod": {func(h *history) {
			h.see(4, outcome(record.Completed, 3), pending("a"))
			h.see(5, outcome(record.Completed, 3), ended("a", record.PodSucceeded, 1, 3))
		}, []string{"5: u finished completed [a] 1..3"}},
		"no pod ran, no finish": {func(h *history) {
			h.see(1, expecting(1), pending("a"))
			h.see(2, record.Status{Deleted: true}, pending("a"))
		}, nil},
		"a submitter alone is no job": {func(h *history) {
			h.see(9, outcome(record.Completed, 8), with(ended("s", record.PodSucceeded, 1, 8), func(p *record.Pod) { p.Helper = true }))
		}, nil},
		"vanishing cancels an open run, and only that": {func(h *history) {
			startOne(h)
			h.restart()
			h.vanish(50)
			h.vanish(60)
		}, []string{firstStart, "50: u finished cancelled vanished [a] 1..50"}},
	})
}

func TestRuns(t *testing.T) {
	suspended := record.Status{Suspended: true, StartTime: at(0)}
	resumed := record.Status{ExpectedPods: 1, StartTime: at(30)}
	const firstEnd = "10: u finished cancelled suspended [a] 1..10"
	suspend := func(h *history) {
		startOne(h)
		h.see(10, suspended, with(runs("a", 1), terminating))
	}
	playAll(t, map[string]story{
		"a resume is a new run, without the old pods": {func(h *history) {
			suspend(h)
			h.restart()
			h.see(31, resumed, with(runs("a", 1), terminating), runs("b", 31))
		}, []string{firstStart, firstEnd, "31: u-2 started [b] 31.."}},
		"leftover pods make no run, and a run without pods takes no number": {func(h *history) {
			suspend(h)
			h.see(31, resumed, runs("a", 1), pending("b"))
			h.see(35, suspended, runs("a", 1))
			h.see(41, record.Status{ExpectedPods: 1, StartTime: at(40)}, runs("c", 41))
		}, []string{firstStart, firstEnd, "41: u-2 started [c] 41.."}},
		"a pod may be seen before the resume": {func(h *history) {
			suspend(h)
			h.see(31, suspended, runs("b", 31))
			h.see(32, resumed, runs("b", 31))
		}, []string{firstStart, firstEnd, "32: u-2 started [b] 31.."}},
		"a start time that is written late is no second resume": {func(h *history) {
			suspend(h)
			h.see(29, record.Status{ExpectedPods: 1, StartTime: at(0)}, runs("b", 29))
			h.see(33, record.Status{Outcome: record.Completed, End: at(33), StartTime: at(30)}, ended("b", record.PodSucceeded, 29, 32))
		}, []string{firstStart, firstEnd, "29: u-2 started [b] 29..", "33: u-2 finished completed [b] 29..33"}},
		"a whole second run while we were away": {func(h *history) {
			suspend(h)
			h.restart()
			h.see(90, outcome(record.Completed, 60), ended("b", record.PodSucceeded, 31, 59))
		}, []string{firstStart, firstEnd, "90: u-2 finished completed [b] 31..60"}},
		"suspended and resumed unseen": {func(h *history) {
			startOne(h)
			h.restart()
			h.see(90, resumed, ended("x", record.PodSucceeded, 5, 8), runs("b", 31))
		}, []string{firstStart, "90: u finished cancelled suspended [a x] 1..30", "90: u-2 started [b] 31.."}},
		"suspended and resumed unseen, in a run that followed a failure": {func(h *history) {
			startOne(h)
			h.see(5, record.Status{Outcome: record.Failed, End: at(5), StartTime: at(0)}, ended("a", record.PodFailed, 1, 4))
			h.see(20, record.Status{ExpectedPods: 1, StartTime: at(0)}, runs("b", 20))
			h.restart()
			h.see(90, resumed, runs("c", 31))
		}, []string{
			firstStart, "5: u finished failed [a] 1..5", "20: u-2 started [b] 20..",
			"90: u-2 finished cancelled suspended [b] 20..30", "90: u-3 started [c] 31..",
		}},
		"suspended and resumed unseen, after a failure in which no pod ran": {func(h *history) {
			suspend(h)
			h.see(15, record.Status{Outcome: record.Failed, End: at(15), StartTime: at(12)})
			h.see(20, record.Status{ExpectedPods: 1, StartTime: at(12)}, runs("b", 20))
			h.restart()
			h.see(90, resumed, runs("c", 31))
		}, []string{
			firstStart, firstEnd, "20: u-2 started [b] 20..",
			"90: u-2 finished cancelled suspended [b] 20..30", "90: u-3 started [c] 31..",
		}},
		"suspended and resumed unseen, where the status does not show it": {func(h *history) {
			h.see(1, expecting(1), runs("a", 1))
			h.restart()
			h.see(90, expecting(1), runs("b", 31))
		}, []string{firstStart, "100: u updated [b] 1.."}},
		"back in the middle of a resume": {func(h *history) {
			startOne(h)
			h.restart()
			h.see(31, record.Status{Suspended: true, End: at(10), StartTime: at(0)}, runs("b", 29), pending("c"))
			h.see(32, resumed, runs("b", 29), runs("c", 32))
		}, []string{firstStart, "31: u finished cancelled suspended [a] 1..10", "32: u-2 started [b c] 29.."}},
		"a new start time with the pods untouched is no suspension": {func(h *history) {
			startOne(h)
			h.see(31, resumed, runs("a", 1))
		}, []string{firstStart}},
		"a final status that turns non-final": {func(h *history) {
			failed := ended("a", record.PodFailed, 1, 4)
			h.see(5, outcome(record.Failed, 5), failed)
			h.see(20, expecting(1), failed, runs("b", 20))
		}, []string{"5: u finished failed [a] 1..5", "20: u-2 started [b] 20.."}},
		"pods of a finished workload's clean-up make no run": {func(h *history) {
			startOne(h)
			h.see(5, outcome(record.Completed, 5), runs("a", 1))
			h.see(70, outcome(record.Completed, 5), runs("a", 1), runs("b", 70))
			h.see(80, record.Status{Outcome: record.Completed, End: at(5), Deleted: true}, ended("b", record.PodRemoved, 70, 80))
		}, []string{firstStart, "5: u finished completed [a] 1..5"}},
		"ignoring cancels, and can be taken back": {func(h *history) {
			startOne(h)
			h.see(5, record.Status{Ignored: true}, runs("a", 1))
			h.see(6, record.Status{Ignored: true}, runs("a", 1))
			h.see(9, expecting(1), runs("a", 1))
		}, []string{firstStart, "5: u finished cancelled ignored [a] 1..5", "9: u-2 started [a] 1.."}},
		"heeding a job again after its end makes no run": {func(h *history) {
			startOne(h)
			done := ended("a", record.PodSucceeded, 1, 7)
			h.see(5, record.Status{Ignored: true}, runs("a", 1))
			h.see(8, record.Status{Ignored: true, Outcome: record.Completed}, done)
			h.see(9, outcome(record.Completed, 8), done)
		}, []string{firstStart, "5: u finished cancelled ignored [a] 1..5"}},
		"an earlier run's pods are remembered while a snapshot lacks them": {func(h *history) {
			suspend(h)
			h.see(31, resumed)
			h.see(40, resumed, ended("a", record.PodSucceeded, 1, 10), runs("b", 31))
		}, []string{firstStart, firstEnd, "40: u-2 started [b] 31.."}},
		"a change of group_by cancels only a job that loses its pods": {func(h *history) {
			startOne(h)
			h.groupBy = "direct_owner"
			h.see(5, expecting(1), runs("a", 1))
			h.groupBy = "top_owner"
			h.see(9, expecting(1))
		}, []string{firstStart, "9: u finished cancelled group_by_changed [a] 1..9"}},
	})
}

func TestGroupsOfPods(t *testing.T) {
	group := func(play func(h *history)) func(h *history) {
		return func(h *history) {
			h.workload.UID = ""
			play(h)
		}
	}
	leader := func(p *record.Pod) { p.Leader = true }
	const start = "2: pod-a started [a b] 1.."
	startTwo := func(h *history) { h.see(2, expecting(2), runs("b", 2), runs("a", 1)) }
	playAll(t, map[string]story{
		"completes when all have": {group(func(h *history) {
			startTwo(h)
			h.see(5, expecting(2), ended("a", record.PodSucceeded, 1, 5), runs("b", 2))
			h.restart()
			h.see(7, expecting(2), ended("a", record.PodSucceeded, 1, 5), ended("b", record.PodSucceeded, 2, 6))
			h.see(8, expecting(2), ended("b", record.PodSucceeded, 2, 6))
		}), []string{start, "7: pod-a finished completed [a b] 1..6"}},
		"a failure is remembered after its pod is gone": {group(func(h *history) {
			startTwo(h)
			h.see(5, expecting(2), with(ended("a", record.PodFailed, 1, 5), gone), runs("b", 2))
			h.see(7, expecting(2), ended("b", record.PodSucceeded, 2, 6))
		}), []string{start, "7: pod-a finished failed [a b] 1..6"}},
		"a replaced failure is none": {group(func(h *history) {
			startTwo(h)
			h.see(9, expecting(2), ended("a", record.PodFailed, 1, 3), ended("b", record.PodSucceeded, 2, 8), ended("c", record.PodSucceeded, 4, 9))
		}), []string{start, "9: pod-a finished completed [a b c] 1..9"}},
		"deleting its pods cancels it": {group(func(h *history) {
			startTwo(h)
			h.see(6, record.Status{Deleted: true}, with(ended("a", record.PodRemoved, 1, 5), gone), with(ended("b", record.PodRemoved, 2, 5), gone))
		}), []string{start, "6: pod-a finished cancelled deleted [a b] 1..5"}},
		"the driver decides": {group(func(h *history) {
			startTwo(h)
			driver := with(ended("a", record.PodSucceeded, 1, 8), leader)
			h.see(9, expecting(0), driver, ended("b", record.PodFailed, 2, 3), runs("c", 4))
			h.see(10, expecting(0), driver, runs("c", 4))
		}), []string{start, "9: pod-a finished completed [a b c] 1..8"}},
		"a name used again while we were away": {group(func(h *history) {
			startTwo(h)
			h.restart()
			h.see(50, expecting(1), ended("a", record.PodSucceeded, 1, 5), ended("b", record.PodSucceeded, 2, 6), runs("c", 40))
		}), []string{start, "50: pod-a finished completed [a b] 1..6", "50: pod-c started [c] 40.."}},
		"two uses of a name at first sight": {group(func(h *history) {
			h.see(50, expecting(1), runs("c", 40), ended("a", record.PodFailed, 1, 5))
		}), []string{"50: pod-a finished failed [a] 1..5", "50: pod-c started [c] 40.."}},
		"the id outlives the oldest pod": {group(func(h *history) {
			startTwo(h)
			h.restart()
			h.see(50, expecting(2), runs("b", 2), runs("c", 40))
		}), []string{start, "60: pod-a updated [b c] 1.."}},
	})
}

func TestARunAccumulatesUpToTheLimit(t *testing.T) {
	h := newHistory(t)
	overflows := 0
	for round := range 4 {
		macs := make(mac.Set, MaxItems/2)
		for i := range macs {
			macs[i] = mac.Addr{2, byte(round), 0, 0, byte(i >> 8), byte(i)}
		}
		pod := with(runs("a", 1), func(p *record.Pod) { p.MACs = macs })
		result := h.rules.Observe(h.state, &record.JobSnapshot{Workload: h.workload, Pods: []record.Pod{pod}}, at(round))
		if h.take(result); result.Overflowed {
			overflows++
		}
	}
	h.vanish(5)
	assert.Equal(t, 1, overflows)
	assert.Len(t, h.last.MACs, MaxItems)
}

func TestRetentionCountsFromWhenAllIsGone(t *testing.T) {
	h := newHistory(t)
	done := ended("a", record.PodSucceeded, 1, 2)
	h.see(3, outcome(record.Completed, 2), done)
	require.Zero(t, h.rules.Expiry(&h.state))
	h.see(10, record.Status{Outcome: record.Completed, Deleted: true}, done)
	require.Zero(t, h.rules.Expiry(&h.state), "its pod is still there")
	h.see(20, record.Status{Outcome: record.Completed, Deleted: true}, with(done, gone))
	require.Equal(t, at(20).Add(goneLinger), h.rules.Expiry(&h.state))
}

func BenchmarkObserve(b *testing.B) {
	pods := make([]record.Pod, 16)
	for i := range pods {
		pods[i] = runs(string(rune('a'+i)), 1)
		for nic := range byte(7) {
			pods[i].MACs = append(pods[i].MACs, mac.Addr{2, 1, 0, 0, byte(i), nic})
		}
	}
	snapshot := &record.JobSnapshot{Workload: record.Workload{UID: "u"}, Status: expecting(16), Pods: pods}
	b.ReportAllocs()
	for b.Loop() {
		if result := (Rules{}).Observe(State{}, snapshot, at(2)); len(result.Events) != 1 {
			b.Fatal("the job did not start")
		}
	}
}
