//go:build helm

package deploy_test

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// objects gives what the API server has of a resource, of this release.
func (r *release) objects(resource string) (items []json.RawMessage) {
	r.t.Helper()
	var list struct{ Items []json.RawMessage }
	require.NoError(r.t, json.Unmarshal([]byte(r.kubectl("get", resource, "--all-namespaces", "--output=json", "--selector=app.kubernetes.io/managed-by=Helm")), &list))
	return slices.DeleteFunc(list.Items, func(item json.RawMessage) bool {
		var object metav1.PartialObjectMetadata
		require.NoError(r.t, json.Unmarshal(item, &object))
		return object.Annotations["meta.helm.sh/release-namespace"] != r.home
	})
}

// only decodes the release's one object of a resource, and fails on a field that T lacks.
func only[T any](r *release, resource string) (object T) {
	r.t.Helper()
	items := r.objects(resource)
	require.Len(r.t, items, 1, resource)
	require.NoError(r.t, yaml.UnmarshalStrict(items[0], &object))
	return object
}

// collectorPod takes its form from the notes, and so checks that their command names a workload that exists.
func (r *release) collectorPod(notes string) corev1.PodSpec {
	r.t.Helper()
	switch exec := "kubectl -n " + r.home + " exec "; {
	case strings.Contains(notes, exec+"statefulset/"+collectorName+" -- fabricctl check"):
		return r.statefulSetPod()
	case strings.Contains(notes, exec+"deployment/"+collectorName+" -- fabricctl check"):
		return r.deploymentPod()
	case strings.Contains(notes, exec+"statefulset/"+collectorName+"-collector -- fabricctl check"):
		return r.operatorPod(collectorName)
	}
	require.Contains(r.t, notes, "deployment/"+collectorName+"-postgres-collector -- fabricctl check")
	return r.operatorPod(collectorName + "-postgres")
}

func (r *release) uninstall() {
	r.t.Helper()
	r.helm("uninstall", collectorName)
	for _, resource := range []string{"statefulsets,deployments,daemonsets,services,configmaps,serviceaccounts,roles,rolebindings", "clusterroles,clusterrolebindings,validatingadmissionpolicies"} {
		assert.Empty(r.t, r.objects(resource))
	}
}

func (r *release) addDatabase() {
	r.t.Helper()
	database, err := lab.StartPostgres(r.t.Context())
	require.NoError(r.t, err)
	r.t.Cleanup(database.Close)
	r.kubectl("--namespace", r.home, "create", "secret", "generic", "postgres", "--from-literal=dsn="+database.DSN())
	r.set("postgres: {existingSecret: postgres, name: west}")
}

func (r *release) may(verb, resource, namespace string) bool {
	r.t.Helper()
	review := r.kubectl("auth", "can-i", "--list", "--namespace", namespace, "--as", "system:serviceaccount:"+r.home+":"+collectorName)
	return slices.ContainsFunc(strings.Split(review, "\n"), func(line string) bool {
		return strings.HasPrefix(line, resource+" ") && strings.Contains(line, verb)
	})
}
