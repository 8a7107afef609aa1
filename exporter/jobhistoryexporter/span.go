package jobhistoryexporter

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// instant is a time as it is stored: nanoseconds since 1970.
type instant int64

// forever is the end of what has not ended.
const forever instant = math.MaxInt64

// instantOf gives the nearest instant to a time that is out of range.
func instantOf(t time.Time) instant {
	return instant(min(max(t.Sub(time.Unix(0, 0)), 0), time.Duration(forever-1)))
}

func now() instant { return instantOf(time.Now()) }

// time is zero for forever.
func (i instant) time() time.Time {
	if i == forever {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

func (i instant) add(d time.Duration) instant { return instantOf(i.time().Add(d)) }

// span includes since, and excludes until.
type span struct{ since, until instant }

func always() span { return span{0, forever} }

func (i instant) span() span { return span{i, i + 1} }

func (s span) empty() bool { return s.since >= s.until }

func (s span) intersect(other span) span {
	return span{max(s.since, other.since), min(s.until, other.until)}
}

func (s span) overlaps(other span) bool { return !s.intersect(other).empty() }

// hull is the least span that has both.
func (s span) hull(other span) span {
	return span{min(s.since, other.since), max(s.until, other.until)}
}

// without gives the parts of the span that none of the others has, in order.
func (s span) without(others ...span) (rest []span) {
	for _, other := range union(others) {
		if before := s.intersect(span{0, other.since}); !before.empty() {
			rest = append(rest, before)
		}
		s.since = max(s.since, other.until)
	}
	if !s.empty() {
		rest = append(rest, s)
	}
	return rest
}

// union sorts the spans in place, and joins those that touch.
func union(spans []span) []span {
	if len(spans) < 2 {
		return spans
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.since, b.since) })
	var joined []span
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.since <= joined[last].until {
			joined[last] = joined[last].hull(s)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
