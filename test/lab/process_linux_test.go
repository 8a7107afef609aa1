package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestChildDiesWithItsParent(t *testing.T) {
	// The parent is this test, run again with the variable set.
	const childLog = "LAB_CHILD_LOG"
	if log := os.Getenv(childLog); log != "" {
		child, err := StartProcess(log, nil, "sleep", "600")
		require.NoError(t, err)
		fmt.Println(child.PID())
		time.Sleep(Patience)
		return
	}

	dir := t.TempDir()
	parent, err := StartProcess(filepath.Join(dir, "parent.log"), []string{childLog + "=" + filepath.Join(dir, "child.log")},
		os.Args[0], "-test.run=^"+t.Name()+"$")
	require.NoError(t, err)
	var pid int
	require.NoError(t, parent.WaitReady(t.Context(), func(context.Context) error {
		_, err := fmt.Sscanln(parent.Log(), &pid)
		return err
	}))
	alive := func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	require.True(t, alive())

	parent.Kill()
	require.NoError(t, WaitFor(t.Context(), func(context.Context) error {
		if alive() {
			return errors.New("the child lives on")
		}
		return nil
	}))
}
