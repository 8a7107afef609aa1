package record

import (
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unique"
)

// ParseIP reads an address, and drops its prefix length or zone.
func ParseIP(text string) (netip.Addr, error) {
	bare, _, _ := strings.Cut(strings.TrimSpace(text), "/")
	ip, err := netip.ParseAddr(bare)
	return ip.WithZone("").Unmap(), err
}

// ParseTime reads an RFC 3339 time that PlausibleTime accepts, and gives it in UTC.
func ParseTime(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, strings.TrimSpace(text))
	if err != nil || !PlausibleTime(at) {
		return time.Time{}, fmt.Errorf("must be an RFC 3339 time after 1970, such as 2026-01-31T02:10:00Z, not %.40q", text)
	}
	return at.UTC(), nil
}

// PlausibleTime is false for the epoch, which stands for "never" in many statuses, and for years that RFC 3339 cannot write.
func PlausibleTime(at time.Time) bool {
	return at.Unix() > 0 && at.UTC().Year() <= 9999
}

// maxText bounds free text that tenants or their tools write, such as a failure's message.
const maxText = 1024

// Truncate cuts free text to a size that any backend takes, and does not keep the original alive.
func Truncate(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

// fitAliases gives the first few that are short. A long one is left out, since a part of it could be another job's.
func fitAliases(aliases []string) (fitting []string) {
	const mostAliases, longestAlias = 8, 64
	for _, alias := range aliases {
		if len(alias) <= longestAlias && len(fitting) < mostAliases {
			fitting = append(fitting, alias)
		}
	}
	return fitting
}

// Intern gives a copy of text that many values may hold at no further cost. Names of nodes and devices repeat by the thousand.
func Intern(text string) string {
	if text == "" {
		return ""
	}
	return unique.Make(text).Value()
}

// NextTime gives a timestamp that is later than last, even if the clock has stepped back.
func NextTime(last, now time.Time) time.Time {
	// UTC drops the monotonic reading, which would hide the step.
	if now = now.UTC(); now.After(last) {
		return now
	}
	return last.Add(time.Nanosecond)
}
