package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/internal/fetch"
)

const (
	setupEnvtestModule = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
	releaseURL         = "https://dl.k8s.io/release/v" + kubernetesVersion + "/bin/linux/" + runtime.GOARCH

	// completeMark is written last, so that an interrupted installation is never used.
	completeMark = ".complete"
)

// source is one way to install programs.
type source struct {
	description string
	// dir is the source's folder within the cache.
	dir string
	// unusable says why the source cannot work on this machine.
	unusable error
	// install puts programs into dir/bin. It starts without dir.
	install func(ctx context.Context, dir string) error
}

func (s source) installAfresh(ctx context.Context, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := s.install(ctx, dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, completeMark), nil, 0o644)
}

func isComplete(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, completeMark))
	return err == nil
}

func condaForge(spec string) source {
	micromamba, missing := exec.LookPath("micromamba")
	return source{
		description: "from conda-forge",
		dir:         strings.ReplaceAll(spec, "=", "-"),
		unusable:    missing,
		install: func(ctx context.Context, dir string) error {
			_, err := output(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge", spec)
			return err
		},
	}
}

// envtest has etcd, kube-apiserver and kubectl.
func envtest() source {
	return source{
		description: "with setup-envtest",
		dir:         "envtest-" + kubernetesMinor,
		install: func(ctx context.Context, dir string) error {
			command := []string{"go", "run", setupEnvtestModule}
			if path, err := exec.LookPath("setup-envtest"); err == nil {
				command = []string{path}
			}
			// Its own store is read-only, and so could not be replaced inside the cache: link to it.
			store, err := output(ctx, append(command, "use", kubernetesMinor+".x", "-p", "path")...)
			if err != nil {
				return err
			}
			if err := os.Mkdir(dir, 0o755); err != nil {
				return err
			}
			return os.Symlink(store, filepath.Join(dir, "bin"))
		},
	}
}

// kubernetesRelease downloads a server that setup-envtest lacks, and checks its published digest.
func kubernetesRelease(baseURL, name string) source {
	release := source{
		description: "from the Kubernetes release",
		dir:         name + "-" + kubernetesVersion,
		install: func(ctx context.Context, dir string) error {
			digest, err := fetch.Get(ctx, baseURL+"/"+name+".sha256")
			if err != nil {
				return err
			}
			program, err := fetch.Get(ctx, baseURL+"/"+name)
			if err != nil {
				return err
			}
			if !bytes.HasPrefix(digest, fmt.Appendf(nil, "%x", sha256.Sum256(program))) {
				return errors.New("the download does not match its published SHA-256")
			}
			if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, "bin", name), program, 0o755)
		},
	}
	if runtime.GOOS != "linux" {
		release.unusable = errors.New("setup-envtest lacks it, and Kubernetes publishes it only for Linux")
	}
	return release
}

func output(ctx context.Context, command ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(command, " "), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
