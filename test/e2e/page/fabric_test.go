//go:build browser

package page_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const rails = 8

// fabric is a running collector, and nodes that are numbered from 1. Each unit of nodes has a leaf for each rail.
type fabric struct {
	*labtest.Env
	t   *testing.T
	api client.Client
}

func nodeName(node int) string { return fmt.Sprintf("gpu-%03d", node) }

func portMAC(node, rail int) string { return labtest.MAC(node<<8 | rail) }

func vfMAC(node, rail int) string { return labtest.MAC(node<<8 | 0x10 | rail) }

// vfMACs gives those of a node's first n rails.
func vfMACs(node, n int) (macs []string) {
	for rail := range n {
		macs = append(macs, vfMAC(node, rail))
	}
	return macs
}

// startFabric returns once the history has every node. The collector also watches the given namespaces, which it makes.
func startFabric(t *testing.T, nodes, nodesInAUnit int, namespaces ...string) *fabric {
	t.Helper()
	env := suite.Prepare(t)
	f := &fabric{Env: env, t: t, api: client.Client{Server: env.Collector.APIURL()}}
	for _, name := range namespaces {
		f.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
	}
	f.inParallel(nodes, func(i int) error { return f.setNICs(i+1, railsOf(i+1, nodesInAUnit)) })
	f.Collector.Options.Namespaces = append(f.Collector.Options.Namespaces, namespaces...)
	f.Collector.Options.NoEvents = true
	f.StartCollector("receivers::k8s_job::labels: [team]")
	for node := range nodes {
		f.waitForNode(node + 1)
	}
	return f
}

func railsOf(node, nodesInAUnit int) (nics []lab.NIC) {
	for rail := range rails {
		nics = append(nics, lab.NIC{
			Name: fmt.Sprint("rail", rail), MAC: portMAC(node, rail), RDMADevice: fmt.Sprint("mlx5_", rail), Link: "up",
			LLDP: lab.Heard(fmt.Sprintf("leaf-%d.dc1", (node-1)/nodesInAUnit*rails+rail+1), fmt.Sprintf("Ethernet%d/1", (node-1)%nodesInAUnit+1)),
			VFs:  []lab.NIC{{Name: fmt.Sprintf("rail%dv0", rail), MAC: vfMAC(node, rail)}},
		})
	}
	return nics
}

func (f *fabric) setNICs(node int, nics []lab.NIC) error {
	return f.Cluster.SetNodeState(f.t.Context(), lab.NodeInterfaceState, f.Namespace, nodeName(node), nics)
}

func (f *fabric) waitForNode(node int) {
	f.t.Helper()
	f.WaitFor(func() error {
		_, err := f.api.Who(f.t.Context(), fabricapi.Query{Name: nodeName(node)})
		return err
	})
}

func (f *fabric) inParallel(n int, do func(i int) error) {
	f.t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	require.NoError(f.t, group.Wait())
}

// runPod makes a pod that is already bound and attached, which halves the writes for a large job. Any goroutine may call it.
func (f *fabric) runPod(owner labtest.Object, name string, node int, macs ...string) (*corev1.Pod, error) {
	pod := lab.NewPod(name, owner, owner.GroupVersionKind())
	pod.Spec.NodeName = nodeName(node)
	pod.Annotations = map[string]string{"k8s.v1.cni.cncf.io/network-status": lab.NetworkStatus(macs...)}
	if _, err := f.Cluster.Client.CoreV1().Pods(pod.Namespace).Create(f.t.Context(), pod, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return pod, f.Cluster.Kubelet().Start(f.t.Context(), pod)
}

// addPod runs a job's only pod on a node.
func (f *fabric) addPod(owner labtest.Object, node int, macs ...string) *corev1.Pod {
	f.t.Helper()
	pod, err := f.runPod(owner, fmt.Sprint(owner.GetName(), "-", node), node, macs...)
	require.NoError(f.t, err)
	return pod
}

// waitForNICs waits until the history says that a job runs with that many NICs.
func (f *fabric) waitForNICs(job labtest.Object, want int) {
	f.t.Helper()
	f.WaitFor(func() error {
		got, err := f.api.Job(f.t.Context(), fabricapi.Query{Name: labtest.ID(job)})
		if err == nil && (!got.Running || !got.Known || got.Run.NICs != want) {
			return fmt.Errorf("the history has %+v at %+v, not a running job with %d NICs", got.Run, got.Moment, want)
		}
		return err
	})
}
