// Package setting reads configuration values the way people type them.
package setting

import (
	"fmt"
	"strings"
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
