package slurmrest

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const emptyLists = `{"jobs": [], "nodes": []}`

func newTestClient(t *testing.T, credentials Credentials, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return NewClient(server.URL, server.Client(), credentials)
}

func TestTheNewestCommonVersionIsFoundAgainAfterAnUpgrade(t *testing.T) {
	var newest, calls atomic.Int64
	client := newTestClient(t, Credentials{}, func(w http.ResponseWriter, request *http.Request) {
		var version int64
		_, _ = fmt.Sscanf(request.URL.Path, "/slurm/v0.0.%d", &version)
		if calls.Add(1); version > newest.Load() || version < newest.Load()-2 {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, emptyLists)
	})
	for _, served := range [][2]int64{{38, 38}, {41, 41}, {47, 45}} {
		newest.Store(served[0])
		for range 2 {
			calls.Store(0)
			poll, err := client.Poll(t.Context())
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprint("v0.0.", served[1]), poll.Version)
		}
		assert.LessOrEqual(t, calls.Load(), int64(3), "the version is remembered")
	}
}

func TestTheTokenFileIsReadAtEachPoll(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	var valid atomic.Value
	client := newTestClient(t, Credentials{User: "monitor", TokenFile: file}, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-SLURM-USER-TOKEN") != valid.Load() || request.Header.Get("X-SLURM-USER-NAME") != "monitor" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, emptyLists)
	})
	for _, step := range [][2]string{{"one\r\n", "one"}, {"\ufeffSLURM_JWT=two\n", "two"}, {"", "two"}} {
		valid.Store(step[1])
		require.NoError(t, os.WriteFile(file, []byte(step[0]), 0o600))
		_, err := client.Poll(t.Context())
		require.NoError(t, err)
	}
	valid.Store("three")
	_, err := client.Poll(t.Context())
	assert.Equal(t, TokenRefused, CauseOf(err))
	assert.ErrorContains(t, err, "token_file: the token in "+file+" is empty")
}

func TestTheJobsAreListedAfterASecondTryAtTheNodes(t *testing.T) {
	var tries atomic.Int64
	poll, err := newTestClient(t, Credentials{}, func(w http.ResponseWriter, request *http.Request) {
		switch {
		case strings.HasSuffix(request.URL.Path, "/nodes") && tries.Add(1) == 1:
			w.WriteHeader(http.StatusInternalServerError)
		case tries.Load() == 1:
			_, _ = io.WriteString(w, emptyLists)
		default:
			_, _ = io.WriteString(w, `{"nodes": [{"name": "a1", "alloc_cpus": 1}], "jobs": [{"job_id": 4, "cluster": "lab", "job_state": "RUNNING", "nodes": "a1"}]}`)
		}
	}).Poll(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []Node{{Name: "a1", Busy: true}}, poll.Nodes)
	assert.Len(t, poll.Jobs, 1)
}

func TestFailures(t *testing.T) {
	jwt := func(expiry time.Time) string {
		return "header." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, expiry.Unix())) + ".signature"
	}
	const unspecified = `{"errors": [{"error": "Unspecified error"}], "jobs": []}`
	for name, test := range map[string]struct {
		status      int
		body, token string
		cause       Cause
		text        string
	}{
		"a token that has expired": {500, unspecified, jwt(time.Unix(1e9, 0)), TokenRefused, "expired at 2001-09-09T01:46:40Z"},
		"one that has not":         {500, unspecified, jwt(time.Now().Add(time.Hour)), ControllerDown, "slurmctld does not answer"},
		"an error beside a list":   {200, unspecified, "", BadAnswer, "Unspecified error"},
		"an echo of the token":     {400, `{"errors": [{"error": "bad s3cret"}]}`, "s3cret", BadAnswer, "bad [REDACTED]"},
		"a redirect":               {302, "", "s3cret", BadAnswer, "status 302"},
		"no change":                {304, "", "", NoList, "no change"},
		"a list that is cut off":   {200, `{"jobs": [{"job_id": 1}`, "", BadAnswer, "cannot be read"},
		"errors that are cut off":  {200, `{"jobs": []`, "", BadAnswer, "cannot be read"},
		"no list":                  {200, `{"jobs": null}`, "", BadAnswer, "no list"},
		"another object":           {200, `{}`, "", BadAnswer, "lacks jobs"},
		"a login page":             {200, `<html>`, "", BadAnswer, "no JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newTestClient(t, Credentials{Token: test.token}, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(test.status)
				_, _ = io.WriteString(w, test.body)
			}).Poll(t.Context())
			assert.Equal(t, test.cause, CauseOf(err))
			assert.ErrorContains(t, err, test.text)
		})
	}
}

// No recording has v0.0.39 to v0.0.41, whose forms lie between those of the others.
func TestTheFormsOfEveryVersionReadAlike(t *testing.T) {
	number := func(n int) string { return fmt.Sprintf(`{"set": true, "infinite": false, "number": %d}`, n) }
	want := Job{
		Key: "4@lab", ID: 4, Name: "bad \uFFFD", Partition: "gpu", User: "2001", Part: "3_0", Whole: 3, Completing: true, RequeueCause: Requeued,
		Start: time.Unix(1e9, 0).UTC(), Nodes: "a2", Allocation: "a[1-2]",
	}
	for version, test := range map[string]struct {
		fields string
		state  State
	}{
		"v0.0.38": {`"job_state": "COMPLETING", "start_time": 1000000000, "array_job_id": 3, "array_task_id": 0, "job_resources": {"nodes": "a[1-2]"}`, Ending},
		"v0.0.39": {`"job_state": "COMPLETING", "start_time": 1000000000, "array_job_id": ` + number(3) + `, "array_task_id": ` + number(0) +
			`, "job_resources": {"nodes": "a[1-2]"}`, Ending},
		"v0.0.41": {`"job_state": ["COMPLETING", "FAILED"], "start_time": ` + number(1e9) + `, "array_job_id": ` + number(3) + `, "array_task_id": ` + number(0) +
			`, "end_time": {"set": false, "infinite": true, "number": 7}, "job_resources": {"nodes": {"list": "a[1-2]"}}`, "FAILED"},
	} {
		want.State = test.state
		common := `"job_id": 4, "cluster": "lab", "name": "bad ` + "\xff" + `", "partition": "gpu", "user_name": "", "user_id": 2001, "nodes": "a2", `
		var got []Job
		require.NoError(t, new(envelope).read(strings.NewReader(`{"jobs": [{`+common+test.fields+`}]}`), "jobs", eachInto(&got, newJobObject)))
		assert.Equal(t, []Job{want}, got, version)
	}
}

func TestFlagsThatHideOrOverrideTheState(t *testing.T) {
	for words, want := range map[string]State{
		"CONFIGURING": Running, "RESIZING": Running, "REQUEUE_HOLD": Pending, "SPECIAL_EXIT": Pending, "STAGE_OUT": Ending,
		"PENDING REQUEUED": Pending, "CANCELLED REVOKED": Pending, "RUNNING A_NEW_FLAG": Running, "A_NEW_STATE": "",
	} {
		assert.Equal(t, want, baseState(strings.Fields(words)), words)
	}
}
