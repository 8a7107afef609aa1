package lifecycleprocessor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// second counts from the start of the fake clock.
func second(n int) time.Time { return time.Date(2000, 1, 1, 0, 0, n, 0, time.UTC) }

func seconds(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return fmt.Sprint(at.Sub(second(0)).Seconds())
}

// sighted has the pods of job, each with its NIC since second 0.
func sighted(uid string, nodes ...string) record.Observation {
	sightings := &record.Sightings{Key: uid, Workload: job(uid).Job.Workload}
	for _, node := range nodes {
		nics := record.PackNICs(record.HeldNIC{Interface: record.Interface{MAC: mac.Addr{2, node[0]}}})
		sightings.Pods = append(sightings.Pods, record.Sighting{
			UID: "pod-on-" + node, Name: node, Node: node, Serial: 1, Start: second(0), Changes: []record.NICChange{{At: time.Now(), NICs: nics}},
		})
	}
	return record.Observation{Sightings: sightings}
}

// stopped is a later sighting of a pod of job j, which has let go just now.
func stopped(node string, gone bool) record.Observation {
	observation := sighted("j", node)
	pod := &observation.Sightings.Pods[0]
	pod.Serial, pod.End, pod.Changes = 2, time.Now(), nil
	if gone {
		pod.Serial, pod.Last = 3, true
	}
	return observation
}

func jobsWatched(since int) record.Observation { return watched(record.SubjectJobs, second(since)) }

func (r *rig) takeHistory() (events []record.Event) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	events, r.forHistory = r.forHistory, nil
	return events
}

func describeHistory(event record.Event) string {
	flag := func(set bool, text string) string { return map[bool]string{true: text}[set] }
	if c := event.Coverage; c != nil {
		return fmt.Sprintf("%s %s-%s%s, records %d-%d", c.Subject, seconds(c.Since), seconds(c.Until), flag(c.Open, " open"), c.First, c.Last)
	}
	words := []string{fmt.Sprintf("#%d %s%s:", event.Number, event.Job.ID, flag(event.CatchUp, " again"))}
	for _, h := range event.Holdings {
		words = append(words, h.Pod, seconds(h.Start)+"-"+flag(h.EndUnseen, "~")+seconds(h.End))
	}
	return strings.Join(words, " ")
}

// expectHistory checks, in short and in order, the holdings and coverage that were accepted since it was last called.
func (r *rig) expectHistory(want ...string) {
	r.t.Helper()
	var got []string
	for _, event := range r.takeHistory() {
		got = append(got, describeHistory(event))
	}
	require.Equal(r.t, want, got)
}

// historyKeys has the UIDs of the stored pods in place of their entries' keys.
func historyKeys(t *testing.T, r *rig) (keys []string) {
	t.Helper()
	for key, value := range storedValues(t, r) {
		switch {
		case strings.HasPrefix(key, podsPrefix):
			var entry podEntry
			require.NoError(t, newCompactCodec().decode(value, &entry))
			require.NotEmpty(t, entry)
			keys = slices.AppendSeq(keys, maps.Keys(entry))
		case key != "format_version" && !strings.HasPrefix(key, "job/"):
			keys = append(keys, key)
		}
	}
	return keys
}

func TestAHoldingNeedsNoRunningJobAndNoDelay(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(changed(job("j", "a"), func(s *record.JobSnapshot) { s.Pods[0].Phase, s.Pods[0].Start = record.PodPending, time.Time{} }), sighted("j", "a"))
		r.expect()
		r.expectHistory("#1 j: a 0-")
		r.send(sighted("held-back", "b"))
		r.expectHistory("#2 held-back: b 0-")
	})
}

func TestAPodHoldsBeyondItsRun(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(job("j", "a"), sighted("j", "a"))
		r.expectHistory("#2 j: a 0-")
		r.send(changed(job("j", "a"), func(s *record.JobSnapshot) { s.Status.Suspended, s.Pods[0].Terminating = true, true }))
		pass(30 * time.Second)
		r.send(job("j", "b"), sighted("j", "b"))
		r.expect("j running [a]", "j cancelled suspended [a]", "j-2 running [b]")
		r.expectHistory("#5 j-2: b 0-")
		pass(30 * time.Second)
		r.send(stopped("a", false))
		r.expectHistory("#6 j: a 0-60")
	})
}

