// Package moment reads and writes times as people type and read them.
package moment

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.
)

// skew is how far the asker's clock may be ahead.
const skew = time.Minute

// withZone captures a time, and the sign, hours and minutes of the offset after it.
var withZone = regexp.MustCompile(`(?i)^(.*\d:\d\d(?:\.\d+)?) *(?:[a-z]+ )?\(?(?:utc|z|(?:utc)?([+-])(\d\d):?(\d\d))\)?$`)

// Zone gives the zone that a request names, or else UTC. It refuses "Local", the server's zone, which the asker cannot know.
func Zone(name string) (*time.Location, error) {
	if name = strings.TrimSpace(name); strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%.60q is no time zone; write UTC, or a name such as Europe/Berlin", name)
	}
	return zone, nil
}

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

// ParseSince is Parse for the start of a span that ends at the given time, or now if that is zero. A time of day is the last before the end,
// and a duration such as "2h" is the span's length.
func ParseSince(text string, end, now time.Time) (time.Time, error) {
	if length, ok := parseDuration(strings.ToLower(strings.TrimSpace(text))); ok {
		return cmp.Or(end, now).Add(-length), nil
	}
	if !end.IsZero() && !strings.HasSuffix(strings.ToLower(strings.TrimSpace(text)), "ago") {
		if since, err := Parse(text, end.In(now.Location())); err == nil {
			return since, nil
		}
	}
	return Parse(text, now)
}

// cutZone takes off a zone as Format writes it, or an offset as logs do.
func cutZone(text string) (rest string, zone *time.Location) {
	match := withZone.FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	offset, err := time.ParseDuration(match[2] + match[3] + "h" + match[4] + "m")
	if err != nil {
		return match[1], time.UTC // It has no offset.
	}
	return match[1], time.FixedZone("", int(offset.Seconds()))
}

func parse(text string, now time.Time) (time.Time, bool) {
	if amount, found := strings.CutSuffix(strings.ToLower(text), "ago"); found {
		units := strings.NewReplacer(" ", "", "days", "d", "day", "d", "hours", "h", "hour", "h", "minutes", "m", "minute", "m", "mins", "m", "min", "m")
		ago, ok := parseDuration(units.Replace(amount))
		return now.Add(-ago), ok
	}
	text, zone := cutZone(text)
	now = now.In(cmp.Or(zone, now.Location()))
	withT := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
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
