//go:build slurm

package slurm

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func startWithJob(t *testing.T) *Cluster {
	t.Helper()
	t.Parallel()
	c, err := Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(c.Close)
	id, err := c.Submit(t.Context())
	require.NoError(t, err)
	_, err = c.WaitForStart(t.Context(), id, 0)
	require.NoError(t, err)
	return c
}

func TestDaemonsListenOnLoopbackOnly(t *testing.T) {
	c := startWithJob(t)
	sockets, err := c.run(t.Context(), "root", "ss", "--no-header", "--listening", "--tcp", "--udp", "--numeric", "--processes")
	require.NoError(t, err)

	var want, got []string
	for _, port := range c.ports {
		want = append(want, port.Address())
	}
	for line := range strings.Lines(sockets) {
		// On the host, ss can name only the host's own processes.
		if strings.Contains(line, "users:") {
			got = append(got, strings.Fields(line)[4])
		}
	}
	assert.ElementsMatch(t, want, got)
}

// A test that dies takes only its own children with it, and unshare is one of them.
func TestEveryProcessEndsWithUnshare(t *testing.T) {
	c := startWithJob(t)
	mountsOf := func(process procfs.Proc) uint32 {
		namespaces, _ := process.Namespaces() // A process that has ended has none.
		return namespaces["mnt"].Inode
	}
	unshare, err := procfs.NewProc(c.unshare.PID())
	require.NoError(t, err)
	all, err := procfs.AllProcs()
	require.NoError(t, err)
	var (
		processes []procfs.Proc
		names     []string
	)
	for _, process := range all {
		if name, err := process.Comm(); err == nil && mountsOf(process) == mountsOf(unshare) {
			processes, names = append(processes, process), append(names, name)
		}
	}
	require.Subset(t, names, []string{"munged", "slurmctld", "slurmd", "slurmrestd", "slurmstepd", "slurm_script"})

	c.unshare.Kill()
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		for i, process := range processes {
			if stat, err := process.Stat(); err == nil && stat.State != "Z" {
				return fmt.Errorf("%s lives on", names[i])
			}
		}
		return nil
	}))
}
