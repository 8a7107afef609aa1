package kinds

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// fixture is one file of testdata. Each of its objects goes through each of its histories.
type fixture struct {
	Objects []fields `json:"objects"`
	// Helpers and Workers are the labels of pods that are helpers, and of pods that are not.
	Helpers   []labels.Set      `json:"helpers"`
	Workers   []labels.Set      `json:"workers"`
	Histories map[string][]step `json:"histories"`
}

// step is a write to the object, and how the object must read afterwards.
type step struct {
	// Spec replaces the fields that it names; null removes one. Metadata and Status, if given, replace the whole part.
	Metadata fields  `json:"metadata"`
	Spec     fields  `json:"spec"`
	Status   fields  `json:"status"`
	Want     verdict `json:"want"`
}

// verdict is a Reading as fixtures write it.
type verdict struct {
	Outcome   record.State `json:"outcome"`
	Early     record.State `json:"early"`
	Reason    string       `json:"reason"`
	Suspended bool         `json:"suspended"`
	Start     time.Time    `json:"start"`
	End       time.Time    `json:"end"`
	Pods      int          `json:"pods"`
	Queue     string       `json:"queue"`
}

func verdictOf(r Reading) verdict {
	s := r.Status
	return verdict{
		Outcome: s.Outcome, Early: s.EarlyOutcome, Reason: s.Reason, Suspended: s.Suspended,
		Start: s.StartTime, End: s.End, Pods: s.ExpectedPods, Queue: r.Queue,
	}
}

// fields decodes whole numbers to int64, as a Kubernetes client does.
type fields map[string]any

func (f *fields) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, (*map[string]any)(f)) }

func (f fields) object() *unstructured.Unstructured {
	return (&unstructured.Unstructured{Object: f}).DeepCopy()
}

func (s *step) applyTo(object *unstructured.Unstructured) {
	spec := object.Object["spec"].(map[string]any)
	maps.Copy(spec, s.Spec)
	maps.DeleteFunc(spec, func(_ string, value any) bool { return value == nil })
	if s.Metadata != nil {
		object.Object["metadata"] = map[string]any(s.Metadata)
	}
	if s.Status != nil {
		object.Object["status"] = map[string]any(s.Status)
	}
}

func kindOfObject(object *unstructured.Unstructured) record.Kind {
	return record.Kind{Group: object.GroupVersionKind().Group, Name: object.GetKind()}
}

func loadFixtures(t *testing.T) []fixture {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	all := make([]fixture, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, yaml.UnmarshalStrict(text, &all[i]), path)
	}
	return all
}

// configured compiles the catalogue with the YAML of a `kinds` setting.
func configured(t *testing.T, setting string) (*Catalogue, error) {
	t.Helper()
	specs, err := parseKinds([]byte("kinds: " + setting))
	require.NoError(t, err)
	return New(specs)
}

func mustConfigure(t *testing.T, setting string) *Catalogue {
	t.Helper()
	catalogue, err := configured(t, setting)
	require.NoError(t, err)
	return catalogue
}

func parseObject(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	var content fields
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &content))
	return content.object()
}
