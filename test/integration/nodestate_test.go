package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/gaugetest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/nodetest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// nodeReceiver is a node_state receiver in a logs pipeline, with all that it has said.
type nodeReceiver struct {
	sink      consumertest.LogsSink
	logs      *observer.ObservedLogs
	telemetry *componenttest.Telemetry
}

func startNodeReceiver(t *testing.T, kubeconfig string, config map[string]any) *nodeReceiver {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r, factory := &nodeReceiver{logs: logs, telemetry: componenttest.NewTelemetry()}, nodestatereceiver.NewFactory()
	settings := newSettings(factory, r.telemetry)
	settings.Logger = zap.New(core)
	created, err := factory.CreateLogs(t.Context(), settings, configure(t, factory, kubeconfig, config), &r.sink)
	require.NoError(t, err)
	start(t, created)
	return r
}

// await gives the first observation that has the summary.
func (r *nodeReceiver) await(t *testing.T, want string) (found record.Observation) {
	t.Helper()
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		var got []string
		for _, found = range observationsIn(t, &r.sink) {
			if got = append(got, nodetest.Summary(found)); nodetest.Summary(found) == want {
				return nil
			}
		}
		return fmt.Errorf("no %q in %q", want, got)
	}))
	return found
}

func (r *nodeReceiver) awaitLog(t *testing.T, snippet string) {
	t.Helper()
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		if r.logs.FilterMessageSnippet(snippet).Len() == 0 {
			return fmt.Errorf("no %q in %v", snippet, r.logs.All())
		}
		return nil
	}))
}

func (r *nodeReceiver) counter(t *testing.T, name string) metricdata.DataPoint[int64] {
	t.Helper()
	metric, err := r.telemetry.GetMetric(name)
	require.NoError(t, err)
	return metric.Data.(metricdata.Sum[int64]).DataPoints[0]
}

func TestNodeStateWithAPIServer(t *testing.T) {
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	cluster, err := lab.StartCluster(t.Context(), lab.ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	namespace, err := cluster.CreateNamespace(t.Context(), "operator")
	require.NoError(t, err)
	discoveryKind := record.Kind{Group: "cloudvision.arista.io", Name: "NodeInterfaceState"}
	rail0 := []lab.NIC{{Name: "rail0", MAC: "02:00:00:00:00:01"}}

	t.Run("a late CRD, and then a node's whole life", func(t *testing.T) {
		ctx := t.Context()
		require.NoError(t, cluster.CreateNode(ctx, "gpu-1"))
		r := startNodeReceiver(t, cluster.Kubeconfig, map[string]any{})
		r.await(t, "nodes: gpu-1")
		r.awaitLog(t, "CRD of this source is not installed")

		require.NoError(t, cluster.InstallNodeStateCRD(ctx, lab.NodeInterfaceState))
		require.NoError(t, cluster.SetNodeState(ctx, lab.NodeInterfaceState, namespace, "gpu-1", rail0))
		assert.Equal(t, discoveryKind, r.await(t, "gpu-1: "+namespace+"/rail0").Node.Kind)
		assert.Equal(t, record.Scope{Kinds: []record.Kind{discoveryKind}}, r.await(t, "node_states: gpu-1").Marker.Scope)

		require.NoError(t, cluster.DeleteNodeState(ctx, lab.NodeInterfaceState, namespace, "gpu-1"))
		r.await(t, "gpu-1: StateGone")
		require.NoError(t, cluster.Client.CoreV1().Nodes().Delete(ctx, "gpu-1", metav1.DeleteOptions{}))
		r.await(t, "gpu-1: StateGone NodeGone")
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("not installed").Len())
		assert.GreaterOrEqual(t, r.counter(t, "otelcol_receiver_accepted_log_records").Value, int64(4))
	})

	t.Run("in a metrics pipeline alone, a series ends with its state object", func(t *testing.T) {
		ctx := t.Context()
		factory := nodestatereceiver.NewFactory()
		config := configure(t, factory, cluster.Kubeconfig, map[string]any{"collection_interval": "50ms", "initial_delay": "0s"})
		var sink consumertest.MetricsSink
		r, err := factory.CreateMetrics(ctx, newSettings(factory, componenttest.NewTelemetry()), config, &sink)
		require.NoError(t, err)
		require.NoError(t, cluster.InstallNodeStateCRD(ctx, lab.NodeInterfaceState))
		start(t, r)
		awaitSeries := func(value string) {
			want, got := []string{"fabric.nic.mac=02:00:00:00:00:01 fabric.nic.name=rail0 k8s.node.name=gpu-3 " + value}, []string(nil)
			require.NoError(t, lab.WaitFor(ctx, func(context.Context) error {
				for _, scrape := range sink.AllMetrics() {
					if got = gaugetest.Lines(scrape, "fabric.node.nic.info"); slices.Equal(want, got) {
						return nil
					}
				}
				return fmt.Errorf("the last scrape has %q, not %q", got, want)
			}))
		}

		require.NoError(t, cluster.SetNodeState(ctx, lab.NodeInterfaceState, namespace, "gpu-3", rail0))
		awaitSeries("1")
		require.NoError(t, cluster.DeleteNodeState(ctx, lab.NodeInterfaceState, namespace, "gpu-3"))
		awaitSeries("ended")
	})

	t.Run("the operator's other API group, with a Role only", func(t *testing.T) {
		ctx := t.Context()
		kind := schema.GroupVersionKind{Group: "sriovnetwork.k8s.cni.cncf.io", Version: "v1", Kind: "SriovNetworkNodeState"}
		require.NoError(t, cluster.InstallSchemalessCRD(ctx, kind))
		objects, err := cluster.Apply(ctx, namespace, `
{apiVersion: sriovnetwork.k8s.cni.cncf.io/v1, kind: SriovNetworkNodeState, metadata: {name: gpu-2}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [sriovnetwork.k8s.cni.cncf.io], resources: [sriovnetworknodestates], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader}]
`)
		require.NoError(t, err)
		require.NoError(t, cluster.SetStatus(ctx, objects[0], map[string]any{"interfaces": rail0}))
		kubeconfig, err := cluster.ServiceAccountKubeconfig(ctx, namespace, "reader", nil)
		require.NoError(t, err)

		r := startNodeReceiver(t, kubeconfig, map[string]any{"source": "sriov_operator", "namespaces": []any{namespace}})
		r.awaitLog(t, "Forbidden")
		// No such Node exists, but this account cannot know.
		r.await(t, "gpu-2: "+namespace+"/rail0")
		assert.Equal(t, record.Scope{Kinds: []record.Kind{{Group: kind.Group, Name: kind.Kind}}, Namespaces: []string{namespace}},
			r.await(t, "node_states: gpu-2").Marker.Scope)
		assert.Positive(t, r.counter(t, "otelcol_receiver_node_state_watch_errors").Value)
	})
}
