package record

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

func addr(last byte) mac.Addr { return mac.Addr{2, 0, 0, 0, 0, last} }

// cabledNode has a management port, a PF with VFs, a bond, and a fabric port that has no RDMA device.
func cabledNode() *Node {
	return &Node{
		Name: "gpu-a",
		Interfaces: []Interface{
			{Name: "eno1", MAC: addr(1)},
			{Name: "rail0", MAC: addr(2), PCIAddress: "3b:00.0", RDMADevice: "mlx5_0"},
			{Name: "rail1", MAC: addr(3), PCIAddress: "5e:00.0"},
			{Name: "bond0", MAC: addr(3)},
			{Name: "vf0", MAC: addr(10), PCIAddress: "3b:00.2", Parent: "rail0"},
			{Name: "vf9", MAC: addr(19), Parent: "unlisted"},
			{Name: "bridge", MAC: addr(20)},
		},
		Ports: []Port{
			{Name: "eno1", MAC: addr(1), Role: RoleManagement, Switch: "mgmt", SwitchPort: "ge1"},
			{
				Name: "rail0", MAC: addr(2), PCIAddress: "3b:00.0", RDMADevice: "mlx5_0", Role: RoleFabric, LinkLayer: Ethernet,
				Switch: "leaf-7", SwitchPort: "Et1", ChassisID: "00:1c:73:00:00:07", UnlistedVFs: []string{"3b:00.3"},
			},
			{Name: "rail1", MAC: addr(3), PCIAddress: "5e:00.0", Role: RoleFabric, Bond: "bond0", Switch: "leaf-7", SwitchPort: "Et2"},
			{Name: "rail2", MAC: addr(4), PCIAddress: "5e:00.1", Role: RoleFabric, Bond: "bond0", Switch: "leaf-8", SwitchPort: "Et3"},
			{Name: "rail3", MAC: addr(5), Role: RoleFabric, Switch: "leaf-9", SwitchPort: "Et4"},
		},
	}
}

func namesOf(ports []Port) (names []string) {
	for _, port := range ports {
		names = append(names, port.Name)
	}
	return names
}

func TestPortsOf(t *testing.T) {
	fabric := []string{"rail0", "rail1", "rail2", "rail3"}
	for name, c := range map[string]struct {
		held     Interface
		nic      string
		ports    []string
		inferred bool
	}{
		"a PF":                               {held: Interface{MAC: addr(2)}, nic: "rail0", ports: []string{"rail0"}},
		"a PF by its PCI address":            {held: Interface{PCIAddress: "3b:00.0"}, nic: "rail0", ports: []string{"rail0"}},
		"a port that is no listed interface": {held: Interface{MAC: addr(5)}, nic: "rail3", ports: []string{"rail3"}},
		"the management port":                {held: Interface{MAC: addr(1)}, nic: "eno1", ports: []string{"eno1"}},
		"a VF":                               {held: Interface{MAC: addr(10)}, nic: "vf0", ports: []string{"rail0"}},
		"a VF with the pod's own MAC":        {held: Interface{MAC: addr(99), PCIAddress: "3b:00.2"}, nic: "vf0", ports: []string{"rail0"}},
		"the MAC beats the PCI address":      {held: Interface{MAC: addr(10), PCIAddress: "5e:00.1"}, nic: "vf0", ports: []string{"rail0"}},
		"a VF that was never seen free":      {held: Interface{MAC: addr(99), PCIAddress: "3b:00.3"}, ports: []string{"rail0"}},
		"a VF whose PF is not listed":        {held: Interface{MAC: addr(19)}, nic: "vf9", ports: []string{"unlisted"}},
		"a bond with a member's MAC":         {held: Interface{MAC: addr(3)}, nic: "bond0", ports: []string{"rail1", "rail2"}},
		"a member by its PCI address":        {held: Interface{PCIAddress: "5e:00.0"}, nic: "rail1", ports: []string{"rail1"}},
		"a macvlan":                          {held: Interface{MAC: addr(99)}, ports: fabric, inferred: true},
		"the pod's name for it ties nothing": {held: Interface{Name: "rail0", MAC: addr(99)}, ports: fabric, inferred: true},
		"an interface over no known port":    {held: Interface{MAC: addr(20)}, ports: fabric, inferred: true},
		"the host network":                   {ports: fabric, inferred: true},
	} {
		t.Run(name, func(t *testing.T) {
			node := cabledNode()
			tie := node.PortsOf(c.held)
			assert.Equal(t, c.nic, tie.NIC.Name)
			assert.Equal(t, c.ports, namesOf(tie.Ports))
			assert.Equal(t, c.inferred, tie.Inferred)
			assert.Equal(t, cabledNode(), node)
		})
	}
}

