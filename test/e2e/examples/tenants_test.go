package examples_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	tenantID       = "acme-0042"
	schedulerToken = "scheduler-secret"
)

// scheduler posts to the tenants' collector.
type scheduler struct {
	*labtest.Env
	address string
	ca      *labtest.Authority
	caFile  string
}

func startTenants(t *testing.T) scheduler {
	t.Helper()
	ca, address := labtest.NewAuthority(t), reserveAddress(t)
	tlsDir := ca.Issue(t, ca)
	env := prepare(t, "tenants/config.yaml", func(env *labtest.Env) []string {
		return []string{
			"CV_ENDPOINT=" + env.CloudVision.URL, "CV_TOKEN_FILE=" + writeFile(t, env.CloudVision.Token), "CV_LOCATION=west",
			"SCHEDULER_TOKENS_FILE=" + writeFile(t, "another\n"+schedulerToken+"\n"), "TLS_DIR=" + tlsDir,
		}
	})
	env.StartCollector(listenOn(address))
	return scheduler{Env: env, address: address, ca: ca, caFile: filepath.Join(tlsDir, "ca.crt")}
}

func (s scheduler) post(t *testing.T, token string, record []byte) (status int, reply string) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AddCert(s.ca.Certificate)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+s.address+"/v1/logs", bytes.NewReader(record))
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func tenantRecord(t *testing.T, name string) []byte {
	t.Helper()
	record, err := os.ReadFile(suite.Checkout(t).Path("examples/tenants/" + name))
	require.NoError(t, err)
	return record
}

func TestTenantIsAllocatedResizedAndReleased(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	status, _ := s.post(t, "wrong", tenantRecord(t, "release.json"))
	assert.Equal(t, http.StatusUnauthorized, status)

	var history []labtest.Held
	for _, step := range []struct {
		file string
		want labtest.Held
	}{
		{"allocate.json", labtest.Running().OnNodes("gpu-1", "gpu-2")},
		{"resize.json", labtest.Running().OnNodes("gpu-1", "gpu-2", "gpu-3")},
		{"release.json", labtest.Completed().OnNodes("gpu-1", "gpu-2", "gpu-3")},
	} {
		status, reply := s.post(t, schedulerToken, tenantRecord(t, step.file))
		require.Equal(t, http.StatusOK, status, reply)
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
	good := tenantRecord(t, "allocate.json")
	bad := strings.NewReplacer(tenantID, "nameless", "fabric.job.name", "name").Replace(string(good))
	batch := plog.NewLogs()
	for _, text := range []string{bad, string(good)} {
		logs, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs([]byte(text))
		require.NoError(t, err)
		logs.ResourceLogs().MoveAndAppendTo(batch.ResourceLogs())
	}
	body, err := (&plog.JSONMarshaler{}).MarshalLogs(batch)
	require.NoError(t, err)

	status, reply := s.post(t, schedulerToken, body)
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, `job \"nameless\": attribute fabric.job.name is missing`)
	s.WaitForJob(tenantID, labtest.Running().OnNodes("gpu-1", "gpu-2"))
	assert.Len(t, s.CloudVision.Jobs(), 1)
}
