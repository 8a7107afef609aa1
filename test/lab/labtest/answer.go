package labtest

import (
	"fmt"
	"regexp"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// Answer is what fabricctl is expected to print.
type Answer struct {
	// Fails is set for an exit status other than 0.
	Fails bool
	// Patterns must all match. In them, ^ and $ stand for the ends of a line.
	Patterns []string
	// Secret fails the test if any answer has it, even one that is not yet the expected one.
	Secret string
}

// WaitForAnswer runs fabricctl against a collector until it answers as wanted, and gives that answer.
func (e *Env) WaitForAnswer(collector *lab.Collector, args []string, want Answer) (output string) {
	e.t.Helper()
	e.WaitFor(func() (err error) {
		output, err = collector.Fabricctl(e.t.Context(), args...)
		require.NotContains(e.t, output, want.Secret)
		if want.Fails != (err != nil) {
			return fmt.Errorf("fabricctl %q: exit: %v\n%s", args, err, output) //nolint:errorlint // It may be nil.
		}
		for _, pattern := range want.Patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
				return fmt.Errorf("fabricctl %q: no match for %s in:\n%s", args, pattern, output)
			}
		}
		return nil
	})
	e.t.Logf("fabricctl %q\n%s", args, output)
	return output
}
