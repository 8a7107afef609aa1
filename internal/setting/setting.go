// Package setting reads configuration values the way people type them.
package setting

import (
	"fmt"
	"net/netip"
	"strings"
	"time"
)

// Choose stores in dst the allowed value that text spells, in any letter case.
// It is the body of an enum's UnmarshalText; the Collector adds the key to the error.
func Choose[T ~string](dst *T, text []byte, allowed ...T) error {
	names := make([]string, len(allowed))
	for i, value := range allowed {
		if strings.EqualFold(strings.TrimSpace(string(text)), string(value)) {
			*dst = value
			return nil
		}
		names[i] = string(value)
	}
	return fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
}

// Explain adds to an error of decoding what to write instead, where it does not say.
func Explain(err error) error {
	if err != nil && strings.Contains(err.Error(), "time: unknown unit") {
		return fmt.Errorf("%w; the units are s, m and h, so write 168h for 7 days", err)
	}
	return err
}

// CheckDuration fails on a negative duration, and on a bare number, which the Collector reads as nanoseconds.
// The bound is a millisecond, so the smallest bare number that passes is a million.
func CheckDuration(key string, value time.Duration) error {
	switch {
	case value < 0:
		return fmt.Errorf("%s must not be negative, but is %s", key, value)
	case value > 0 && value < time.Millisecond:
		return fmt.Errorf("%s is %s; give it a unit, as in %ds", key, value, value)
	}
	return nil
}

// IsLoopback reports whether only this machine can reach a host.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	return host == "localhost" || ip.IsLoopback()
}
