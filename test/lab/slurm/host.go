package slurm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

//go:embed host.sh
var hostScript string

// host is new namespaces for processes, mounts and the hostname. It shares the machine's network.
type host struct {
	// dir holds the logs, and what the host sees as /etc/slurm, /run and /home.
	dir string
	// unshare is the parent of the host's first process, whose end ends all the others.
	unshare *lab.Process
}

func (h *host) boot(ctx context.Context) (err error) {
	h.unshare, err = lab.StartProcess(h.path("host.log"), nil,
		"unshare", "--pid", "--uts", "--mount-proc", "--fork", "--kill-child", "sh", "-ec", hostScript, "host.sh", h.dir)
	if err != nil {
		return err
	}
	return h.unshare.WaitReady(ctx, h.has("ready"))
}

// path gives the machine's name for a file of the host.
func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

func (h *host) has(name string) func(context.Context) error {
	return func(context.Context) error {
		_, err := os.Stat(h.path(name))
		return err
	}
}

// enter gives the arguments of nsenter for a command, which may begin with variables.
func (h *host) enter(user string, command []string) []string {
	pid := strconv.Itoa(h.unshare.PID())
	return append([]string{
		"--target", pid, "--mount", "--uts", "--pid=/proc/" + pid + "/ns/pid_for_children",
		"setpriv", "--reuid", user, "--regid", user, "--clear-groups",
		// Our own environment could name a real cluster.
		"env", "--ignore-environment", "PATH=/usr/sbin:/usr/bin:/sbin:/bin",
	}, command...)
}

// run gives what a command has written to its standard output.
func (h *host) run(ctx context.Context, user string, command ...string) (string, error) {
	output, err := exec.CommandContext(ctx, "nsenter", h.enter(user, command)...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%q: %w: %s%s", command, err, output, failure.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// start runs a daemon, with a log of the given name, until it exits or the host ends.
func (h *host) start(name, user string, command ...string) (*lab.Process, error) {
	return lab.StartProcess(h.path(name+".log"), nil, "nsenter", h.enter(user, command)...)
}
