//go:build publishedcrds

package kinds

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// TestFixturesFitPublishedSchemas writes every step of the histories to a real API server, under strict
// field validation. It covers Job, and the kinds whose CRDs are in the folder that PUBLISHED_CRDS names.
func TestFixturesFitPublishedSchemas(t *testing.T) {
	folder := os.Getenv("PUBLISHED_CRDS")
	require.True(t, filepath.IsAbs(folder), "set PUBLISHED_CRDS to the absolute path of a folder of CRDs, one a file")
	cluster, err := lab.StartCluster(t.Context(), lab.ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	unchecked := installPublished(t, cluster, folder)
	require.NotEmpty(t, unchecked, "%s has no CRD of a built-in kind", folder)

	for _, fixture := range loadFixtures(t) {
		for _, content := range fixture.Objects {
			object := content.object()
			if _, err := cluster.Resource(object.GroupVersionKind(), ""); err != nil {
				t.Logf("No schema for %s", object.GroupVersionKind())
				continue
			}
			unchecked = slices.DeleteFunc(unchecked, func(kind record.Kind) bool { return kind == kindOfObject(object) })
			for name, steps := range fixture.Histories {
				t.Run(object.GetKind()+"/"+name, func(t *testing.T) { writeHistory(t, cluster, content.object(), steps) })
			}
		}
	}
	assert.Empty(t, unchecked, "no fixture has a version that these CRDs serve")
}

// installPublished installs the folder's CRDs of built-in kinds, and gives those kinds.
func installPublished(t *testing.T, cluster *lab.Cluster, folder string) []record.Kind {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	require.NoError(t, err)
	catalogue := mustConfigure(t, "[]")
	var installed []record.Kind
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		crd := parseObject(t, string(text))
		var kind record.Kind
		kind.Group, _, _ = unstructured.NestedString(crd.Object, "spec", "group")
		kind.Name, _, _ = unstructured.NestedString(crd.Object, "spec", "names", "kind")
		if catalogue.byID[kind] != nil {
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
		step.applyTo(object)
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
