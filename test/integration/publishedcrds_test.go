//go:build publishedcrds

package integration

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// kindsFolder has the catalogue of built-in kinds, and the fixtures that its own tests read.
const kindsFolder = "../../receiver/k8sjobreceiver/internal/kinds"

// fixture is the part of a fixture that is written to objects. Each of its objects goes through each of its histories.
type fixture struct {
	Objects   []map[string]any  `json:"objects"`
	Histories map[string][]step `json:"histories"`
}

// step is a write to the object. Spec replaces the fields that it names; null removes one.
type step struct {
	Spec   map[string]any `json:"spec"`
	Status map[string]any `json:"status"`
}

// readYAML decodes whole numbers to int64, as a Kubernetes client does.
func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	text, err = yaml.YAMLToJSON(text)
	require.NoError(t, err, path)
	require.NoError(t, json.Unmarshal(text, into), path)
}

func loadFixtures(t *testing.T) []fixture {
	t.Helper()
	paths, err := filepath.Glob(kindsFolder + "/testdata/*.yaml")
	require.NoError(t, err)
	fixtures := make([]fixture, len(paths))
	for i, path := range paths {
		readYAML(t, path, &fixtures[i])
	}
	return fixtures
}

// TestFixturesFitPublishedSchemas writes every step of the histories to a real API server, under strict
// field validation. It covers Job, and the kinds whose CRDs are in the folder that PUBLISHED_CRDS names.
func TestFixturesFitPublishedSchemas(t *testing.T) {
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	folder := os.Getenv("PUBLISHED_CRDS")
	require.True(t, filepath.IsAbs(folder), "set PUBLISHED_CRDS to the absolute path of a folder of CRDs, one a file")
	cluster, err := lab.StartCluster(t.Context(), lab.ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	unchecked := installPublished(t, cluster, folder)
	require.NotEmpty(t, unchecked, "%s has no CRD of a built-in kind", folder)

	for _, fixture := range loadFixtures(t) {
		for _, content := range fixture.Objects {
			object := &unstructured.Unstructured{Object: content}
			if _, err := cluster.Resource(object.GroupVersionKind(), ""); err != nil {
				t.Logf("No schema for %s", object.GroupVersionKind())
				continue
			}
			unchecked = slices.DeleteFunc(unchecked, func(kind schema.GroupKind) bool { return kind == object.GroupVersionKind().GroupKind() })
			for name, steps := range fixture.Histories {
				t.Run(object.GetKind()+"/"+name, func(t *testing.T) { writeHistory(t, cluster, object.DeepCopy(), steps) })
			}
		}
	}
	assert.Empty(t, unchecked, "no fixture has a version that these CRDs serve")
}

// installPublished installs the folder's CRDs of built-in kinds, and gives those kinds.
func installPublished(t *testing.T, cluster *lab.Cluster, folder string) []schema.GroupKind {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	require.NoError(t, err)
	var catalogue struct {
		Kinds []metav1.GroupKind `json:"kinds"`
	}
	readYAML(t, kindsFolder+"/catalogue.yaml", &catalogue)
	var installed []schema.GroupKind
	for _, path := range paths {
		var crd map[string]any
		readYAML(t, path, &crd)
		var kind schema.GroupKind
		kind.Group, _, _ = unstructured.NestedString(crd, "spec", "group")
		kind.Kind, _, _ = unstructured.NestedString(crd, "spec", "names", "kind")
		if slices.Contains(catalogue.Kinds, metav1.GroupKind(kind)) {
			require.NoError(t, cluster.ApplyFile(t.Context(), path))
			installed = append(installed, kind)
		}
	}
	return installed
}

func writeHistory(t *testing.T, cluster *lab.Cluster, object *unstructured.Unstructured, steps []step) {
	t.Helper()
	namespace, err := cluster.CreateNamespace(t.Context(), "history")
	require.NoError(t, err)
	object.SetName("train")
	for i, step := range steps {
		spec := object.Object["spec"].(map[string]any)
		maps.Copy(spec, step.Spec)
		maps.DeleteFunc(spec, func(_ string, value any) bool { return value == nil })
		delete(object.Object, "status")
		manifest, err := object.MarshalJSON()
		require.NoError(t, err)
		stored, err := cluster.Apply(t.Context(), namespace, string(manifest))
		require.NoError(t, err, "step %d", i+1)
		if step.Status != nil {
			require.NoError(t, cluster.SetStatus(t.Context(), stored[0], step.Status), "the status of step %d", i+1)
		}
	}
}
