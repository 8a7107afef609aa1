// Package docscript runs the shell commands that the documentation gives, so that tests do what a reader does.
package docscript

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// Shell is where commands run.
type Shell struct {
	Dir string
	// Env is the whole environment, as NAME=value.
	Env []string
}

// Commands gives the first `sh` block under a heading of a Markdown page.
func Commands(t *testing.T, page, heading string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	block := regexp.MustCompile("(?m)^#+ " + regexp.QuoteMeta(heading) + "\n(?:[^#\n].*\n|\n)*?```sh\n((?s:.*?))^```$").FindSubmatch(text)
	require.NotNil(t, block, "%s has no commands under %q", page, heading)
	return string(block[1])
}

// Try runs a heading's Commands. It stops at the first that fails.
func (s Shell) Try(t *testing.T, page, heading string) (output string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-euc", Commands(t, page, heading))
	cmd.Dir, cmd.Env = s.Dir, s.Env
	said, err := cmd.CombinedOutput()
	return string(said), err
}

// Run is Try for commands that must succeed.
func (s Shell) Run(t *testing.T, page, heading string) string {
	t.Helper()
	output, err := s.Try(t, page, heading)
	require.NoError(t, err, "%s:\n%s", heading, output)
	return output
}
