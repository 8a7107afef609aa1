// Package watermark works out for which time a receiver can vouch that it has passed on every change.
package watermark

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// pollInterval is how soon a watermark opens once it can.
	pollInterval = 250 * time.Millisecond
	// maxLag is how long a change may wait to be sent while the present counts as known. It outlasts the coalescing of a big gang.
	maxLag = 6 * time.Second
)

// Progress is how a receiver stands at one moment.
type Progress struct {
	// InStep is set if its watches miss nothing.
	InStep bool
	// Unsent is when it saw the oldest change that has not been accepted, or zero.
	Unsent time.Time
}

// Waits notes a change that has not been accepted, with the time at which it was seen.
func (p *Progress) Waits(seen time.Time) {
	if p.Unsent.IsZero() || seen.Before(p.Unsent) {
		p.Unsent = seen
	}
}

// Tracker follows one receiver, under that receiver's lock.
type Tracker struct {
	Subject record.Subject

	// inStep is when the watches were first found in step after the last break, or zero.
	inStep time.Time
	// current has no Since until all that was seen by inStep has been accepted.
	current record.Watermark
	// ended is the last watermark from before a break.
	ended record.Watermark
	sent  record.Watermark
	// retractionDue is set while ended is still to be sent, as it takes back time that was vouched for. No new stretch begins until then.
	// retractionSent is what it was when the last watermark was sent.
	retractionDue, retractionSent bool
	retraction                    record.Retraction

	sentAt  time.Time
	stopped bool
}

// Break ends the watermark, as changes may have been missed from the given time on.
func (t *Tracker) Break(missedSince time.Time) {
	if !t.current.Since.IsZero() {
		t.ended = record.Watermark{Since: t.current.Since, Until: t.current.Until}
	}
	if missedSince.Before(t.ended.Until) {
		t.ended.Until = missedSince.UTC()
	}
	t.retractionDue = t.retractionDue || t.sent.Since.Equal(t.ended.Since) && t.sent.Until.After(t.ended.Until)
	t.inStep, t.current = time.Time{}, record.Watermark{}
}

// Repeat has the watermark sent again, as it was refused.
func (t *Tracker) Repeat() {
	t.sentAt, t.retractionDue = time.Time{}, t.retractionDue || t.retractionSent
}

// Open reports whether the last watermark that was sent is open, so that a break is to be told at once.
// It is false while one that was refused waits for its retry, which would otherwise come without a pause.
func (t *Tracker) Open() bool { return t.sent.Open && !t.sentAt.IsZero() }

// Next gives the watermark to send now, or nil.
func (t *Tracker) Next(progress Progress, now time.Time) *record.Watermark {
	if t.advance(progress, now); t.differs() || now.Sub(t.sentAt) >= record.CoverageInterval {
		return t.send(now)
	}
	return nil
}

// Stop ends the watermark for good, where the last call of Next left it.
func (t *Tracker) Stop(now time.Time) {
	t.Break(now)
	t.stopped, t.sentAt = true, time.Time{}
}

func (t *Tracker) advance(progress Progress, now time.Time) {
	if !progress.InStep || t.stopped || t.retractionDue {
		t.Break(now)
		return
	}
	if t.inStep.IsZero() {
		t.inStep = now
	}
	until := now
	if !progress.Unsent.IsZero() {
		until = progress.Unsent
	}
	if t.current.Since.IsZero() {
		if !progress.Unsent.IsZero() && !progress.Unsent.After(t.inStep) {
			return
		}
		t.current.Since = until.UTC()
	}
	t.current.Until, t.current.Open = until.UTC(), now.Sub(until) <= maxLag
}

func (t *Tracker) newest() record.Watermark {
	if t.current.Since.IsZero() {
		return t.ended
	}
	return t.current
}

func (t *Tracker) differs() bool {
	newest := t.newest()
	return newest.Open != t.sent.Open || !newest.Since.Equal(t.sent.Since) || newest.Until.Before(t.sent.Until)
}

func (t *Tracker) send(now time.Time) *record.Watermark {
	if t.retractionDue {
		t.retraction = record.Retraction{Since: t.ended.Until, Until: now.UTC()}
	}
	t.sent, t.sentAt = t.newest(), now
	t.sent.Retraction = t.retraction
	t.sent.Subject, t.retractionSent, t.retractionDue = t.Subject, t.retractionDue, false
	return new(t.sent)
}

// Wait says when to call Next again.
func (t *Tracker) Wait(now time.Time) time.Duration {
	if !t.sent.Open || !t.current.Open {
		return pollInterval
	}
	return t.sentAt.Add(record.CoverageInterval).Sub(now)
}
