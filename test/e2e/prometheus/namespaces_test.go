//go:build lldp

package prometheus_test

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const pfMAC, vfMAC = "02:00:00:00:00:01", "02:00:00:00:00:02"

// namespace is a network namespace of the test's own, with a folder that any user may read.
type namespace struct {
	t         *testing.T
	name, dir string
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	require.NoError(t, err, "%q, which needs root: %s", command, output)
	return string(output)
}

func newNamespace(t *testing.T) namespace {
	t.Helper()
	n := namespace{t: t, name: "lldp-" + rand.Text()[:8]}
	n.dir = filepath.Join(os.TempDir(), n.name) // A test's own folder is closed to other users, and too long for a socket's path.
	require.NoError(t, os.Mkdir(n.dir, 0o755))
	run(t, "ip", "netns", "add", n.name)
	t.Cleanup(func() {
		require.NoError(t, exec.Command("ip", "netns", "delete", n.name).Run()) //nolint:noctx // The test's context has ended.
		require.NoError(t, os.RemoveAll(n.dir))
	})
	n.run("ip", "link", "set", "lo", "up")
	// The kernel then sends nothing of its own accord.
	n.run("sh", "-c", "test ! -d /proc/sys/net/ipv6 || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6")
	return n
}

func (n namespace) run(command ...string) string {
	n.t.Helper()
	return run(n.t, append([]string{"ip", "netns", "exec", n.name}, command...)...)
}

func (n namespace) start(command ...string) *lab.Process {
	n.t.Helper()
	process, err := lab.StartProcess(filepath.Join(n.t.TempDir(), "log"), nil, "ip", append([]string{"netns", "exec", n.name}, command...)...)
	require.NoError(n.t, err)
	n.t.Cleanup(func() {
		_ = syscall.Kill(-process.PID(), syscall.SIGKILL) // lldpd is two processes.
		if process.Kill(); n.t.Failed() {
			n.t.Logf("The log of %q:\n%s", command, process.Log())
		}
	})
	return process
}

// forward lets the namespace reach a server of the test's at the same loopback address.
func (n namespace) forward(address string) {
	n.t.Helper()
	var listener net.Listener
	listening := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread ends with this goroutine.
		file, err := os.Open("/run/netns/" + n.name)
		if err == nil {
			defer file.Close()
			err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
		}
		if err == nil {
			listener, err = new(net.ListenConfig).Listen(n.t.Context(), "tcp", address)
		}
		listening <- err
	}()
	require.NoError(n.t, <-listening)
	n.t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for inner, err := listener.Accept(); err == nil; inner, err = listener.Accept() {
			if outer, err := new(net.Dialer).DialContext(n.t.Context(), "tcp", address); err == nil {
				go pipe(inner, outer)
				go pipe(outer, inner)
			}
		}
	}()
}

// startLLDPD has a real lldpd send on an interface every second, with a TTL of ten minutes.
func (n namespace) startLLDPD(device, name, port string, settings ...string) {
	n.t.Helper()
	config := filepath.Join(n.dir, "lldpd.conf")
	require.NoError(n.t, os.WriteFile(config, []byte(strings.Join(append(settings,
		"configure system hostname "+name, "configure lldp tx-interval 1", "configure lldp tx-hold 600",
		"configure ports "+device+" lldp portidsubtype local "+port, "",
	), "\n")), 0o644))
	n.start("lldpd", "-d", "-I", device, "-O", config, "-u", filepath.Join(n.dir, "socket"), "-p", filepath.Join(n.dir, "pid"))
}

// node has a made-up PF, rail0, with one VF.
type node struct {
	namespace
	tree  *fakesysfs.Tree
	rail0 fakesysfs.Netdev
}

func newNode(t *testing.T) *node {
	t.Helper()
	n := &node{namespace: newNamespace(t), tree: fakesysfs.New(t)}
	require.NoError(t, os.Chmod(filepath.Dir(n.tree.Root), 0o755))
	pf := n.tree.PCI("0000:3b:00.0")
	n.rail0 = pf.Netdev("rail0", pfMAC)
	pf.VF(0, "0000:3b:00.2").Netdev("vf0", vfMAC)
	return n
}

// plugIntoSwitch makes the live rail0, whose far end is "cable" in a new switch.
func (n *node) plugIntoSwitch(name, port string, settings ...string) namespace {
	n.t.Helper()
	leaf := newNamespace(n.t)
	n.run("ip", "link", "add", "rail0", "up", "type", "veth", "peer", "name", "cable", "netns", leaf.name)
	leaf.run("ip", "link", "set", "cable", "up")
	leaf.startLLDPD("cable", name, port, settings...)
	return leaf
}

func (n *node) packetsSent() int {
	n.t.Helper()
	count, err := strconv.Atoi(strings.TrimSpace(n.run("cat", "/sys/class/net/rail0/statistics/tx_packets")))
	require.NoError(n.t, err)
	return count
}

// grant says where the agent has NET_RAW from. It takes both.
type grant struct{ file, container bool }

var fileAndContainer, fileOnly, containerOnly = grant{true, true}, grant{file: true}, grant{container: true}

// agentCommand runs a copy of the agent as a container runtime does under the DaemonSet's securityContext.
func (n *node) agentCommand(granted grant) []string {
	n.t.Helper()
	program, bounding := filepath.Join(n.dir, "interface-discovery"), "-all"
	run(n.t, "cp", suite.Checkout(n.t).Path("bin/interface-discovery"), program)
	if granted.file {
		run(n.t, "setcap", "cap_net_raw=p", program)
	}
	if granted.container {
		bounding += ",+net_raw"
	}
	return []string{
		"env", "GOMEMLIMIT=40MiB", "GOMAXPROCS=2", "setpriv", "--reuid=65532", "--regid=65532", "--clear-groups", "--no-new-privs",
		"--bounding-set=" + bounding, program, "--sysfs-root", n.tree.Root,
	}
}

func (n *node) startAgent(env *labtest.Env, name string, granted grant) *lab.Process {
	n.t.Helper()
	n.forward(strings.TrimPrefix(env.Cluster.Config.Host, "https://"))
	kubeconfig := filepath.Join(n.dir, "kubeconfig")
	require.NoError(n.t, os.WriteFile(kubeconfig, read(n.t, env.Cluster.Kubeconfig), 0o400))
	require.NoError(n.t, os.Chown(kubeconfig, 65532, 65532))
	return n.start(append(n.agentCommand(granted), "--kubeconfig", kubeconfig, "--namespace", env.Namespace, "--node-name", name, "--interval=2s")...)
}
