package jobhistoryexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func (r *rig) knownAt(minutes ...int) (known []bool) {
	for _, at := range minutes {
		known = append(known, r.known(minute(at)))
	}
	return known
}

// withLlama has llama-0 on a VF of gpu-1 since minute 1, and the clock at minute 2.
func withLlama(t *testing.T, test func(t *testing.T, r *rig, s *sender)) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s := newSender(r)
		s.send(nodeAt(0, 1), llama().holdings(1, llamaPod()), llama().started(1))
		s.runUntil(2)
		test(t, r, s)
	})
}

func llama() testJob { return newJob("llama", 1).holding(vf(1, 0, 0)) }

func llamaPod() record.Holding { return podOn("llama-0", 1, vf(1, 0, 0)) }

func TestOnlyWhatCoverageVouchesForIsKnown(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, _ *sender) {
		assert.EqualValues(t, 1, r.repeats.Load(), "a new history asks for what is open")
		assert.Equal(t, fabricapi.Moment{At: minute(-1), KnownSince: minute(0)}, r.who("gpu-1", minute(-1)).Moment)
		assert.Equal(t, fabricapi.Moment{At: minute(1), Known: true, KnownSince: minute(0)}, r.who("gpu-1", minute(1)).Moment)
		assert.Equal(t, fabricapi.Moment{At: minute(10)}, r.who("gpu-1", minute(10)).Moment, "the future")
		assert.False(t, r.jobs(fabricapi.Query{Since: minute(-1)}).Known)

		time.Sleep(5 * time.Second)
		present := r.who("gpu-1", time.Time{})
		assert.True(t, present.Known)
		assert.Equal(t, minute(2), present.ConfirmedUntil)
	})
}

func TestASilentSenderLeavesThePresentUnknown(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, _ *sender) {
		sleepUntil(minute(8))
		present := r.who("leaf-0:Et1/1", time.Time{})
		assert.False(t, present.Known)
		assert.Contains(t, present.Doubt, "gone silent")
		require.Len(t, present.Holders, 1)
		assert.True(t, present.Holders[0].Holdings[0].Approximate)
		assert.Equal(t, minute(2), present.Holders[0].Holdings[0].CertainUntil)
		assert.Equal(t, []fabricapi.Status{fabricapi.OK, fabricapi.Failed, fabricapi.Warning}, r.statuses())
		assert.True(t, r.known(minute(1)))
	})
}

func TestATimeWithoutAWatchStaysUnknownButListsWhatIsProven(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.since = time.Time{}
		s.runUntil(5)
		assert.Contains(t, r.who("gpu-1", time.Time{}).Doubt, "not being watched")
		s.since = minute(5)
		s.runUntil(6)
		assert.Equal(t, []bool{true, false, true}, r.knownAt(1, 3, 5))
		assert.Equal(t, []string{"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-"}, spell(r.who("gpu-1", minute(3)).Holders[0].Holdings))
	})
}

func TestARestartKnowsThePresentOnlyFromNewCoverage(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		r.crash()
		time.Sleep(time.Second)
		r.start()
		assert.False(t, r.known(time.Time{}))
		s.runUntil(3)
		assert.Equal(t, []bool{true, true, true}, r.knownAt(1, 2, 3))
		assert.EqualValues(t, 1, r.repeats.Load())
	})
}

func TestALostEndIsAHoleUntilARepeatEndsIt(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.remote, s.lose = true, func(event record.Event) bool { return event.Coverage == nil }
		s.send(llama().holdings(3, ended(llamaPod(), 3)), llama().finished(3, 3))
		s.runUntil(10)
		assert.Equal(t, []bool{true, false, false}, r.knownAt(2, 4, 10))
		assert.Contains(t, r.Check(t.Context())[1].Fix, "fabricctl resend")
		assert.Less(t, r.repeats.Load(), int64(6), "it asks less and less often")

		s.lose = nil
		s.repeat()
		s.runUntil(11)
		assert.Equal(t, []bool{false, true}, r.knownAt(4, 10))
		assert.Empty(t, r.holders("gpu-1", minute(10)))
		answer := r.job("llama", minute(4))
		assert.Equal(t, []string{"unknown", "finish_missed"}, []string{answer.Run.State, answer.Run.Reason})
		assert.Equal(t, []string{"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-10 approximate"}, spell(answer.Holdings))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK}, r.statuses())
	})
}

