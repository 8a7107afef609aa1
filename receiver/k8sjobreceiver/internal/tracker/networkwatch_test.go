package tracker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

func TestANetworksResourceAppliesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(s *Settings) { s.RDMAResources = pods.NewResources([]string{"rdma/*"}) })
		networks := watch[*unstructured.Unstructured, nics.Definition]{r.tracker.NetworkHandler("")}
		network := func(resourceName string) *unstructured.Unstructured {
			return r.object("rail", "", "metadata: {annotations: {k8s.v1.cni.cncf.io/resourceName: "+resourceName+"}}")
		}
		networks.list(network("example.com/storage"))
		r.listNothing()
		r.jobs.put(r.object("job", "", ""))
		status := `[{"name":"ml/rail","mac":"02:00:00:00:00:01","device-info":{"type":"pci","pci":{"pci-address":"0000:3b:00.2"}}}]`
		r.pods.put(newPod("p", "job", running, runsSince(0), withStatus(status), func(pod *corev1.Pod) {
			pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"rdma/rail": resource.MustParse("1")}}}}
		}))
		r.sights(2, "job/p 0- [1 ?extra_rdma]@0")

		networks.put(network("rdma/rail"))
		r.sights(4, "job/p 0- [1]@2")

		networks.list(network("rdma/rail"))
		time.Sleep(time.Second)
		r.mu.Lock()
		assert.Empty(t, r.accepted, "a list that changes nothing sends nothing")
		r.mu.Unlock()

		networks.remove(network("rdma/rail"))
		r.sights(6, "job/p 0- [1 ?extra_rdma]@5")

		networks.list(network("rdma/rail"))
		r.sights(8, "job/p 0- [1]@6")
	})
}
