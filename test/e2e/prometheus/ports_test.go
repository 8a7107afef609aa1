//go:build prometheus

package prometheus_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func onHostNetwork(pod *corev1.Pod) {
	pod.Spec.HostNetwork = true
	pod.Spec.Volumes = []corev1.Volume{{Name: "rdma", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev/infiniband"}}}}
}

func formerCollector(t *testing.T, env *labtest.Env, series string) target {
	t.Helper()
	return collectorPod(t, env, "former", serve(t, "", "", func(w io.Writer) { _, _ = io.WriteString(w, series) }).Targets[0])
}

func TestEachKindOfAttachmentLeadsToItsPorts(t *testing.T) {
	s := &scene{Env: suite.Prepare(t), t: t}
	mac := labtest.MAC
	junos := lab.Heard("qfx", "xe-0/0/13.0")
	junos.ManagementAddress = "2001:db8::8"
	s.SetNodeState(lab.NodeInterfaceState, "gpu-3",
		lab.NIC{Name: "eno1", MAC: mac(30), PCIAddress: "0000:01:00.0", LLDP: lab.Heard("mgmt", "ge1")},
		lab.NIC{Name: "rail0", MAC: mac(31), PCIAddress: pfPCI, RDMADevice: "mlx5_0", LLDP: lab.Heard("leaf-7.example.com", "Ethernet12/1"), VFs: []lab.NIC{
			{Name: "vf0", MAC: mac(32), PCIAddress: passedPCI, RDMADevice: "mlx5_2"}, {PCIAddress: otherPCI},
		}},
		lab.NIC{Name: "rail1", MAC: mac(33), PCIAddress: "0000:5e:00.0", RDMADevice: "mlx5_1", LLDP: junos})
	s.SetNodeState(lab.NodeInterfaceState, "gpu-4",
		lab.NIC{Name: "ens1", MAC: mac(40), PCIAddress: pfPCI, Bond: "bond0"}, lab.NIC{Name: "ens2", MAC: mac(41), PCIAddress: otherPCI, Bond: "bond0"},
		lab.NIC{Name: "bond0", MAC: mac(40)},
		lab.NIC{Name: "rail0", MAC: mac(42), RDMADevice: "mlx5_0", LLDP: lab.Heard("leaf-1.pod1", "swp1")},
		lab.NIC{Name: "rail9", MAC: mac(43), RDMADevice: "mlx5_9", LLDP: lab.Heard("leaf-1.pod2", "swp1")})
	s.SetNodeState(lab.NodeInterfaceState, "gpu-5",
		lab.NIC{Name: "eno1", MAC: mac(50), Bond: "bond0"}, lab.NIC{Name: "bond0", MAC: mac(51)}, lab.NIC{Name: "rail0", MAC: mac(52), RDMADevice: "mlx5_0"})
	s.Apply(`{apiVersion: v1, kind: Node, metadata: {name: gpu-3, annotations: {fabric-jobs/cabling: "rail0=leaf-7:Et12/1, rail1=qfx:xe-0/0/14"}}}`)
	s.Apply(`{apiVersion: v1, kind: Node, metadata: {name: gpu-4, annotations: {fabric-jobs/cabling: "ens1=leaf-7:Ethernet13/1, ens2=leaf-8:swp2"}}}`)

	llama := s.addPod("llama")
	s.Run(llama, "gpu-3", mac(32), mac(33))
	byAddress := s.addPod("by-address")
	require.NoError(t, s.Cluster.Kubelet().Bind(t.Context(), byAddress, "gpu-3"))
	require.NoError(t, s.Cluster.Kubelet().Attach(t.Context(), byAddress,
		fmt.Sprintf(`[{"name": "rail", "interface": "net1", "mac": %q, "device-info": {"pci": {"pci-address": %q}}}]`, mac(90), otherPCI)))
	require.NoError(t, s.Cluster.Kubelet().Start(t.Context(), byAddress))
	s.Run(s.addPod("macvlan"), "gpu-3", mac(91), mac(92))
	require.NoError(t, s.Cluster.InstallNetworkCRD(t.Context()))
	s.Apply(`{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: tagged}, spec: {config: '{"type": "macvlan", "master": "rail1.100"}'}}`)
	onMaster := s.addPod("on-master")
	require.NoError(t, s.Cluster.Kubelet().Bind(t.Context(), onMaster, "gpu-3"))
	require.NoError(t, s.Cluster.Kubelet().Attach(t.Context(), onMaster, fmt.Sprintf(`[{"name": "tagged", "interface": "net1", "mac": %q}]`, mac(93))))
	require.NoError(t, s.Cluster.Kubelet().Start(t.Context(), onMaster))
	s.Run(s.addPod("host", onHostNetwork), "gpu-3")
	s.Run(s.addPod("ipvlan"), "gpu-4", mac(40))
	s.Run(s.addPod("on-management"), "gpu-5", mac(51))

	require.NoError(t, s.Cluster.SetPortHealth(t.Context(), s.Namespace, "gpu-3", lab.FlapReport("rail0", "rail1")))

	address := startExample(t, s.Env)
	s.server = startPrometheus(t, suite.Checkout(t), []target{
		collectorPod(t, s.Env, "old", address), collectorPod(t, s.Env, "new", address),
		serve(t, "node-exporter", "gpu-3", func(w io.Writer) {
			writeNetdev(w, "rail0", 25)
			writeEthtool(w, "rail0", 25)
			writeRDMA(w, "mlx5_0", 1)
			writeRDMA(w, "mlx5_2", 2)
			writeRDMA(w, "mlx5_1", 5) // Its interface is in llama's pod.
		}),
		// A collector that is being replaced knows a port and a VF by other names.
		formerCollector(t, s.Env, `fabric_node_port_info{k8s_node_name="gpu-5",fabric_nic_name="rail7",fabric_port_index="1"} 1
fabric_node_nic_info{k8s_node_name="gpu-3",fabric_nic_name="vf1",fabric_nic_parent="rail0",fabric_nic_pci_address="`+otherPCI+`"} 1
fabric_node_nic_info{k8s_node_name="gpu-3",fabric_nic_parent="rail0",fabric_nic_pci_address="`+otherPCI+`"} 1
fabric_node_nic_info{k8s_node_name="gpu-3",fabric_nic_parent="rail0",fabric_nic_pci_address="`+passedPCI+`"} 1
`),
		serve(t, "node-exporter", "gpu-4", func(w io.Writer) { writeNetdev(w, "ens2", 1) }),
	},
		operatorsMonitor(t, "gpu-3", func(w io.Writer) { writeVF(w, 1, otherPCI, 4) }),
		switchExporter(t, "gnmic", func(w io.Writer) {
			writeGNMIC(w, "leaf-7:6030", "Ethernet12/1", 2)
			writeGNMIC(w, "leaf-1.pod2:6030", "swp1", 7)
			writeGNMIC(w, "leaf-70:6030", "Ethernet12/1", 50)
			writeGNMIC(w, "[2001:db8::8]:32767", "xe-0/0/13", 3)
		}),
		switchExporter(t, "leaf-8.example.com", func(w io.Writer) { writeSNMP(w, "swp2", 4) }),
		switchExporter(t, "leaf-7", func(w io.Writer) { writeSNMP(w, "Ethernet12/1", 2) }))

	queries := docQueries(t, "docs/switch-ports.md", s.Namespace)
	ranked := func(rule string) string { return strings.Replace(queries[ranking], "drops:rate2m", rule, 1) }
	var at time.Time
	s.WaitFor(func() error {
		time.Sleep(250 * time.Millisecond)
		at = time.Now().Add(-3 * time.Second)
		for expr, want := range map[string]map[string]float64{
			ranked("drops:rate2m"):                    {"rail0": 25 * (receiveDrops + transmitDrops + phyDiscards)},
			ranked("pause_frames:rate2m"):             {"rail0": 25 * pauseFrames},
			ranked("congestion_notifications:rate2m"): {"rail0": 3 * notifications, "rail1": 5 * notifications},
			ranked("rdma_retransmits:rate2m"):         {"rail0": 3 * retransmits, "rail1": 5 * retransmits},
			ranked("switch_errors:rate2m"):            {"rail0": 2 * switchErrors, "rail1": 3 * switchErrors},
			"fabric_port:switch_drops:rate2m":         {"rail0": 2 * switchDrops, "rail1": 3 * switchDrops, "ens2": 4 * switchDrops, "rail9": 7 * switchDrops},
		} {
			if diff := cmp.Diff(want, s.values(expr, "device", at), cmpopts.EquateApprox(0.03, 0)); diff != "" {
				return fmt.Errorf("%s (-want +got):\n%s", expr, diff)
			}
		}
		return nil
	})
	// The counters' past is shorter than this rule's window, so only the ratio is known.
	flaps := s.values(ranked("link_flaps:increase15m"), "device", at)
	assert.InEpsilon(t, 25.0/2/5, flaps["rail0"]/flaps["rail1"], 0.03)
	assert.InEpsilon(t, 500, s.values("fabric_job:port_drops:rate2m", "fabric_job_name", at)["by-address"], 0.03)
	assert.InEpsilon(t, 4*receiveBytes, s.values("fabric_job:receive_bytes:rate2m", "fabric_job_name", at)["by-address"], 0.03)

	assert.ElementsMatch(t, []string{
		"llama rail0 false", "llama rail1 false", "by-address rail0 false", "on-master rail1 false",
		"macvlan rail0 true", "macvlan rail1 true", "host rail0 true", "host rail1 true", "ipvlan ens1 false", "ipvlan ens2 false", "on-management eno1 false",
	}, s.answers("fabric_job:port:info", at, "fabric_job_name", "device", "inferred"))
	onRail0 := []string{"llama false", "by-address false", "macvlan true", "host true"}
	assert.ElementsMatch(t, onRail0, s.answers(queries[jobsOnThePort], at, "fabric_job_name", "inferred"))
	byMAC := strings.NewReplacer(docsTime, fmt.Sprint(at.Unix()), passedMAC, mac(31)).Replace(docQueries(t, "docs/prometheus.md", s.Namespace)[1])
	assert.ElementsMatch(t, onRail0, s.answers(byMAC, at, "fabric_job_name", "inferred"), "the port's own MAC")
	assert.ElementsMatch(t, []string{
		"by-address leaf-7", "macvlan leaf-7", "host leaf-7", "ipvlan leaf-7", "macvlan qfx", "host qfx", "on-master qfx",
	}, s.answers(queries[jobsOnTheLeaf], at, "fabric_job_name", "switch"))
	assert.Equal(t, []string{"gpu-3 rail1 xe-0/0/13.0 qfx:xe-0/0/14"},
		s.answers(queries[notAsPlanned], at, "k8s_node_name", "fabric_nic_name", "fabric_switch_port", "fabric_cable_planned"))

	assert.Equal(t, []string{"gpu-3 rail0 leaf-7.example.com Ethernet12/1 link_down"}, s.answers(`ALERTS{alertname="FabricPortFault", alertstate="firing"}`, at,
		"k8s_node_name", "fabric_nic_name", "fabric_switch_name", "fabric_switch_port", "fabric_fault_kind"))

	s.Succeed(llama)
	s.WaitFor(func() error {
		if jobs := s.answers(queries[jobsOnThePort], time.Now(), "fabric_job_name"); len(jobs) != 3 {
			return fmt.Errorf("the port has %q", jobs)
		}
		return nil
	})
	then := strings.Replace(queries[portsOfTheJob], docsTime, fmt.Sprint(at.Unix()), 1)
	assert.ElementsMatch(t, []string{"leaf-7.example.com Ethernet12/1", "qfx xe-0/0/13.0"}, s.answers(then, time.Now(), "fabric_switch_name", "fabric_switch_port"))
	s.checkRulesAreHealthy()
}
