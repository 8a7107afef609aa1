package jobhistoryexporter

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// wideJob needs several new pages of the database.
func wideJob(name string, start int) testJob {
	var macs []mac.Addr
	for n := range 200 {
		macs = append(macs, vf(n, 0, 0), vf(n, 0, 1), vf(n, 1, 0), vf(n, 1, 1))
	}
	return newJob(name, start).holding(macs...)
}

func TestRecordsThatAreLeftOut(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		job := newJob("llama", 0).holding(vf(1, 0, 0))
		untimed := nodeAt(0, 1)
		untimed.Time = time.Unix(0, 0)
		r.consume(job.event(record.JobBlocked, 0), job.event(record.PodChanged, 0), newJob("empty", 0).started(0), job.started(25*60), untimed)
		synctest.Wait()
		assert.Zero(t, r.rows("runs"))
		assert.EqualValues(t, 2, r.counted(resultInvalid))
		assert.EqualValues(t, 1, r.counted(resultRecorded))
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("invalid record").Len())
		assert.Equal(t, minute(0), r.Explain(t.Context(), fabricapi.Subject{Type: fabricapi.SubjectNode, Name: "gpu-1"})[0].Since)
	})
}

func TestARecordIsCommittedBeforeItIsAcknowledged(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.consume(nodeAt(0, 1), wideJob("llama", 0).started(0))
		r.crash()
		r.start()
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-0", time.Time{}))
	})
}

// stall takes the one connection that writes.
func (r *rig) stall() (release func()) {
	released := make(chan struct{})
	go func() { _ = r.writer.db.Update(r.t.Context(), func(*database.Tx) error { <-released; return nil }) }()
	synctest.Wait()
	return func() { close(released) }
}

func TestAStalledDatabaseHoldsUpOnlyTheFirstRecord(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		release := r.stall()
		for range 5 {
			require.ErrorContains(t, r.offer(nodeAt(0, 1)), "cannot write the history")
		}
		assert.Equal(t, database.WriteWait, time.Since(minute(0)))
		assert.Equal(t, []fabricapi.Status{fabricapi.Failed}, r.statuses())

		release()
		r.send(nodeAt(1, 1))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK, fabricapi.Warning}, r.statuses(), "it is writable, but no sender of jobs is heard")
		r.send(llama().started(2))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK}, r.statuses())
	})
}

// widePods need several new pages of the database.
func widePods(start int) (pods []record.Holding) {
	for n := range 200 {
		pods = append(pods, podOn(fmt.Sprint("wide-", n), start, vf(n, 0, 0), vf(n, 0, 1), vf(n, 1, 0), vf(n, 1, 1)))
	}
	return pods
}

func TestADiskThatIsBrieflyFullLosesNothing(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s := newSender(r)
		s.send(nodeAt(0, 1), newJob("bert", 0).holdings(0, podOn("bert-0", 0, pf(1, 0))))
		s.runUntil(1)
		makeRoom := r.fillDisk()
		s.send(newJob("llama", 1).holdings(1, widePods(1)...))
		s.runFor(30 * time.Second)
		assert.False(t, r.Healthy())
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("Cannot write").Len())
		check := r.Check(t.Context())[0]
		assert.Equal(t, fabricapi.Failed, check.Status)
		assert.Contains(t, check.Detail, "disk is full")
		assert.Contains(t, check.Fix, settingToCheck)
		assert.Equal(t, []string{"id-bert"}, r.holders("gpu-1", minute(0)), "it can still be read")
		assert.False(t, r.known(time.Time{}))

		makeRoom()
		s.runUntil(2)
		assert.True(t, r.Healthy())
		assert.True(t, r.known(minute(1)))
		assert.Len(t, r.holders("gpu-1", minute(1)), 2)
		assert.Zero(t, r.counted(resultLost))
		assert.EqualValues(t, 1, r.repeats.Load())
	})
}

func TestADiskThatStaysFullLeavesAHoleThatARepeatEnds(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, bert := newSender(r), podOn("bert-0", 0, pf(1, 0))
		s.send(nodeAt(0, 1), newJob("bert", 0).holdings(0, bert))
		s.runUntil(1)
		makeRoom := r.fillDisk()
		s.send(newJob("llama", 1).holdings(1, widePods(1)...), newJob("bert", 0).holdings(2, ended(bert, 2)))
		s.runUntil(4)
		assert.Empty(t, s.refused, "after a minute the other exporters are left in peace")
		assert.Positive(t, r.counted(resultLost))
		require.Error(t, r.offer(wideJob("tenant", 4).started(4)), "no number would show its loss")

		makeRoom()
		r.crash()
		r.start()
		s.runUntil(6)
		assert.Equal(t, []bool{true, false, true}, []bool{r.known(minute(0)), r.known(minute(3)), r.known(minute(6))})
		assert.Equal(t, []string{"id-llama"}, r.holders("gpu-1", time.Time{}))
		assert.True(t, r.job("bert", minute(3)).Holdings[0].Approximate)
	})
}

func BenchmarkAFinishWithVeryManyMACs(b *testing.B) {
	job := newJob("huge", 0)
	for n := range 60_000 {
		job.MACs = append(job.MACs, vf(n, 0, 0))
	}
	db := database.New(database.SQLite(b.TempDir(), component.NewID(metadata.Type)), store.Schema(), nil)
	_, err := db.Open(b.Context())
	require.NoError(b, err)
	defer db.Close()
	for b.Loop() {
		job.ID += "-next"
		require.NoError(b, store.Update(b.Context(), db, 0, func(w *store.Writer) error { return w.Record(job.finished(2, 1)) }))
	}
}
