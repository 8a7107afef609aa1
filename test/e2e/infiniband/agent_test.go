//go:build infiniband

package infiniband_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// These are the GUIDs of gpu-1's three ports, of a VF of its first, and of gpu-2's port.
const (
	firstGUID, bareGUID, thirdGUID = 0xb83fd20300a1b2c1, 0xb83fd20300a1b2d1, 0xb83fd20300a1b2e1
	vfGUID                         = 0x0211223344556677
	otherGUID                      = 0xb83fd20300b1b2c1
)

const managed, unmanaged = "MF0;leaf-1:MQM9701/U1", "Quantum-2 Mellanox Technologies"

// These are the ports as lab.Holdings gives them.
const (
	firstPort = "gpu-1/ib0 " + managed + ":17"
	barePort  = "gpu-1/mlx5_2 " + unmanaged + "#0x0002c90300bb0002:3"
	thirdPort = "gpu-1/ib3 " + unmanaged + "#0x0002c90300bb0003:3"
	otherPort = "gpu-2/ib0 " + managed + ":18"
	roce      = "gpu-1/rail0 leaf-7:Ethernet1"
)

func fabric() []ibSwitch {
	return []ibSwitch{
		{0x0002c90300bb0001, managed, map[int]uint64{17: firstGUID, 18: otherGUID}},
		{0x0002c90300bb0002, unmanaged, map[int]uint64{3: bareGUID}},
		{0x0002c90300bb0003, unmanaged, map[int]uint64{3: thirdGUID}},
	}
}

// mixedNode has a management port, a RoCE port, three InfiniBand ports and the functions that manage NVLink.
type mixedNode struct {
	*fakesysfs.Tree
	first, third fakesysfs.RDMAPort
	vf, ib3      fakesysfs.Netdev
}

func newMixedNode(t *testing.T) (n mixedNode) {
	t.Helper()
	n.Tree = fakesysfs.New(t)
	n.PCI("0000:01:00.0").Netdev("eno1", labtest.MAC(1)).Link("up")
	n.PCI("0000:10:00.0").RDMA("mlx5_0").Netdev("rail0", labtest.MAC(2)).Link("up")
	first, third := n.PCI("0000:11:00.0"), n.PCI("0000:13:00.0")
	// An IPoIB interface that nobody uses is left down.
	first.Netdev("ib0", fakesysfs.IPoIBAddress(firstGUID)).Link("down")
	n.first, n.third, n.ib3 = first.InfiniBand("mlx5_1", firstGUID), third.InfiniBand("mlx5_3", thirdGUID), third.Netdev("ib3", fakesysfs.IPoIBAddress(thirdGUID))
	n.PCI("0000:12:00.0").InfiniBand("mlx5_2", bareGUID)
	first.VF(0, "0000:11:00.1").InfiniBand("mlx5_4", 0)
	vf := first.VF(1, "0000:11:00.2")
	vf.InfiniBand("mlx5_5", vfGUID)
	n.vf = vf.Netdev("ib5", fakesysfs.IPoIBAddress(vfGUID))
	first.VF(2, "0000:11:00.3")
	for function := range 4 {
		bridge := n.PCI(fmt.Sprint("0000:05:00.", function))
		bridge.Set("device", "0x1021")
		bridge.InfiniBand(fmt.Sprint("mlx5_1", function), 0xcc40f3030027f62e+uint64(function))
	}
	return n
}

