package lifecycleprocessor

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/metric/metricdata/metricdatatest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadatatest"
)

func TestTimersFireWithoutFurtherInput(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(changed(job("j", "a"), func(s *record.JobSnapshot) { s.Status.ExpectedPods = 0 }))
		pass(10*time.Second - time.Millisecond)
		r.expect()
		pass(time.Millisecond)
		r.expect("j running [a]")
	})
}

func TestOtherRecordsPassUntouched(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		logs := r.encode(jobMarker(batchJob(), "ml"))
		records := logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords()
		broken := records.AppendEmpty()
		records.At(0).CopyTo(broken)
		broken.Attributes().Clear()
		want := plog.NewLogRecord()
		want.SetEventName("app.log")
		want.Attributes().PutInt("n", 1)
		want.CopyTo(records.AppendEmpty())

		require.NoError(t, r.processor.ConsumeLogs(t.Context(), logs))
		require.Len(t, r.taken(), 1)
		assert.Equal(t, want.EventName(), r.taken()[0].EventName())
		assert.True(t, want.Attributes().Equal(r.taken()[0].Attributes()))
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("cannot be read").Len())
	})
}

func TestARefusedKeyIsRetriedAloneAndUnchanged(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("ml/stuck")
		r.send(job("stuck", "a"), job("free", "b"))
		pass(time.Minute)
		r.expect("free running [b]")

		r.restart()
		r.refusing("")
		pass(time.Minute)
		r.expect("stuck running [a]")
		last := r.taken()[len(r.taken())-1]
		for _, offered := range r.offered {
			if offered.Body().Equal(last.Body()) {
				assert.Equal(t, last.Timestamp(), offered.Timestamp())
				assert.Equal(t, last.Attributes().AsRaw(), offered.Attributes().AsRaw())
			}
		}
		r.restart()
		r.expect()
	})
}

func TestAStuckKeyDropsReplacedRecordsAndOffersItsFinish(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("train")
		for i := range 3 * trimmedCount {
			r.send(job("train", string(rune('a'+i%2))))
			pass(time.Minute)
		}
		r.send(changed(job("train"), completed))
		r.restart()
		assert.Equal(t, string(record.JobFinished), r.offered[len(r.offered)-1].EventName())
		r.refusing("")
		pass(time.Minute)
		taken := r.taken()
		require.Len(t, taken, trimmedCount)
		assert.Equal(t, []string{string(record.JobStarted), string(record.JobFinished)}, []string{taken[0].EventName(), taken[trimmedCount-1].EventName()})
	})
}

func TestAStuckKeyWithOnlyFinishesRefusesSnapshotsInPlaceOfGrowing(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("train")
		run := func(i int) []record.Observation {
			ownPod := func(s *record.JobSnapshot) { s.Status.ExpectedPods, s.Pods[0].UID = 2, fmt.Sprint(i) }
			return []record.Observation{changed(job("train", "a"), ownPod), changed(changed(job("train", "a"), ownPod), completed)}
		}
		for i := range maxCount {
			r.send(run(i)...)
		}
		require.ErrorContains(t, r.offer(run(maxCount)...), "job/train has 512 records")
		r.send(job("other", "b"))
		r.expect("other running [b]")
	})
}

func TestAChangeOfTheClustersNameRepeatsWhatIsOpen(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(job("train", "a"), changed(job("done", "b"), completed), node("a"))
		r.expect("train running [a]", "done completed [b]", "a has 1")
		r.restart()
		r.cluster = "east"
		r.send(job("train", "a"), changed(job("done", "b"), completed), node("a"))
		pass(time.Hour)
		r.expect("train running [a]", "a has 1")
	})
}

func TestRepeatedAndOvertakenSnapshotsAreIgnored(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		oldMarker := jobMarker(batchJob(), "ml")
		oldMarker.Origin = r.origin.Next()
		suspended := changed(job("j", "a"), func(s *record.JobSnapshot) { s.Status.Suspended, s.Pods[0].Terminating = true, true })
		suspended.Origin = r.origin.Next()
		r.send(suspended, job("j", "b"))
		r.expect("j cancelled suspended [a]", "j-2 running [b]")
		r.send(suspended, oldMarker)
		r.expect()
	})
}

func TestRefreshRepeatsWhatIsOpenSpreadOut(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.config.RefreshInterval = time.Hour
		r.restart()
		var want []string
		for i := range 40 {
			r.send(node(fmt.Sprint("n", i)))
			want = append(want, fmt.Sprint("n", i, " has 1"))
		}
		r.send(job("open", "a"), changed(job("done", "b"), completed))
		want = append(want, "open running [a]")
		r.expect(append(want, "done completed [b]")...)

		pass(30 * time.Minute)
		assert.InDelta(t, 20, len(r.taken())-r.read, 18, "about half should have been repeated")
		pass(30 * time.Minute)
		r.expect(want...)
		pass(time.Hour)
		r.expect(want...)

		r.restart()
		pass(3 * time.Hour)
		r.expect() // Nothing says that they are still there.
	})
}

func TestSelfMetrics(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.refusing("ml/done")
		r.send(job("open", "a"), job("new"), changed(job("done", "b"), completed))
		pass(time.Second)
		id := attribute.String("processor", "lifecycle")
		point := func(key, value string) metricdata.DataPoint[int64] {
			return metricdata.DataPoint[int64]{Attributes: attribute.NewSet(id, attribute.String(key, value)), Value: 1}
		}
		metadatatest.AssertEqualProcessorLifecycleJobs(t, r.telemetry,
			[]metricdata.DataPoint[int64]{point("state", "waiting"), point("state", "running"), point("state", "finished")}, metricdatatest.IgnoreTimestamp())
		metadatatest.AssertEqualProcessorLifecycleRecords(t, r.telemetry,
			[]metricdata.DataPoint[int64]{point("event", string(record.JobStarted)), point("event", string(record.JobFinished))}, metricdatatest.IgnoreTimestamp())
		metadatatest.AssertEqualProcessorLifecycleUnsentRecords(t, r.telemetry,
			[]metricdata.DataPoint[int64]{{Attributes: attribute.NewSet(id), Value: 1}}, metricdatatest.IgnoreTimestamp())
	})
}

func TestValidateNamesTheSetting(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"node_grace_period must not be negative":             func(c *Config) { c.NodeGracePeriod = -time.Second },
		"stability_delay is 10ns; give it a unit, as in 10s": func(c *Config) { c.StabilityDelay = 10 },
		"max_wait (5s) must be at least stability_delay":     func(c *Config) { c.MaxWait = 5 * time.Second },
		"retention must be more than 0":                      func(c *Config) { c.Retention = 0 },
	} {
		config := createDefaultConfig().(*Config)
		require.NoError(t, config.Validate())
		change(config)
		assert.ErrorContains(t, config.Validate(), want)
	}
}

func TestShutdownOffersWhatIsUnsent(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.refusing("ml/j")
		r.send(job("j", "a"))
		r.refusing("")
		r.stop()
		r.expect("j running [a]")
	})
}
