package jobhistoryexporter

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func TestANewHistoryAsksForWhatIsOpenAndKnowsNothingEarlier(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		assert.EqualValues(t, 1, r.processor.repeats.Load())
		r.send(nodeAt(0, 1))
		assert.Equal(t, fabricapi.Moment{At: minute(-1), KnownSince: minute(0)}, r.who("gpu-1", minute(-1)).Moment)
		assert.True(t, r.who("gpu-1", minute(0)).Known)
		assert.Equal(t, fabricapi.Moment{At: minute(10)}, r.who("gpu-1", minute(10)).Moment, "the future")

		crossing := r.jobs(fabricapi.Query{Since: minute(-1)})
		assert.False(t, crossing.Known)
	})
}

func TestRestarts(t *testing.T) {
	// The last record is at minute 1, and the process ends at stopAt.
	for name, tc := range map[string]struct {
		end             func(*rig)
		stopAt, startAt int
		unknown         []int
		known           []int
		repeats         int64
	}{
		"a short stop":                {(*rig).stop, 60, 64, nil, []int{30, 62}, 0},
		"a slow move to another node": {(*rig).stop, 60, 80, []int{60, 79}, []int{59}, 0},
		"a long stop":                 {(*rig).stop, 60, 130, []int{60, 129}, []int{59}, 1},
		"a crash soon after a record": {(*rig).crash, 2, 3, nil, []int{2}, 0},
		"a crash after a quiet time":  {(*rig).crash, 100, 101, []int{2, 100}, []int{0}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, nil, func(t *testing.T, r *rig) {
				r.send(nodeAt(0, 1), newJob("llama", 1).holding(vf(1, 0, 0)).started(1))
				sleepUntil(minute(tc.stopAt))
				tc.end(r)
				sleepUntil(minute(tc.startAt))
				r.processor.repeats.Store(0)
				r.start()
				assert.Equal(t, tc.repeats, r.processor.repeats.Load())
				for _, at := range append(tc.known, tc.startAt) {
					assert.True(t, r.known(minute(at)), at)
				}
				for _, at := range tc.unknown {
					assert.Equal(t, fabricapi.Moment{At: minute(at), KnownSince: minute(tc.startAt)}, r.who("gpu-1", minute(at)).Moment)
				}
				assert.Equal(t, []string{"id-llama"}, r.holders("leaf-0:Et1/1", time.Time{}))
			})
		})
	}
}

func TestAShutdownWritesWhatIsQueued(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		for n := range 50 {
			r.consume(nodeAt(0, n))
		}
		r.stop()
		r.start()
		assert.Equal(t, 50, r.rows("inventories"))
		assert.EqualValues(t, 1, r.processor.repeats.Load())
	})
}

func TestACrashWithRecordsInTheQueueAsksForThemAgain(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.fillDisk()
		r.send(wideJob("llama", 1).started(1))
		r.crash()
		sleepUntil(minute(2))
		r.start()
		assert.EqualValues(t, 2, r.processor.repeats.Load())
		assert.True(t, r.known(minute(0)))
		assert.False(t, r.known(minute(1)))
	})
}

// afterAGap has the runs "ended" and "alive" open before a stop from minute 10 to 100.
func afterAGap(r *rig) (alive testJob) {
	alive = newJob("alive", 1).holding(vf(1, 1, 0))
	r.send(nodeAt(0, 1), newJob("ended", 1).holding(vf(1, 0, 0)).started(1), alive.started(1))
	sleepUntil(minute(10))
	r.stop()
	sleepUntil(minute(100))
	r.start()
	return alive
}

func TestARunThatIsNotRepeatedAfterAGapEndsWhereItBegan(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		alive := afterAGap(r)
		r.send(alive.updated(100))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK, fabricapi.Warning}, r.statuses())
		subject := fabricapi.Subject{Type: fabricapi.SubjectJob, RunID: "id-ended"}
		assert.Equal(t, minute(160), r.Explain(t.Context(), subject)[0].Until)

		sleepUntil(minute(161))
		assert.Equal(t, []string{"id-alive"}, r.holders("gpu-1", time.Time{}))
		run := r.job("ended", time.Time{}).Run
		assert.Equal(t, []any{"unknown", "finish_missed", minute(10)}, []any{run.State, run.Reason, run.End})
		assert.Equal(t, "finish_missed", r.Explain(t.Context(), subject)[0].Reason)
		assert.Equal(t, []fabricapi.Status{fabricapi.OK}, r.statuses())

		r.send(newJob("ended", 1).holding(vf(1, 0, 0)).updated(170))
		assert.Len(t, r.holders("gpu-1", minute(165)), 2, "a later record overrules the guess")
	})
}

func TestOnlyARepeatShowsThatAClusterRepeats(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		afterAGap(r)
		node := nodeAt(100, 1)
		node.Node.Interfaces[0].IPs = []netip.Addr{netip.MustParseAddr("192.0.2.1")}
		r.send(node)
		sleepUntil(minute(170))
		assert.Len(t, r.holders("gpu-1", time.Time{}), 2, "a new address is no repeat")

		node.Time = minute(170)
		r.send(node)
		sleepUntil(minute(231))
		assert.Empty(t, r.holders("gpu-1", time.Time{}))
	})
}
