package jobhistoryexporter

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestRetentionRemovesWhatHasEnded(t *testing.T) {
	withRig(t, settings{"retention": "1h"}, func(t *testing.T, r *rig) {
		short, long := newJob("short", 1).holding(vf(1, 0, 0)), newJob("long", 1).holding(vf(1, 1, 0))
		r.send(nodeAt(0, 1), short.started(1), long.started(1), short.finished(10, 10))
		sleepUntil(minute(69))
		assert.Equal(t, []string{"id-short", "id-long"}, r.holders("gpu-1", minute(9)))

		sleepUntil(minute(71))
		assert.Equal(t, fabricapi.Moment{At: minute(9), KnownSince: minute(11)}, r.who("gpu-1", minute(9)).Moment)
		assert.Equal(t, []string{"id-long"}, r.holders("leaf-1:Et1/1", minute(9)))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK}, r.statuses())
		r.send(short.started(1))
		assert.Equal(t, 1, r.rows("runs"), "a late copy of its start opens no removed run")

		r.send(long.finished(80, 80), nodeRemovedAt(80, 1))
		sleepUntil(minute(210))
		for _, table := range []string{"runs", "holdings", "nodes", "inventories", "addresses", "cables"} {
			assert.Zero(t, r.rows(table), table)
		}

		r.stop()
		r.settings = nil
		r.start()
		assert.False(t, r.known(minute(79)), "a longer retention brings nothing back")
	})
}

func TestARunThatNeverEndsKeepsOnlyItsRecentHoldings(t *testing.T) {
	withRig(t, settings{"retention": "30m"}, func(t *testing.T, r *rig) {
		s, serving := newSender(r), newJob("serving", 0)
		pod := func(at int) record.Holding { return podOn(fmt.Sprint("pod-", at), at, vf(at, 0, 0)) }
		s.send(serving.holdings(0, pod(0)), serving.holdings(1, pod(1)))
		for at := 2; at <= 100; at++ {
			s.send(serving.holdings(at, ended(pod(at-1), at), pod(at)))
		}
		s.runFor(time.Second)
		assert.Equal(t, 31+1, r.rows("holdings"))
		assert.Equal(t, 31+1, r.rows("addresses"))
		assert.Equal(t, []string{"id-serving"}, r.holders("gpu-71", minute(71)))
		assert.True(t, r.who("gpu-71", minute(71)).Known)
		assert.False(t, r.job("serving", minute(50)).Known)
		assert.Equal(t, fabricapi.Change{Time: minute(70).Add(time.Second), Nodes: 2, NICs: 2, First: true}, r.job("serving", time.Time{}).Changes[0])
	})
}

func TestTheOldestHistoryMakesRoom(t *testing.T) {
	withRig(t, settings{"max_size_mib": 2 * smallMiB}, func(t *testing.T, r *rig) {
		const runs = 80
		r.send(newJob("open", 0).holding(pf(1, 0)).started(0))
		for at := 1; at <= runs; at++ {
			r.send(wideJob(fmt.Sprint("job-", at), at-1).finished(at, at))
		}
		assert.Zero(t, r.counted(resultLost))
		assert.Equal(t, []string{"id-job-80", "id-open"}, r.holders("gpu-1", minute(runs-1)))
		assert.True(t, r.known(minute(runs-20)))
		assert.False(t, r.known(minute(1)))
		assert.Equal(t, []fabricapi.Status{fabricapi.Warning}, r.statuses())
		assert.LessOrEqual(t, r.storedSize(), int64(2*smallMiB<<20))

		r.stop()
		r.settings = settings{"max_size_mib": smallMiB}
		r.start()
		assert.LessOrEqual(t, r.storedSize(), int64(smallMiB<<20))
		assert.True(t, r.known(minute(runs-10)))
	})
}

func TestOpenRunsThatFillTheDatabaseKeepNewOnesOut(t *testing.T) {
	withRig(t, settings{"max_size_mib": smallMiB}, func(t *testing.T, r *rig) {
		kept := 0
		for ; r.offer(wideJob(fmt.Sprint("job-", kept), 0).started(0)) == nil; kept++ {
			synctest.Wait()
			require.Less(t, kept, 100)
		}
		assert.Equal(t, kept, r.rows("runs"))
		assert.Equal(t, []fabricapi.Status{fabricapi.Failed}, r.statuses())
		sleepUntil(minute(5))
		assert.False(t, r.known(time.Time{}))

		for i := range kept / 2 {
			r.send(wideJob(fmt.Sprint("job-", i), 0).finished(5, 5))
		}
		assert.Len(t, r.jobs(fabricapi.Query{}).Runs, kept-kept/2, "a finish counts though its time has just been removed")
		r.send(wideJob("next", 7).started(7))
		assert.True(t, r.known(time.Time{}))
	})
}
