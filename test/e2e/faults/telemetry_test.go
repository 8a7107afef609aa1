package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// namedMetrics gives the metrics that the components declare, and those that the alerts and docs name.
func namedMetrics(t *testing.T) (names []string) {
	t.Helper()
	checkout := suite.Checkout(t)
	// The r takes receiver, processor and exporter, and leaves out the extensions. The standby tests look for those of postgres_storage.
	declarations, err := filepath.Glob(checkout.Path("*r/*/metadata.yaml"))
	require.NoError(t, err)
	require.Len(t, declarations, 6)
	for _, file := range declarations {
		var metadata struct {
			Telemetry struct{ Metrics map[string]struct{} }
		}
		require.NoError(t, yaml.Unmarshal(readFile(t, file), &metadata))
		require.NotEmpty(t, metadata.Telemetry.Metrics, file)
		for name := range metadata.Telemetry.Metrics {
			names = append(names, "otelcol_"+name)
		}
	}
	for _, file := range []string{"deploy/alerts.yaml", "docs/troubleshooting.md"} {
		found := regexp.MustCompile(`otelcol_\w+`).FindAllString(string(readFile(t, checkout.Path(file))), -1)
		require.NotEmpty(t, found, file)
		names = append(names, found...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "otelcol_extension_postgres_storage_") })
}

func TestEveryNamedMetricIsExposed(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	env.AddNamespace() // It is not granted.
	useAccount(t, env)
	grant(t, env, env.Namespace, `["*"]`)
	const slurmIsDown = `{receivers::slurm_job: {endpoint: "unix:testdata/none.sock"}, exporters::debug: {},
		service::pipelines::logs/slurm: {receivers: [slurm_job], exporters: [debug]}}`
	g := startGateway(t, env, smallDisk, slurmIsDown)

	// A counter appears with its first count, so each gets a cause.
	startJob(env, "train", macA)
	runJob(env, "bad-mac", "nonsense")
	env.Patch(runJob(env, "ignored", macB), `{"metadata": {"annotations": {"fabric-jobs/ignore": "true"}}}`)
	env.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "ens1", MAC: "00:00:00:00:00:00"})
	g.send(jobEvent("twice", 1, record.Running, 1), jobEvent("twice", 1, record.Running, 1))
	spoilt := g.encode(record.NewBatch("test"), jobEvent("spoilt", 1, record.Running, 2))
	require.Equal(t, http.StatusOK, g.postJSON(bytes.ReplaceAll(spoilt, []byte(labtest.MAC(1)), []byte("nonsense"))))
	unreadable := record.NewBatch("test")
	require.NoError(t, unreadable.AddObservation(record.Observation{Node: &record.NodeSnapshot{Name: "gpu-1"}}, at(1)))
	unreadable.Logs().ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Attributes().Clear()
	require.Equal(t, http.StatusOK, g.postJSON(g.encode(unreadable)))
	setHugeNode(env, "huge")

	names := namedMetrics(t)
	env.WaitFor(func() error {
		metrics, err := env.Collector.Metrics(t.Context())
		for _, sample := range metrics {
			names = slices.DeleteFunc(names, func(name string) bool { return name == string(sample.Metric[model.MetricNameLabel]) })
		}
		if len(names) > 0 {
			return errors.Join(err, fmt.Errorf("not exposed: %v", names))
		}
		return nil
	})
	waitForValue(t, env, 2, "otelcol_processor_lifecycle_jobs", "state", "running")
	waitForValue(t, env, 1, "otelcol_exporter_cloudvision_skipped_jobs", "reason", "unresolved_nics")
}

const (
	componentStatus = "--feature-gates=+extension.healthcheck.useComponentStatus"
	failing, fine   = "StatusRecoverableError", "StatusOK"
)

func waitForStatus(t *testing.T, env *labtest.Env, want string, components ...string) {
	t.Helper()
	env.WaitFor(func() error {
		body, err := lab.Get(t.Context(), env.Collector.HealthURL()+"?verbose")
		require.NoError(t, err, "the liveness probe")
		for _, component := range components {
			if gjson.GetBytes(body, "components.pipeline:logs.components."+component+".status").Str != want {
				return fmt.Errorf("%s is not %s: %s", component, want, body)
			}
		}
		return nil
	})
}

func TestComponentStatusFollowsTroublesWhileTheProbePasses(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	denied := env.AddNamespace()
	useAccount(t, env)
	grant(t, env, env.Namespace, `["*"]`)
	env.Collector.Options.Flags = []string{componentStatus}
	env.StartCollector(smallDisk)
	waitForStatus(t, env, failing, "receiver:k8s_job", "receiver:node_state")
	grant(t, env, denied, `["*"]`)

	env.CloudVision.SetFault(cvsim.Down())
	runJob(env, "train", macA)
	waitForStatus(t, env, failing, "exporter:cloudvision")
	env.WaitForMetric(0.5, "otelcol_exporter_cloudvision_outbox_oldest_age")
	env.CloudVision.ClearFaults()
	waitForStatus(t, env, fine, "exporter:cloudvision", "receiver:k8s_job", "receiver:node_state", "processor:lifecycle")
	waitForValue(t, env, 0, "otelcol_exporter_cloudvision_outbox_oldest_age")

	setHugeNode(env, "huge")
	waitForStatus(t, env, failing, "processor:lifecycle")
	reportNode(env, "huge", macA)
	waitForStatus(t, env, fine, "processor:lifecycle")
	assert.Len(t, env.CloudVision.Jobs(), 1)
}
