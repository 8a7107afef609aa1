package faults_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const smallDisk = "extensions::file_storage::max_size: 262144"

func stateFiles() []lab.StateFile { return []lab.StateFile{lab.ProcessorState, lab.ExporterState} }

func readState(t *testing.T, env *labtest.Env, file lab.StateFile) map[string]string {
	t.Helper()
	values, err := env.Collector.ReadState(t.Context(), file)
	require.NoError(t, err)
	return values
}

func editState(t *testing.T, env *labtest.Env, file lab.StateFile, edit func(values map[string]string)) {
	t.Helper()
	values := readState(t, env, file)
	edit(values)
	client, err := env.Collector.OpenState(t.Context(), file)
	require.NoError(t, err)
	for key, value := range values {
		require.NoError(t, client.Set(t.Context(), key, []byte(value)))
	}
	require.NoError(t, client.Close(t.Context()))
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// setHugeNode writes a node's state that does not fit on smallDisk.
func setHugeNode(env *labtest.Env, node string) (want []cvsim.Interface) {
	var nics []lab.NIC
	for i := range 2000 {
		nic := lab.NIC{Name: fmt.Sprintf("ens%0100d", i), MAC: labtest.MAC(i)}
		nics, want = append(nics, nic), append(want, cvsim.Interface{Name: nic.Name, MAC: nic.MAC})
	}
	env.SetNodeState(lab.NodeInterfaceState, node, nics...)
	return want
}

func TestFullStorageHoldsChangesBack(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, smallDisk)
	job := startJob(env, "train", macA)
	want := setHugeNode(env, "huge")
	env.WaitForLog(`\terror\t.*Cannot save the state`)
	env.WaitForMetric(2, "otelcol_processor_lifecycle_storage_errors")
	expectAlive(t, env)
	assert.Empty(t, env.CloudVision.Nodes(), "nothing is said that was not saved")

	env.StopCollector()
	remove(env, job)
	env.StartCollector("extensions::file_storage::max_size: 0")
	env.WaitForNode("huge", want...)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Cancelled(macA))
}

func TestFullStorageMakesAGatewayRefuseRetryably(t *testing.T) {
	t.Parallel()
	g := startGateway(t, suite.Prepare(t), smallDisk)
	assert.Equal(t, http.StatusServiceUnavailable, g.post(jobEvent("huge", 1, record.Running, 45_000)))
	g.env.WaitForLog(`\terror\t.*Cannot write to storage`)
	g.send(jobEvent("small", 1, record.Running, 1))
	g.env.WaitForJob("small", labtest.Running(labtest.MAC(0)))
	assert.NotContains(t, g.env.CloudVision.Jobs(), "huge")
}

func TestUnusableStorageStopsTheStartAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	overwrite := func(span func(content []byte) []byte) func(*testing.T, *labtest.Env, lab.StateFile) func() {
		return func(t *testing.T, env *labtest.Env, file lab.StateFile) func() {
			content := readFile(t, env.Collector.StatePath(file))
			copy(span(content), bytes.Repeat([]byte{0x5a}, len(content)))
			require.NoError(t, os.WriteFile(env.Collector.StatePath(file), content, 0o600))
			return func() {}
		}
	}
	// bbolt's header is its first two pages.
	header := 2 * os.Getpagesize()
	for name, tc := range map[string]struct {
		spoil func(*testing.T, *labtest.Env, lab.StateFile) (release func())
		// want matches the end of the log, or of its part before a panic.
		want string
		// opens is set if bbolt gets to open the file, which rewrites its header.
		opens bool
	}{
		"damaged header": {overwrite(func(content []byte) []byte { return content[:header] }), "the file is corrupt; it was left as it is", false},
		"damaged pages":  {overwrite(func(content []byte) []byte { return content[header:] }), "file is corrupt", false},
		"locked": {func(t *testing.T, env *labtest.Env, file lab.StateFile) func() {
			client, err := env.Collector.OpenState(t.Context(), file)
			require.NoError(t, err)
			return func() { require.NoError(t, client.Close(t.Context())) }
		}, "the file is locked: another collector", false},
		"newer format": {func(t *testing.T, env *labtest.Env, file lab.StateFile) func() {
			editState(t, env, file, func(values map[string]string) { values["format_version"] = "3" })
			return func() {}
		}, "has format version 3, and this release reads up to 2", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := suite.Start(t)
			job := startJob(env, "train", macA)
			env.StopCollector()
			for _, file := range stateFiles() {
				path := env.Collector.StatePath(file)
				sound := readFile(t, path)
				release := tc.spoil(t, env, file)
				content := func() string {
					if tc.opens {
						return fmt.Sprint(readState(t, env, file))
					}
					return fmt.Sprintf("%x", sha256.Sum256(readFile(t, path)))
				}
				spoilt, earlierLog := content(), env.Collector.Log()

				require.Regexp(t, "ended with exit status [1-9]", env.Collector.Start(t.Context()), file)
				log, _, _ := strings.Cut(strings.TrimPrefix(env.Collector.Log(), earlierLog), "\npanic: ")
				log = strings.TrimSpace(log)
				lastLine := log[strings.LastIndexByte(log, '\n')+1:]
				assert.Contains(t, lastLine, tc.want)
				assert.Contains(t, lastLine, strings.Split(string(file), "_")[1], "it names the component")
				assert.Equal(t, spoilt, content(), "%s was changed", file)
				release()
				require.NoError(t, os.WriteFile(path, sound, 0o600))
			}
			remove(env, job)
			env.StartCollector()
			env.WaitForJob(labtest.ID(job), labtest.Cancelled(macA))
		})
	}
}

func TestCorruptEntryIsSetAside(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := startJob(env, "train", macA)
	reportNode(env, "gpu-1", macA)
	env.StopCollector()
	for _, file := range stateFiles() {
		editState(t, env, file, func(values map[string]string) { values["node/gpu-1"] = "{half" })
	}
	remove(env, job)
	env.StartCollector()
	env.WaitForLog(`\terror\t.*A stored entry is corrupt.*node/gpu-1`)
	env.WaitForJob(labtest.ID(job), labtest.Cancelled(macA))
	reportNode(env, "gpu-1", macB)
	env.StopCollector()
	for _, file := range stateFiles() {
		assert.Equal(t, "{half", readState(t, env, file)["unreadable/node/gpu-1"])
	}
}

func TestStateOfALaterReleaseWithTheSameFormatIsRead(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := startJob(env, "train", macA)
	reportNode(env, "gpu-1", macA)
	catchUp(t, env)
	env.StopCollector()
	for _, file := range stateFiles() {
		editState(t, env, file, func(values map[string]string) {
			for key, value := range values {
				values[key] = strings.ReplaceAll(value, `{"`, `{"added_later": [1, {}], "`)
			}
			values["later/key"] = "kept"
		})
	}
	before := calls(env)
	env.StartCollector()
	expectSilence(t, env, before)
	remove(env, job)
	env.WaitForJob(labtest.ID(job), labtest.Cancelled(macA))
	env.StopCollector()
	for _, file := range stateFiles() {
		assert.Equal(t, "kept", readState(t, env, file)["later/key"])
	}
}

func TestClockSteppingBackLosesNothing(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := startJob(env, "train", macA)
	reportNode(env, "gpu-1", macA)
	env.StopCollector()

	// It is further than the exporter lets a sender's clock be ahead.
	future := time.Now().Add(72 * time.Hour).UTC()
	ownTimes := regexp.MustCompile(`"(last_time|time|since)":"[^"]+"`)
	for _, file := range stateFiles() {
		editState(t, env, file, func(values map[string]string) {
			for key, value := range values {
				values[key] = ownTimes.ReplaceAllString(value, `"$1":"`+future.Format(time.RFC3339Nano)+`"`)
			}
		})
	}
	env.StartCollector()
	complete(env, job)
	env.WaitForJob(labtest.ID(job), labtest.Completed(macA))
	reportNode(env, "gpu-1", macB)
	for _, event := range env.WaitForEvents(4)[2:] {
		assert.True(t, event.Time.After(future), "%s at %s", event.Name, event.Time)
	}
	startJob(env, "new", macB)
}
