package lifecycleprocessor

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestNothingNewMeansNoRecordAndNoWrite(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		all := []record.Observation{job("open", "a"), changed(job("done", "b"), completed), job("queued"), node("n")}
		r.send(all...)
		r.expect("open running [a]", "done completed [b]", "n has 1")
		pass(2 * time.Hour) // The finished run is dropped in one write, once it can no longer be corrected.
		writes := r.Disk.Batches.Load()
		r.restart()
		r.send(append(all, jobMarker(batchJob(), "ml", "open", "done", "queued"))...)
		pass(1000 * time.Hour)
		r.expect()
		assert.Equal(t, writes, r.Disk.Batches.Load())
	})
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(changed(job("slow", "a"), func(s *record.JobSnapshot) { s.Status.ExpectedPods = 0 }))
		r.Disk.Broken.Store(true)
		snapshot := job("j", "b")
		snapshot.Origin = r.origin.Next()
		require.ErrorIs(t, r.offer(snapshot), storage.ErrStorageFull)
		pass(time.Minute)
		r.expect()
		assert.False(t, r.Healthy())
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("Cannot save").Len())

		r.Disk.Broken.Store(false)
		r.send(snapshot)
		pass(timerRetry)
		r.expect("slow running [a]", "j running [b]")
		assert.True(t, r.Healthy())
	})
}

func TestAFailedReadIsOverOnceAReadWorks(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.Disk.Unreadable.Store(true)
		require.Error(t, r.offer(job("queued")))
		assert.False(t, r.Healthy())
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("Cannot read").Len())
		assert.Zero(t, r.logs.FilterMessageSnippet("Cannot save").Len())
		r.Disk.Unreadable.Store(false)
		r.send(job("queued"))
		assert.True(t, r.Healthy(), "though a job without a run causes no write")

		r.Disk.Broken.Store(true)
		require.Error(t, r.offer(job("j", "a")))
		r.send(job("also queued"))
		assert.False(t, r.Healthy(), "a read says nothing of writes")
	})
}

func TestSentRecordsAreClearedOnceStorageWorksAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("Job")
		r.send(job("j", "a"))
		r.Disk.Broken.Store(true)
		r.refusing("")
		pass(time.Minute)
		r.expect("j running [a]")
		assert.False(t, r.Healthy())

		r.Disk.Broken.Store(false)
		pass(timerRetry)
		assert.True(t, r.Healthy())
		r.restart()
		r.expect()
	})
}

func storedKeys(t *testing.T, r *rig) []string {
	t.Helper()
	return slices.Collect(maps.Keys(storedValues(t, r)))
}

func storedValues(t *testing.T, r *rig) map[string][]byte {
	t.Helper()
	values := map[string][]byte{}
	r.withFile(func(file storage.Client) {
		require.NoError(t, file.(storage.Walker).Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
			values[key] = slices.Clone(value)
			return nil, nil
		}))
	})
	return values
}

func TestFinishedKeysAreForgottenOnceGoneForTheRetention(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(changed(job("kept", "a"), completed), changed(job("deleted", "b"), completed), node("n"))
		r.send(jobMarker(batchJob(), "ml", "kept"), record.Observation{Node: &record.NodeSnapshot{Name: "n", StateGone: true, NodeGone: true}})
		pass(r.config.Retention - time.Minute)
		assert.ElementsMatch(t, []string{"format_version", "source", "job/kept", "gone/job/deleted", "node/n"}, storedKeys(t, r))
		r.restart()
		pass(time.Hour + 2*time.Minute)
		assert.ElementsMatch(t, []string{"format_version", "source", "job/kept"}, storedKeys(t, r))
	})
}

func TestATombstoneKeepsADeletedJobOverAndNumbersTheNextRun(t *testing.T) {
	deleted := func(s *record.JobSnapshot) {
		s.Status.Deleted, s.Pods[0].Phase, s.Pods[0].Gone = true, record.PodRemoved, true
	}
	unreadable := func(s *record.JobSnapshot) { s.Status.EndsWithPods = true }
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.withFile(func(file storage.Client) {
			require.NoError(t, file.Set(t.Context(), "format_version", []byte("1")))
			require.NoError(t, file.Set(t.Context(), "job/old", []byte(`{"receiver":"k8s_job","job":{"workload":{"uid":"old","name":"old"},`+
				`"base_id":"old","runs":1,"gone":"2000-01-01T00:00:00Z"}}`)))
		})
		r.restart()
		r.send(changed(job("train", "a"), deleted), changed(changed(job("sweep", "b"), deleted), unreadable))
		r.expect("train cancelled deleted [a]", "sweep cancelled deleted [b]")
		for _, next := range []func(){func() { pass(time.Hour) }, r.restart} {
			next()
			r.send(changed(job("train", "a"), deleted), changed(job("old", "a"), deleted))
			r.expect()
		}
		r.send(changed(job("sweep", "c"), unreadable))
		r.expect("sweep-2 running [c]")
		assert.ElementsMatch(t, []string{"format_version", "source", "gone/job/old", "gone/job/train", "job/sweep"}, storedKeys(t, r))
	})
}

