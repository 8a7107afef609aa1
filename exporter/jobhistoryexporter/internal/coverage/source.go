// Package coverage decides which times the history knows. A time is known only if a source's coverage vouches for it,
// and every record that the coverage rests on is in the database. The rules are pure functions.
//
// The JSON tags of Progress are part of the stored format.
package coverage

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// maxRanges and maxClaims bound a source that loses very many records. To forget either only makes less of it known.
	maxRanges = 256
	maxClaims = 16
	// inTransit is how long a record may be overtaken before it counts as missing.
	inTransit = time.Second
	// successionWait is how long a source must be silent before a newer one of its cluster counts as having replaced it.
	successionWait = 3 * record.CoverageInterval
)

// Source is the records of one subject that one lifecycle processor numbers, as they arrive under one cluster's name.
// The records of a cluster that have no numbers are a source too, whose name is empty.
type Source struct {
	ID            int64
	Cluster, Name string
	Subject       record.Subject
	// Began and Heard are the timestamps of its earliest and its newest record.
	Began, Heard span.Instant
	// Retired is when another took its place, or Forever.
	Retired span.Instant
	Progress
}

// Progress is what has arrived of a source.
type Progress struct {
	// Received has the numbers of the records that are in the database, in order.
	Received []Range `json:"received,omitempty"`
	// HighestSent is the timestamp of the record with the highest number.
	HighestSent span.Instant `json:"highest_sent,omitempty"`
	// Claims has the newest that is complete, the one that it rebases, and those that are not complete, oldest first.
	Claims []Claim `json:"claims,omitempty"`
	// Retracted is the newest time that a claim has taken back: its retraction, or the time after its end if it was not open.
	Retracted span.Span `json:"retracted,omitzero"`
	// Baseline is that of the newest claim that is complete. Whatever is still open from before it has been ended.
	Baseline Baseline `json:"baseline,omitzero"`
}

// Range is numbers without a hole. Sent is the timestamp of the first.
type Range struct {
	First uint64       `json:"first"`
	Last  uint64       `json:"last"`
	Sent  span.Instant `json:"sent"`
}

// Claim is a coverage record. It is complete once every record from First to Last is in the database.
type Claim struct {
	span.Span
	Open    bool         `json:"open,omitempty"`
	First   uint64       `json:"first"`
	Last    uint64       `json:"last"`
	Sent    span.Instant `json:"sent"`
	Arrived span.Instant `json:"arrived"`
}

// rebases reports whether c repeats the other claim's watermark under a baseline that the watermark has yet to reach.
// Until it does, only the other claim vouches for the time between the two.
func (c Claim) rebases(other Claim) bool {
	return c.Until < c.Since && c.Open && other.Open && c.Until == other.Until && c.Last == other.Last && c.First > other.First
}

// Baseline says that what has had no record from the number First on had ended by At.
type Baseline struct {
	First uint64       `json:"first"`
	At    span.Instant `json:"at"`
}

// Numbered reports whether the source sends coverage. Any other is taken at its word.
func (s *Source) Numbered() bool { return s.Name != "" }

// Takes reports whether a record of the source's name belongs to it. One that has been retired takes only stragglers.
func (s *Source) Takes(sent span.Instant) bool { return s.Retired == span.Forever || sent <= s.Heard }

// WentBack reports whether a new record has a number that was used before, as after its sender's state was restored from a backup.
func (s *Source) WentBack(event record.Event) bool {
	next := event.Number
	if event.Coverage != nil {
		next = event.Coverage.Last + 1
	}
	return len(s.Received) > 0 && next <= s.Received[len(s.Received)-1].Last && span.InstantOf(event.Time) > s.HighestSent.Add(inTransit)
}

// Succeeds reports whether s has taken the place of the other source, as after a lost volume or a change of the cluster's name.
func (s *Source) Succeeds(other *Source) bool {
	gone := other.Retired != span.Forever || other.Name == s.Name || s.Heard >= other.Heard.Add(successionWait)
	return other.ID != s.ID && other.Numbered() && other.Heard <= s.Began && gone
}

// Has reports whether the record of that number is in the database.
func (p *Progress) Has(number uint64) bool { return p.rangeOf(number) >= 0 }

func (p *Progress) rangeOf(number uint64) int {
	return slices.IndexFunc(p.Received, func(r Range) bool { return r.First <= number && number <= r.Last })
}

