package lab

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const podReader = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader}]
`

func TestCluster(t *testing.T) {
	ctx := t.Context()
	cluster, err := StartCluster(ctx, ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	namespace, err := cluster.CreateNamespace(ctx, "lab")
	require.NoError(t, err)

	t.Run("a service account has only the rights that it is given", func(t *testing.T) {
		kubeconfig, err := cluster.ServiceAccountKubeconfig(ctx, namespace, "reader", nil)
		require.NoError(t, err)
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		require.NoError(t, err)
		listPods := func(ctx context.Context) error {
			_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
			return err
		}
		err = listPods(ctx)
		require.True(t, apierrors.IsForbidden(err), "got %v", err)
		_, err = cluster.Apply(ctx, namespace, podReader)
		require.NoError(t, err)
		require.NoError(t, WaitFor(ctx, listPods))
	})

	t.Run("an unknown field is refused", func(t *testing.T) {
		_, err := cluster.Apply(ctx, namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, dta: {}}")
		assert.ErrorContains(t, err, "dta")
	})

	t.Run("an object of any kind outlasts the API server", func(t *testing.T) {
		kind := schema.GroupVersionKind{Group: "example.k8s.io", Version: "v2beta1", Kind: "Training"}
		require.NoError(t, cluster.InstallSchemalessCRD(ctx, kind))
		objects, err := cluster.Apply(ctx, namespace, "{apiVersion: example.k8s.io/v2beta1, kind: Training, metadata: {name: llama}, spec: {size: 3}}")
		require.NoError(t, err)
		require.NoError(t, cluster.SetStatus(ctx, objects[0], map[string]any{"phase": "Done"}))
		trainings, err := cluster.Resource(kind, namespace)
		require.NoError(t, err)

		cluster.StopAPIServer()
		_, err = trainings.Get(ctx, "llama", metav1.GetOptions{})
		require.Error(t, err)
		require.NoError(t, cluster.StartAPIServer(ctx))
		training, err := trainings.Get(ctx, "llama", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"phase": "Done"}, training.Object["status"])
	})
}

func TestFailedStartSaysWhy(t *testing.T) {
	_, err := StartCluster(t.Context(), ClusterOptions{EtcdFlags: []string{"--heartbeat-interval=0"}})
	assert.ErrorContains(t, err, "etcd ended with exit status")
	assert.ErrorContains(t, err, "heartbeat-interval")
}
