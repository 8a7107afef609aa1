package cvsim

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	runningJob = `{"key":{"id":"a"},"name":"train","location":"west","state":"JOB_STATE_RUNNING",` +
		`"start_time":"2026-01-01T00:00:00Z","interfaces":{"values":["02:00:00:00:00:0a"]}}`
	aNode = `{"key":{"id":"n"},"hostname":"n","location":"west","data_interfaces":{"values":` +
		`[{"name":"eth0","mac_address":"02:00:00:00:00:0a","ip_addresses":{"values":["192.0.2.1"]}}]}}`
	runningState = `"JOB_STATE_RUNNING"`
	finalState   = `"JOB_STATE_FAILED","end_time":"2026-01-02T00:00:00Z"`
)

type testClient struct {
	t         *testing.T
	base      string
	transport http.RoundTripper
}

type outcome struct {
	status int
	header http.Header
	body   string
	err    error
}

func inMemory(t *testing.T, options Options) (*Server, testClient) {
	options.Token = "secret"
	server := New(options)
	return server, testClient{t, "https://cloudvision.invalid", server.RoundTripper()}
}

func (c testClient) do(method, target, body string) outcome {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.base+basePath+target, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Authorization", "Bearer secret")
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return outcome{err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 2<<20))
	return outcome{response.StatusCode, response.Header, string(text), err}
}

func (c testClient) postJob(replacements ...string) outcome {
	return c.do(http.MethodPost, JobConfig, strings.NewReplacer(replacements...).Replace(runningJob))
}

func TestInvalidBodies(t *testing.T) {
	for name, tc := range map[string]struct{ resource, from, to, want string }{
		"unknown field":      {JobConfig, `"name"`, `"title"`, "unknown field"},
		"two objects":        {JobConfig, `]}}`, `]}}{}`, "one JSON object"},
		"no id":              {JobConfig, `"a"`, `""`, "key.id"},
		"no name":            {JobConfig, `"train"`, `""`, "name must"},
		"no location":        {JobConfig, `"west"`, `""`, "location"},
		"pending":            {JobConfig, "RUNNING", "PENDING", "state must"},
		"no start":           {JobConfig, `"2026-01-01T00:00:00Z"`, "null", "start_time"},
		"bad start":          {JobConfig, "T00:00:00Z", "", "parsing time"},
		"final without end":  {JobConfig, "RUNNING", "COMPLETED", "end_time goes"},
		"running with end":   {JobConfig, `"name"`, `"end_time":"2026-01-02T00:00:00Z","name"`, "end_time goes"},
		"end before start":   {JobConfig, runningState, strings.ReplaceAll(finalState, "2026", "2025"), "before start_time"},
		"both lists":         {JobConfig, `"name"`, `"nodes":{"values":["n"]},"name"`, "exactly one"},
		"empty list":         {JobConfig, `"02:00:00:00:00:0a"`, "", "interfaces.values"},
		"upper-case MAC":     {JobConfig, "0a", "0A", "interfaces.values"},
		"other type":         {JobConfig, `"name"`, `"type":"","name"`, "type must"},
		"other hostname":     {NodeConfig, `"hostname":"n"`, `"hostname":"m"`, "hostname"},
		"multicast MAC":      {NodeConfig, `"02:`, `"03:`, "mac_address"},
		"no address list":    {NodeConfig, `["192.0.2.1"]`, "null", "even if empty"},
		"with prefix length": {NodeConfig, "2.1", "2.1/24", "prefix length"},
	} {
		t.Run(name, func(t *testing.T) {
			server, client := inMemory(t, Options{})
			valid := map[string]string{JobConfig: runningJob, NodeConfig: aNode}[tc.resource]
			got := client.do(http.MethodPost, tc.resource, strings.Replace(valid, tc.from, tc.to, 1))
			assert.Equal(t, http.StatusBadRequest, got.status)
			assert.Contains(t, got.body, tc.want)
			assert.Len(t, server.Violations(), 1)
			assert.Zero(t, server.Counts().Applied)
		})
	}
}

func TestOtherRefusals(t *testing.T) {
	server, client := inMemory(t, Options{})
	assert.Equal(t, http.StatusNotFound, client.do(http.MethodDelete, "NodeConfig/all", "").status)
	assert.Equal(t, http.StatusNotFound, client.do(http.MethodGet, JobConfig, "").status)
	assert.Equal(t, http.StatusBadRequest, client.do(http.MethodDelete, "NodeConfig?key.id=a&b", "").status)
	assert.Len(t, server.Violations(), 3)

	tooLarge := client.postJob("train", strings.Repeat("x", maxMessageBytes))
	assert.Equal(t, http.StatusTooManyRequests, tooLarge.status)
	assert.Contains(t, tooLarge.body, `"code":8,"message":"grpc: received message larger than max`)
	server.SetToken("rotated")
	assert.Equal(t, http.StatusUnauthorized, client.postJob().status)
	assert.Len(t, server.Violations(), 3)
	assert.Empty(t, server.Jobs())
}