func TestOneChangeCostsOneHolding(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		var nodes []string
		for i := range 2000 {
			nodes = append(nodes, fmt.Sprint("n", i))
		}
		r.send(sighted("j", nodes...))
		events, count := r.takeHistory(), 0
		for _, event := range events {
			count += len(event.Holdings)
		}
		assert.Equal(t, 2000, count)
		require.Len(t, events, 18, "a gang's start takes several records")

		pass(time.Minute)
		before := r.Disk.Bytes.Load()
		r.send(stopped("n7", false))
		r.expectHistory("#19 j: n7 0-60")
		assert.Less(t, r.Disk.Bytes.Load()-before, int64(2000))
	})
}

func TestRepeatedSightingsAreNoNews(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(sighted("j", "a", "b"))
		pass(time.Minute)
		end := stopped("b", false)
		r.send(end)
		r.expectHistory("#1 j: a 0- b 0-", "#2 j: b 0-60")
		writes := r.Disk.Batches.Load()
		r.send(sighted("j", "a", "b"), end)
		r.restart()
		r.send(sighted("j", "a"), end)
		r.expectHistory()
		assert.Equal(t, writes, r.Disk.Batches.Load())
	})
}

func TestNumbersGoOnAfterARestart(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("j", "a"), sighted("j", "a"), node("a"))
		before := r.takeHistory()
		pass(time.Minute)
		r.restart()
		r.send(changed(job("j", "a"), completed), stopped("a", false), node("b"))
		after := r.takeHistory()
		require.Len(t, after, 1)
		assert.Equal(t, "#4 j: a 0-60", describeHistory(after[0]))
		assert.Equal(t, before[0].Holdings[0].ID, after[0].Holdings[0].ID)
		assert.Equal(t, before[0].Source, after[0].Source)

		var numbers []string
		for _, log := range r.taken() {
			event, _, err := record.ReadStateChange(nil, log)
			require.NoError(t, err)
			assert.Equal(t, before[0].Source, event.Source)
			numbers = append(numbers, fmt.Sprint(event.Subject(), " ", event.Number))
		}
		assert.ElementsMatch(t, []string{"jobs 1", "jobs 3", "nodes 1", "nodes 2"}, numbers)
	})
}

func TestHoldingsAreSavedBeforeTheyAreSent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(jobsWatched(0))
		r.takeHistory()
		r.Disk.Broken.Store(true)
		require.ErrorIs(t, r.offer(sighted("j", "a")), storage.ErrStorageFull)
		r.expectHistory("jobs 0-0, records 1-0")

		r.Disk.Broken.Store(false)
		r.refusing("holding")
		r.send(sighted("j", "a"))
		assert.ElementsMatch(t, []string{"source", "pod-on-a", "holdings/00000000000000000001"}, historyKeys(t, r))
		r.refusing("")
		r.restart()
		r.expectHistory("#1 j: a 0-")
		r.restart()
		r.expectHistory()
	})
}

func TestRefusedHoldingsHoldUpNoEventAndAreBounded(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("holding")
		for i := range maxRefused + 3 {
			r.send(sighted("j", fmt.Sprint("n", i)))
		}
		r.send(job("j", "a"))
		r.expect("j running [a]")
		r.refusing("")
		pass(time.Minute)
		events := r.takeHistory()
		assert.Len(t, events, maxRefused)
		assert.False(t, slices.ContainsFunc(events, func(event record.Event) bool { return event.Number <= 3 }), "the oldest are dropped")
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("the oldest are dropped").Len())
	})
}

func TestCheckFailsWhileHoldingsAreRefused(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("holding")
		r.send(sighted("j", "a"))
		assert.Contains(t, fmt.Sprint(r.answerer().Check(t.Context())), "The next component refuses records (keys that wait: 1)")
		r.refusing("")
		pass(time.Minute)
		assert.NotContains(t, fmt.Sprint(r.answerer().Check(t.Context())), "refuses")
	})
}

func TestCoverageFollowsTheHoldingsThatItCounts(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(jobsWatched(0))
		r.takeHistory()
		pass(10 * time.Second)
		r.send(job("j", "a"), sighted("j", "a"), jobsWatched(0))
		r.expectHistory("#2 j: a 0-", "jobs 0-10 open, records 1-2")

		r.refusing("holding")
		r.send(sighted("j", "b"), jobsWatched(0))
		pass(time.Second)
		r.expectHistory("jobs 0-10 open, records 1-3") // Its numbers show the one that is refused as missing.
	})
}

func TestAPodThatWentDuringARestartEndsBeforeCoverageBegins(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(sighted("j", "a", "b"))
		r.takeHistory()
		pass(time.Minute)
		r.restart()
		r.send(sighted("j", "a"))
		r.expectHistory()
		r.send(jobsWatched(60))
		r.expectHistory("jobs -, records 1-1", "#2 j: b 0-~60", "jobs 60-60 open, records 1-2")
		assert.ElementsMatch(t, []string{"source", "pod-on-a"}, historyKeys(t, r))
	})
}

