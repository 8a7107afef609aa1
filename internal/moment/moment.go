// Package moment reads and writes times as people type and read them.
package moment

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.
)

// skew is how far the asker's clock may be ahead.
const skew = time.Minute

// Parse reads RFC 3339, "2026-01-31 02:10", "02:10" or "2h ago". A time without a zone is in that of now, and a time of day is
// the last that has passed. It gives the zero time for "" and "now".
func Parse(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.EqualFold(text, "now") {
		return time.Time{}, nil
	}
	at, ok := parse(text, now)
	switch {
	case !ok || at.Unix() <= 0:
		return time.Time{}, fmt.Errorf("%.60q is no time; write 2026-01-31T02:10:00Z, 2026-01-31 02:10, 02:10 or 2h ago", text)
	case at.After(now.Add(skew)):
		return time.Time{}, fmt.Errorf("%s is in the future; it is now %s", Format(at), Format(now))
	}
	return at, nil
}

func parse(text string, now time.Time) (time.Time, bool) {
	if amount, found := strings.CutSuffix(strings.ToLower(text), "ago"); found {
		ago, ok := parseDuration(strings.ReplaceAll(amount, " ", ""))
		return now.Add(-ago), ok
	}
	withT := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, withT, now.Location()); err == nil {
			return at, true
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			on := func(day int) time.Time {
				return time.Date(now.Year(), now.Month(), day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			}
			if today := on(now.Day()); !today.After(now.Add(skew)) {
				return today, true
			}
			return on(now.Day() - 1), true
		}
	}
	return time.Time{}, false
}

// parseDuration also takes days, as in "1d12h".
func parseDuration(text string) (time.Duration, bool) {
	days, rest, found := strings.Cut(text, "d")
	if !found {
		days, rest = "0", text
	} else if rest == "" {
		rest = "0"
	}
	count, daysErr := strconv.ParseUint(days, 10, 16)
	duration, err := time.ParseDuration(rest)
	return time.Duration(count)*24*time.Hour + duration, daysErr == nil && err == nil && duration >= 0
}

// Format gives a time in its own zone, and names that.
func Format(at time.Time) string {
	if _, offset := at.Zone(); offset == 0 {
		return at.Format(time.DateTime) + " UTC"
	}
	if name := at.Format("MST"); name[0] != '+' && name[0] != '-' {
		return at.Format(time.DateTime + " MST (UTC-07:00)")
	}
	return at.Format(time.DateTime + " UTC-07:00")
}