func TestAPostMerges(t *testing.T) {
	server, client := inMemory(t, Options{})
	assert.Contains(t, client.postJob(`"name"`, `"type":"JOB_TYPE_TENANT","name"`).body, `"value":{`)
	client.postJob(runningState, finalState, "0a", "0b")
	assert.Empty(t, server.Violations())

	client.postJob("01T00", "01T05", "interfaces", "nodes", "02:00:00:00:00:0a", "n")
	assert.Equal(t, map[string]Job{"a": {
		ID: "a", Name: "train", Location: "west", State: StateRunning, Type: TypeTenant,
		Start: time.Date(2026, 1, 1, 5, 0, 0, 0, time.UTC), End: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC),
		Interfaces: []string{"02:00:00:00:00:0b"}, Nodes: []string{"n"},
	}}, server.Jobs())
	var broken []Rule
	for _, violation := range server.Violations() {
		broken = append(broken, violation.Rule)
	}
	assert.Equal(t, []Rule{RunningAfterFinal, StartMoved, ListSwitched}, broken)
}

func TestNodesWithoutACallLog(t *testing.T) {
	server, client := inMemory(t, Options{NoCallLog: true})
	client.do(http.MethodPost, NodeConfig, aNode)
	node, _ := server.Node("n")
	assert.Equal(t, Node{"n", "n", "west", []Interface{{"eth0", "02:00:00:00:00:0a", []string{"192.0.2.1"}}}}, node)
	assert.Equal(t, http.StatusOK, client.do(http.MethodDelete, "NodeConfig?key.id=n", "").status)
	assert.Equal(t, http.StatusNotFound, client.do(http.MethodDelete, "NodeConfig?key.id=n", "").status)
	assert.Equal(t, Counts{Calls: 3, Applied: 2, PeakInFlight: 1}, server.Counts())
	assert.Empty(t, server.Calls())
}

func TestFaults(t *testing.T) {
	for name, tc := range map[string]struct {
		fault       Fault
		wantStatus  int
		wantHeader  [2]string
		wantTime    time.Duration
		wantApplied bool
	}{
		"down":         {Down(), 0, [2]string{}, time.Second, false},
		"lost reply":   {LostReply(), 0, [2]string{}, time.Second, true},
		"slow":         {Slow(5 * time.Second), 200, [2]string{}, 6 * time.Second, true},
		"too slow":     {Slow(time.Hour), 0, [2]string{}, time.Minute, false},
		"hang":         {Hang(), 0, [2]string{}, time.Minute, false},
		"status":       {Status(429, time.Minute), 429, [2]string{"Retry-After", "60"}, time.Second, false},
		"redirect":     {Redirect(), 302, [2]string{"Location", "/login"}, time.Second, false},
		"HTML page":    {HTMLPage(), 200, [2]string{"Content-Type", "text/html"}, time.Second, false},
		"endless body": {EndlessBody(), 200, [2]string{}, time.Second + 32*time.Millisecond, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, client := inMemory(t, Options{Latency: time.Second})
				server.SetKeyFault("a", tc.fault)
				began := time.Now()
				got := client.postJob()
				assert.Equal(t, tc.wantTime, time.Since(began))
				assert.Equal(t, tc.wantStatus, got.status)
				assert.Equal(t, tc.wantStatus == 0, got.err != nil)
				assert.Equal(t, tc.wantHeader[1], got.header.Get(tc.wantHeader[0]))
				_, held := server.Job("a")
				assert.Equal(t, tc.wantApplied, held)
				assert.NotEmpty(t, server.CallsFor("a")[0].Fault)

				client.postJob(`"a"`, `"b"`)
				assert.Contains(t, server.Jobs(), "b")
				server.ClearFaults()
				client.postJob()
				assert.Contains(t, server.Jobs(), "a")
			})
		})
	}
}

func TestListen(t *testing.T) {
	server := New(Options{Token: "secret"})
	listener, err := server.Listen(Loopback, filepath.Join(t.TempDir(), "ca.pem"))
	require.NoError(t, err)
	authority, err := os.ReadFile(listener.CAFile)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(authority))
	client := testClient{t, listener.URL, &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}

	assert.Equal(t, http.StatusOK, client.postJob().status)
	server.SetFault(Down())
	assert.Error(t, client.postJob().err)
	server.ClearFaults()
	require.NoError(t, listener.Close())
	assert.Error(t, client.postJob().err)
	assert.Equal(t, `200 POST JobConfig "a" "train" JOB_STATE_RUNNING, interfaces: 1`, server.Calls()[0].String())
}