func TestCoverageIsWhatEveryReceiverVouchesFor(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		other, nodes := record.NewOrigin("node_state/other"), func(since int) record.Observation { return watched(record.SubjectNodes, second(since)) }
		pass(10 * time.Second)
		r.send(nodes(2))
		r.expectHistory("nodes 2-10 open, records 1-0")
		pass(5 * time.Second)
		late := nodes(4)
		late.Origin = other.Next()
		r.send(late)
		r.expectHistory("nodes 4-10 open, records 1-0")
		pass(25 * time.Second)
		r.send(nodes(2))
		r.expectHistory("nodes 4-15, records 1-0")
	})
}

func TestAResendIsANewBaseline(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("j", "a"), sighted("j", "a", "b"))
		pass(time.Minute)
		r.send(stopped("b", false), jobsWatched(0))
		r.expect("j running [a]")
		r.takeHistory()

		pass(5 * time.Second)
		_, err := r.answerer().Resend(t.Context())
		require.NoError(t, err)
		pass(5 * time.Second)
		r.expect("j running [a]")
		repeat := r.takeHistory()[0]
		assert.Regexp(t, `^#[45] j again: a 0-$`, describeHistory(repeat))
		r.send(jobsWatched(0))
		r.expectHistory("jobs 0-70 open, records 1-5", "jobs 65-70 open, records 4-5")
		r.send(jobsWatched(0))
		r.expectHistory("jobs 65-70 open, records 4-5")
	})
}

func TestABaselineThatARestartCutShortBeginsAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.resendOnlyTheNode()

		for _, want := range [][]string{{"j running [a]", "a has 1"}, nil} {
			r.restart()
			r.send(job("j", "a"), node("a"))
			r.send(jobsWatched(60), watched(record.SubjectNodes, second(60)))
			r.expect(want...)
		}
		for _, log := range r.taken()[3:] {
			event, _, err := record.ReadStateChange(nil, log)
			require.NoError(t, err)
			assert.Equal(t, event.Node != nil, event.CatchUp, "only the job is still owed to CloudVision")
		}
	})
}

func TestThePodsThatGoLeaveNothingStored(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(sighted("j", "a", "b", "c"))
		pass(time.Minute)
		r.send(stopped("a", false))
		r.send(stopped("a", true), stopped("b", true))
		r.send(stopped("a", true), stopped("b", true))
		r.expectHistory("#1 j: a 0- b 0- c 0-", "#2 j: a 0-60", "#3 j: b 0-60")
		assert.ElementsMatch(t, []string{"source", "pod-on-c"}, historyKeys(t, r))
	})
}

func TestHoldingsWorkWithoutStorage(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.config.Storage = nil
		r.restart()
		r.send(sighted("j", "a"))
		pass(time.Minute)
		r.send(stopped("a", true))
		r.expectHistory("#1 j: a 0-", "#2 j: a 0-60")
	})
}

func TestWithHoldingsOffNothingIsSentOrKeptForAHistory(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("holding")
		r.send(sighted("old", "b"))
		r.config.Holdings = false
		r.restart()
		r.refusing("")
		r.send(job("j", "a"), sighted("j", "a"), jobsWatched(0))
		pass(time.Minute)
		r.expect("j running [a]")
		r.expectHistory()
		assert.NotContains(t, r.taken()[0].Attributes().AsRaw(), "fabric.source.id")
		assert.NotContains(t, r.taken()[0].Attributes().AsRaw(), "fabric.record.number")
		assert.Empty(t, historyKeys(t, r))
	})
}

func TestAStateWithoutNumbersIsRepeatedOnceAsNoNews(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.config.Holdings = false
		r.restart()
		r.send(job("j", "a"))
		r.expect("j running [a]")
		pass(time.Minute)

		r.config.Holdings = true
		r.restart()
		r.send(job("j", "a"), sighted("j", "a"))
		r.send(jobsWatched(60))
		r.expect("j running [a]")
		repeat, _, err := record.ReadStateChange(nil, r.taken()[1])
		require.NoError(t, err)
		assert.True(t, repeat.CatchUp)
		events := r.takeHistory()
		assert.Equal(t, "jobs 60-60 open, records 1-2", describeHistory(events[len(events)-1]))

		r.restart()
		r.send(job("j", "a"), sighted("j", "a"))
		r.expect()
	})
}
