//go:build mutants

package model

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMutants(t *testing.T) {
	for _, mutant := range []struct{ name, file, original, broken string }{
		{
			name:     "the exporter drops a record that came during a call",
			file:     "exporter/cloudvisionexporter/outbox.go",
			original: "if e.Pending == sent {",
			broken:   "if e.Pending != nil {",
		},
		{
			name:     "the exporter does not save what it delivered",
			file:     "exporter/cloudvisionexporter/outbox.go",
			original: "o.unsaved[k] = struct{}{}",
		},
		{
			name:     "a finish lists only the last allocation",
			file:     "processor/lifecycleprocessor/internal/jobrules/run.go",
			original: "union(run.Ever.MACs, held.MACs, mac.Compare)",
			broken:   "union(nil, held.MACs, mac.Compare)",
		},
		{
			name:     "the processor does not save a record before it sends it",
			file:     "processor/lifecycleprocessor/storage.go",
			original: "len(e.unsent) > l.unsentCount(k) || e.uncleared",
			broken:   "e.uncleared",
		},
		{
			name:     "the start follows the oldest pod that is left",
			file:     "processor/lifecycleprocessor/internal/jobrules/run.go",
			original: "if pod.Ran() && !run.announced() {",
			broken:   "if pod.Ran() {\nif i == 0 { run.Start = pod.Start }",
		},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			overlay := writeOverlay(t, mutant.file, mutant.original, mutant.broken)
			output, err := exec.CommandContext(t.Context(),
				"go", "test", "-vet=off", "-count=1", "-overlay", overlay, "-run", "^TestHistories$", ".", "-rapid.shrinktime=0s").CombinedOutput()
			require.Error(t, err, "no history caught the mutant")
			rule := regexp.MustCompile(brokenRule + "(.*)").FindSubmatch(output)
			require.NotNil(t, rule, "the run failed, but not by a broken rule:\n%s", output)
			t.Logf("caught by %s", rule[1])
		})
	}
}

// writeOverlay gives the path of an overlay in which one piece of a source file is replaced.
func writeOverlay(t *testing.T, file, original, broken string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", file))
	require.NoError(t, err)
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), original), "the mutant no longer applies: %s must have %q exactly once", file, original)

	directory := t.TempDir()
	mutated, overlay := filepath.Join(directory, "mutant.go"), filepath.Join(directory, "overlay.json")
	require.NoError(t, os.WriteFile(mutated, []byte(strings.Replace(string(source), original, broken, 1)), 0o600))
	content, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutated}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, content, 0o600))
	return overlay
}
