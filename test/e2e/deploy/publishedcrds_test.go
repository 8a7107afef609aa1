//go:build publishedcrds

package deploy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// withPublishedCRD gives a fresh cluster with one CRD from the folder that PUBLISHED_CRDS names.
func withPublishedCRD(t *testing.T, file string) *labtest.Env {
	t.Helper()
	folder := os.Getenv("PUBLISHED_CRDS")
	require.True(t, filepath.IsAbs(folder), "set PUBLISHED_CRDS to the absolute path of a folder with %s", file)
	env := freshCluster(t)
	require.NoError(t, env.Cluster.ApplyFile(t.Context(), filepath.Join(folder, file)))
	return env
}

func TestOperatorResourceFitsThePublishedCRD(t *testing.T) {
	t.Parallel()
	env := withPublishedCRD(t, "opentelemetry.io_opentelemetrycollectors.yaml")
	for _, overlay := range overlays(t) {
		if strings.HasPrefix(overlay, "operator") {
			newSite(t, env, "OVERLAY="+overlay).follow(deployPage, "Apply", "Under the Operator")
		}
	}

	manifest := readFile(t, suite.Checkout(t).Path(operatorFile))
	_, err := env.Cluster.Apply(t.Context(), env.Namespace, strings.Replace(manifest, "upgradeStrategy", "upgradeStratagem", 1))
	assert.ErrorContains(t, err, "upgradeStratagem", "the schema is in force")
}

func TestTheChartsOperatorResourceFitsThePublishedCRD(t *testing.T) {
	t.Parallel()
	r := newRelease(t, withPublishedCRD(t, "opentelemetry.io_opentelemetrycollectors.yaml"))
	r.set(`{otelOperator: {enabled: true}, jobMap: {enabled: true}, priorityClassName: high, tolerations: [{operator: Exists}], extraEnv: [{name: A, value: b}]}`)
	r.apply("install")
	r.set("{replicas: 2, postgres: {existingSecret: postgres, name: west}}")
	r.apply("upgrade")
	assert.Contains(t, r.kubectl("get", "opentelemetrycollectors", "--namespace", r.home, "--output=jsonpath={..spec.mode}"), "deployment")
}

func TestLabWritesSRIOVStatesThatFitThePublishedCRD(t *testing.T) {
	t.Parallel()
	env := withPublishedCRD(t, "sriovnetwork.openshift.io_sriovnetworknodestates.yaml")
	for name, nics := range map[string][]lab.NIC{
		"empty": {},
		"plain": {{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0"}},
		"with-vfs": {{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0", VFs: []lab.NIC{
			{Name: "ens1v0", MAC: macB, PCIAddress: "0000:17:00.2"},
			{PCIAddress: "0000:17:00.3"},
		}}},
	} {
		assert.NoError(t, env.Cluster.SetNodeState(t.Context(), lab.SriovNetworkNodeState, env.Namespace, name, nics), name)
	}
}
