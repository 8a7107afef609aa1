// Package times picks the earlier or the later of two times, which the built-in min and max cannot do.
package times

import "time"

// Later gives the later time. Any time is later than the zero time.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Earlier gives the earlier time, and takes the zero time as never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