func guidOf(last byte) guid.GUID { return guid.GUID{2, 0, 0, 0, 0, 1, 0, last} }

// mixedNode adds a device with two InfiniBand ports, and one with a port and a VF. Its GUIDs begin as eno1's MAC does.
func mixedNode() *Node {
	node := cabledNode()
	for i, address := range []string{"70:00.0", "70:00.0", "80:00.0"} {
		port := Port{Name: fmt.Sprint("ib", i), GUID: guidOf(byte(i)), PCIAddress: address, Role: RoleFabric, LinkLayer: InfiniBand}
		node.Interfaces, node.Ports = append(node.Interfaces, port.NIC()), append(node.Ports, port)
	}
	node.Interfaces = append(node.Interfaces, Interface{Name: "ib9", GUID: guidOf(9), PCIAddress: "80:00.1", Parent: "ib2"}, Interface{Name: "ib8", GUID: guidOf(8), Parent: "ib0"})
	return node
}

func TestPortsOnAMixedNode(t *testing.T) {
	for name, c := range map[string]struct {
		held     HeldNIC
		ports    []string
		inferred bool
	}{
		"a port's GUID":                {held: HeldNIC{Interface: Interface{GUID: guidOf(0)}}, ports: []string{"ib0"}},
		"a VF's GUID":                  {held: HeldNIC{Interface: Interface{GUID: guidOf(9)}}, ports: []string{"ib2"}},
		"a VF's PCI address":           {held: HeldNIC{Interface: Interface{PCIAddress: "80:00.1"}}, ports: []string{"ib2"}},
		"the PCI address beats a GUID": {held: HeldNIC{Interface: Interface{GUID: guidOf(0), PCIAddress: "80:00.1"}}, ports: []string{"ib2"}},
		"a device with two ports":      {held: HeldNIC{Interface: Interface{PCIAddress: "70:00.0"}}, ports: []string{"ib0", "ib1"}, inferred: true},
		"a VF of that":                 {held: HeldNIC{Interface: Interface{GUID: guidOf(8)}}, ports: []string{"ib0", "ib1"}, inferred: true},
		"an unknown GUID":              {held: HeldNIC{Interface: Interface{GUID: guidOf(99)}}, ports: []string{"ib0", "ib1", "ib2"}, inferred: true},
		"an unknown MAC":               {held: HeldNIC{Interface: Interface{MAC: addr(99)}}, ports: []string{"rail0", "rail1", "rail2", "rail3"}, inferred: true},
		"a shared device beside NICs":  {held: HeldNIC{Network: ExtraRDMANetwork}, ports: []string{"ib0", "ib1", "ib2"}, inferred: true},
	} {
		tie := mixedNode().PortsOfHeld(c.held)
		assert.Equal(t, c.ports, namesOf(tie.Ports), name)
		assert.Equal(t, c.inferred, tie.Inferred, name)
	}
}

func TestAMACIsOnAManagementPortIfNoOtherIsEthernet(t *testing.T) {
	node := &Node{Ports: []Port{{Name: "eno1", MAC: addr(1), Role: RoleManagement}, {Name: "ib0", GUID: guidOf(0), Role: RoleFabric}}}
	assert.Equal(t, Tie{Inferred: true, Ports: node.Ports[:1]}, node.PortsOf(Interface{MAC: addr(99)}))
	assert.Equal(t, Tie{Inferred: true, Ports: node.Ports[1:]}, node.PortsOf(Interface{}))
}

