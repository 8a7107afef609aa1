package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// CgroupRoot is where the hierarchies of cgroup v1 are mounted.
const CgroupRoot = "/sys/fs/cgroup"

// Cgroup has a folder in each hierarchy of cgroup v1, by that hierarchy's name under CgroupRoot.
type Cgroup map[string]string

// NewCgroup makes a child of this process's own cgroup, so that any limit on the caller holds for it too.
func NewCgroup(name string) (Cgroup, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	own, err := self.Cgroups()
	if err != nil {
		return nil, err
	}
	group := Cgroup{}
	for _, parent := range own {
		hierarchy := strings.TrimPrefix(strings.Join(parent.Controllers, ","), "name=")
		if hierarchy == "" {
			continue
		}
		dir := filepath.Join(CgroupRoot, hierarchy, parent.Path, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return group, err
		}
		if group[hierarchy] = dir; hierarchy == "cpuset" {
			// A new cpuset takes no process until it has these.
			if err := errors.Join(inherit(dir, "cpuset.cpus"), inherit(dir, "cpuset.mems")); err != nil {
				return group, err
			}
		}
	}
	if group["memory"] == "" {
		return group, errors.New("this needs cgroup v1")
	}
	return group, nil
}

func inherit(dir, file string) error {
	value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
	return errors.Join(err, os.WriteFile(filepath.Join(dir, file), value, 0))
}

// RaiseCPUShares keeps some twenty programs from weighing as one thread on a busy machine.
func (g Cgroup) RaiseCPUShares() error {
	for hierarchy, dir := range g {
		if slices.Contains(strings.Split(hierarchy, ","), "cpu") {
			return os.WriteFile(filepath.Join(dir, "cpu.shares"), []byte("4096"), 0)
		}
	}
	return nil
}

// LimitMemory sets the limit that the kubelet sets for a container.
func (g Cgroup) LimitMemory(bytes int) error {
	return os.WriteFile(filepath.Join(g["memory"], "memory.limit_in_bytes"), []byte(strconv.Itoa(bytes)), 0)
}

// Command gives one that joins the cgroup, and then becomes the given one.
func (g Cgroup) Command(command ...string) []string {
	joining := []string{"sh", "-ec", `while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs"; shift; done; shift; exec "$@"`, "sh"}
	for _, dir := range g {
		joining = append(joining, dir)
	}
	return slices.Concat(joining, []string{"--"}, command)
}

// Remove takes the cgroups under it too. It waits for their processes, which the kernel takes a moment to end.
func (g Cgroup) Remove() error {
	return WaitFor(context.Background(), func(context.Context) (err error) {
		var dirs []string
		for _, top := range g {
			_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil // One that an earlier try has removed is not missed.
			})
		}
		for _, dir := range slices.Backward(dirs) {
			err = errors.Join(err, os.Remove(dir))
		}
		return err
	})
}
