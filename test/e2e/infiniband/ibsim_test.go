//go:build infiniband

package infiniband_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// ibSwitch has the GUID of the adapter's port that is on each of its ports.
type ibSwitch struct {
	guid        uint64
	description string
	ports       map[int]uint64
}

// discover has ibnetdiscover map the switches, each of which is also cabled to a spine.
func discover(t *testing.T, switches ...ibSwitch) []byte {
	t.Helper()
	const spine, uplink = 0x0002c90300ff0000, 64
	var topology, adapters strings.Builder
	fmt.Fprintf(&topology, "switchguid=%#x\nSwitch 64 \"spine\"\n", spine)
	for i, s := range switches {
		fmt.Fprintf(&topology, "[%d] \"S-%x\"[%d]\n", i+1, s.guid, uplink)
	}
	for i, s := range switches {
		fmt.Fprintf(&topology, "\nswitchguid=%#x\nSwitch 64 \"S-%x\" # %q\n[%d] \"spine\"[%d]\n", s.guid, s.guid, s.description, uplink, i+1)
		for number, port := range s.ports {
			fmt.Fprintf(&topology, "[%d] \"H-%x\"[1]\n", number, port)
			// ibsim gives a port the GUID after its adapter's.
			fmt.Fprintf(&adapters, "\ncaguid=%#x\nCa 1 \"H-%x\" # \"MT4129 ConnectX7   Mellanox Technologies\"\n[1] \"S-%x\"[%d]\n", port-1, port, s.guid, number)
		}
	}
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "topology"), []byte(topology.String()+adapters.String()), 0o600))

	// It listens on a Unix socket of that name.
	env := []string{"IBSIM_SOCKNAME=" + rand.Text()}
	simulator, err := lab.StartProcess(filepath.Join(folder, "log"), env, "ibsim", "-s", "-n", filepath.Join(folder, "topology"))
	require.NoError(t, err, "this test needs Debian's ibsim-utils and infiniband-diags")
	defer simulator.Kill()
	var output []byte
	require.NoError(t, simulator.WaitFor(t.Context(), func(ctx context.Context) (err error) {
		command := exec.CommandContext(ctx, "ibsim-run", "/usr/sbin/ibnetdiscover", "-p")
		command.Dir, command.Env = folder, append(os.Environ(), env...)
		output, err = command.Output()
		return err
	}))
	return output
}
