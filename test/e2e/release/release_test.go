//go:build release

package release

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/fabricjobs/otelcol-cloudvision/test/docscript"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "%s: %s%s", command, output, &stderr)
	return strings.TrimSpace(string(output))
}

func assertReportsAJob(t *testing.T, binary, config string) {
	t.Helper()
	env := suite.Prepare(t)
	options := &env.Collector.Options
	options.Binary, options.Config, options.NoEvents = binary, config, true
	env.StartCollector()
	job, mac := env.CreateJob(lab.NewJob("train", 1)), labtest.MAC(1)
	pod := env.NewPods(job, 1)[0]
	env.Run(pod, "gpu-1", mac)
	env.WaitForJob(labtest.ID(job), labtest.Running(mac))
	env.Succeed(pod)
	env.WaitForJob(labtest.ID(job), labtest.Completed(mac))
}

func TestArchives(t *testing.T) {
	require.Equal(t, "linux", runtime.GOOS, "the archives' programs run only on Linux")
	checkout := suite.Checkout(t)
	manifest, err := confmaptest.LoadConf(checkout.Path("builder-config.yaml"))
	require.NoError(t, err)
	version := manifest.Get("dist::version").(string)
	checked := run(t, checkout.Path("dist"), "sha256sum", "--check", "SHA256SUMS")

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		t.Run(arch, func(t *testing.T) {
			name, dir := "otelcol-cloudvision_"+version+"_linux_"+arch, t.TempDir()
			assert.Contains(t, checked, name+".tar.gz: OK")
			run(t, dir, "tar", "-xzf", checkout.Path("dist/"+name+".tar.gz"))
			dir = filepath.Join(dir, name)
			assert.FileExists(t, filepath.Join(dir, "LICENSE"))
			assert.FileExists(t, filepath.Join(dir, "systemd/interface-discovery.service"))
			assert.FileExists(t, filepath.Join(dir, "slurm/collector.yaml"))

			for _, program := range []string{"otelcol-cloudvision", "interface-discovery", "fabricctl"} {
				file, err := elf.Open(filepath.Join(dir, program))
				require.NoError(t, err)
				assert.Equal(t, machine, file.Machine)
				assert.Nil(t, file.Section(".interp"), "%s must be static, for an image without a C library", program)
				require.NoError(t, file.Close())
				if arch == runtime.GOARCH {
					assert.Equal(t, program+" version "+version, run(t, dir, filepath.Join(dir, program), "--version"))
				}
			}
			if arch == runtime.GOARCH {
				assertReportsAJob(t, filepath.Join(dir, "otelcol-cloudvision"), filepath.Join(dir, lab.CollectorConfig))
			}
		})
	}
}

// collectorRelease is the two versions of a release of the Collector: that of its stable modules, and that of the rest.
type collectorRelease struct{ stable, rest string }

// releaseOf gives the release that the go.mod in a folder requires.
func releaseOf(t *testing.T, folder string) collectorRelease {
	t.Helper()
	version := func(module string) string {
		return run(t, folder, "go", "list", "-m", "-f", "{{.Version}}", "go.opentelemetry.io/collector/"+module)
	}
	return collectorRelease{stable: version("component"), rest: version("component/componentstatus")}
}

func TestOwnDistribution(t *testing.T) {
	checkout := suite.Checkout(t)
	oldest, newest := releaseOf(t, string(checkout)), releaseOf(t, checkout.Path("cmd"))
	page, err := os.ReadFile(checkout.Path("docs/examples.md"))
	require.NoError(t, err)
	assert.Contains(t, string(page), oldest.rest+" to "+newest.rest)
	manifest, err := os.ReadFile(checkout.Path("examples/distribution/builder-config.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(manifest), oldest.rest+" to "+newest.rest)

	for _, release := range []collectorRelease{oldest, newest} {
		t.Run(release.rest, func(t *testing.T) {
			binary := buildDistribution(t, release, strings.NewReplacer(newest.stable, release.stable, newest.rest, release.rest).Replace(string(manifest)))
			theirs := modulesOf(t, binary)
			assert.Contains(t, theirs, "github.com/fabricjobs/otelcol-cloudvision")
			assert.Equal(t, release.rest, theirs["go.opentelemetry.io/collector/otelcol"])
			for module, version := range theirs {
				if strings.HasPrefix(module, "go.opentelemetry.io/collector") || strings.Contains(module, "/opentelemetry-collector-contrib/") {
					assert.Contains(t, []string{release.stable, release.rest}, version, module)
				}
			}
			if release == newest {
				assertComponentsAreBuiltAsShipped(t, theirs)
			}
			assertReportsAJob(t, binary, checkout.Path(lab.CollectorConfig))
		})
	}
}

// assertComponentsAreBuiltAsShipped compares a program with our own, in the modules that the components require.
func assertComponentsAreBuiltAsShipped(t *testing.T, theirs map[string]string) {
	t.Helper()
	checkout := suite.Checkout(t)
	goMod, err := os.ReadFile(checkout.Path("go.mod"))
	require.NoError(t, err)
	ours, err := buildinfo.ReadFile(checkout.Path(lab.CollectorBinary))
	require.NoError(t, err)
	for _, module := range ours.Deps {
		if version, shared := theirs[module.Path]; shared && strings.Contains(string(goMod), "\t"+module.Path+" ") {
			assert.Equal(t, module.Version, version, module.Path)
		}
	}
}

// buildDistribution follows the docs with a manifest and the ocb of its release, and gives the binary.
func buildDistribution(t *testing.T, release collectorRelease, manifest string) string {
	t.Helper()
	checkout, dir, tools := suite.Checkout(t), t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "builder-config.yaml"), []byte(manifest), 0o600))
	run(t, dir, "env", "GOBIN="+tools, "go", "install", "go.opentelemetry.io/collector/cmd/builder@"+release.rest)

	docscript.Shell{Dir: dir, Env: append(os.Environ(),
		"PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GIT_URL=file://"+string(checkout),
		// Should the rewriting of the URL fail, git must not go to the network.
		"GIT_ALLOW_PROTOCOL=file",
	)}.Run(t, checkout.Path("docs/examples.md"), "Build from a git URL")
	return filepath.Join(dir, "my-otelcol", "my-otelcol")
}

// modulesOf gives the version of each dependency that is compiled into a program.
func modulesOf(t *testing.T, binary string) map[string]string {
	t.Helper()
	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	versions := map[string]string{}
	for _, module := range info.Deps {
		if module.Replace != nil {
			assert.Equal(t, module.Path, module.Replace.Path, "a replace may only choose a version")
			module = module.Replace
		}
		versions[module.Path] = module.Version
	}
	return versions
}
