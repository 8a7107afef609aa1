//go:build linux

package realnodes

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// host is a node or the switch: new namespaces of every kind but user, in a cgroup of its own.
type host struct {
	Name  string
	dir   string
	group lab.Cgroup
	// unshare is the parent of the host's first process. It is in all of the host's namespaces, but that of PIDs is only its children's.
	unshare *lab.Process
}

func startHost(ctx context.Context, name string) (h *host, err error) {
	h = &host{Name: name, dir: filepath.Join(os.Getenv(dirVariable), name)}
	if h.group, err = lab.NewCgroup(name); err != nil {
		return nil, err
	}
	if err := os.Mkdir(h.dir, 0o755); err != nil {
		return nil, err
	}
	command := h.group.Command("unshare", "--net", "--pid", "--ipc", "--uts", "--cgroup", "--mount-proc", "--fork", "--kill-child", os.Args[0], name, h.dir)
	if h.unshare, err = lab.StartProcess(h.path("init.log"), []string{roleVariable + "=" + roleHost}, command[0], command[1:]...); err != nil {
		return nil, err
	}
	return h, h.unshare.WaitReady(ctx, func(context.Context) error {
		_, err := os.Stat(h.path(readyFile))
		return err
	})
}

func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

func (h *host) pid() string { return strconv.Itoa(h.unshare.PID()) }

func (h *host) command(command ...string) []string {
	return h.group.Command(append([]string{
		"nsenter", "--target", h.pid(), "--net", "--mount", "--ipc", "--uts", "--cgroup", "--pid=/proc/" + h.pid() + "/ns/pid_for_children",
	}, command...)...)
}

// Run runs a command on the host, and gives its output.
func (h *host) Run(ctx context.Context, command ...string) (string, error) {
	return run(ctx, h.command(command...)...)
}

// start runs a program until the host ends. Its log is named after it.
func (h *host) start(program string, args ...string) (*lab.Process, error) {
	command := h.command(append([]string{program}, args...)...)
	return lab.StartProcess(h.path(program+".log"), nil, command[0], command[1:]...)
}

// ip runs each line as the arguments of ip.
func ip(ctx context.Context, run func(context.Context, ...string) (string, error), lines ...string) error {
	for _, line := range lines {
		if _, err := run(ctx, strings.Fields("ip "+line)...); err != nil {
			return err
		}
	}
	return nil
}
