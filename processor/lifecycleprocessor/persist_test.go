package lifecycleprocessor

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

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

func storedKeys(t *testing.T, r *rig) (keys []string) {
	t.Helper()
	r.withFile(func(file storage.Client) {
		require.NoError(t, file.(storage.Walker).Walk(t.Context(), func(key string, _ []byte) ([]*storage.Operation, error) {
			keys = append(keys, key)
			return nil, nil
		}))
	})
	return keys
}

func TestFinishedKeysAreForgottenOnceGoneForTheRetention(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(changed(job("kept", "a"), completed), changed(job("deleted", "b"), completed), node("n"))
		r.send(jobMarker(batchJob(), "ml", "kept"), record.Observation{Node: &record.NodeSnapshot{Name: "n", StateGone: true, NodeGone: true}})
		pass(r.config.Retention - time.Minute)
		assert.ElementsMatch(t, []string{"format_version", "job/kept", "job/deleted", "node/n"}, storedKeys(t, r))
		r.restart()
		pass(time.Minute)
		assert.ElementsMatch(t, []string{"format_version", "job/kept"}, storedKeys(t, r))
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
		r.send(job("j", "a", "old"), node("n"))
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
