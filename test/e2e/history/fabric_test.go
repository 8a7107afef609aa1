package history_test

import (
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const rails, vfsPerRail = 2, 2

// vf is a virtual function of the tests' fabric. Rail 0 of gpu-3 leads to leaf-0:Ethernet3.
type vf struct{ host, rail, index int }

func (v vf) node() string { return fmt.Sprint("gpu-", v.host) }
func (v vf) nic() string  { return fmt.Sprintf("rail%dv%d", v.rail, v.index) }
func (v vf) name() string { return v.node() + "/" + v.nic() }
func (v vf) pf() string   { return fmt.Sprintf("%s/rail%d", v.node(), v.rail) }
func (v vf) port() string { return fmt.Sprintf("leaf-%d:Ethernet%d", v.rail, v.host) }
func (v vf) mac() string  { return labtest.MAC(v.host<<8 | v.rail<<4 | (v.index + 1)) }
func (v vf) pci() string  { return fmt.Sprintf("0000:1%d:00.%d", v.rail, v.index+1) }

// heldBy gives the line of lab.Holdings for a job that has the VF.
func (v vf) heldBy(job string) string { return job + " " + v.name() + " " + v.port() }

// inferredFor gives the line for a job that is taken to use the VF's port.
func (v vf) inferredForTrain() string { return "train " + v.pf() + " " + v.port() + " inferred" }

// inventory has a node's rails and then its management port, which leads to the switch oob.
func inventory(host int) (nics []lab.NIC, vfs []vf) {
	port := fmt.Sprint("Ethernet", host)
	for rail := range rails {
		pf := lab.NIC{
			Name: fmt.Sprint("rail", rail), MAC: labtest.MAC(host<<8 | rail<<4), PCIAddress: fmt.Sprintf("0000:1%d:00.0", rail),
			RDMADevice: fmt.Sprint("mlx5_", rail), LLDP: lab.Heard(fmt.Sprint("leaf-", rail), port),
		}
		for index := range vfsPerRail {
			v := vf{host, rail, index}
			pf.VFs, vfs = append(pf.VFs, lab.NIC{Name: v.nic(), MAC: v.mac(), PCIAddress: v.pci()}), append(vfs, v)
		}
		nics = append(nics, pf)
	}
	return append(nics, lab.NIC{Name: "mgmt0", MAC: labtest.MAC(host<<8 | 0xff), PCIAddress: "0000:01:00.0", LLDP: lab.Heard("oob", port)}), vfs
}

// addFabric writes the states of gpu-1 and onwards.
func (s *scene) addFabric(nodes int) (all []vf) {
	s.t.Helper()
	for host := 1; host <= nodes; host++ {
		nics, vfs := inventory(host)
		s.SetNodeState(lab.NodeInterfaceState, vfs[0].node(), nics...)
		all = append(all, vfs...)
	}
	return all
}