// start runs the collector, and the agents of the mixed gpu-1 and of gpu-2, which has one InfiniBand port and a management port.
func (s *scene) start(overrides ...string) mixedNode {
	s.t.Helper()
	s.writeMap(discover(s.t, fabric()...))
	s.addNode("gpu-1", "rail0=leaf-7:Ethernet1, ib0=leaf-1:17, mlx5_2=00:02:c9:03:00:bb:00:02:3")
	s.addNode("gpu-2", "")
	mixed, other := newMixedNode(s.t), fakesysfs.New(s.t)
	other.PCI("0000:01:00.0").Netdev("eno1", labtest.MAC(3)).Link("up")
	port := other.PCI("0000:11:00.0")
	port.InfiniBand("mlx5_0", otherGUID)
	port.Netdev("ib0", fakesysfs.IPoIBAddress(otherGUID))
	s.startAgent("gpu-1", mixed.Tree)
	s.startAgent("gpu-2", other)
	s.StartCollector(append(overrides, "receivers::node_state::ibnetdiscover_file: "+s.mapFile)...)
	s.expect("leaf-1:17")
	s.expect("leaf-1:18")
	return mixed
}

func TestEachWayOfAttachingLeadsToItsSwitchPort(t *testing.T) {
	s := prepare(t)
	require.NoError(t, s.Cluster.InstallNetworkCRD(t.Context()))
	s.Apply(`{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition,
metadata: {name: storage, annotations: {k8s.v1.cni.cncf.io/resourceName: nvidia.com/storage}}}`)
	metrics := s.reserveMetrics()
	node := s.start(gaugesAt(metrics)...)

	s.run("sriov", "gpu-1", withDevice("0000:11:00.1"), asksFor("mellanox.com/ib"))
	s.run("sriov-guid", "gpu-1", withDevice("0000:11:00.3"), func(pod *corev1.Pod) {
		pod.Annotations = map[string]string{"k8s.v1.cni.cncf.io/networks": `[{"name": "a", "namespace": "fabric", "cni-args": {"guid": "02:00:00:00:00:00:00:99"}}]`}
	})
	s.run("ipoib", "gpu-1", withAddress(fakesysfs.IPoIBAddress(firstGUID)))
	node.vf.MoveToPod()
	s.run("host-device-vf", "gpu-1", withAddress(fakesysfs.IPoIBAddress(vfGUID)))
	node.ib3.MoveToPod()
	node.third.MoveToPod()
	s.run("host-device", "gpu-1", withAddress(fakesysfs.IPoIBAddress(thirdGUID)))
	s.runWithClaim("dranet-ipoib", "gpu-2", "pci-0000-11-00-0", fmt.Sprintf(`"networkData": {"interfaceName": "ib0", "hardwareAddress": %q}`, fakesysfs.IPoIBAddress(otherGUID)))
	s.runWithClaim("dranet-bare", "gpu-1", "pci-0000-12-00-0", `"conditions": [{"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]`)
	s.runWithClaim("dranet-silent", "gpu-1", "pci-0000-12-00-0", "")
	s.run("shared", "gpu-2", "", asksFor("rdma/hca_shared_devices_a"))
	s.run("shared-ipoib", "gpu-1", withAddress(fakesysfs.IPoIBAddress(firstGUID)), asksFor("rdma/hca_shared_devices_a"))
	s.run("shared-storage", "gpu-1", fmt.Sprintf(`[{"name": "%s/storage", "interface": "net1", "mac": %q,
"device-info": {"pci": {"pci-address": "0000:10:00.0", "rdma-device": "mlx5_0"}}}]`, s.Namespace, labtest.MAC(2)), asksFor("rdma/hca_shared_devices_a"))
	s.run("host", "gpu-1", "", onHostNetwork)
	s.run("roce", "gpu-1", withAddress(labtest.MAC(2)))

	const unnamedVF, inferred = "gpu-1 " + managed + ":17", " inferred"
	for pod, ports := range map[string][]string{
		"sriov": {unnamedVF}, "sriov-guid": {unnamedVF}, "ipoib": {firstPort}, "host-device-vf": {"gpu-1/ib5 " + managed + ":17"}, "host-device": {thirdPort},
		"dranet-ipoib": {otherPort}, "dranet-bare": {barePort}, "dranet-silent": {barePort}, "shared": {otherPort + inferred},
		"shared-ipoib":   {firstPort, barePort + inferred, thirdPort + inferred},
		"shared-storage": {roce, firstPort + inferred, barePort + inferred, thirdPort + inferred},
		"host":           {firstPort + inferred, barePort + inferred, thirdPort + inferred, roce + inferred},
		"roce":           {roce},
	} {
		for i := range ports {
			ports[i] = pod + " " + ports[i]
		}
		s.expect(pod, ports...)
	}

	for _, name := range []string{
		"0xb83fd20300b1b2c1", "B83FD20300B1B2C1", "b83f:d203:00b1:b2c1", "b8:3f:d2:03:00:b1:b2:c1", "fe80::b83f:d203:b1:b2c1", "gpu-2/mlx5_0:1",
		"leaf-1:18", managed + ":18", "0x0002c90300bb0001:18", "0002:c903:00bb:0001:18", "00:02:c9:03:00:bb:00:01 18",
	} {
		s.expect(name, "dranet-ipoib "+otherPort, "shared "+otherPort+inferred)
	}
	s.expect("0x0200000000000099", "sriov-guid "+unnamedVF)
	s.expect("198.51.100.7", "sriov "+unnamedVF, "sriov-guid "+unnamedVF)
	s.expect(unmanaged+"#0x0002c90300bb0003:3", "host-device "+thirdPort, "host "+thirdPort+inferred, "shared-ipoib "+thirdPort+inferred,
		"shared-storage "+thirdPort+inferred)
	s.expectAnswer(true, []string{"who", unmanaged + ":3"}, "#0x0002c90300bb0002:3$", "#0x0002c90300bb0003:3$")
	s.expectAnswer(true, []string{"who", "b8:3f:d2:03:00:00:00:01"}, "no port or switch with the GUID \"0xb83fd20300000001\"")
	s.expectAnswer(false, []string{"impact", "0x0002c90300bb0003"}, "/host-device ", "/host ")
	// The kernel has no interface for the played rail0, so the agent's LLDP listener finds it taken.
	ports := s.expectAnswer(false, []string{"ports", "gpu-1"}, `^gpu-1\S* +ib0 +mlx5_1 +0xb83fd20300a1b2c1 +up +MF0;leaf-1:MQM9701/U1:17 +leaf-1:17 +- `,
		`^gpu-1\S* +mlx5_2 .* 0x0002c90300bb0002:3 +- `, `^gpu-1\S* +rail0 +mlx5_0 +- +taken`, "is its chip's", "^Ports with a problem: 1 of 5")
	assert.NotContains(t, ports, "mlx5_10")
	assert.Regexp(t, `(?s)infiniband.*0xb83fd20300a1b2c1.*chip port`, s.page("/ports"))
	assert.Regexp(t, `(?s)GUID.*dranet-ipoib`, s.page("/who?name=0xb83fd20300b1b2c1"))

	s.WaitFor(func() error {
		gauges, err := lab.Scrape(t.Context(), "http://"+metrics+"/metrics")
		got := fmt.Sprint(
			gauges.Sum("fabric_node_port_info", "fabric_port_link_layer", "infiniband", "fabric_cable_source", "ibnetdiscover"),
			gauges.Sum("fabric_node_port_info", "fabric_port_link_layer", "ethernet"), gauges.Sum("fabric_node_nic_info", "fabric_nic_guid", "0x0211223344556677"),
			gauges.Sum("fabric_job_port_info", "fabric_job_name", "sriov", "fabric_switch_port", "17", "fabric_port_inferred", "false"),
			gauges.Sum("fabric_job_nic_info", "fabric_job_name", "ipoib", "fabric_nic_guid", "0xb83fd20300a1b2c1", "fabric_nic_rdma_device", "mlx5_1"))
		if want := "4 3 1 1 1"; err == nil && got != want {
			return fmt.Errorf("the gauges count %s, not %s", got, want)
		}
		return err
	})

	s.WaitForNode("gpu-1", cvsim.Interface{Name: "eno1", MAC: labtest.MAC(1)}, cvsim.Interface{Name: "rail0", MAC: labtest.MAC(2)})
	assert.Len(t, s.CloudVision.CallsFor("gpu-1"), 1)
	assert.NotRegexp(t, "(?i)b8:?3f|00:00:10:49|0x02", fmt.Sprint(s.CloudVision.Jobs(), s.CloudVision.Nodes()))
}

