package host

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
)

func TestOnlyALiveSysfsIsJoinedWithTheKernelsLinks(t *testing.T) {
	assert.Equal(t, noLinks{}, linkSourceFor(fakesysfs.New(t).Root))
	assert.Equal(t, kernelLinks{}, linkSourceFor("/sys"))
}

func TestJoinLinks(t *testing.T) {
	address := func(text string, flags int) netlink.Addr {
		return netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(text)}, LinkIndex: 4, Flags: flags}
	}
	want := withIPs(pfMAC, "192.0.2.1", "192.0.2.2", "2001:db8::1")
	want.adminMACs = map[int]mac.Addr{0: {}, 1: {2, 0, 0, 0, 0, 1}}
	assert.Equal(t, map[string]link{"rail0": want}, joinLinks(
		[]net.Interface{{Index: 4, Name: "rail0", HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0x13, 0}}},
		[]netlink.Addr{
			address("192.0.2.1", 0), address("192.0.2.2", unix.IFA_F_SECONDARY),
			address("2001:db8::1", 0), address("2001:db8::2", unix.IFA_F_TEMPORARY), address("fe80::1", 0),
		},
		[]netlink.Link{&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 4, Vfs: []netlink.VfInfo{
			{ID: 0, Mac: make(net.HardwareAddr, 6)}, {ID: 1, Mac: net.HardwareAddr{2, 0, 0, 0, 0, 1}},
		}}}},
	))
}

func TestDumpIsRepeatedWhenInterrupted(t *testing.T) {
	errs := []error{netlink.ErrDumpInterrupted, netlink.ErrDumpInterrupted, nil}
	left, err := dump(func() ([]error, error) {
		err := errs[0]
		errs = errs[1:]
		return errs, err
	})
	require.NoError(t, err)
	assert.Empty(t, left)

	_, err = dump(func() ([]int, error) { return nil, netlink.ErrDumpInterrupted })
	require.ErrorIs(t, err, netlink.ErrDumpInterrupted)
}

// The test runs itself again in a network namespace of its own, where it may change addresses.
func TestKernelLinks(t *testing.T) {
	const isolated = "TEST_IN_OWN_NETWORK_NAMESPACE"
	if os.Getenv(isolated) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), isolated+"=1")
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		}
		output, err := child.CombinedOutput()
		if child.ProcessState == nil || child.ProcessState.ExitCode() == int(unix.ENOTSUP) {
			t.Skip("this machine allows no network namespace to a user:", err)
		}
		require.NoError(t, err, string(output))
		return
	}

	loopback, err := netlink.LinkByName("lo")
	require.NoError(t, err)
	if netlink.LinkSetUp(loopback) != nil {
		os.Exit(int(unix.ENOTSUP))
	}
	address, err := netlink.ParseAddr("192.0.2.1/24")
	require.NoError(t, err)

	// The first event ends the watch.
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- watchLinks(ctx, cancel) }()
	require.Eventually(t, func() bool { return netlink.AddrReplace(loopback, address) == nil && ctx.Err() != nil }, time.Minute, 10*time.Millisecond)
	require.NoError(t, <-ended)

	links, err := kernelLinks{}.links()
	require.NoError(t, err)
	assert.Equal(t, []netip.Addr{netip.MustParseAddr("192.0.2.1")}, links["lo"].ips)
}
