// Package moment reads and writes times as people type, paste and read them.
package moment

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
)

// skew is how far the asker's clock may be ahead.
const skew = time.Minute

// Parse reads a date and time, a time of day, a Unix time or "2h ago". A time without a zone is in that of now, and one without a date or
// a year is the last that has passed. It gives the zero time for "" and "now". A word that it does not read is an error.
func Parse(text string, now time.Time) (time.Time, error) {
	text = pasted.Phrase(text)
	if text == "" || strings.EqualFold(text, "now") {
		return time.Time{}, nil
	}
	readings, err := parse(text, now)
	switch {
	case err != nil:
		return time.Time{}, fmt.Errorf("%.60q is no time: %w; write 2026-01-31T02:10:00Z, 2026-01-31 02:10, 02:10 or 2h ago", text, err)
	case len(readings) > 1:
		var spelt []string
		for _, at := range readings {
			spelt = append(spelt, at.Format(time.RFC3339Nano))
		}
		return time.Time{}, fmt.Errorf("%.60q is ambiguous; write %s", text, strings.Join(spelt, " or "))
	case readings[0].After(now.Add(skew)):
		return time.Time{}, fmt.Errorf("%s is in the future; it is now %s", Format(readings[0]), Format(now.Truncate(time.Second)))
	}
	return readings[0], nil
}

// ParseSince is Parse for the start of a span that ends at the given time, or now if that is zero. A time of day is the last before the end,
// and a duration such as "2h" is the span's length.
func ParseSince(text string, end, now time.Time) (time.Time, error) {
	if length, ok := parseDuration(pasted.Phrase(text)); ok {
		return cmp.Or(end, now).Add(-length), nil
	}
	if _, isAgo := cutAgo(pasted.Phrase(text)); !end.IsZero() && !isAgo && !namesADay.MatchString(text) {
		if since, err := Parse(text, end.In(now.Location())); err == nil {
			return since, nil
		}
	}
	return Parse(text, now)
}

var (
	namesADay = regexp.MustCompile(`(?i)yesterday|today`)
	endsInAgo = regexp.MustCompile(`(?i)\bago$`)
	// unixTime has seconds with any fraction, or milli-, micro- or nanoseconds.
	unixTime = regexp.MustCompile(`^@?(\d{10})(?:\.(\d{1,9})|(\d{3}|\d{6}|\d{9}))?$`)
)

// parse gives every moment that the text can mean, and at least one.
func parse(text string, now time.Time) (readings []time.Time, err error) {
	if amount, found := cutAgo(text); found {
		ago, ok := parseDuration(amount)
		if !ok {
			return nil, fmt.Errorf("%.20q is no length of time", strings.TrimSpace(amount))
		}
		readings = []time.Time{now.Add(-ago)}
	} else if match := unixTime.FindStringSubmatch(text); match != nil {
		readings = []time.Time{time.Unix(int64(number(match[1])), int64(nanoseconds(match[2]+match[3]))).In(now.Location())}
	} else if readings, err = parseCalendar(text, now); err != nil {
		return nil, err
	}
	if readings[0].Unix() <= 0 {
		return nil, errors.New("it is not after 1970")
	}
	return readings, nil
}

// cutAgo takes "ago" as a word of its own or after a length of time, since a zone such as America/Chicago ends in it too.
func cutAgo(text string) (amount string, found bool) {
	amount, found = strings.CutSuffix(strings.ToLower(text), "ago")
	_, isLength := parseDuration(amount)
	return amount, found && (isLength || endsInAgo.MatchString(text))
}

// number takes digits that a pattern has matched, or none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// nanoseconds takes the digits after a decimal point.
func nanoseconds(fraction string) int { return number((fraction + "000000000")[:9]) }

var (
	unitInWords = regexp.MustCompile(`(d)ays?|(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?`)
	// twoNumbers would become one without the space between them.
	twoNumbers = regexp.MustCompile(`\d \d`)
)

// parseDuration also takes days and words, as in "1d12h" and "2 hours".
func parseDuration(text string) (time.Duration, bool) {
	if twoNumbers.MatchString(text) {
		return 0, false
	}
	text = strings.ReplaceAll(unitInWords.ReplaceAllString(strings.ToLower(text), "$1$2$3$4"), " ", "")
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

// Shown rounds a time up to a whole second. A question about the time of a change, typed back as it was shown, then finds that change made.
func Shown(at time.Time) time.Time { return at.Add(time.Second - 1).Truncate(time.Second) }

// Format gives a time in its own zone, and names that.
func Format(at time.Time) string {
	at = Shown(at)
	name, offset := at.Zone()
	switch {
	case offset == 0:
		return at.Format(time.DateTime) + " UTC"
	case name == "" || strings.ContainsAny(name, "+-"):
		return at.Format(time.DateTime + " UTC-07:00")
	}
	return at.Format(time.DateTime + " MST (UTC-07:00)")
}