func TestALongPastIsWrittenOnceAndComesBackWhole(t *testing.T) {
	const ended = 3000
	pod := func(i int, phase record.Phase) record.Pod {
		return record.Pod{UID: fmt.Sprint("pod-", i), Node: "a", Phase: phase, Start: time.Unix(1e8, 0), MACs: mac.Set{{2, 0, 0, 0, byte(i >> 8), byte(i)}}}
	}
	onFakeClock(t, func(t *testing.T, r *rig) {
		snapshot := job("sweep")
		for i := range ended {
			snapshot.Job.Pods = append(snapshot.Job.Pods, pod(i, record.PodSucceeded))
		}
		snapshot.Job.Pods = append(snapshot.Job.Pods, pod(ended, record.PodRunning))
		r.send(snapshot)
		pass(time.Minute)
		before := r.Disk.Bytes.Load()
		for i := ended; i < ended+10; i++ {
			r.send(changed(job("sweep"), func(s *record.JobSnapshot) {
				s.Status.SettledPods, s.Pods = i, []record.Pod{pod(i, record.PodSucceeded), pod(i+1, record.PodRunning)}
			}))
		}
		assert.Less(t, r.Disk.Bytes.Load()-before, int64(20_000))
		r.restart()
		r.send(changed(job("sweep"), completed))
		finish, _, err := record.ReadStateChange(nil, r.taken()[len(r.taken())-1])
		require.NoError(t, err)
		assert.Len(t, finish.Job.MACs, ended+11)
		r.send(changed(job("sweep"), func(s *record.JobSnapshot) { s.Status.Outcome, s.Status.Deleted = record.Completed, true }))
		assert.ElementsMatch(t, []string{"format_version", "source", "gone/job/sweep"}, storedKeys(t, r))
	})
}

// testdata/format-1.json is a state of format version 1, which every later release must open. Its
// timestamps are ahead of the fake clock, as after a step back, and it has fields that no release knows.
func TestFormatVersion1(t *testing.T) {
	content, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	var stored map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(content, &stored))

	onFakeClock(t, func(t *testing.T, r *rig) {
		r.withFile(func(file storage.Client) {
			for key, value := range stored {
				require.NoError(t, file.Set(t.Context(), key, value))
			}
		})
		r.restart()
		r.expect("j-2 running [a]")
		r.send(node("n"))
		r.cluster = "west"
		r.send(job("j", "a", "old"))
		pass(time.Hour)
		r.expect()
		r.send(changed(job("j", "a"), completed))
		r.expect("j-2 completed [a z]")

		finish, _, err := record.ReadStateChange(nil, r.taken()[1])
		require.NoError(t, err)
		assert.Equal(t, r.taken()[0].Timestamp()+1, r.taken()[1].Timestamp())
		assert.Equal(t, []string{"02:61:00:00:00:00", "02:7a:00:00:00:00"}, finish.Job.MACs.Strings())
		assert.Equal(t, 1998, finish.Job.Start.Year())
		assert.True(t, finish.Job.HostNetwork)
	})
}

func TestACorruptEntryCostsNoOther(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("good", "a"))
		r.expect("good running [a]")
		r.withFile(func(file storage.Client) {
			for key, value := range map[string]string{"job/cut": `{"job":`, "node/empty": `{}`, "unsent/job/x": `[{"name":"x"}]`} {
				require.NoError(t, file.Set(t.Context(), key, []byte(value)))
			}
		})
		r.restart()
		assert.Equal(t, 3, r.logs.FilterMessageSnippet("entry is corrupt").Len())
		r.send(jobMarker(batchJob(), "ml"))
		r.expect("good cancelled vanished [a]")
		assert.Equal(t, 3, strings.Count(strings.Join(storedKeys(t, r), " "), "unreadable/"))
	})
}

func TestWithoutStorageItWarnsAndWorks(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.config.Storage = nil
		r.restart()
		r.send(job("j", "a"), job("j", "a"))
		r.expect("j running [a]")
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("restart forgets").Len())
	})
}

func TestAGroupThatAnEarlierReleaseTookForGoneIsNotReportedAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.withFile(func(file storage.Client) {
			require.NoError(t, file.Set(t.Context(), "format_version", []byte("1")))
			require.NoError(t, file.Set(t.Context(), "job/g", []byte(`{"receiver":"k8s_job","job":{"workload":{"name":"g","namespace":"ml"},`+
				`"group_by":"top_owner","base_id":"pod-on-a","runs":1,"spent":["pod-on-a"],"gone":"2000-01-01T00:00:00Z"}}`)))
		})
		r.restart()
		r.send(changed(job("g", "a"), func(s *record.JobSnapshot) {
			s.Workload.UID, s.Pods[0].Phase, s.Pods[0].End = "", record.PodSucceeded, time.Now()
		}))
		pass(time.Hour)
		assert.Empty(t, r.taken())
	})
}
