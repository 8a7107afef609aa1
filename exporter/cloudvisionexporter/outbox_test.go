package cloudvisionexporter

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		first, second record.Event
		wantSecond    bool
	}{
		"newer":                       {running("a", 1, 1), running("a", 2, 2), true},
		"older":                       {running("a", 2, 1), running("a", 1, 2), false},
		"same timestamp":              {running("a", 1, 1), running("a", 1, 2), false},
		"finish of the same instant":  {running("a", 1, 1), finished("a", 1, 2), true},
		"repeated finish":             {finished("a", 1, 1), finished("a", 1, 2), false},
		"newer running after final":   {finished("a", 1, 1), running("a", 2, 2), false},
		"no timestamps":               {unstamped(running("a", 0, 1)), unstamped(running("a", 0, 2)), true},
		"no timestamp after final":    {finished("a", 1, 1), unstamped(running("a", 0, 2)), false},
		"older than the arrival time": {unstamped(running("a", 0, 1)), running("a", -1, 2), false},
	} {
		wantMACs, wantCalls := 1, 1
		if tc.wantSecond {
			wantMACs, wantCalls = 2, 2
		}
		t.Run(name+", across a restart", func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.send(tc.first)
				r.restart(nil)
				r.send(tc.second)
				assert.Len(t, r.job("a").Interfaces, wantMACs)
				assert.Equal(t, wantCalls, r.calls())
			})
		})
		t.Run(name+", in one batch without storage", func(t *testing.T) {
			onFakeClock(t, settings{"storage": nil}, func(t *testing.T, r *rig) {
				r.send(tc.first, tc.second)
				assert.Len(t, r.job("a").Interfaces, wantMACs)
				assert.Equal(t, 1, r.calls())
			})
		})
	}
}

func TestAClockThatStepsBackRefusesNothingOfOurs(t *testing.T) {
	r := newRig(t)
	const month = 30 * 24 * 3600
	synctest.Test(t, func(t *testing.T) {
		r.t = t
		require.NoError(t, r.start(nil))
		defer r.stop()
		time.Sleep(month * time.Second)
		assert.NoError(t, r.offer(running("a", month, 1)))
	})
	synctest.Test(t, func(t *testing.T) { // Each bubble's clock begins anew.
		r.t = t
		require.NoError(t, r.start(nil))
		defer r.stop()
		assert.NoError(t, r.offer(stamped(at(month).Add(1), finished("a", 1, 1)), running("stamped-before-the-step", month+5, 1)))
		assert.ErrorContains(t, r.offer(running("b", 2*month, 1)), "ahead")
	})
	r.t = t
	assert.True(t, r.job("a").Final())
	assert.Len(t, r.sim.Jobs(), 2)
}

func TestACrashDuringAnOutageLosesNothing(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(inventory("old", 1, 1))
		r.sim.SetFault(cvsim.Down())
		before := r.Disk.Batches.Load()
		r.send(running("a", 1, 1), running("b", 1, 1), inventory("new", 1, 2), removed("old", 2))
		assert.Equal(t, before+1, r.Disk.Batches.Load())
		pass(time.Minute)
		r.send(finished("a", 2, 3))
		r.crash()
		pass(time.Minute)
		r.restart(nil)
		assert.Equal(t, 4.0, r.metric("outbox_size"))
		assert.Equal(t, 120.0, r.metric("outbox_oldest_age"))

		r.sim.ClearFaults()
		pass(30 * time.Second)
		assert.Equal(t, cvsim.Counts{Applied: 5, Jobs: 2, Nodes: 1, Calls: r.calls(), PeakInFlight: r.sim.Counts().PeakInFlight}, r.sim.Counts())
		assert.True(t, r.job("a").Final())
		assert.Len(t, r.sim.Nodes()["new"].Interfaces, 2)
		assert.Zero(t, r.metric("outbox_oldest_age"))

		calls := r.calls()
		r.crash()
		r.restart(nil)
		pass(time.Hour)
		assert.Equal(t, calls, r.calls(), "a restart with nothing new makes no call")
	})
}

const week = 7 * 24 * time.Hour

