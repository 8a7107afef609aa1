package e2e_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestInventoryIsAddedReorderedChangedAndRemoved(t *testing.T) {
	t.Parallel()
	for _, kind := range []lab.NodeStateKind{lab.NodeInterfaceState, lab.SriovNetworkNodeState} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			env := suite.Prepare(t)
			require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), kind))
			env.StartCollector("receivers::node_state::source: " + string(kind))
			node := env.CreateNode("gpu-1")
			vf := lab.NIC{Name: "ens1v0", MAC: macC, PCIAddress: "0000:17:00.2"}
			first := lab.NIC{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0", VFs: []lab.NIC{vf}}
			second := lab.NIC{Name: "ens2", MAC: macB, PCIAddress: "0000:18:00.0"}
			want := []cvsim.Interface{{Name: "ens1", MAC: macA}, {Name: "ens1v0", MAC: macC}, {Name: "ens2", MAC: macB}}

			env.SetNodeState(kind, node, first, second)
			held := env.WaitForNode(node, want...)
			assert.Equal(t, node, held.Hostname)
			assert.Equal(t, lab.Location, held.Location)

			env.SetNodeState(kind, node, second, first)
			outlastNodeChanges(env, kind)
			assert.Len(t, env.CloudVision.CallsFor(node), 1, "another order is no change")

			second.MAC, want[2].MAC = macD, macD
			env.SetNodeState(kind, node, first, second)
			env.WaitForNode(node, want...)

			env.DeleteNodeState(kind, node)
			env.DeleteNode(node)
			env.WaitForNode(node)
			assert.Len(t, env.CloudVision.CallsFor(node), 3)
		})
	}
}

// outlastNodeChanges returns when all earlier changes to node states have been reported. It changes another
// node, in the same watch: several times, as the receiver lets a node's first change pass a coalesced one.
func outlastNodeChanges(env *labtest.Env, kind lab.NodeStateKind) {
	for i := range 3 {
		env.SetNodeState(kind, "clock", lab.NIC{Name: "ens1", MAC: labtest.MAC(i)})
		env.WaitForNode("clock", cvsim.Interface{Name: "ens1", MAC: labtest.MAC(i)})
	}
}

func TestNodeWithoutStateStaysForTheGracePeriod(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	node := env.CreateNode("gpu-1")
	env.SetNodeState(lab.NodeInterfaceState, node, lab.NIC{Name: "ens1", MAC: macA})
	env.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: macA})

	env.DeleteNodeState(lab.NodeInterfaceState, node)
	outlastNodeChanges(env, lab.NodeInterfaceState)
	assert.Contains(t, env.CloudVision.Nodes(), node)

	env.StopCollector()
	env.StartCollector("processors::lifecycle::node_grace_period: 1s")
	env.WaitForNode(node)
}

func TestShippedCRDTakesWhatAgentsWrite(t *testing.T) {
	t.Parallel()
	pf := map[string]any{
		"name": "ens1", "mac": macA, "ip": "192.0.2.1", "pciAddress": "0000:17:00.0", "rdmaDevice": "mlx5_0", "totalvfs": 8, "numVfs": 1,
		"Vfs": []any{map[string]any{"name": "ens1v0", "mac": macB, "ip": "192.0.2.2", "pciAddress": "0000:17:00.2", "rdmaDevice": "mlx5_2"}},
	}
	env := suite.Start(t)
	for node, interfaces := range map[string]any{"list": []any{pf}, "single-object": pf} {
		require.NoError(t, env.Cluster.SetNodeState(t.Context(), lab.NodeInterfaceState, env.Namespace, node, interfaces))
		env.WaitForNode(node,
			cvsim.Interface{Name: "ens1", MAC: macA, IPs: []string{"192.0.2.1"}},
			cvsim.Interface{Name: "ens1v0", MAC: macB, IPs: []string{"192.0.2.2"}})
	}
}

func TestCRDThatComesLateIsPickedUp(t *testing.T) {
	t.Parallel()
	env := suite.PrepareAlone(t, lab.ClusterOptions{})
	env.Collector.Options.Namespaces = nil
	env.StartCollector()
	env.WaitForLog(`\twarn\t.*NodeInterfaceState`)

	require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), lab.NodeInterfaceState))
	env.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "ens1", MAC: macA})
	env.WaitForNode("gpu-1", cvsim.Interface{Name: "ens1", MAC: macA})
}

