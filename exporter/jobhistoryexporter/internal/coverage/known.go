package coverage

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// askerSkew is how far ahead the clock of someone who asks about the present may be.
const askerSkew = 5 * time.Second

// Present is how the history stands when it is asked.
type Present struct {
	Now span.Instant
	// Started is when the exporter did. It cannot know what became of a source since a claim from before that.
	Started span.Instant
	// WriteError is set while records cannot be written.
	WriteError error
}

// Trouble says why a source does not vouch for the present.
type Trouble int

// The troubles of a source.
const (
	NoTrouble Trouble = iota
	// Silent has sent no coverage of late.
	Silent
	// NotWatching says itself that it may be missing changes.
	NotWatching
	// RecordsMissing has sent records that are not in the database.
	RecordsMissing
	// NotWritable may have, as the database takes none.
	NotWritable
)

// present gives the claim by which the source vouches for the present, or else why there is none.
func (s *Source) present(p Present) (Claim, Trouble) {
	claims, overdue := s.Claims, p.Now.Add(-inTransit)
	for len(claims) > 1 && claims[len(claims)-1].Open && claims[len(claims)-1].Sent > overdue && s.firstMissing(claims[len(claims)-1]) != 0 {
		claims = claims[:len(claims)-1]
	}
	if p.WriteError != nil {
		return Claim{}, NotWritable
	} else if len(claims) == 0 {
		return Claim{}, Silent
	}
	claim := claims[len(claims)-1]
	if i := len(claims) - 2; i >= 0 && claim.rebases(claims[i]) && s.firstMissing(claims[i]) == 0 {
		claim.Since = claims[i].Since
	}
	next := max(claim.First, claim.Last+1)
	if i := s.rangeOf(next); i >= 0 {
		next = s.Received[i].Last + 1
	}
	switch {
	case claim.Arrived <= p.Started || p.Now >= min(claim.Sent, claim.Arrived).Add(record.CoverageLifetime):
		return claim, Silent
	case !claim.Open:
		return claim, NotWatching
	case s.firstMissing(claim) != 0 || slices.ContainsFunc(s.Received, func(r Range) bool { return r.First > next && r.Sent <= overdue }):
		return claim, RecordsMissing
	}
	return claim, NoTrouble
}

// Knowledge is what some sources of one subject know together.
type Knowledge struct {
	Known span.Set
	// ConfirmedUntil is where the part begins that rests only on coverage being open, or Forever.
	ConfirmedUntil span.Instant
	// Troubled has the sources that do not vouch for the present.
	Troubled []TroubledSource
}

// TroubledSource is a source with its trouble.
type TroubledSource struct {
	*Source
	Trouble Trouble
	// Since is the end of the last time that it has vouched for, or else when it began.
	Since span.Instant
}

// Know joins the sources, given what each has vouched for by its id. A time is known if one of them vouches for it,
// and so does each that had begun by then and had not been retired.
func Know(sources []Source, vouched map[int64]span.Set, p Present) Knowledge {
	k := Knowledge{ConfirmedUntil: span.Forever}
	present := p.Now.Add(askerSkew)
	var known, doubted []span.Span
	for i := range sources {
		s := &sources[i]
		own := vouched[s.ID]
		if !s.Numbered() {
			known = append(append(known, own...), s.withoutCoverage(sources, p))
			continue
		}
		if claim, trouble := s.present(p); s.Retired == span.Forever && trouble == NoTrouble {
			own, k.ConfirmedUntil = own.With(span.Of(claim.Since, present)), min(k.ConfirmedUntil, claim.Until)
		} else if s.Retired == span.Forever {
			troubled := TroubledSource{s, trouble, s.Began}
			if len(own) > 0 {
				troubled.Since = own[len(own)-1].Until
			}
			k.Troubled = append(k.Troubled, troubled)
		}
		known, doubted = append(known, own...), append(doubted, span.Union(span.Of(s.Began, s.Retired)).Without(own...)...)
	}
	k.Known = span.Union(known...).Without(append(doubted, span.Of(present, span.Forever))...)
	return k
}

// withoutCoverage gives the time for which a source without coverage speaks for its cluster: until one with coverage does.
func (s *Source) withoutCoverage(all []Source, p Present) span.Span {
	word := span.Of(s.Began, span.Forever)
	if p.WriteError != nil {
		word.Until = s.Heard
	}
	for i := range all {
		if other := &all[i]; other.Numbered() && other.Cluster == s.Cluster {
			word.Until = min(word.Until, other.Began)
		}
	}
	return word
}
