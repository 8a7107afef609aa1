package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/docscript"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	tenantID       = "acme-0042"
	schedulerToken = "scheduler-secret"
)

// scheduler posts with the documented curl command.
type scheduler struct {
	*labtest.Env
	variables []string
}

func startTenants(t *testing.T) scheduler {
	t.Helper()
	ca, address := newAuthority(t), reserveAddress(t)
	tlsDir := ca.issue(t, ca)
	env := prepare(t, "tenants/config.yaml", func(env *labtest.Env) []string {
		return []string{
			"CV_ENDPOINT=" + env.CloudVision.URL, "CV_TOKEN_FILE=" + writeFile(t, env.CloudVision.Token), "CV_LOCATION=west",
			"SCHEDULER_TOKENS_FILE=" + writeFile(t, "another\n"+schedulerToken+"\n"), "TLS_DIR=" + tlsDir,
		}
	})
	env.StartCollector(listenOn(address))
	return scheduler{env, []string{"PATH=" + os.Getenv("PATH"), "COLLECTOR=" + address, "CA_FILE=" + filepath.Join(tlsDir, "ca.crt")}}
}

func (s scheduler) post(t *testing.T, token, file string) (string, error) {
	t.Helper()
	checkout := suite.Checkout(t)
	shell := docscript.Shell{Dir: checkout.Path("examples/tenants"), Env: append([]string{"SCHEDULER_TOKEN=" + token, "RECORD=" + file}, s.variables...)}
	return shell.Try(t, checkout.Path("docs/examples.md"), "Post an allocation")
}

func TestTenantIsAllocatedResizedAndReleased(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	output, err := s.post(t, "wrong", "release.json")
	require.Error(t, err)
	assert.Contains(t, output, "401")

	var history []labtest.Held
	for _, step := range []struct {
		file string
		want labtest.Held
	}{
		{"allocate.json", labtest.Running().OnNodes("gpu-1", "gpu-2")},
		{"resize.json", labtest.Running().OnNodes("gpu-1", "gpu-2", "gpu-3")},
		{"release.json", labtest.Completed().OnNodes("gpu-1", "gpu-2", "gpu-3")},
	} {
		output, err := s.post(t, schedulerToken, step.file)
		require.NoError(t, err, output)
		history = append(history, step.want)
		s.WaitForHistory(tenantID, history...)
	}
	job, _ := s.CloudVision.Job(tenantID)
	assert.Equal(t, []string{"acme", "west", cvsim.TypeTenant, "2026-03-02T09:00:00Z", "2026-03-09T17:30:00Z"},
		[]string{job.Name, job.Location, job.Type, job.Start.Format(time.RFC3339), job.End.Format(time.RFC3339)})
}

func TestTenantRecordThatLacksAnAttributeIsRefusedAlone(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	good, err := os.ReadFile(suite.Checkout(t).Path("examples/tenants/allocate.json"))
	require.NoError(t, err)
	bad := strings.NewReplacer(tenantID, "nameless", "fabric.job.name", "name").Replace(string(good))
	batch := plog.NewLogs()
	for _, text := range []string{bad, string(good)} {
		logs, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs([]byte(text))
		require.NoError(t, err)
		logs.ResourceLogs().MoveAndAppendTo(batch.ResourceLogs())
	}
	body, err := (&plog.JSONMarshaler{}).MarshalLogs(batch)
	require.NoError(t, err)

	output, err := s.post(t, schedulerToken, writeFile(t, string(body)))
	require.Error(t, err)
	assert.Contains(t, output, "error: 400")
	assert.Contains(t, output, `job \"nameless\": attribute fabric.job.name is missing`)
	s.WaitForJob(tenantID, labtest.Running().OnNodes("gpu-1", "gpu-2"))
	assert.Len(t, s.CloudVision.Jobs(), 1)
}