func TestTheFirstPostFixesTheList(t *testing.T) {
	onFakeClock(t, settings{"allocation": "node"}, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.LostReply())
		r.send(running("a", 1, 4))
		r.crash()
		r.sim.ClearFaults()
		r.restart(settings{"allocation": "interface"})
		pass(3 * week)
		r.send(finished("a", 2, 4), running("b", 2, 4))
		assert.True(t, r.job("a").Final())
		assert.Empty(t, r.job("a").Interfaces)
		assert.Len(t, r.job("b").Interfaces, 4)
	})
}

func TestFinishedKeysAreForgottenAfterAWeek(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("undelivered", cvsim.Status(503, time.Hour))
		r.send(finished("done", 2, 1), finished("skipped", 2, 0), removed("gone", 2),
			running("open", 2, 1), inventory("there", 2, 1), finished("undelivered", 2, 1))
		pass(week - time.Hour)
		r.send(running("done", 3, 1), inventory("gone", 1, 1))
		assert.Equal(t, 2.0, r.metric("skipped_records", "reason", "stale"))
		pass(3 * time.Hour)
		assert.ElementsMatch(t, []string{"format_version", "settings", "job/open", "last/job/open", "job/undelivered", "node/there", "last/node/there"}, r.storedKeys())
	})
}

func TestRetentionHoldsOverFrequentRestarts(t *testing.T) {
	short := settings{"retention": "8h"}
	onFakeClock(t, short, func(t *testing.T, r *rig) {
		r.send(finished("done", 2, 1))
		for halfHours := 1; halfHours <= 18; halfHours++ {
			r.restart(short)
			pass(30 * time.Minute)
			r.withFile(func(file storage.Client) {
				value, err := file.Get(t.Context(), "gone/job/done")
				require.NoError(t, err)
				assert.Equal(t, halfHours <= 16, value != nil, "after %d half hours", halfHours)
			})
		}
	})
}

func TestAFullOutboxRefusesOnlyNewKeys(t *testing.T) {
	onFakeClock(t, settings{"max_outbox_keys": 2}, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Down())
		r.send(running("a", 1, 1), running("b", 1, 1))
		batch := []record.Event{running("c", 1, 1), finished("a", 2, 1), running("", 1, 1)}
		err := r.offer(batch...)
		require.ErrorContains(t, err, "max_outbox_keys")
		assert.False(t, consumererror.IsPermanent(err), "the invalid record must not cost the retry")

		r.sim.ClearFaults()
		pass(time.Minute)
		assert.True(t, r.job("a").Final())
		assert.True(t, consumererror.IsPermanent(r.offer(batch...)))
		assert.Len(t, r.sim.Jobs(), 3)
	})
}

func TestRefusalsAreLoggedOnceAMinuteWithoutAStack(t *testing.T) {
	onFakeClock(t, settings{"max_outbox_keys": 1}, func(t *testing.T, r *rig) {
		r.sim.SetToken("another")
		r.send(running("a", 1, 1))
		for range 599 {
			require.Error(t, r.offer(running("b", 1, 1)))
			pass(time.Second)
		}
		assert.Len(t, r.logged("the outbox is full"), 10)
		assert.Zero(t, r.logs.Filter(func(line observer.LoggedEntry) bool { return line.Stack != "" }).Len())
	})
}

func TestStorageThatCannotBeWritten(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetLatency(time.Second)
		r.send(running("a", 1, 1))
		r.Disk.Broken.Store(true)
		err := r.offer(running("b", 1, 1), running("", 1, 1))
		require.ErrorIs(t, err, storage.ErrStorageFull)
		assert.False(t, consumererror.IsPermanent(err))
		pass(time.Minute)
		assert.Equal(t, 1, r.calls(), "what was not saved is not sent")
		assert.False(t, r.Healthy())

		r.Disk.Broken.Store(false)
		pass(5 * time.Second)
		assert.True(t, r.Healthy())
		r.send(running("b", 1, 1))
		pass(time.Minute)
		r.crash()
		r.restart(nil)
		pass(time.Minute)
		assert.Equal(t, 2, r.calls())
	})
}

