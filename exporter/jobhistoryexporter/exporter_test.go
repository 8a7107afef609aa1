package jobhistoryexporter

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestAStalledDatabaseHoldsUpNoSender(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		sleepUntil(minute(1))
		onlyConnection, err := r.db.pools.Load().write.Conn(t.Context())
		require.NoError(t, err)
		r.consume(nodeAt(1, 1))
		big := newJob("big", 1).holding(vf(1, 0, 0))
		big.Queue = strings.Repeat("q", maxQueueSize/4)
		for range 5 {
			r.consume(big.started(1))
		}
		assert.Equal(t, minute(1), time.Now().UTC())
		assert.EqualValues(t, 2, r.counted(resultLost))
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("Records are lost").Len())
		assert.False(t, r.known(time.Time{}))
		assert.Equal(t, []fabricapi.Status{fabricapi.Warning}, r.statuses())

		require.NoError(t, onlyConnection.Close())
		sleepUntil(minute(3))
		assert.EqualValues(t, 2, r.processor.repeats.Load())
		assert.Equal(t, []string{"id-big"}, r.holders("leaf-0", time.Time{}))
		assert.Equal(t, []bool{true, false, true}, []bool{r.known(minute(0)), r.known(minute(1)), r.known(minute(3))})
	})
}

func TestAStalledDatabaseHoldsUpNoShutdownForLong(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		onlyConnection, err := r.db.pools.Load().write.Conn(t.Context())
		require.NoError(t, err)
		defer onlyConnection.Close()
		r.consume(nodeAt(0, 1))
		r.stop()
		assert.Equal(t, stopWait+lastMarkWait, time.Since(minute(0)))
	})
}

func TestAQuestionSeesTheRecordsThatCameBeforeIt(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.consume(nodeAt(0, 1), wideJob("llama", 0).started(0))
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-0", time.Time{}))
	})
}

func TestADiskThatIsBrieflyFullLosesNothing(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1), newJob("bert", 0).holding(pf(1, 0)).started(0))
		makeRoom := r.fillDisk()
		r.send(wideJob("llama", 1).started(1))
		time.Sleep(3 * retryInterval / 2)
		assert.False(t, r.Healthy())
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("Cannot write").Len())
		check := r.Check(t.Context())[0]
		assert.Equal(t, fabricapi.Failed, check.Status)
		assert.Contains(t, check.Detail, "disk is full")
		assert.Contains(t, check.Fix, settingToCheck)
		assert.Equal(t, []string{"id-bert"}, r.holders("gpu-1", minute(0)), "it can still be read")
		assert.False(t, r.known(time.Time{}))

		makeRoom()
		sleepUntil(minute(2))
		assert.True(t, r.Healthy())
		assert.True(t, r.known(minute(1)))
		assert.Len(t, r.holders("gpu-1", minute(1)), 2)
		assert.Zero(t, r.counted(resultLost))
		assert.EqualValues(t, 1, r.processor.repeats.Load())
	})
}

func TestADiskThatStaysFullLeavesAGapAndFewRepeats(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.fillDisk()
		r.send(wideJob("llama", 1).started(1))
		sleepUntil(minute(3))
		assert.EqualValues(t, 1, r.counted(resultLost))
		assert.False(t, r.known(minute(1)))
		assert.EqualValues(t, 2, r.processor.repeats.Load())

		r.send(wideJob("llama", 1).updated(3))
		sleepUntil(minute(11))
		assert.EqualValues(t, 2, r.processor.repeats.Load())
		assert.False(t, r.known(time.Time{}))
		sleepUntil(minute(14))
		assert.EqualValues(t, 3, r.processor.repeats.Load())
	})
}
