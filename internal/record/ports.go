package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// MaxPorts is far more than a node has, and bounds the work of finding one.
const MaxPorts = 256

// Role says what a port is for.
type Role string

// The roles of a port.
const (
	RoleFabric     Role = "fabric"
	RoleManagement Role = "management"
)

// The link layers.
const (
	Ethernet   = "ethernet"
	InfiniBand = "infiniband"
)

// Link is the state of a port's link. It is empty if that is not known.
type Link string

// The states of a link.
const (
	LinkUp   Link = "up"
	LinkDown Link = "down"
	// LinkTaken cannot be seen from the host, as when a pod has the whole NIC.
	LinkTaken Link = "taken"
)

// Port is a physical NIC, with the far end of its cable if that is known.
type Port struct {
	Name       string    `json:"nic"`
	MAC        mac.Addr  `json:"mac,omitzero"`
	GUID       guid.GUID `json:"guid,omitzero"`
	PCIAddress string    `json:"pci,omitempty"`
	RDMADevice string    `json:"rdma,omitempty"`
	// Role is empty if the node's record gave none. The port then counts as one on the fabric.
	Role      Role   `json:"role,omitempty"`
	LinkLayer string `json:"link_layer,omitempty"`
	// Bond names the bond that it is a member of.
	Bond string `json:"bond,omitempty"`
	Link Link   `json:"link,omitempty"`
	// LLDP is empty if nothing listens on the port. For a port with a GUID, a map of its fabric stands in for LLDP.
	LLDP interfacestate.LLDPState `json:"lldp,omitempty"`
	// Switch and SwitchPort are the last that were heard, and else the planned ones.
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"port,omitempty"`
	// SwitchPortAlias is the other name that the switch sends for its port: the description, or the id.
	SwitchPortAlias   string `json:"port_alias,omitempty"`
	ChassisID         string `json:"chassis,omitempty"`
	PlannedSwitch     string `json:"planned_switch,omitempty"`
	PlannedSwitchPort string `json:"planned_port,omitempty"`
	// UnlistedVFs has the PCI addresses of its VFs that are not among the node's interfaces.
	UnlistedVFs []string `json:"unlisted_vfs,omitempty"`
}

// Equal reports whether p and other would be reported alike.
func (p Port) Equal(other Port) bool {
	return p.MAC == other.MAC && p.GUID == other.GUID && slices.Equal(p.UnlistedVFs, other.UnlistedVFs) &&
		slices.EqualFunc(p.Texts(), other.Texts(), func(a, b *string) bool { return *a == *b })
}

// Texts points to the port's fields of text. Their order is part of PackedPorts.
func (p *Port) Texts() []*string {
	return []*string{
		&p.Name, &p.PCIAddress, &p.RDMADevice, (*string)(&p.Role), &p.LinkLayer, &p.Bond, (*string)(&p.Link), (*string)(&p.LLDP),
		&p.Switch, &p.SwitchPort, &p.SwitchPortAlias, &p.ChassisID, &p.PlannedSwitch, &p.PlannedSwitchPort,
	}
}

// HasHeard reports whether the port hears its switch port, or once did.
func (p *Port) HasHeard() bool {
	return p.LLDP == interfacestate.Heard || p.LLDP == interfacestate.Stale
}

// OnlyPlanned reports whether the port's switch port is a plan's word, which was never heard.
func (p *Port) OnlyPlanned() bool { return p.PlannedSwitch != "" && !p.HasHeard() }

// SetPlan replaces the planned switch port, which may be empty. It stands in for one that was never heard.
func (p *Port) SetPlan(switchName, switchPort string) {
	if !p.GUID.IsZero() {
		switchName, switchPort = respell(switchName, switchPort)
	}
	if p.Switch == "" || p.OnlyPlanned() {
		p.Switch, p.SwitchPort = switchName, switchPort
	} else {
		// A record that names a switch port and no plan is taken to have heard it.
		p.LLDP = cmp.Or(p.LLDP, interfacestate.Heard)
	}
	p.PlannedSwitch, p.PlannedSwitchPort = switchName, switchPort
}

// respell is for a switch whose ports are numbers. A plan's switch:port is cut at the first colon, but such a switch's name or GUID may have colons.
func respell(switchName, switchPort string) (name, number string) {
	if last := strings.LastIndex(switchPort, ":"); last >= 0 {
		switchName, switchPort = switchName+":"+switchPort[:last], switchPort[last+1:]
	}
	if id, err := guid.Parse(switchName); err == nil {
		switchName = id.String()
	}
	return switchName, switchPort
}

// Tie says what a held NIC is on its node.
type Tie struct {
	// NIC is the node's own description of it, or of its master. It is zero if Inferred is set, and has no name for a VF that is not listed.
	NIC Interface
	// Ports carry its traffic. They must not be changed.
	Ports []Port
	// Inferred is set if the NIC is none of the node's. Ports then has every port that it could be on.
	Inferred bool
}

// PortsOf gives the physical ports of a NIC that is held on the node. It ties by hardware address, else by PCI address.
// Any other NIC, such as the host network, gets the node's fabric ports of its link layer.
func (n *Node) PortsOf(held Interface) Tie {
	nic, found := n.findByAddress(held)
	// Only a port's own hardware address tells it from the other ports of its PCI device. A VF or a PCI address does not.
	namesItsPort := found && nic.Parent == ""
	if !found {
		nic, found = n.findByPCIAddress(held.PCIAddress)
	}
	if !found {
		return n.inferByLinkLayer(held)
	}
	ports := n.portsUnder(nic)
	if len(ports) == 0 {
		return n.inferByLinkLayer(held)
	}
	if device := ports[0].PCIAddress; len(ports) == 1 && !namesItsPort && device != "" && n.sharesDevice(&ports[0]) {
		return n.infer(func(port *Port) bool { return port.PCIAddress == device })
	}
	return Tie{NIC: nic, Ports: ports}
}

// sharesDevice reports whether another port has the same PCI address.
func (n *Node) sharesDevice(port *Port) bool {
	for i := range n.Ports {
		if other := &n.Ports[i]; other.PCIAddress == port.PCIAddress && other.Name != port.Name {
			return true
		}
	}
	return false
}

// inferByLinkLayer gives the fabric ports that suit the NIC's address. If it has one and none does, it must be on a management port.
func (n *Node) inferByLinkLayer(held Interface) Tie {
	suits := func(port *Port) bool { return !held.HasAddress() || port.GUID.IsZero() == held.GUID.IsZero() }
	tie := n.infer(func(port *Port) bool { return suits(port) && port.Role != RoleManagement })
	if len(tie.Ports) == 0 && held.HasAddress() {
		return n.infer(suits)
	}
	return tie
}

func (n *Node) infer(mayCarry func(*Port) bool) Tie {
	return Tie{Inferred: true, Ports: slices.DeleteFunc(slices.Clone(n.Ports), func(port Port) bool { return !mayCarry(&port) })}
}

// PortsOfHeld is PortsOf for a pod's NIC, which may be made on one of the node's, as a macvlan is.
func (n *Node) PortsOfHeld(held HeldNIC) Tie {
	if held.Network == ExtraRDMANetwork {
		// RDMA over Ethernet needs an interface in the pod, so it goes through the pod's NICs. A port with a GUID needs none.
		return n.infer(func(port *Port) bool { return !port.GUID.IsZero() })
	}
	tie := n.PortsOf(held.Interface)
	if !tie.Inferred || held.Parent == "" {
		return tie
	}
	for _, name := range held.masters() {
		master := Interface{Name: name}
		if i := slices.IndexFunc(n.Interfaces, func(nic Interface) bool { return nic.Name == name }); i >= 0 {
			master = n.Interfaces[i]
		}
		if ports := n.portsUnder(master); len(ports) > 0 {
			return Tie{NIC: master, Ports: ports}
		}
	}
	return tie
}

// masters gives its master's name, and then that without the number of a VLAN, as no inventory has a VLAN's interface.
func (n HeldNIC) masters() [2]string {
	if lower := strings.TrimRight(n.Parent, "0123456789"); len(lower) > 1 && strings.HasSuffix(lower, ".") {
		return [2]string{n.Parent, lower[:len(lower)-1]}
	}
	return [2]string{n.Parent, n.Parent}
}

func (n *Node) findByAddress(held Interface) (Interface, bool) {
	if !held.HasAddress() {
		return Interface{}, false
	}
	return n.findBy(func(nic *Interface) bool {
		// A VF may be given another GUID for each pod, so the inventory's can be out of date.
		return nic.SameAddress(held) && (held.GUID.IsZero() || held.PCIAddress == "" || held.PCIAddress == nic.PCIAddress)
	})
}

func (n *Node) findByPCIAddress(address string) (Interface, bool) {
	if address == "" {
		return Interface{}, false
	}
	if nic, found := n.findBy(func(nic *Interface) bool { return nic.PCIAddress == address }); found {
		return nic, true
	}
	for i := range n.Ports {
		if slices.Contains(n.Ports[i].UnlistedVFs, address) {
			return Interface{PCIAddress: address, Parent: n.Ports[i].Name}, true
		}
	}
	return Interface{}, false
}

// findBy prefers what is no port, since a bond has the MAC of one of its members.
func (n *Node) findBy(matches func(*Interface) bool) (Interface, bool) {
	for i := range n.Interfaces {
		if nic := &n.Interfaces[i]; matches(nic) && (nic.Parent != "" || n.indexOfPort(nic.Name) < 0) {
			return *nic, true
		}
	}
	var nic Interface
	for i := range n.Ports {
		if nic = n.Ports[i].NIC(); matches(&nic) {
			return nic, true
		}
	}
	return Interface{}, false
}

// portsUnder gives the ports of one of the node's own NICs: itself, a VF's PF, or a bond's members.
func (n *Node) portsUnder(nic Interface) (ports []Port) {
	name := cmp.Or(nic.Parent, nic.Name)
	if i := n.indexOfPort(name); i >= 0 {
		return n.Ports[i : i+1]
	}
	if nic.Parent != "" {
		return []Port{{Name: name}}
	}
	for _, port := range n.Ports {
		if port.Bond == name {
			ports = append(ports, port)
		}
	}
	return ports
}

func (n *Node) indexOfPort(name string) int {
	for i := range n.Ports {
		if n.Ports[i].Name == name {
			return i
		}
	}
	return -1
}

// NIC gives the port as an interface.
func (p Port) NIC() Interface {
	return Interface{Name: p.Name, MAC: p.MAC, GUID: p.GUID, PCIAddress: p.PCIAddress, RDMADevice: p.RDMADevice}
}
