package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
)

// readGoMod reads the go.mod of a folder of the checkout.
func readGoMod(t *testing.T, folder string) *modfile.File {
	t.Helper()
	path := filepath.Join("../..", folder, "go.mod")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := modfile.Parse(path, text, nil)
	require.NoError(t, err)
	return file
}

// requirementsOf gives the version of each module that a folder's go.mod requires.
func requirementsOf(t *testing.T, folder string) map[string]string {
	t.Helper()
	versions := map[string]string{}
	for _, required := range readGoMod(t, folder).Require {
		versions[required.Mod.Path] = required.Mod.Version
	}
	return versions
}

// The binary reports the manifest's versions, but is compiled from those of cmd/go.mod.
func TestManifestHasTheVersionsOfGoMod(t *testing.T) {
	manifest, err := os.ReadFile("../../builder-config.yaml")
	require.NoError(t, err)
	release := regexp.MustCompile(`(?m)^  version: (\S+)`).FindSubmatch(manifest)
	require.NotNil(t, release)

	versions := requirementsOf(t, "cmd")
	versions[readGoMod(t, ".").Module.Mod.Path] = "v" + string(release[1])
	entries := regexp.MustCompile(`gomod: (\S+) (\S+)`).FindAllStringSubmatch(string(manifest), -1)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		assert.Equal(t, versions[entry[1]], entry[2], entry[1])
	}
}

func TestModulesThatAreReleasedTogetherAreAtOneRelease(t *testing.T) {
	code, all := []string{".", "cmd", "test"}, []string{".", "cmd", "test", "internal/tools"}
	// A release of the Collector has one version for its stable modules, and one for the rest.
	for name, family := range map[string]struct {
		pattern string
		folders []string
	}{
		"Collector, stable":   {`^go\.opentelemetry\.io/collector(/\S+)? v1\.`, all},
		"Collector, the rest": {`^(go\.opentelemetry\.io/collector|github\.com/open-telemetry/opentelemetry-collector-contrib)(/\S+)? v0\.`, all},
		"Kubernetes":          {`^k8s\.io/\S+ v0\.[1-9]`, code},
	} {
		t.Run(name, func(t *testing.T) {
			member := regexp.MustCompile(family.pattern)
			for _, folder := range family.folders {
				modules := map[string][]string{}
				for module, version := range requirementsOf(t, folder) {
					if member.MatchString(module + " " + version) {
						modules[version] = append(modules[version], module)
					}
				}
				assert.Len(t, modules, 1, "%s/go.mod", folder)
			}
		})
	}
}

// Whoever takes one component gets all that the root module requires.
func TestComponentsRequireNoDistribution(t *testing.T) {
	root := readGoMod(t, ".")
	assert.Empty(t, root.Tool)
	assert.Empty(t, root.Replace)
	for _, required := range root.Require {
		assert.NotRegexp(t, `opentelemetry-collector-contrib|^go\.opentelemetry\.io/collector/(otelcol|service|cmd)\b`, required.Mod.Path)
		assert.NotContains(t, required.Mod.Path, root.Module.Mod.Path)
	}
}

// The tests must run what is shipped, and ocb writes code for its own release.
func TestTestsAndToolsHaveTheVersionsOfTheDistribution(t *testing.T) {
	shipped := requirementsOf(t, "cmd")
	for module, version := range requirementsOf(t, "test") {
		if want, shared := shipped[module]; shared {
			assert.Equal(t, want, version, module)
		}
	}
	assert.Equal(t, shipped["go.opentelemetry.io/collector/otelcol"], requirementsOf(t, "internal/tools")["go.opentelemetry.io/collector/cmd/builder"])
}
