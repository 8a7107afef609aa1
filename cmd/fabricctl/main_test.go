package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// runAgainst runs fabricctl against a server that gives one reply to everything.
func runAgainst(t *testing.T, status int, reply any, args ...string) (exit int, stdout, stderr string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		assert.NoError(t, json.NewEncoder(w).Encode(reply))
	}))
	defer server.Close()
	var out, errOut strings.Builder
	exit = run(t.Context(), append([]string{"--server", server.URL}, args...), &out, &errOut)
	return exit, out.String(), errOut.String()
}

func TestATerminalGetsOnlyText(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\t\r\x7f\U000e0041é"
	printable := func(text string) {
		assert.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", text)
		assert.Contains(t, text, "é")
	}
	list := fabricapi.JobList{Runs: []fabricapi.Run{{Name: name + "\nforged"}}}
	_, table, _ := runAgainst(t, http.StatusOK, list, "jobs")
	printable(table)
	assert.NotContains(t, table, "\nforged")

	_, text, _ := runAgainst(t, http.StatusOK, list, "jobs", "-o", "json")
	printable(text)
	var decoded fabricapi.JobList
	require.NoError(t, json.Unmarshal([]byte(text), &decoded))
	assert.Equal(t, list, decoded)

	exit, _, failure := runAgainst(t, http.StatusNotFound, fabricapi.Error{Code: fabricapi.NotFound, Message: name, Candidates: []string{name}}, "job", "a")
	assert.Equal(t, 1, exit)
	printable(failure)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for want, args := range map[string][]string{
		"an argument is missing":              {"who"},
		`"ago" is one argument too many`:      {"who", "gpu-1", "--at", "2h", "ago"},
		`--at: "soon" is no time`:             {"jobs", "--at", "soon"},
		"--tz must be":                        {"jobs", "--tz", "Mars"},
		"--ports-offset must not be negative": {"who", "gpu-1", "--ports-offset", "-1"},
		"--output must be":                    {"jobs", "-o", "yaml"},
		"--apply and the ids":                 {"reconcile", "some-id"},
	} {
		exit, stdout, stderr := runAgainst(t, http.StatusOK, struct{}{}, args...)
		assert.Equal(t, 1, exit, args)
		assert.Empty(t, stdout, args)
		assert.Contains(t, stderr, want)
	}
}

func TestAJobThatWasNotEndedIsAFailure(t *testing.T) {
	exit, stdout, _ := runAgainst(t, http.StatusOK, fabricapi.Reconciliation{Jobs: []fabricapi.UnknownJob{{ID: "a", Error: "no reply"}}}, "reconcile", "--apply", "a")
	assert.Equal(t, 1, exit)
	assert.Contains(t, stdout, "not ended: no reply")
}
