package noderules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func portOf(pf record.Interface, role record.Role, switchPort string) record.Port {
	return record.Port{
		Name: pf.Name, MAC: pf.MAC, PCIAddress: pf.PCIAddress, RDMADevice: pf.RDMADevice,
		Role: role, LinkLayer: record.Ethernet, Switch: "leaf-7", SwitchPort: switchPort,
	}
}

func (h *history) node() *record.Node {
	event, open := h.state.Refresh()
	require.True(h.t, open)
	return event.Node
}

func TestAnRDMADriverThatLoadsLateIsAChange(t *testing.T) {
	h, eno, rail := &history{t: t}, nic("eno1", 1), nic("rail0", 2)
	see := func(role record.Role) {
		h.see(record.NodeSnapshot{
			Namespace: "net", Interfaces: []record.Interface{eno, rail}, Ports: []record.Port{portOf(eno, role, "Et1"), portOf(rail, record.RoleFabric, "Et2")},
		})
	}
	see(record.RoleFabric)
	rail.RDMADevice = "mlx5_0"
	see(record.RoleManagement)
	h.restart()
	see(record.RoleManagement)
	assert.Len(t, h.lines, 2)
	assert.Equal(t, []record.Port{portOf(rail, record.RoleFabric, "Et2")}, h.node().PortsOf(record.Interface{}).Ports)
}

func TestAVFThatWasNeverSeenFreeIsTiedToItsPort(t *testing.T) {
	h, rail := &history{t: t}, nic("rail0", 2)
	h.see(record.NodeSnapshot{
		Namespace: "net", Interfaces: []record.Interface{rail, {PCIAddress: "busy", Parent: "rail0"}}, Ports: []record.Port{portOf(rail, record.RoleFabric, "Et2")},
	})
	tie := h.node().PortsOf(record.Interface{PCIAddress: "busy"})
	assert.False(t, tie.Inferred)
	require.Len(t, tie.Ports, 1)
	assert.Equal(t, "Et2", tie.Ports[0].SwitchPort)
}

func TestAPFThatAPodHasTakenKeepsItsPort(t *testing.T) {
	eno, rail := nic("eno1", 1), nic("rail0", 2)
	ports := []record.Port{portOf(eno, record.RoleFabric, "Et1"), portOf(rail, record.RoleFabric, "Et2")}
	h := &history{t: t, rules: Rules{GracePeriod: time.Hour}, now: time.Unix(1_800_000_000, 0), held: rail.MAC}
	h.see(record.NodeSnapshot{Namespace: "net", Interfaces: []record.Interface{eno, rail}, Ports: ports})
	h.see(record.NodeSnapshot{Namespace: "net", Interfaces: []record.Interface{eno}, Ports: ports[:1]})
	h.wait(600)
	assert.Len(t, h.lines, 1)
	assert.Equal(t, ports, h.node().Ports)
}
