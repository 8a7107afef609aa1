package setting

import (
	"fmt"
	"time"
)

// CheckDuration refuses a negative duration, and a bare number, which the Collector reads as nanoseconds.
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