// Receive notes a record that it did not have.
func (p *Progress) Receive(number uint64, sent span.Instant) {
	i := slices.IndexFunc(p.Received, func(r Range) bool { return r.First > number })
	if i < 0 {
		i, p.HighestSent = len(p.Received), max(p.HighestSent, sent)
	}
	p.Received = slices.Insert(p.Received, i, Range{number, number, sent})
	for _, left := range []int{i, i - 1} {
		if left >= 0 && left+1 < len(p.Received) && p.Received[left].Last+1 == p.Received[left+1].First {
			p.Received[left].Last = p.Received[left+1].Last
			p.Received = slices.Delete(p.Received, left+1, left+2)
		}
	}
	p.Received = p.Received[max(len(p.Received)-maxRanges, 0):]
}

// Claim notes a coverage record. It gives the time that the record takes back, which is mostly one that nothing had vouched for.
func (p *Progress) Claim(coverage *record.Coverage, sent, arrived span.Instant) (retracted span.Set) {
	claim := Claim{Open: coverage.Open, First: coverage.First, Last: coverage.Last, Sent: sent, Arrived: arrived}
	if !coverage.Since.IsZero() {
		claim.Span = span.Of(span.InstantOf(coverage.Since), span.InstantOf(coverage.Until))
	}
	i, repeated := slices.BinarySearchFunc(p.Claims, sent, func(c Claim, sent span.Instant) int { return int(min(max(c.Sent-sent, -1), 1)) })
	if repeated {
		return nil
	}
	if p.Claims = slices.Insert(p.Claims, i, claim); len(p.Claims) > maxClaims {
		// One that a later claim of the same stretch includes is the least loss. The last two speak for the present.
		i = slices.IndexFunc(p.Claims[:len(p.Claims)-2], func(c Claim) bool {
			return slices.ContainsFunc(p.Claims, func(later Claim) bool { return later.Sent > c.Sent && later.Since == c.Since && later.First == c.First })
		})
		p.Claims = slices.Delete(p.Claims, max(i, 0), max(i, 0)+1)
	}
	if r := coverage.Retraction; !r.Since.IsZero() {
		retracted = p.retract(retracted, span.Of(span.InstantOf(r.Since), span.InstantOf(r.Until)))
	}
	if !claim.Open && claim.Since != 0 && sent >= p.Retracted.Until {
		retracted = p.retract(retracted, span.Of(max(claim.Since, claim.Until), sent))
	}
	return retracted
}

func (p *Progress) retract(retracted span.Set, more span.Span) span.Set {
	if more.Until >= p.Retracted.Until {
		p.Retracted = more
	}
	return retracted.With(more)
}

// firstMissing gives the lowest number that keeps the claim from being complete, or 0.
func (p *Progress) firstMissing(c Claim) uint64 {
	switch i := p.rangeOf(c.First); {
	case c.First == 0 || c.Last < c.First:
		return 0
	case i < 0:
		return c.First
	case p.Received[i].Last < c.Last:
		return p.Received[i].Last + 1
	}
	return 0
}

// Missing gives the lowest number that the newest claim rests on and that has not arrived, or 0.
func (p *Progress) Missing() uint64 {
	if len(p.Claims) == 0 {
		return 0
	}
	return p.firstMissing(p.Claims[len(p.Claims)-1])
}

// Settle gives the times that the claims vouch for by now. It reports whether the baseline has moved past records that are missing,
// which may have ended something.
func (p *Progress) Settle() (vouched span.Set, baselinePastHole bool) {
	newest := -1
	for i, c := range p.Claims {
		if p.firstMissing(c) != 0 {
			continue
		}
		if newest = i; c.Since == 0 {
			continue
		}
		if c.Sent < p.Retracted.Until {
			vouched = vouched.With(span.Union(c.Span).Without(p.Retracted)...)
		} else {
			vouched = vouched.With(c.Span)
		}
		if c.First > p.Baseline.First {
			baselinePastHole = baselinePastHole || p.Baseline.First == 0 || p.firstMissing(Claim{First: p.Baseline.First, Last: c.First - 1}) != 0
			p.Baseline = Baseline{c.First, c.Since}
		}
	}
	kept, rebased := p.Claims[:0], newest > 0 && p.Claims[newest].rebases(p.Claims[newest-1])
	for i, c := range p.Claims {
		if i == newest || rebased && i == newest-1 || p.firstMissing(c) != 0 {
			kept = append(kept, c)
		}
	}
	p.Claims = kept
	return vouched, baselinePastHole
}
