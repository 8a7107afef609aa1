package lifecycleprocessor

import (
	"cmp"
	"maps"
	"time"
	"unique"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// podsInAStep keeps a transaction short while very many pods are ended or repeated.
	podsInAStep = 512
	// repeatPoll is how often a repeat is checked for whether it is complete.
	repeatPoll = 250 * time.Millisecond
)

// stream is how far the receivers of one subject have come. It is not stored.
type stream struct {
	resource record.Resource
	marks    map[string]receiverMark
	// repeat is the baseline that is being sent, or zero.
	repeat baseline
	// replaced is the last baseline that coverage had reached, until it reaches the start of the newest. Coverage goes out
	// under both until then, so that a history which lost nothing has no gap between the two.
	replaced baseline
	// lastTime is the timestamp of the newest coverage.
	lastTime time.Time
}

// receiverMark is a receiver's newest watermark.
type receiverMark struct {
	record.Watermark
	origin record.Origin
	heard  time.Time
}

func newStream() *stream { return &stream{marks: map[string]receiverMark{}} }

// watermark is what all the receivers vouch for.
func (s *stream) watermark(now time.Time) (all record.Watermark) {
	all.Open = len(s.marks) > 0
	for _, mark := range s.marks {
		if mark.Since.IsZero() {
			return record.Watermark{}
		}
		if mark.Since.After(all.Since) {
			all.Since = mark.Since
		}
		if all.Until.IsZero() || mark.Until.Before(all.Until) {
			all.Until = mark.Until
		}
		all.Open = all.Open && mark.Open && now.Sub(mark.heard) < record.CoverageLifetime
	}
	return all
}

// retraction gives the newest of any receiver.
func (s *stream) retraction() (newest record.Retraction) {
	for _, mark := range s.marks {
		if mark.Retraction.Until.After(newest.Until) {
			newest = mark.Retraction
		}
	}
	return newest
}

// sessions gives that of each receiver.
func (s *stream) sessions() map[string]string {
	sessions := map[string]string{}
	for receiver, mark := range s.marks {
		sessions[receiver] = mark.origin.Session
	}
	return sessions
}

// noteWatermark is called once all that came with the watermark is saved.
func (s *store) noteWatermark(in input, now time.Time) {
	stream := s.history.streams[in.Watermark.Subject]
	if stream == nil || !in.Origin.Follows(stream.marks[in.Origin.Receiver].origin) {
		return
	}
	stream.resource, stream.marks[in.Origin.Receiver] = in.resource, receiverMark{*in.Watermark, in.Origin, now}
	s.history.forgetGonePods(now)
	s.sendCoverage(in.Watermark.Subject, now)
	s.wake(historyKey, 0)
}

// closeCoverage says at once that changes are being refused. The receivers learn that only from the refusal.
func (s *store) closeCoverage(now time.Time) {
	for subject, stream := range s.history.streams {
		if !stream.watermark(now).Open {
			continue
		}
		for receiver, mark := range stream.marks {
			mark.Open = false
			stream.marks[receiver] = mark
		}
		s.sendCoverage(subject, now)
	}
}

func (s *store) sendCoverage(subject record.Subject, now time.Time) {
	h := s.history
	stream, sequence := h.streams[subject], h.source.sequenceOf(subject)
	mark := stream.watermark(now)
	if sequence.Baseline.First == 0 || subject == record.SubjectJobs && !maps.Equal(h.source.Listed, stream.sessions()) {
		mark = record.Watermark{}
	}
	mark.Retraction = stream.retraction()
	send := func(from baseline) {
		coverage := &record.Coverage{Watermark: mark, First: from.First, Last: sequence.Last}
		if coverage.Subject = subject; !mark.Since.IsZero() && from.Since.After(mark.Since) {
			coverage.Since = from.Since
		}
		stream.lastTime = record.NextTime(stream.lastTime, now)
		h.outbox.addCoverage(record.Event{Name: record.SourceCoverage, Time: stream.lastTime, Resource: stream.resource, Source: h.source.ID, Coverage: coverage})
	}
	if stream.replaced.First != 0 {
		if send(stream.replaced); !mark.Until.Before(sequence.Baseline.Since) {
			stream.replaced = baseline{}
		}
	}
	send(sequence.Baseline)
}

