//go:build infiniband

package infiniband_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestTheSRIOVOperatorsPortsWithAPlan(t *testing.T) {
	s := prepare(t)
	require.NoError(t, s.Cluster.InstallNodeStateCRD(t.Context(), lab.SriovNetworkNodeState))
	s.addNode("gpu-1", "ib0="+managed+":17, 0xb83fd20300a1b2e1=0002:c903:00bb:0003:3, mlx5_2=leaf-2:5")
	pf := func(name, pciAddress string, guid uint64, vfs ...any) any {
		return map[string]any{"name": name, "pciAddress": pciAddress, "linkType": "IB", "deviceID": "1021", "mac": fakesysfs.IPoIBAddress(guid), "Vfs": vfs}
	}
	pfs := []any{pf("ib0", "0000:11:00.0", firstGUID,
		map[string]any{"vfID": 0, "pciAddress": "0000:11:00.1"},
		map[string]any{"vfID": 1, "pciAddress": "0000:11:00.2", "name": "ib5", "mac": "00:00:10:49:fe:80", "guid": "02:11:22:33:44:55:66:76"})}
	pfs = append(pfs, map[string]any{"name": "eno1", "pciAddress": "0000:01:00.0", "linkType": "ETH", "mac": labtest.MAC(1)})
	for function := range 4 {
		pfs = append(pfs, pf(fmt.Sprint("ibp5s0f", function), fmt.Sprint("0000:05:00.", function), 0xcc40f3030027f62e+uint64(function)))
	}
	setState := func(more ...any) {
		require.NoError(t, s.Cluster.SetNodeState(t.Context(), lab.SriovNetworkNodeState, s.Namespace, "gpu-1", append(more, pfs...)))
	}
	setState(pf("ib3", "0000:13:00.0", thirdGUID), pf("ib9", "0000:19:00.0", 0))
	s.StartCollector("receivers::node_state::source: sriov_operator")
	s.WaitForLog(`\twarn\t.*"node": "gpu-1".*"nics": \["ib9"\]`)

	const third = "gpu-1/ib3 0x0002c90300bb0003:3"
	s.run("sriov", "gpu-1", withDevice("0000:11:00.2"))
	s.run("whole", "gpu-1", withAddress(fakesysfs.IPoIBAddress(thirdGUID)))
	s.expect("whole", "whole "+third)
	setState()
	s.run("host", "gpu-1", "", onHostNetwork)
	s.expect("sriov", "sriov gpu-1 "+managed+":17")
	s.expect("host", "host "+firstPort+" inferred", "host "+third+" inferred")

	// Only the agent knows a port that has no interface.
	tree := fakesysfs.New(t)
	tree.PCI("0000:12:00.0").InfiniBand("mlx5_2", bareGUID)
	s.startAgent("gpu-1", tree)
	s.expect("leaf-2:5", "host gpu-1/mlx5_2 leaf-2:5 inferred")
	s.expect("00:02:c9:03:00:bb:00:03:3", "whole "+third, "host "+third+" inferred")
	s.WaitForNode("gpu-1", cvsim.Interface{Name: "eno1", MAC: labtest.MAC(1)})
}

func TestAPortThatAPodTakesFromTheOperatorStaysOnTheMap(t *testing.T) {
	s := prepare(t)
	require.NoError(t, s.Cluster.InstallNodeStateCRD(t.Context(), lab.SriovNetworkNodeState))
	s.writeMap(discover(t, fabric()...))
	s.addNode("gpu-1", "ib0="+managed+":9")
	pfs := []any{
		map[string]any{"name": "ib3", "pciAddress": "0000:13:00.0", "linkType": "IB", "mac": fakesysfs.IPoIBAddress(thirdGUID)},
		map[string]any{"name": "ib0", "pciAddress": "0000:11:00.0", "linkType": "IB", "mac": fakesysfs.IPoIBAddress(firstGUID)},
	}
	require.NoError(t, s.Cluster.SetNodeState(t.Context(), lab.SriovNetworkNodeState, s.Namespace, "gpu-1", pfs))
	metrics := s.reserveMetrics()
	s.StartCollector(append(gaugesAt(metrics), "receivers::node_state::source: sriov_operator", "receivers::node_state::ibnetdiscover_file: "+s.mapFile)...)
	s.run("whole", "gpu-1", withAddress(fakesysfs.IPoIBAddress(firstGUID)))
	s.expect("leaf-1:17", "whole "+firstPort)

	added := map[string]any{"name": "ib2", "pciAddress": "0000:12:00.0", "linkType": "IB", "mac": fakesysfs.IPoIBAddress(bareGUID)}
	require.NoError(t, s.Cluster.SetNodeState(t.Context(), lab.SriovNetworkNodeState, s.Namespace, "gpu-1", []any{pfs[0], added}))
	s.expect("gpu-1/ib2")
	s.expect("leaf-1:17", "whole "+firstPort)
	s.expectAnswer(false, []string{"ports", "--problems"}, managed+":17 +"+managed+":9 +miscabled")
	s.WaitFor(func() error {
		gauges, err := lab.Scrape(t.Context(), "http://"+metrics+"/metrics")
		heard := gauges.Sum("fabric_node_port_info", "fabric_cable_source", "ibnetdiscover")
		if err == nil && heard != 3 {
			return fmt.Errorf("%v ports are on the map, not 3", heard)
		}
		return err
	})
	assert.Empty(t, s.CloudVision.CallsFor("gpu-1"), "it has no MAC")
	assert.NotContains(t, s.Collector.Log(), "Invalid records")
}
