package e2e_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
)

func readGoMod(t *testing.T) *modfile.File {
	t.Helper()
	text, err := os.ReadFile("../../go.mod")
	require.NoError(t, err)
	file, err := modfile.Parse("go.mod", text, nil)
	require.NoError(t, err)
	return file
}

// The binary reports the manifest's versions, but is compiled from those of go.mod.
func TestManifestHasTheVersionsOfGoMod(t *testing.T) {
	manifest, err := os.ReadFile("../../builder-config.yaml")
	require.NoError(t, err)
	release := regexp.MustCompile(`(?m)^  version: (\S+)`).FindSubmatch(manifest)
	require.NotNil(t, release)

	goMod := readGoMod(t)
	versions := map[string]string{goMod.Module.Mod.Path: "v" + string(release[1])}
	for _, required := range goMod.Require {
		versions[required.Mod.Path] = required.Mod.Version
	}
	entries := regexp.MustCompile(`gomod: (\S+) (\S+)`).FindAllStringSubmatch(string(manifest), -1)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		assert.Equal(t, versions[entry[1]], entry[2], entry[1])
	}
}

func TestModulesThatAreReleasedTogetherAreAtOneRelease(t *testing.T) {
	// A release of the Collector has one version for its stable modules, and one for the rest.
	for name, family := range map[string]string{
		"Collector, stable":   `^go\.opentelemetry\.io/collector(/\S+)? v1\.`,
		"Collector, the rest": `^(go\.opentelemetry\.io/collector|github\.com/open-telemetry/opentelemetry-collector-contrib)(/\S+)? v0\.`,
		"Kubernetes":          `^k8s\.io/\S+ v0\.[1-9]`,
	} {
		t.Run(name, func(t *testing.T) {
			modules := map[string][]string{}
			for _, required := range readGoMod(t).Require {
				if regexp.MustCompile(family).MatchString(required.Mod.Path + " " + required.Mod.Version) {
					modules[required.Mod.Version] = append(modules[required.Mod.Version], required.Mod.Path)
				}
			}
			assert.Len(t, modules, 1)
		})
	}
}