func TestARecordThatComesLateClosesItsHole(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		var late record.Event
		s.remote, s.lose = true, func(event record.Event) bool {
			if event.Holdings != nil {
				late = event
			}
			return event.Holdings != nil
		}
		s.send(llama().holdings(3, ended(llamaPod(), 3)))
		s.runUntil(5)
		assert.False(t, r.known(minute(4)))
		r.consume(late, late)
		assert.True(t, r.known(minute(4)))
		assert.Empty(t, r.holders("gpu-1", minute(4)))
	})
}

func TestASenderThatLostItsStateTakesOverFromItself(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, _ *sender) {
		sleepUntil(minute(5))
		next := newSender(r)
		next.id = "source-2"
		next.send(nodeAt(5, 1), newJob("bert", 4).holdings(5, podOn("bert-0", 4, vf(1, 0, 0))))
		next.runUntil(7)
		assert.Equal(t, []bool{true, false, true}, r.knownAt(1, 3, 6))
		assert.Equal(t, []string{"id-bert"}, r.holders("leaf-0:Et1/1", minute(6)))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK}, r.statuses())
	})
}

func TestASenderThatLostItsStateChangesNoKnownPast(t *testing.T) {
	withoutNIC, otherNIC := llamaPod(), podOn("llama-0", 1, vf(1, 0, 1))
	withoutNIC.NICs = ""
	for name, c := range map[string]struct {
		before, after record.Holding
		want          []string
	}{
		"an ended pod whose claim has gone": {ended(llamaPod(), 3), ended(withoutNIC, 3), []string{"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-3"}},
		"one that ended meanwhile":          {llamaPod(), ended(withoutNIC, 6), []string{"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-6 approximate"}},
		"one that has another NIC by now": {llamaPod(), otherNIC, []string{
			"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-8 approximate", "gpu-1/rail0v1 leaf-0:Ethernet1/1 8-",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withLlama(t, func(t *testing.T, r *rig, s *sender) {
				s.send(llama().holdings(3, c.before))
				s.runUntil(4)
				sleepUntil(minute(8))
				next := newSender(r)
				next.id = "source-2"
				next.send(nodeAt(8, 1), llama().holdings(8, c.after))
				next.runUntil(9)
				next.repeat()
				next.runUntil(10)
				assert.Equal(t, c.want, spell(r.job("llama", minute(0)).Holdings))
				past := r.who("leaf-0:Et1/1", minute(2))
				assert.True(t, past.Known)
				require.Len(t, past.Holders, 1)
				require.Len(t, past.Holders[0].Holdings, 1)
				assert.Equal(t, vf(1, 0, 0).String(), past.Holders[0].Holdings[0].MAC)
				assert.False(t, past.Holders[0].Holdings[0].Approximate)
			})
		})
	}
}

func TestWhatASenderReportedWhileRolledBackEnds(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, finishes, replaced := newSender(r), newJob("finishes", 3).holding(vf(1, 0, 0)), newJob("replaced", 3).holding(vf(1, 1, 0))
		s.send(nodeAt(0, 1))
		s.runUntil(2)
		r.send(finishes.started(3), replaced.started(3))
		sleepUntil(minute(5))
		s.since = minute(5)
		s.send(finishes.finished(6, 5), replaced.holdings(6, podOn("next", 5, vf(1, 1, 1))), replaced.holding(vf(1, 1, 1)).updated(6))
		assert.Empty(t, r.holders(vf(1, 0, 0).String(), minute(5)))
		assert.Empty(t, r.holders(vf(1, 1, 0).String(), minute(6)))
	})
}

func TestARecordThatIsAlwaysDroppedCausesFewRepeats(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.lose = func(event record.Event) bool { return event.Name == record.JobUpdated }
		s.send(llama().updated(3))
		s.runUntil(60)
		assert.LessOrEqual(t, r.repeats.Load(), int64(8))
		assert.Contains(t, r.who("gpu-1", time.Time{}).Doubt, "are missing")
	})
}