// beginRepeat has every open holding sent again, and makes that the baseline once the open jobs and nodes have been too.
// It needs mu held.
func (s *store) beginRepeat(subject record.Subject, now time.Time) {
	h := s.history
	h.streams[subject].repeat = baseline{First: h.source.sequenceOf(subject).Last + 1, Since: now.UTC()}
	if s.wake(historyKey, 0); subject != record.SubjectJobs {
		return
	}
	h.unrepeated = nil
	for uid, held := range h.pods {
		if held.runID != "" {
			h.unrepeated = append(h.unrepeated, uid)
		}
	}
}

// advanceHistory does one step of what coverage waits for.
func (tx *txn) advanceHistory() {
	tx.endVanishedPods()
	for subject, stream := range tx.store.history.streams {
		sequence := tx.store.history.source.sequenceOf(subject)
		switch interval := tx.store.refreshInterval; {
		case !stream.watermark(tx.now).Open:
			// Only what the receivers have listed is repeated. Their next watermark comes here again.
		case stream.repeat.First != 0:
			tx.advanceRepeat(subject, stream)
		case interval > 0 && tx.now.Sub(sequence.Baseline.Since) >= interval:
			tx.store.beginRepeat(subject, tx.now)
		}
	}
}

// endVanishedPods ends the holdings of the stored pods that the receivers' first lists lack.
func (tx *txn) endVanishedPods() {
	h := tx.store.history
	stream := h.streams[record.SubjectJobs]
	listed, sessions := stream.watermark(tx.now).Since, stream.sessions()
	if listed.IsZero() || maps.Equal(h.source.Listed, sessions) {
		return
	}
	current := map[unique.Handle[string]]bool{}
	for _, session := range sessions {
		current[unique.Make(session)] = true
	}
	if h.vanished == nil {
		for uid, held := range h.pods {
			if !held.gone && !current[held.session] {
				h.vanished = append(h.vanished, uid)
			}
		}
	}
	step := h.vanished[:min(len(h.vanished), podsInAStep)]
	for _, uid := range step {
		if !current[h.pods[uid].session] {
			tx.newsOf(uid).vanished = listed
		}
	}
	if len(step) < len(h.vanished) {
		tx.onSaved(func() {
			h.vanished = h.vanished[len(step):]
			tx.store.wake(historyKey, 0)
		})
		return
	}
	tx.editSource().Listed = sessions
	tx.onSaved(func() {
		h.vanished = nil
		tx.store.sendCoverage(record.SubjectJobs, tx.now)
	})
}

func (tx *txn) advanceRepeat(subject record.Subject, stream *stream) {
	s, h := tx.store, tx.store.history
	if subject == record.SubjectJobs && len(h.unrepeated) > 0 {
		step := h.unrepeated[:min(len(h.unrepeated), podsInAStep)]
		for _, uid := range step {
			tx.newsOf(uid).repeat = true
		}
		tx.onSaved(func() {
			h.unrepeated = h.unrepeated[len(step):]
			s.wake(historyKey, 0)
		})
		return
	}
	for k, e := range s.entries {
		if k.isJob() != (subject == record.SubjectJobs) || e.number >= stream.repeat.First {
			continue
		}
		if _, open := e.refresh(); open {
			s.wake(historyKey, repeatPoll)
			return
		}
	}
	sequence := tx.editSource().sequenceOf(subject)
	replaced := sequence.Baseline
	sequence.Baseline, sequence.Owed = stream.repeat, false
	tx.onSaved(func() {
		stream.replaced, stream.repeat = cmp.Or(stream.replaced, replaced), baseline{}
		s.sendCoverage(subject, tx.now)
	})
}
