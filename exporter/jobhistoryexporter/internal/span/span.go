// Package span has times as the history stores them, and the stretches between them.
package span

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Instant is nanoseconds since 1970.
type Instant int64

// Forever is the end of what has not ended.
const Forever Instant = math.MaxInt64

// InstantOf gives the nearest instant to a time that is out of range, and so 0 for the zero time.
func InstantOf(t time.Time) Instant {
	return Instant(min(max(t.Sub(time.Unix(0, 0)), 0), time.Duration(Forever-1)))
}

// EndOf is InstantOf, but gives Forever for the zero time.
func EndOf(t time.Time) Instant {
	if t.IsZero() {
		return Forever
	}
	return InstantOf(t)
}

// Now is the present.
func Now() Instant { return InstantOf(time.Now()) }

// Time is zero for Forever.
func (i Instant) Time() time.Time {
	if i == Forever {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

// Add must not be called on Forever.
func (i Instant) Add(d time.Duration) Instant { return InstantOf(i.Time().Add(d)) }

// Span gives the span of just this instant.
func (i Instant) Span() Span { return Span{i, i + 1} }

// Span includes Since, and excludes Until.
type Span struct {
	Since Instant `json:"since"`
	Until Instant `json:"until"`
}

// Of gives the span between two instants.
func Of(since, until Instant) Span { return Span{since, until} }

// Lasting gives even what ends as it begins an instant at which it can be found.
func Lasting(since, until Instant) Span { return Span{since, max(until, since+1)} }

// End undoes what Lasting adds.
func (s Span) End() time.Time {
	if s.Until == s.Since+1 {
		return s.Since.Time()
	}
	return s.Until.Time()
}

// Always has every instant.
func Always() Span { return Span{0, Forever} }

// Empty reports whether it has no instant.
func (s Span) Empty() bool { return s.Since >= s.Until }

// Intersect gives what both have.
func (s Span) Intersect(other Span) Span {
	return Span{max(s.Since, other.Since), min(s.Until, other.Until)}
}

// Overlaps reports whether both have an instant.
func (s Span) Overlaps(other Span) bool { return !s.Intersect(other).Empty() }

// Hull is the least span that has both.
func (s Span) Hull(other Span) Span {
	return Span{min(s.Since, other.Since), max(s.Until, other.Until)}
}

// Set is spans in order, none of which is empty or touches another. It is never changed in place.
type Set []Span

// Union makes a set of the spans.
func Union(spans ...Span) (set Set) {
	byStart := func(a, b Span) int { return cmp.Compare(a.Since, b.Since) }
	if !slices.IsSortedFunc(spans, byStart) {
		spans = slices.SortedFunc(slices.Values(spans), byStart)
	}
	for _, s := range spans {
		switch last := len(set) - 1; {
		case s.Empty():
		case last >= 0 && s.Since <= set[last].Until:
			set[last] = set[last].Hull(s)
		default:
			set = append(set, s)
		}
	}
	return set
}

// With gives the set with more spans.
func (set Set) With(more ...Span) Set { return Union(slices.Concat(set, more)...) }

// Without gives the parts of the set that none of the spans has.
func (set Set) Without(spans ...Span) (rest Set) {
	others := Union(spans...)
	for _, s := range set {
		for len(others) > 0 && others[0].Until <= s.Since {
			others = others[1:]
		}
		for i := 0; i < len(others) && others[i].Since < s.Until; i++ {
			if s.Since < others[i].Since {
				rest = append(rest, Span{s.Since, others[i].Since})
			}
			s.Since = others[i].Until
		}
		if !s.Empty() {
			rest = append(rest, s)
		}
	}
	return rest
}

// Intersect gives what both sets have.
func (set Set) Intersect(other Set) Set { return set.Without(set.Without(other...)...) }

// Covers reports whether the set has all of the span.
func (set Set) Covers(s Span) bool { return len(Set{s}.Without(set...)) == 0 }

// Overlaps reports whether the set has any of the span.
func (set Set) Overlaps(s Span) bool {
	i, _ := slices.BinarySearchFunc(set, s.Since, func(member Span, at Instant) int { return cmp.Compare(member.Until-1, at) })
	return i < len(set) && set[i].Overlaps(s)
}