func TestStoredFormat(t *testing.T) {
	const times = `"time":"2000-01-01T00:00:01Z","since":"2000-01-01T00:00:00Z"`
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.withFile(func(file storage.Client) {
			for name, value := range map[string]string{
				"format_version": "1",
				"job/a": `{` + times + `,"list":"interfaces","of_a_later_release":1,"pending":` +
					`{"location":"east","name":"train","state":"running","start":"2000-01-01T00:00:00Z","macs":"AgAAAAAH"}}`,
				"node/gpu-1":  `{` + times + `,"pending":{"location":"east","inventory":[["eth0","02:00:00:00:00:07","192.0.2.1"]]}}`,
				"job/done":    `{` + times + `,"final":true,"list":"interfaces","accepted":{"macs":"AgAAAAAH"}}`,
				"job/torn":    `{"time":`,
				"job/empty":   `{` + times + `,"pending":{}}`,
				"node/empty":  `{` + times + `,"pending":{}}`,
				"node/no-mac": `{` + times + `,"pending":{"inventory":[["eth0"]]}}`,
				"rack/1":      `of a later release`,
			} {
				require.NoError(t, file.Set(t.Context(), name, []byte(value)))
			}
		})
		r.restart(nil)
		assert.Equal(t, []string{"02:00:00:00:00:07"}, r.job("a").Interfaces)
		assert.Equal(t, []cvsim.Interface{{Name: "eth0", MAC: "02:00:00:00:00:07", IPs: []string{"192.0.2.1"}}}, r.sim.Nodes()["gpu-1"].Interfaces)
		assert.Equal(t, 2, r.calls())
		assert.Len(t, r.logged("corrupt"), 4)
		r.send(running("done", 2, 1))
		assert.Equal(t, 2, r.calls())
		assert.Contains(t, r.storedKeys(), "gone/job/done")

		r.withFile(func(file storage.Client) { require.NoError(t, file.Set(t.Context(), "format_version", []byte("3"))) })
		assert.ErrorContains(t, r.start(nil), "format version 3")
	})
}

func TestACallThatEndsDuringAWrite(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetLatency(time.Second)
		r.send(running("a", 1, 1))
		r.Disk.Delay.Store(int64(2 * time.Second))
		r.send(finished("a", 2, 60_000))
		pass(time.Minute)
		assert.True(t, r.job("a").Final())
		assert.Len(t, r.job("a").Interfaces, 1, "the list that was accepted during the write")
		r.crash()
		r.restart(nil)
		pass(time.Minute)
		assert.Equal(t, 3, r.calls())
	})
}

func TestASlowDiskDoesNotHoldUpTheWorkers(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetLatency(50 * time.Millisecond)
		r.Disk.Delay.Store(int64(100 * time.Millisecond))
		r.send(manyJobs(640)...)
		pass(time.Second)
		assert.Len(t, r.sim.Jobs(), 640)
		assert.Equal(t, 32, r.sim.Counts().PeakInFlight)
		assert.LessOrEqual(t, r.Disk.Batches.Load(), int64(12))
	})
}

func TestRecordsAfterShutdownAreRefused(t *testing.T) {
	onFakeClock(t, settings{"storage": nil}, func(t *testing.T, r *rig) {
		require.NoError(t, r.exporter.Shutdown(t.Context()))
		assert.ErrorContains(t, r.offer(running("a", 1, 1)), "the exporter has shut down")
	})
}

func TestAFailedReadIsOverOnceAReadWorks(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(finished("done", 2, 1))
		r.Disk.Unreadable.Store(true)
		require.Error(t, r.offer(running("done", 1, 1)))
		assert.False(t, r.Healthy())
		assert.Len(t, r.logged("Cannot read from storage"), 1)
		r.Disk.Unreadable.Store(false)
		r.send(running("done", 1, 1))
		assert.True(t, r.Healthy(), "though a stale record causes no write")

		r.Disk.Broken.Store(true)
		require.Error(t, r.offer(running("new", 1, 1)))
		r.send(running("done", 1, 1))
		assert.False(t, r.Healthy(), "a read says nothing of writes")
	})
}