func TestAWholePFThatAPodTakesStaysInTheInventoryAndTheGauge(t *testing.T) {
	t.Parallel()
	for _, kind := range []lab.NodeStateKind{lab.NodeInterfaceState, lab.SriovNetworkNodeState} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			env := suite.Prepare(t)
			require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), kind))
			port, err := lab.ReservePort(t.Context())
			require.NoError(t, err)
			t.Cleanup(port.Release)
			env.StartCollector("receivers::node_state::source: "+string(kind), "receivers::node_state::collection_interval: 200ms",
				"exporters::prometheus::endpoint: "+port.Address(), "service::pipelines::metrics: {receivers: [node_state], exporters: [prometheus]}")
			node := env.CreateNode("gpu-1")
			expect := func(nics ...cvsim.Interface) {
				env.WaitForNode(node, nics...)
				env.WaitFor(func() error {
					gauges, err := lab.Scrape(t.Context(), "http://"+port.Address()+"/metrics")
					for _, nic := range nics {
						if gauges.Sum("fabric_node_nic_info", "fabric_nic_mac", nic.MAC) != 1 || gauges.Sum("fabric_node_nic_info") != float64(len(nics)) {
							err = errors.Join(err, fmt.Errorf("the gauge does not have just %v", nics))
						}
					}
					return err
				})
			}
			management, taken := cvsim.Interface{Name: "eno1", MAC: macA}, cvsim.Interface{Name: "ens1f0", MAC: macB}
			env.SetNodeState(kind, node, lab.NIC{Name: "eno1", MAC: macA}, lab.NIC{Name: "ens1f0", MAC: macB}, lab.NIC{Name: "ens1f1", MAC: macC})
			expect(management, taken, cvsim.Interface{Name: "ens1f1", MAC: macC})

			job := env.CreatePlayedJob(lab.NewJob("train", 1))
			pod := env.AddPod(job, "train-0")
			env.Run(pod, node, macB)
			env.WaitForJob(labtest.ID(job), labtest.Running(macB))
			env.SetNodeState(kind, node, lab.NIC{Name: "eno1", MAC: macA})
			expect(management, taken)

			env.Succeed(pod)
			expect(management)
		})
	}
}

func TestSwitchPortsAreNewsForOtherBackendsAlone(t *testing.T) {
	t.Parallel()
	// Every collector on a shared cluster would warn of the bad entry.
	env := suite.PrepareAlone(t, lab.ClusterOptions{})
	for _, kind := range []lab.NodeStateKind{lab.NodeInterfaceState, lab.SriovNetworkNodeState} {
		require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), kind))
	}
	node := env.CreateNode("gpu-1")
	annotate := func(cabling string) {
		env.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, annotations: {fabric-jobs/cabling: %q}}}`, node, cabling))
	}
	annotate("ens1=leaf-7:Ethernet1, oops, ens2=leaf-8:Ethernet1")
	first := lab.NIC{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0", VFs: []lab.NIC{{Name: "ens1v0", MAC: macC, PCIAddress: "0000:17:00.2"}}}
	env.SetNodeState(lab.SriovNetworkNodeState, node, first, lab.NIC{Name: "ens2", MAC: macB, PCIAddress: "0000:18:00.0"})
	env.StartCollector("receivers::node_state::source: sriov_operator")
	env.WaitForEvents(1)
	env.WaitForLog(`\twarn\t.*fabric-jobs/cabling.*"entries": \["oops"\]`)

	first.LLDP = lab.Heard("leaf-9", "swp1")
	env.SetNodeState(lab.NodeInterfaceState, node, first)
	env.WaitForEvents(2)
	env.StopCollector()
	env.StartCollector()
	annotate("ens2=leaf-8:Ethernet2")

	var got []string
	for _, event := range env.WaitForEvents(3) {
		var line strings.Builder
		for _, nic := range event.Attributes["fabric.node.interfaces"].([]any) {
			fmt.Fprintf(&line, "%s:%s ", nic.(map[string]any)["switch"], nic.(map[string]any)["switch_port"])
		}
		got = append(got, line.String())
	}
	assert.Equal(t, []string{
		"leaf-7:Ethernet1 leaf-7:Ethernet1 leaf-8:Ethernet1 ", "leaf-9:swp1 leaf-9:swp1 leaf-8:Ethernet1 ", "leaf-9:swp1 leaf-9:swp1 leaf-8:Ethernet2 ",
	}, got)
	outlastNodeChanges(env, lab.SriovNetworkNodeState)
	assert.Len(t, env.CloudVision.CallsFor(node), 1)
}

func TestWithoutTheCRDOfPortHealthAllElseGoesOn(t *testing.T) {
	t.Parallel()
	env := suite.PrepareAlone(t, lab.ClusterOptions{})
	require.NoError(t, env.Cluster.ApplyFile(t.Context(), suite.Checkout(t).Path("deploy/crd/nodeinterfacestates.yaml")))
	env.StartCollector()
	node, tree := env.CreateNode("gpu-1"), fakesysfs.New(t)
	tree.PCI("0000:17:00.0").Netdev("ens1", labtest.MAC(1)).Link("up")
	agent, err := lab.StartProcess(filepath.Join(t.TempDir(), "agent.log"), nil, suite.Checkout(t).Path("bin/interface-discovery"),
		"--kubeconfig", env.Cluster.Kubeconfig, "--sysfs-root", tree.Root, "--node-name", node, "--namespace", env.Namespace)
	require.NoError(t, err)
	defer agent.Kill()
	env.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: labtest.MAC(1)})
	env.WaitForAnswer(env.Collector, []string{"check"}, labtest.Answer{
		Patterns: []string{`^warning +node_state +port_health .*CRD of NodePortHealth is not installed`}, Secret: env.CloudVision.Token,
	})
	require.NoError(t, agent.Terminate())
	assert.Equal(t, 1, strings.Count(agent.Log(), "it needs the CRD nodeporthealths.fabricjobs.github.io"), agent.Log())
}
