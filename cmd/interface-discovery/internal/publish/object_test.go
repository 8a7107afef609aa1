package publish

import (
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// typedCRD, like that of cloudvision-job-kubernetes, gives each field a type and drops all others.
const typedCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodeinterfacestates.cloudvision.arista.io}
spec:
  group: cloudvision.arista.io
  scope: Namespaced
  names: {kind: NodeInterfaceState, plural: nodeinterfacestates}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties:
                syncStatus: &text {type: string}
                interfaces:
                  type: array
                  items:
                    type: object
                    properties:
                      <<: &nic {name: *text, mac: *text, ip: *text, pciAddress: *text, rdmaDevice: *text}
                      totalvfs: {type: integer}
                      numVfs: {type: integer}
                      Vfs: {type: array, items: {type: object, properties: *nic}}
`

// spy notes the requests that change something.
type spy struct {
	next   http.RoundTripper
	writes []string
	// beforeWrite runs once, between a read and the write that follows it.
	beforeWrite func()
}

func (s *spy) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		s.writes = append(s.writes, request.Method+" "+path.Base(request.URL.Path))
		if meddle := s.beforeWrite; meddle != nil {
			s.beforeWrite = nil
			meddle()
		}
	}
	return s.next.RoundTrip(request)
}

func TestObject(t *testing.T) {
	const namespace = metav1.NamespaceDefault
	ctx := t.Context()
	cluster, err := lab.StartCluster(ctx, lab.ClusterOptions{})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)

	open := func(t *testing.T, node string) (*Object, *spy) {
		spy, config := &spy{}, rest.CopyConfig(cluster.Config)
		config.WarningHandlerWithContext = rest.NoWarnings{}
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			spy.next = next
			return spy
		})
		client, err := dynamic.NewForConfig(config)
		require.NoError(t, err)
		return NewObject(client, namespace, node, quiet), spy
	}
	openWithNode := func(t *testing.T, node string) (*Object, *spy) {
		require.NoError(t, cluster.CreateNode(ctx, node))
		return open(t, node)
	}
	requireStored := func(t *testing.T, object *Object, want []interfacestate.Interface) {
		got, err := object.Read(ctx)
		require.NoError(t, err)
		require.Equal(t, want, got)
		stored, err := object.get(ctx)
		require.NoError(t, err)
		node, err := cluster.Client.CoreV1().Nodes().Get(ctx, object.name, metav1.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}, stored.GetOwnerReferences())
	}

	early, _ := openWithNode(t, "early")
	require.ErrorContains(t, early.Write(ctx, named("rail0")), "the CRD nodeinterfacestates.cloudvision.arista.io")
	_, err = cluster.Apply(ctx, "", typedCRD)
	require.NoError(t, err)

	t.Run("is created, left alone across a restart, and made again if deleted", func(t *testing.T) {
		nic := interfacestate.NIC{Name: "rail0", MAC: "02:00:00:00:00:01", IP: "192.0.2.1", PCIAddress: "0000:3b:00.0", RDMADevice: "mlx5_0"}
		full := []interfacestate.Interface{{NIC: nic, TotalVFs: 8, NumVFs: 1, VFs: []interfacestate.NIC{nic}}}
		object, spy := openWithNode(t, "plain")
		require.NoError(t, object.Write(ctx, full))
		require.NoError(t, object.Write(ctx, full))
		requireStored(t, object, full)
		assert.Equal(t, []string{"POST nodeinterfacestates", "PUT status"}, spy.writes)

		object, spy = open(t, "plain")
		require.NoError(t, object.Write(ctx, full))
		assert.Empty(t, spy.writes)

		require.NoError(t, cluster.DeleteNodeState(ctx, lab.NodeInterfaceState, namespace, "plain"))
		require.NoError(t, object.Write(ctx, full))
		requireStored(t, object, full)
		require.NoError(t, object.Write(ctx, nil))
		requireStored(t, object, []interfacestate.Interface{})
	})

	t.Run("is not written again for a field that the CRD drops", func(t *testing.T) {
		dualStack := named("rail0")
		dualStack[0].IPs = []string{"2001:db8::1"}
		object, spy := openWithNode(t, "pruned")
		require.NoError(t, object.Write(ctx, dualStack))
		require.NoError(t, object.Write(ctx, dualStack))
		requireStored(t, object, named("rail0"))
		assert.Len(t, spy.writes, 2)
	})

	t.Run("is read afresh after a conflict", func(t *testing.T) {
		object, spy := openWithNode(t, "contested")
		require.NoError(t, object.Write(ctx, named("rail0")))
		spy.beforeWrite = func() {
			assert.NoError(t, cluster.SetNodeState(ctx, lab.NodeInterfaceState, namespace, "contested", named("theirs")))
		}
		err := object.Write(ctx, named("rail1"))
		require.True(t, apierrors.IsConflict(err), err)
		require.NoError(t, object.Write(ctx, named("rail1")))
		requireStored(t, object, named("rail1"))
	})

	t.Run("is adopted from another agent, and from an earlier Node", func(t *testing.T) {
		require.NoError(t, cluster.SetNodeState(ctx, lab.NodeInterfaceState, namespace, "adopted", named("rail0")))
		for range 2 {
			object, spy := openWithNode(t, "adopted")
			require.NoError(t, object.Write(ctx, named("rail0")))
			requireStored(t, object, named("rail0"))
			assert.Equal(t, []string{"PUT adopted"}, spy.writes)
			require.NoError(t, cluster.Client.CoreV1().Nodes().Delete(ctx, "adopted", metav1.DeleteOptions{}))
		}
	})

	t.Run("is not created without its Node", func(t *testing.T) {
		object, spy := open(t, "absent")
		require.ErrorContains(t, object.Write(ctx, named("rail0")), `nodes "absent" not found`)
		assert.Empty(t, spy.writes)
	})
}