func TestGUIDsAreKeptWholeAndApartFromMACs(t *testing.T) {
	event := Event{Name: NodeUpdated, Time: at(1), Node: mixedNode()}
	resource, log := encode(event)
	read, _, err := ReadStateChange(resource, log)
	require.NoError(t, err)
	assert.Equal(t, event, read)
	attrs := log.Attributes().AsRaw()
	assert.Len(t, attrs["fabric.node.interfaces"], len(cabledNode().Interfaces))
	assert.Contains(t, attrs["fabric.node.infiniband_interfaces"], map[string]any{"name": "ib2", "guid": "0x0200000000010002", "pci_address": "80:00.0"})

	assert.Equal(t, event.Node.Ports, PackPorts(event.Node.Ports).Unpack())
	nics := []HeldNIC{{Interface: Interface{MAC: addr(1)}}, {Interface: Interface{GUID: guidOf(0)}}, {Interface: Interface{MAC: addr(1)}}}
	assert.Equal(t, nics, slices.Collect(PackNICs(nics...).All()))
	assert.Equal(t, []Interface{nics[1].Interface}, PackNICs(nics...).Matching(nics[1:2]))
}

func TestAPortWithoutARoleCountsAsOneOnTheFabric(t *testing.T) {
	node := &Node{Ports: []Port{{Name: "eno1", Role: RoleManagement}, {Name: "eth1"}}}
	assert.Equal(t, Tie{Inferred: true, Ports: []Port{{Name: "eth1"}}}, node.PortsOf(Interface{}))
}

func TestPortsReadBackAsWritten(t *testing.T) {
	event := Event{Name: NodeUpdated, Time: at(1), Node: cabledNode(), Source: "s", Number: 4}
	resource, log := encode(event)
	read, skipped, err := ReadStateChange(resource, log)
	require.NoError(t, err)
	assert.Zero(t, skipped)
	assert.Equal(t, event, read)

	attrs := log.Attributes().AsRaw()
	assert.Equal(t, map[string]any{
		"name": "rail0", "mac": "02:00:00:00:00:02", "pci_address": "3b:00.0", "rdma_device": "mlx5_0", "role": "fabric", "link_layer": "ethernet",
		"switch": "leaf-7", "switch_port": "Et1", "chassis_id": "00:1c:73:00:00:07", "unlisted_vfs": []any{"3b:00.3"},
	}, attrs["fabric.node.ports"].([]any)[1])
	interfaces := attrs["fabric.node.interfaces"].([]any)
	assert.Subset(t, interfaces[3], map[string]any{"name": "bond0", "switch": "leaf-7,leaf-8", "switch_port": "Et2,Et3"})
	assert.Subset(t, interfaces[4], map[string]any{"name": "vf0", "switch": "leaf-7", "switch_port": "Et1"})
}

func TestARecordThatListsNoPortsGetsThemFromItsInterfaces(t *testing.T) {
	node := cabledNode()
	node.Interfaces = node.Interfaces[2:5]
	resource, log := encode(Event{Name: NodeUpdated, Time: at(1), Node: node})
	log.Attributes().Remove(attrNodePorts)
	read, _, err := ReadStateChange(resource, log)
	require.NoError(t, err)
	assert.ElementsMatch(t, []Port{
		{Name: "rail0", Switch: "leaf-7", SwitchPort: "Et1"},
		{Name: "rail1", MAC: addr(3), PCIAddress: "5e:00.0", Switch: "leaf-7", SwitchPort: "Et2"},
	}, read.Node.Ports)
}

func TestABadPortSpoilsOnlyItself(t *testing.T) {
	resource, log := encode(inventory())
	require.NoError(t, log.Attributes().PutEmptySlice(attrNodePorts).FromRaw([]any{"rail9", map[string]any{"name": "rail0", "switch": 7}}))
	read, skipped, err := ReadStateChange(resource, log)
	require.NoError(t, err)
	assert.Equal(t, 2, skipped)
	assert.Equal(t, []Port{{Name: "rail0"}}, read.Node.Ports)
}
