// Package tool finds the outside programs that tests and checks run, and installs the missing ones.
//
// It looks in KUBEBUILDER_ASSETS, on PATH, and among what it installed earlier. Failing that, it
// installs from conda-forge if micromamba is on PATH, and otherwise through setup-envtest. What it
// installs goes to the user's cache directory, where every checkout finds it.
package tool

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/internal/filelock"
)

// The programs that Find knows.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubelet           = "kubelet"
	Kubectl           = "kubectl"
	Prometheus        = "prometheus"
	Postgres          = "postgres"
	Helm              = "helm"
	Actionlint        = "actionlint"
	GolangciLint      = "golangci-lint"
)

// cacheName is the folder in the cache directory.
const cacheName = "otelcol-cloudvision"

const (
	kubernetesMinor   = "1.34"
	kubernetesVersion = kubernetesMinor + ".3"
)

// sourcesOf lists the ways to install a program, best first.
func sourcesOf(name string) []source {
	const server = "kubernetes-server=" + kubernetesVersion
	return map[string][]source{
		Etcd:              {condaForge("etcd"), envtest()},
		APIServer:         {condaForge(server), envtest()},
		ControllerManager: {condaForge(server), kubernetesRelease(releaseURL, ControllerManager)},
		Scheduler:         {condaForge(server), kubernetesRelease(releaseURL, Scheduler)},
		Kubelet:           {condaForge(server), kubernetesRelease(releaseURL, Kubelet)},
		Kubectl:           {condaForge("kubernetes-client=" + kubernetesVersion), envtest()},
		Prometheus:        {condaForge("prometheus")},
		Postgres:          {condaForge("postgresql=18")},
		Helm:              {condaForge("kubernetes-helm")},
		Actionlint:        {condaForge("actionlint")},
		GolangciLint:      {condaForge("golangci-lint=2.12.2")},
	}[name]
}

// Find gives the path of a program. Any number of processes may call it at once.
func Find(ctx context.Context, name string) (string, error) {
	sources := sourcesOf(name)
	if len(sources) == 0 {
		return "", fmt.Errorf("%q is not a program that this project uses", name)
	}
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH, and there is nowhere to install it: %w", name, err)
	}
	if name == Postgres && os.Geteuid() == 0 {
		// It does not run as root, and no other user can read root's cache.
		cache = "/var/cache"
	}
	path, err := install(ctx, filepath.Join(cache, cacheName), name, sources)
	if err != nil {
		return "", fmt.Errorf("%s is neither in KUBEBUILDER_ASSETS nor on PATH; put it there, or put micromamba on PATH: %w", name, err)
	}
	return path, nil
}

// install uses what any of the sources installed earlier, or else the first source that is usable.
func install(ctx context.Context, cache, name string, sources []source) (string, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	unlock, err := filelock.Lock(cache)
	if err != nil {
		return "", err
	}
	defer unlock()

	for _, source := range sources {
		if dir := filepath.Join(cache, source.dir); isComplete(dir) {
			return exec.LookPath(filepath.Join(dir, "bin", name))
		}
	}
	for _, source := range sources {
		if err = source.unusable; err != nil {
			continue
		}
		dir := filepath.Join(cache, source.dir)
		fmt.Fprintf(os.Stderr, "Installing %s %s into %s (once only)\n", name, source.description, dir)
		if err := source.installAfresh(ctx, dir); err != nil {
			return "", fmt.Errorf("installing it %s: %w", source.description, err)
		}
		return exec.LookPath(filepath.Join(dir, "bin", name))
	}
	return "", err
}
