package main

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
)

func output(t *testing.T, args ...string) (string, error) {
	t.Helper()
	t.Setenv("NODE_NAME", "")
	var out strings.Builder
	err := run(t.Context(), args, &out, slog.New(slog.DiscardHandler))
	return out.String(), err
}

func TestPrint(t *testing.T) {
	tree := fakesysfs.New(t)
	pf := tree.PCI("0000:3b:00.0").RDMA("mlx5_0")
	pf.Netdev("rail0", "02:00:00:00:00:01")
	pf.VF(0, "0000:3b:00.2").RDMA("mlx5_2").Netdev("rail0v0", "02:00:00:00:00:02")
	pf.VF(1, "0000:3b:00.3")
	tree.PCI("0000:00:14.0").Child("usb", "1-1:1.0").Netdev("usb0", "02:00:00:00:16:01")

	table, err := output(t, "--print", "--sysfs-root", tree.Root)
	require.NoError(t, err)
	require.Equal(t, `NAME     VF OF  MAC OR GUID        PCI           RDMA    IPS
rail0    -      02:00:00:00:00:01  0000:3b:00.0  mlx5_0  -
rail0v0  rail0  02:00:00:00:00:02  0000:3b:00.2  mlx5_2  -
-        rail0  -                  0000:3b:00.3  -       -

LEFT OUT      REASON
usb0          USB device
0000:3b:00.3  VF in use, MAC unknown
`, table)
}

func TestVersionAndHelp(t *testing.T) {
	text, err := output(t, "--version")
	require.NoError(t, err)
	require.Equal(t, "interface-discovery version dev\n", text)

	text, err = output(t, "--help")
	require.NoError(t, err)
	require.Contains(t, text, "-sysfs-root")
}

func TestBadOptionsAreNamed(t *testing.T) {
	root, missing := fakesysfs.New(t).Root, filepath.Join(t.TempDir(), "missing")
	for want, args := range map[string][]string{
		"not defined: -colour":                 {"--colour"},
		`unexpected argument "print"`:          {"print"},
		"--interval: must be at least 1s":      {"--interval=0"},
		"--lldp-wait: needs --print":           {"--lldp-wait=35s"},
		"--lldp-wait: must not be negative":    {"--print", "--lldp-wait=-1s"},
		"--sysfs-root: listing":                {"--sysfs-root", missing},
		"--node-name or NODE_NAME must be set": nil,
		`--node-name: "a/b"`:                   {"--node-name=a/b"},
		"--state-dir need --endpoint":          {"--state-dir=state"},
		"cannot be used with --kubeconfig":     {"--endpoint=https://localhost"},
		`--node-name: "gpu[1-2]"`:              {"--kubeconfig=", "--endpoint=https://localhost", "--node-name=gpu[1-2]"},
		"--kubeconfig":                         {"--node-name=gpu-1"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := output(t, append([]string{"--sysfs-root", root, "--kubeconfig", missing}, args...)...)
			require.ErrorContains(t, err, want)
		})
	}
}

func TestWithoutPortHealthNoEarlierReportOnItIsKept(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	stateDir, earlier := t.TempDir(), &porthealth.Report{Time: time.Unix(1e9, 0).UTC()}
	restart := func(portHealth string) *porthealth.Report {
		options, err := parseOptions([]string{"--endpoint", collector.URL, "--node-name=gpu-1", "--state-dir", stateDir, portHealth}, io.Discard)
		require.NoError(t, err)
		to, err := openDestination(options, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		defer to.close()
		kept, err := to.health.Read(t.Context())
		require.NoError(t, err)
		require.NoError(t, to.health.Write(t.Context(), earlier))
		return kept
	}
	restart("--port-health=true")
	require.Equal(t, earlier, restart("--port-health=true"))
	require.Nil(t, restart("--port-health=false"))
}
