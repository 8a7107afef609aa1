package slurm

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// answer is a line of a recording.
type answer struct {
	At     time.Time       `json:"at"`
	Path   string          `json:"path"`
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body"`
}

// asked allows for the 10 s that slurmrestd waits for a controller that is down.
func (a answer) asked() time.Time {
	if a.Status == http.StatusBadGateway {
		return a.At.Add(-10 * time.Second)
	}
	return a.At
}

// recording is a slurmrestd that gives each path's newest answer so far, or else its first.
type recording []answer

func readRecording(t *testing.T, name string) (r recording) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	require.NoError(t, err)
	for line := range bytes.Lines(content) {
		var a answer
		require.NoError(t, json.Unmarshal(line, &a))
		r = append(r, a)
	}
	return r
}

func (r recording) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	found := answer{Status: http.StatusNotFound}
	for _, a := range r {
		if path, _, _ := strings.Cut(a.Path, "?"); path == request.URL.Path && (found.Path == "" || !a.asked().After(time.Now())) {
			found = a
		}
	}
	w.WriteHeader(found.Status)
	var text string
	if json.Unmarshal(found.Body, &text) != nil {
		text = string(found.Body)
	}
	_, _ = w.Write([]byte(text))
}

// expectedRun is a run that took place while a recording was made.
type expectedRun struct {
	JobID      int `json:"job_id"`
	Name       string
	Nodes      []string
	Start, End time.Time
	State      string
	Reason     string
	Alias      string
	// EndKnownToSlurm is set if the run ended while the controller was down.
	EndKnownToSlurm time.Time `json:"end_known_to_slurm"`
	Resized         struct {
		At    time.Time
		Nodes []string
	}
}

// scenarios gives the runs of each recording that has any, by its name.
func scenarios(t *testing.T) map[string][]expectedRun {
	t.Helper()
	files, err := filepath.Glob("testdata/*.expect.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	all := map[string][]expectedRun{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		var runs []expectedRun
		require.NoError(t, json.Unmarshal(content, &runs))
		all[strings.TrimSuffix(filepath.Base(file), ".expect.json")] = runs
	}
	return all
}
