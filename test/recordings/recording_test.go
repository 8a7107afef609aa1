package recordings

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	eventsSuffix      = ".jsonl"
	expectationSuffix = ".expect.json"
)

type seconds float64

// duration rounds to milliseconds, which is what the recordings have.
func (s seconds) duration() time.Duration {
	return time.Duration(math.Round(float64(s)*1000)) * time.Millisecond
}

type recording struct {
	expectation
	events []event
}

type expectation struct {
	Story       string `json:"story"`
	Kubernetes  string `json:"kubernetes"`
	Controllers []struct {
		Name   string `json:"name"`
		Commit string `json:"commit"`
	} `json:"controllers"`
	// LeftOut names objects that were not recorded.
	LeftOut       string        `json:"left_out"`
	StartedUnix   seconds       `json:"started_unix"`
	CollectorDown [][2]seconds  `json:"collector_down"`
	Runs          []expectedRun `json:"runs"`
}

func (e expectation) timeOf(t seconds) time.Time {
	return time.Unix(0, 0).Add(e.StartedUnix.duration() + t.duration()).UTC()
}

type expectedRun struct {
	ID    string        `json:"id"`
	Name  string        `json:"name"`
	Kind  string        `json:"kind"`
	State record.State  `json:"state"`
	Pods  []expectedPod `json:"pods"`
}

type expectedPod struct {
	Name  string    `json:"name"`
	UID   types.UID `json:"uid"`
	Node  string    `json:"node"`
	MACs  []string  `json:"macs"`
	Start time.Time `json:"start"`
	// End is zero if the pod outlasts the recording.
	End time.Time `json:"end"`
}

type event struct {
	t         seconds
	eventType watch.EventType
	object    *unstructured.Unstructured
}

// line is an event as a file has it: with Object, or with UID and Patch.
type line struct {
	T      seconds         `json:"t"`
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object,omitempty"`
	UID    types.UID       `json:"uid,omitempty"`
	Patch  json.RawMessage `json:"patch,omitempty"`
}

// namesIn gives the recordings of a folder. Either file counts, so that one without the other fails the test.
func namesIn(t *testing.T, folder string) map[string]struct{} {
	t.Helper()
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	names := map[string]struct{}{}
	for _, file := range files {
		for _, suffix := range []string{eventsSuffix, expectationSuffix} {
			if name, found := strings.CutSuffix(file.Name(), suffix); found {
				names[name] = struct{}{}
			}
		}
	}
	require.NotEmpty(t, names, "%s has no recordings", folder)
	return names
}

func readRecording(t *testing.T, folder, name string) recording {
	t.Helper()
	r := recording{events: decodeEvents(t, readFile(t, folder, name+eventsSuffix))}
	decoder := json.NewDecoder(bytes.NewReader(readFile(t, folder, name+expectationSuffix)))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&r.expectation))
	return r
}

func readFile(t *testing.T, folder, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	return content
}

func decodeEvents(t *testing.T, text []byte) []event {
	t.Helper()
	var events []event
	last := map[types.UID][]byte{}
	for encoded := range bytes.Lines(text) {
		var l line
		require.NoError(t, json.Unmarshal(encoded, &l))
		if l.Object == nil {
			var err error
			l.Object, err = jsonpatch.MergePatch(last[l.UID], l.Patch)
			require.NoError(t, err, "the patch of %s at %v", l.UID, l.T)
		}
		object := &unstructured.Unstructured{}
		require.NoError(t, object.UnmarshalJSON(l.Object))
		last[object.GetUID()] = l.Object
		events = append(events, event{l.T, l.Type, object})
	}
	return events
}

// encodeEvents leaves out the events that change nothing.
func encodeEvents(t *testing.T, events []event) []byte {
	t.Helper()
	var text bytes.Buffer
	last := map[types.UID][]byte{}
	for _, e := range events {
		object, err := e.object.MarshalJSON()
		require.NoError(t, err)
		uid, l := e.object.GetUID(), line{T: e.t, Type: e.eventType}
		switch {
		case last[uid] == nil:
			l.Object = object
		case e.eventType == watch.Modified && bytes.Equal(last[uid], object):
			continue
		default:
			l.UID = uid
			l.Patch, err = jsonpatch.CreateMergePatch(last[uid], object)
			require.NoError(t, err)
		}
		last[uid] = object
		require.NoError(t, json.NewEncoder(&text).Encode(l))
	}
	return text.Bytes()
}
