//go:build lldp

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test runs a copy of itself as the image runs the agent. That takes root and setcap.
func TestAPanicHasAStackTraceDespiteTheFileCapability(t *testing.T) {
	if os.Getenv("AS_THE_AGENT") != "" {
		os.Args = []string{program, "--version"}
		main()
		go panicOnPurpose()
		select {}
	}
	dir, err := os.MkdirTemp("", "capability-") //nolint:usetesting // A test's own folder is closed to other users.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	agent := filepath.Join(dir, program)
	said, err := exec.CommandContext(t.Context(), "sh", "-ec", `chmod 755 "$0"; cp "$1" "$2"; setcap cap_net_raw=p "$2"`, dir, os.Args[0], agent).CombinedOutput()
	require.NoError(t, err, "%s", said)

	cmd := exec.CommandContext(t.Context(), agent, "-test.run", t.Name())
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"AS_THE_AGENT=true"}, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65532, Gid: 65532}}
	said, err = cmd.CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `(?s)panic: on purpose.*panicOnPurpose`, string(said))
}

func panicOnPurpose() { panic("on purpose") }