func (s *scene) page(path string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.Collector.APIURL()+path, nil)
	require.NoError(s.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return string(body)
}

func TestDiagnoseNamesThePortWhoseLinkWentDown(t *testing.T) {
	s := prepare(t)
	node := s.start()
	s.run("train", "gpu-1", withDevice("0000:11:00.1"))
	s.run("bystander", "gpu-2", "", onHostNetwork)
	s.expect("leaf-1:17", "train gpu-1 "+managed+":17")

	node.first.Down()
	switches := fabric()
	delete(switches[0].ports, 17)
	s.writeMap(append([]byte("ibwarn: [1] mad_rpc: _do_madrpc failed\n"), discover(t, switches...)...))
	s.WaitForLog(`\twarn\t.*ibnetdiscover_file.*"lines": \[1\]`)
	s.expectAnswer(false, []string{"who", "leaf-1:17"}, "last heard "+regexp.QuoteMeta(managed)+":17, and no longer does. Its link is down.", "/train ")
	// The agent may report only a minute after its first report.
	require.Eventually(t, func() bool {
		answer, _ := s.Collector.Fabricctl(t.Context(), "diagnose", "train")
		return regexp.MustCompile(`(?m)^1\. gpu-1/ib0 on `).MatchString(answer)
	}, 90*time.Second, time.Second)
	s.expectAnswer(false, []string{"diagnose", "train"}, `^1\. gpu-1/ib0 on `+regexp.QuoteMeta(managed)+":17$", "The link went down", "is its chip's")
	s.expectAnswer(false, []string{"diagnose", "bystander"}, "^Its port was clean")
	events, err := s.Collector.Events()
	require.NoError(t, err)
	var faults []string
	for _, event := range events {
		if event.Name == "fabric.port.fault" {
			faults = append(faults, event.Body)
		}
	}
	assert.Equal(t, []string{"gpu-1/ib0 on " + managed + ":17: the link went down; held by Job " + s.Namespace + "/train"}, faults)

	s.StopCollector()
	s.StartCollector()
	s.run("next", "gpu-1", withAddress(fakesysfs.IPoIBAddress(firstGUID)))
	s.expect("leaf-1:17", "train gpu-1 "+managed+":17", "next "+firstPort)
}

func TestASwitchIsItsGUID(t *testing.T) {
	s := prepare(t)
	s.start()
	s.run("train", "gpu-2", withAddress(fakesysfs.IPoIBAddress(otherGUID)))
	s.expect("leaf-1:18", "train "+otherPort)
	before := time.Now()

	switches := fabric()
	switches[0].description = "rack-4:top"
	s.writeMap(discover(t, switches...))
	s.expect("rack-4:top:18", "train gpu-2/ib0 rack-4:top:18")
	s.expect("0x0002c90300bb0001:18", "train gpu-2/ib0 rack-4:top:18")
	s.expectAnswer(false, []string{"who", "0x0002c90300bb0001:18", "--at", before.Format(time.RFC3339Nano)}, "/train .*"+regexp.QuoteMeta(managed))
	assert.NotContains(t, s.expectAnswer(false, []string{"job", "train", "--since", "1h"}), "recabled")

	switches[1].ports, switches[2].ports = switches[2].ports, switches[1].ports
	s.writeMap(discover(t, switches...))
	s.expectAnswer(false, []string{"who", "gpu-1/mlx5_2"}, "The plan has 0x0002c90300bb0002:3", "recabled from .*bb0002:3 to .*bb0003:3")
}
