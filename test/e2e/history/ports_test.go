package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// These are in no inventory.
const podMAC, otherPodMAC = "0e:00:00:00:00:01", "0e:00:00:00:00:02"

// runOnDevice is runJob for a pod whose annotation also has the VF's PCI address.
func (s *scene) runOnDevice(name string, on vf, mac string) (*batchv1.Job, *corev1.Pod) {
	s.t.Helper()
	job := s.newJob(name, 1)
	pod := s.AddPod(job, name)
	s.attach(pod, on.node(), fmt.Sprintf(`[{"name": "fabric/rail", "interface": "net1", "mac": %q,
		"device-info": {"type": "pci", "version": "1.1.0", "pci": {"pci-address": %q}}}]`, mac, on.pci()))
	s.startContainers(pod)
	return job, pod
}

func (s *scene) runOnHostNetwork(name, node string) {
	s.t.Helper()
	job := s.newJob(name, 1)
	s.Run(s.AddPod(job, name, func(pod *corev1.Pod) {
		pod.Spec.HostNetwork = true
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
	}), node)
	s.WaitForJob(labtest.ID(job), labtest.Running().OnNodes(node))
}

func TestAVFThatWasInAPodAtTheInstallIsFoundByItsLaterName(t *testing.T) {
	s := prepare(t)
	nics, vfs := inventory(1)
	v := vfs[0]
	// The agent sees only the PCI address of a VF that a pod has.
	nics[0].VFs[0] = lab.NIC{PCIAddress: v.pci()}
	s.SetNodeState(lab.NodeInterfaceState, v.node(), nics...)
	job, pod := s.runOnDevice("train", v, v.mac())
	s.start()
	held := plainMoment()

	s.Succeed(pod)
	s.complete(job)
	s.addFabric(1)
	s.expect(answers{v.name(): nobody()})
	s.waitUntilConfirmed(held)
	for _, name := range []string{v.name(), v.mac(), v.port()} {
		holders := s.who(name, held)
		assert.True(t, holders.Known, name)
		require.Len(t, holders.Holders, 1, name)
		require.Len(t, holders.Holders[0].Holdings, 1, name)
		holding := holders.Holders[0].Holdings[0]
		assert.Equal(t, "train", holders.Holders[0].Name, name)
		assert.Equal(t, v.port(), holding.Switch+":"+holding.SwitchPort, name)
		assert.False(t, holding.Inferred || holding.Approximate, "%s: %+v", name, holding)
	}
}

func TestAVFWithThePodsOwnMACIsTiedByItsPCIAddress(t *testing.T) {
	s := prepare(t)
	vfs := s.startOn(1)
	v := vfs[0]
	s.runOnDevice("train", v, podMAC)
	held := []string{v.heldBy("train")}
	s.expect(answers{v.name(): held, podMAC: held, v.port(): held, vfs[1].name(): nobody(), vfs[2].port(): nobody()})
	s.expectSamePast()
}

func TestAMacvlansMACGivesItsNodesFabricPorts(t *testing.T) {
	s := prepare(t)
	s.startOn(2)
	job := s.newJob("train", 2)
	s.Run(s.AddPod(job, "first"), "gpu-1", podMAC)
	s.Run(s.AddPod(job, "second"), "gpu-2", otherPodMAC)
	portsOf := func(host int) []string {
		return []string{vf{host: host, rail: 0}.inferredForTrain(), vf{host: host, rail: 1}.inferredForTrain()}
	}
	s.expect(answers{podMAC: portsOf(1), otherPodMAC: portsOf(2), "leaf-0:Ethernet1": portsOf(1)[:1], "oob:Ethernet1": nobody()})
	s.expectSamePast()
}

func TestANodeThatIsGoneForAWhileKeepsItsHolders(t *testing.T) {
	s := prepare(t)
	node := s.CreateNode("gpu-1")
	nics, vfs := inventory(1)
	v := vfs[0]
	s.SetNodeState(lab.NodeInterfaceState, node, nics...)
	s.start()
	s.Run(s.AddPod(s.newJob("train", 1), "train"), node, v.mac())
	held := []string{fmt.Sprintf("train %s/%s %s", node, v.nic(), v.port())}
	want := answers{v.port(): held, node + "/" + v.nic(): held}
	s.expect(want)

	s.DeleteNode(node)
	s.DeleteNodeState(lab.NodeInterfaceState, node)
	s.WaitForNode(node)
	s.expectInDoubt(want)
	assert.False(t, s.who(vfs[2].port(), time.Time{}).Known, "it takes an inventory to say that nobody held a port")

	s.CreateNode("gpu-1")
	s.SetNodeState(lab.NodeInterfaceState, node, nics...)
	s.expect(want)
	s.expectSamePast()
}

func TestAnAnnotatedPortNeedsNoRDMADevice(t *testing.T) {
	s := prepare(t)
	node := s.CreateNode("gpu-1")
	_, err := s.Cluster.Client.CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"fabric-jobs/cabling": "rail1=leaf-1:Ethernet1"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	nics, _ := inventory(1)
	nics[1].RDMADevice, nics[1].VFs, nics[1].LLDP = "", nil, nil
	s.SetNodeState(lab.NodeInterfaceState, node, nics...)
	s.start()
	s.runOnHostNetwork("train", node)
	s.expect(answers{"leaf-1:Ethernet1": {"train " + node + "/rail1 leaf-1:Ethernet1 inferred"}, "oob:Ethernet1": nobody()})
	s.expectSamePast()
}

func TestPortsGetTheirRolesWhenAnRDMADriverLoadsLate(t *testing.T) {
	s := prepare(t)
	loadDriverOf := func(loaded int) {
		nics, _ := inventory(1)
		for rail := range rails {
			nics[rail].VFs = nil
			if rail >= loaded {
				nics[rail].RDMADevice = ""
			}
		}
		s.SetNodeState(lab.NodeInterfaceState, "gpu-1", nics...)
	}
	first, second := vf{host: 1, rail: 0}, vf{host: 1, rail: 1}
	loadDriverOf(0)
	s.start()
	s.waitForFabric([]vf{first, second})
	s.runOnHostNetwork("train", "gpu-1")

	loadDriverOf(1)
	s.expect(answers{first.port(): {first.inferredForTrain()}, "oob:Ethernet1": nobody()})
	loadDriverOf(2)
	s.expect(answers{"gpu-1": {first.inferredForTrain(), second.inferredForTrain()}})
	s.expectSamePast()
	assert.Len(t, s.CloudVision.CallsFor("gpu-1"), 1, "a port's role is no news to CloudVision")
}
