//go:build linux

package realnodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

// The test binary runs itself as the first process of each host. roleVariable says of which, and dirVariable names the hub's folder.
const (
	roleVariable, dirVariable = "REALNODES_ROLE", "REALNODES_DIR"
	roleHub, roleHost         = "hub", "host"
)

// Main is the body of a package's TestMain.
func Main(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case roleHub:
		m.Run()
	case roleHost:
		err = runInit(os.Args[1], os.Args[2])
	default:
		err = runHub()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runHub removes the hub's files and cgroups however its tests end.
func runHub() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if os.Geteuid() != 0 {
		return errors.New("real nodes need root")
	}
	dir, err := os.MkdirTemp("", "lab-nodes-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := gatherPrograms(ctx, dir); err != nil {
		return err
	}
	group, err := lab.NewCgroup(filepath.Base(dir))
	defer func() { err = errors.Join(err, group.Remove()) }()
	if err != nil {
		return err
	}
	if err := group.RaiseCPUShares(); err != nil {
		return err
	}

	command := group.Command(append([]string{"unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"}, os.Args...)...)
	hub := exec.CommandContext(ctx, command[0], command[1:]...)
	hub.Stdout, hub.Stderr, hub.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// The rest of this environment could name the user's own cluster, or a proxy that the hub cannot reach.
	hub.Env = []string{
		roleVariable + "=" + roleHub, dirVariable + "=" + dir, "HOME=" + dir, "TMPDIR=" + dir,
		"PATH=" + filepath.Join(dir, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	return hub.Run()
}

// gatherPrograms builds and installs what the hub needs, as that has no network. It links them into dir/bin, and the CNI plugins into dir/cni.
func gatherPrograms(ctx context.Context, dir string) error {
	checkout, err := lab.FindCheckout()
	if err != nil {
		return err
	}
	if _, err := exec.LookPath("lldpd"); err != nil {
		return fmt.Errorf("install the package lldpd: %w", err)
	}
	unpacked, err := tool.UnpackDebian(ctx, "containerd", "runc", "containernetworking-plugins", "busybox-static")
	if err != nil {
		return err
	}
	links := map[string]string{"bin/busybox": filepath.Join(unpacked, "bin/busybox"), "bin/runc": filepath.Join(unpacked, "usr/sbin/runc")}
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
		links["bin/"+name] = filepath.Join(unpacked, "usr/bin", name)
	}
	for _, name := range []string{"bridge", "host-local", "loopback", "macvlan", "host-device"} {
		links["cni/"+name] = filepath.Join(unpacked, "usr/lib/cni", name)
	}
	for _, name := range []string{tool.Etcd, tool.APIServer, tool.ControllerManager, tool.Scheduler, tool.Kubelet, tool.Kubectl, tool.Helm} {
		if links["bin/"+name], err = tool.Find(ctx, name); err != nil {
			return err
		}
	}
	for name, target := range links {
		if err := link(target, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	_, err = run(ctx, "go", "-C", checkout.Path("test"), "build", "-o", filepath.Join(dir, "cni"), "./lab/realnodes/multus")
	return errors.Join(err, checkout.Build(ctx))
}

func link(target, path string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path))
}

func writeFile(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

// run gives what a command has written to its standard output.
func run(ctx context.Context, command ...string) (string, error) {
	output, err := exec.CommandContext(ctx, command[0], command[1:]...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%q: %w: %s", command, err, failure.Stderr)
	}
	return string(output), err
}
