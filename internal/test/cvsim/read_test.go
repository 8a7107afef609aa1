package cvsim

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestAReadGivesWhatWasPosted(t *testing.T) {
	server, client := inMemory(t, Options{})
	client.postJob()
	client.do(http.MethodPost, NodeConfig, aNode)
	assert.JSONEq(t, runningJob, gjson.Get(client.do(http.MethodGet, "JobConfig?key.id=a", "").body, "value").Raw)
	assert.JSONEq(t, aNode, gjson.Get(client.do(http.MethodGet, "NodeConfig?key.id=n", "").body, "value").Raw)
	assert.JSONEq(t, aNode, gjson.Get(client.do(http.MethodGet, "NodeConfig/all", "").body, "result.value").Raw)
	missing := client.do(http.MethodGet, "JobConfig?key.id=n", "")
	assert.Equal(t, http.StatusNotFound, missing.status)
	assert.Contains(t, missing.body, `"code":5`)

	assert.Len(t, server.Reads(), 4)
	assert.Len(t, server.Calls(), 2)
	assert.Equal(t, 2, server.Counts().Calls)
	assert.Empty(t, server.Violations())
}

func TestFilters(t *testing.T) {
	server, client := inMemory(t, Options{})
	server.PutJob(Job{ID: "a", Location: "west", State: StateRunning, Nodes: []string{"n"}})
	server.PutJob(Job{ID: "b", Location: "west", State: StateFailed})
	server.PutJob(Job{ID: "c", Location: "east", State: StateRunning})
	for filters, want := range map[string]string{
		``: "abc",
		`{"location":"west","state":"JOB_STATE_RUNNING"}`: "a",
		`{"key":{"id":"b"}},{"location":"east"}`:          "bc",
		`{"nodes":{"values":["n"]}}`:                      "a",
		`{"location":"north"}`:                            "",
	} {
		got := client.do(http.MethodPost, "JobConfig/all", `{"partialEqFilter":[`+filters+`]}`)
		var ids strings.Builder
		for line := range strings.Lines(got.body) {
			ids.WriteString(gjson.Get(line, "result.value.key.id").Str)
		}
		assert.Equal(t, http.StatusOK, got.status, filters)
		assert.Equal(t, want, ids.String(), filters)
	}
	assert.Equal(t, http.StatusBadRequest, client.do(http.MethodPost, "JobConfig/all", `{"filter":[]}`).status)
	assert.Len(t, server.Violations(), 1)
}

func TestReadsCanBeRefusedAndMeetFaults(t *testing.T) {
	server, client := inMemory(t, Options{RefuseReads: true})
	read := func() int { return client.do(http.MethodGet, "JobConfig/all", "").status }
	assert.Equal(t, http.StatusNotImplemented, read())
	assert.Equal(t, http.StatusOK, client.postJob().status)
	server.SetRefuseReads(false)
	assert.Equal(t, http.StatusOK, read())
	server.SetToken("rotated")
	assert.Equal(t, http.StatusUnauthorized, read())
	server.SetFault(Redirect())
	assert.Equal(t, http.StatusFound, read())
	assert.Empty(t, server.Violations())
}
