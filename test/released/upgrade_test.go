package released

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// quietTime outlasts the timers that can delay a call.
const quietTime = 20 * time.Minute

// upgrade is the present components, running on a release's state and configuration.
type upgrade struct {
	*pipeline.Pipeline
	*cluster
	cloudVision *cvsim.Server
	// seenCalls is how many calls the test has judged.
	seenCalls int
}

// runUpgrade runs a test with the release's own configuration, and with the present one, which adds a history.
func runUpgrade(t *testing.T, release, state string, test func(*testing.T, *upgrade)) {
	t.Helper()
	t.Run("its own configuration", func(t *testing.T) { runUpgradeWith(t, shippedConfig(release), "", release, state, test) })
	t.Run("the shipped configuration", func(t *testing.T) { runUpgradeWith(t, "../../otelcol-config.yaml", t.TempDir(), release, state, test) })
}

// runUpgradeWith starts the components at the next whole minute after the state was written.
func runUpgradeWith(t *testing.T, configFile, historyDirectory, release, state string, test func(*testing.T, *upgrade)) {
	t.Helper()
	apisim.SetKubeconfig(t)
	config, folder := loadConfig(t, configFile), filepath.Join("testdata", release, state)
	s := readJSON[snapshot](t, filepath.Join(folder, snapshotFile))

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(s.Time.Truncate(time.Minute).Add(time.Minute)))
		c, disk, cloudVision := restoreCluster(t, s), filehost.New(t).Disk, restoreCloudVision(t, s)
		for _, file := range stateFiles() {
			unpack(t, filepath.Join(folder, file+".gz"), filepath.Join(disk.Directory, file))
		}
		core, warnings := observer.New(zap.WarnLevel)
		p := &pipeline.Pipeline{Config: config, APIServer: c.api, CloudVision: cloudVision.RoundTripper(), Storage: disk, Logger: zap.New(core), HistoryDirectory: historyDirectory}
		defer func() {
			require.NoError(t, p.Stop(t.Context()))
			assert.Empty(t, cloudVision.Violations())
			assert.Empty(t, warnings.All())
			assertNothingSetAside(t, disk, component.KindProcessor, "lifecycle")
			assertNothingSetAside(t, disk, component.KindExporter, "cloudvision")
		}()
		u := &upgrade{Pipeline: p, cluster: c, cloudVision: cloudVision, seenCalls: len(cloudVision.Calls())}
		require.NoError(t, p.Start(t.Context()))
		test(t, u)

		// What the present build has made of the state must survive its own restart.
		require.NoError(t, p.Stop(t.Context()))
		require.NoError(t, p.Start(t.Context()))
		u.expectCalls()
	})
}

// news gives the events but for the repeats with which a history is begun.
func (u *upgrade) news() []record.Event {
	return slices.DeleteFunc(u.Events(), func(event record.Event) bool { return event.CatchUp })
}

func loadConfig(t *testing.T, file string) *pipeline.Config {
	t.Helper()
	t.Setenv("CV_ENDPOINT", "cloudvision.invalid")
	t.Setenv("CV_TOKEN", pipeline.Token)
	t.Setenv("CV_TOKEN_FILE", "")
	t.Setenv("CV_LOCATION", lab.Location)
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              []string{"file:" + file},
		ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
	})
	require.NoError(t, err)
	settings, err := resolver.Resolve(t.Context())
	require.NoError(t, err)
	config, err := pipeline.NewConfig(settings)
	require.NoError(t, err)
	return config
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

func unpack(t *testing.T, from, to string) {
	t.Helper()
	packed, err := os.ReadFile(from)
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(to, content, 0o600))
}

// restoreCloudVision posts what CloudVision held, so that the simulator notices a call that contradicts it.
func restoreCloudVision(t *testing.T, s snapshot) *cvsim.Server {
	t.Helper()
	type object = map[string]any
	server := cvsim.New(cvsim.Options{Token: pipeline.Token})
	post := func(resource string, body object) {
		text, err := json.Marshal(body)
		require.NoError(t, err)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/resources/computejob/v1/"+resource, bytes.NewReader(text))
		request.Header = http.Header{"Authorization": {"Bearer " + pipeline.Token}, "Content-Type": {"application/json"}}
		server.ServeHTTP(httptest.NewRecorder(), request)
	}
	for id, job := range s.Jobs {
		body := object{"key": object{"id": id}, "name": job.Name, "location": job.Location, "state": job.State, "start_time": job.Start}
		if len(job.Nodes) > 0 {
			body["nodes"] = object{"values": job.Nodes}
		} else {
			body["interfaces"] = object{"values": job.Interfaces}
		}
		if job.Type != "" {
			body["type"] = job.Type
		}
		if job.Final() {
			body["end_time"] = job.End
		}
		post(cvsim.JobConfig, body)
	}
	for id, node := range s.Nodes {
		var nics []object
		for _, nic := range node.Interfaces {
			nics = append(nics, object{"name": nic.Name, "mac_address": nic.MAC, "ip_addresses": object{"values": nic.IPs}})
		}
		post(cvsim.NodeConfig, object{"key": object{"id": id}, "hostname": node.Hostname, "location": node.Location, "data_interfaces": object{"values": nics}})
	}
	require.Equal(t, s.Jobs, server.Jobs())
	require.Equal(t, s.Nodes, server.Nodes())
	return server
}

func assertNothingSetAside(t *testing.T, disk *testhost.Disk, kind component.Kind, id string) {
	t.Helper()
	disk.WithFile(t, kind, component.MustNewID(id), func(file storage.Client) {
		require.NoError(t, file.(storage.Walker).Walk(t.Context(), func(key string, _ []byte) ([]*storage.Operation, error) {
			assert.False(t, strings.HasPrefix(key, "unreadable/"), "%s has set aside %s", id, key)
			return nil, nil
		}))
	})
}

// expectCalls lets quietTime pass, and expects that exactly these cvsim.Job and cvsim.Node values were posted since it last did.
func (u *upgrade) expectCalls(want ...any) {
	u.t.Helper()
	time.Sleep(quietTime)
	var got []any
	for _, call := range u.cloudVision.Calls()[u.seenCalls:] {
		u.seenCalls++
		switch {
		case call.Applied && call.Job != nil:
			got = append(got, *call.Job)
		case call.Applied && call.Node != nil:
			got = append(got, *call.Node)
		default:
			got = append(got, call)
		}
	}
	assert.ElementsMatch(u.t, want, got)
}