func TestNumbersThatAreUsedAgainAfterARestoreVouchForNothingOld(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.send(llama().holdings(3, ended(llamaPod(), 3)), llama().finished(3, 3))
		sleepUntil(minute(5))
		s.last[record.SubjectJobs], s.since = 2, minute(5)
		clear(s.open)
		s.send(nodeAt(5, 1), newJob("bert", 5).holdings(5, podOn("bert-0", 5, vf(1, 0, 0))))
		assert.Equal(t, []string{"id-bert"}, r.holders("gpu-1", time.Time{}), "it is no repeat of the record that had its number")
		s.runUntil(8)
		assert.Equal(t, []bool{false, true}, r.knownAt(4, 8))
	})
}

func TestOneSilentClusterLeavesTheOthersKnown(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		west, east := newSender(r), newSender(r)
		west.cluster, east.cluster, east.id = "west", "east", "source-2"
		west.send(nodeAt(0, 1))
		east.send(nodeAt(0, 2))
		east.runUntil(1)
		west.runUntil(6)
		assert.True(t, r.who("gpu-1", time.Time{}).Known)
		assert.Contains(t, r.who("gpu-2", time.Time{}).Doubt, "the jobs of east")
		assert.False(t, r.known(time.Time{}))
	})
}

func TestWhatAFinishedRunEverHeldIsKnownOnlyIfAllItsTimeIs(t *testing.T) {
	for name, watchBreaks := range map[string]bool{"with a gap": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			withLlama(t, func(t *testing.T, r *rig, s *sender) {
				if watchBreaks {
					s.since = time.Time{}
					s.runUntil(3)
					s.since = time.Now()
				}
				s.send(llama().holdings(5, ended(llamaPod(), 5)), llama().finished(5, 5))
				s.runUntil(6)
				require.True(t, r.known(time.Time{}))
				assert.Equal(t, !watchBreaks, r.job("llama", time.Time{}).Known)
				assert.True(t, r.job("llama", minute(4)).Known)
			})
		})
	}
}

func TestTimeIsTakenBackThoughTheRecordThatFirstDidSoIsLost(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.runUntil(4)
		require.True(t, r.known(minute(3)))
		s.since, s.retraction = minute(4), record.Retraction{Since: minute(3), Until: minute(4)}
		s.runUntil(5)
		assert.Equal(t, []bool{true, false, true}, r.knownAt(2, 3, 4))
	})
}

func TestAGuessReplacesNoOutcome(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		guess := llama().finished(6, 6)
		guess.Job.State, guess.Job.Reason = record.Cancelled, record.ReasonVanished
		s.send(llama().finished(5, 5), guess)
		run := r.job("llama", time.Time{}).Run
		assert.Equal(t, "completed", run.State)
		assert.Equal(t, minute(5), run.End)
	})
}

func TestARepeatLeavesAHoleOnlyIfRecordsWereLost(t *testing.T) {
	for name, lost := range map[string]bool{"lost": true, "whole": false} {
		t.Run(name, func(t *testing.T) {
			withLlama(t, func(t *testing.T, r *rig, s *sender) {
				s.lose = func(record.Event) bool { return lost }
				s.emit(llama().updated(2))
				s.lose = nil
				time.Sleep(5 * time.Second)
				first, repeated := s.last[record.SubjectJobs]+1, time.Now()
				s.emit(llama().holdings(2, llamaPod()))
				s.emit(llama().started(2))
				// The receiver's watermark is still that of minute 2, and goes out under both baselines.
				for _, c := range []record.Coverage{
					{First: 1, Watermark: record.Watermark{Since: minute(0)}}, {First: first, Watermark: record.Watermark{Since: repeated}},
				} {
					c.Subject, c.Until, c.Open, c.Last = record.SubjectJobs, minute(2), true, s.last[record.SubjectJobs]
					time.Sleep(time.Nanosecond)
					s.emit(record.Event{Name: record.SourceCoverage, Coverage: &c})
				}
				assert.Equal(t, !lost, r.known(minute(2).Add(time.Second)))
				present := r.who("gpu-1", time.Time{})
				assert.True(t, present.Known)
				assert.Equal(t, map[bool]time.Time{true: repeated.UTC(), false: minute(0)}[lost], present.KnownSince)
			})
		})
	}
}
