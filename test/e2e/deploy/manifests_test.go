package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	statefulSetFile = "deploy/collector/statefulset/statefulset.yaml"
	operatorFile    = "deploy/collector/operator/collector.yaml"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// readObject decodes the first document of a kind from a file of the checkout. A file that is no manifest has the kind "".
func readObject[T any](t *testing.T, path, kind string) (object T) {
	t.Helper()
	for document := range strings.SplitSeq(readFile(t, suite.Checkout(t).Path(path)), "\n---\n") {
		var header metav1.TypeMeta
		require.NoError(t, yaml.Unmarshal([]byte(document), &header))
		if header.Kind == kind {
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			return object
		}
	}
	require.Failf(t, "no such object", "%s has no %s", path, kind)
	return object
}

func version(t *testing.T) string {
	t.Helper()
	return readObject[struct{ Dist struct{ Version string } }](t, "builder-config.yaml", "").Dist.Version
}

func catalogue(t *testing.T) []schema.GroupKind {
	t.Helper()
	return readObject[struct{ Kinds []schema.GroupKind }](t, "receiver/k8sjobreceiver/internal/kinds/catalogue.yaml", "").Kinds
}

// validate expects the collector to accept a configuration without a word, given only these variables.
func validate(t *testing.T, env []string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), suite.Checkout(t).Path(lab.CollectorBinary), append([]string{"validate"}, args...)...)
	cmd.Env = env
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Empty(t, string(output))
}

func TestCollectorMayListAndWatchWhatItReadsAndNothingElse(t *testing.T) {
	t.Parallel()
	var want, got []string
	for _, kind := range append(catalogue(t),
		schema.GroupKind{Kind: "Pod"},
		schema.GroupKind{Kind: "ResourceClaim", Group: "resource.k8s.io"},
		schema.GroupKind{Kind: "Node"},
		lab.NodeInterfaceState.GroupVersionKind().GroupKind(),
		lab.PortHealthKind().GroupKind(),
		lab.SriovNetworkNodeState.GroupVersionKind().GroupKind(),
		schema.GroupKind{Kind: "SriovNetworkNodeState", Group: "sriovnetwork.k8s.cni.cncf.io"},
	) {
		resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		want = append(want, resource.GroupResource().String())
	}
	want = append(want, "network-attachment-definitions.k8s.cni.cncf.io")
	// The last rule is for `fabricctl check`.
	rules := readObject[rbacv1.ClusterRole](t, "deploy/collector/access/rbac.yaml", "ClusterRole").Rules
	assert.Equal(t, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}}, rules[len(rules)-1])
	for _, rule := range rules[:len(rules)-1] {
		assert.Equal(t, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: rule.Resources, Verbs: []string{"list", "watch"}}, rule)
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				got = append(got, schema.GroupResource{Group: group, Resource: resource}.String())
			}
		}
	}
	assert.ElementsMatch(t, want, got)
}

func TestBothFormsHaveTheShippedConfiguration(t *testing.T) {
	t.Parallel()
	checkout := suite.Checkout(t)
	shipped := readFile(t, checkout.Path(lab.CollectorConfig))
	assert.Equal(t, shipped, readFile(t, checkout.Path("deploy/collector/statefulset/"+lab.CollectorConfig)), "run make generate")
	assert.YAMLEq(t, shipped, string(readObject[struct{ Spec operatorSpec }](t, operatorFile, operatorKind().Kind).Spec.Config),
		"run make generate")
}

func TestTheChartHasTheDistributionsVersion(t *testing.T) {
	t.Parallel()
	got := readObject[struct{ Version, AppVersion string }](t, "deploy/helm/otelcol-cloudvision/Chart.yaml", "")
	assert.Equal(t, []string{version(t), version(t)}, []string{got.Version, got.AppVersion})
}

func TestBothFormsDescribeTheSamePod(t *testing.T) {
	t.Parallel()
	set := readObject[appsv1.StatefulSet](t, statefulSetFile, "StatefulSet").Spec
	operator := readObject[struct{ Spec operatorSpec }](t, operatorFile, operatorKind().Kind).Spec
	assert.Empty(t, cmp.Diff(set.VolumeClaimTemplates, operator.VolumeClaimTemplates))

	want, got := withClaims(set.Template.Spec, set.VolumeClaimTemplates), operator.pod()
	plain, operated := &want.Containers[0], &got.Containers[0]
	operated.StartupProbe, operated.ReadinessProbe, operated.LivenessProbe = operator.StartupProbe, operator.ReadinessProbe, operator.LivenessProbe
	// The Operator supplies these. The first volume is the configuration.
	want.Volumes, plain.VolumeMounts, plain.Args, plain.Ports = want.Volumes[1:], plain.VolumeMounts[1:], nil, nil
	plain.TerminationMessagePolicy = "" // Its resource has no such field.
	for _, probe := range []*corev1.Probe{plain.StartupProbe, plain.ReadinessProbe, plain.LivenessProbe} {
		probe.HTTPGet = nil
	}
	assert.Empty(t, cmp.Diff(want, got))
}

func TestProbesAskTheHealthCheck(t *testing.T) {
	t.Parallel()
	config := readObject[struct {
		Extensions map[string]struct{ Endpoint string }
	}](t, lab.CollectorConfig, "")
	collector := readObject[appsv1.StatefulSet](t, statefulSetFile, "StatefulSet").Spec.Template.Spec.Containers[0]
	ports := map[string]int32{}
	for _, port := range collector.Ports {
		ports[port.Name] = port.ContainerPort
	}
	for _, probe := range []*corev1.Probe{collector.StartupProbe, collector.ReadinessProbe, collector.LivenessProbe} {
		assert.Equal(t, "/", probe.HTTPGet.Path)
		assert.Equal(t, fmt.Sprint("${env:LISTEN_HOST:-0.0.0.0}:", ports[probe.HTTPGet.Port.StrVal]), config.Extensions["health_check"].Endpoint)
	}
}
