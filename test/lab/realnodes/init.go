//go:build linux

package realnodes

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// readyFile appears in a host's folder once its mounts are made.
const readyFile = "ready"

// runInit is a host's first process. It hides what the machine shares, and then reaps containerd's shims for ever.
func runInit(name, dir string) error {
	for _, step := range []func(dir string) error{mountSys, protectSysctls, mountVar} {
		if err := step(dir); err != nil {
			return err
		}
	}
	if err := errors.Join(
		unix.Sethostname([]byte(name)),
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0), // It is the network namespace's own.
		// The kubelet needs this. unshare has already cut the tie to the hub's mounts.
		mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""),
	); err != nil {
		return err
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	if err := writeFile(filepath.Join(dir, readyFile), ""); err != nil {
		return err
	}
	for range exits {
		for pid := 1; pid > 0; {
			pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil) // It fails once there is no child.
		}
	}
	return nil
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", source, target, err)
	}
	return nil
}

func bind(source, target string) error { return mount(source, target, "", unix.MS_BIND, "") }

func makeReadOnly(target string) error {
	return mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

// mountSys shows the host's own interfaces, and its own cgroups as the roots.
func mountSys(string) error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	groups, err := self.Cgroups()
	err = errors.Join(err, unix.Unmount("/sys", unix.MNT_DETACH), mount("sysfs", "/sys", "sysfs", 0, ""), makeReadOnly("/sys"), mount("tmpfs", lab.CgroupRoot, "tmpfs", 0, ""))
	for _, group := range groups {
		if controllers := strings.Join(group.Controllers, ","); err == nil && controllers != "" {
			dir := filepath.Join(lab.CgroupRoot, strings.TrimPrefix(controllers, "name="))
			err = errors.Join(os.Mkdir(dir, 0o755), mount("cgroup", dir, "cgroup", 0, controllers))
		}
	}
	return err
}

// protectSysctls makes those of the whole machine read-only. The ones that a kubelet would set become plain files, with the values that it wants.
func protectSysctls(dir string) (err error) {
	for _, shared := range []string{"/proc/sys/vm", "/proc/sys/kernel", "/proc/sys/fs"} {
		err = errors.Join(err, bind(shared, shared), makeReadOnly(shared))
	}
	for name, value := range map[string]string{
		"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
		"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
	} {
		file := filepath.Join(dir, "sysctl", name)
		err = errors.Join(err, writeFile(file, value), bind(file, "/proc/sys/"+name))
	}
	return err
}

func mountVar(dir string) error {
	err := errors.Join(mount("tmpfs", "/run", "tmpfs", 0, ""), bind(os.DevNull, "/etc/resolv.conf"), bind(os.DevNull, "/dev/kmsg"))
	for _, path := range []string{"/var/lib", "/var/log"} {
		own := filepath.Join(dir, path)
		err = errors.Join(err, os.MkdirAll(own, 0o755), bind(own, path))
	}
	return err
}
