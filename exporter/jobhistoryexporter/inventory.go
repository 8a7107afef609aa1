package jobhistoryexporter

import (
	"cmp"
	"encoding/hex"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// nic is a line of an inventory.
type nic struct {
	mac               mac.Addr
	name, pci, parent string
	// These are empty for a VF. A bond has its members', with commas between them.
	switchName, switchPort string
	role                   role
}

// role says how a NIC without a parent leads to the fabric.
type role string

const (
	roleFabric     role = "fabric"
	roleManagement role = "management"
	roleBond       role = "bond"
)

// inventory is what a node had for a span.
type inventory struct {
	span
	// ports has the NICs that are no VFs, bonds first. A PF that only its VFs tell of has no MAC.
	ports []nic
	// vfs stays text, since a question about a big job reads thousands of inventories.
	vfs string
}

// encodeInventory gives a line for each port, an empty line, and one for each VF. A node without NICs gives "".
// Addresses are left out, so that a change of them stores nothing.
func encodeInventory(n *record.Node) string {
	if len(n.Interfaces) == 0 {
		return ""
	}
	var text strings.Builder
	for _, port := range portsOf(n) {
		port.appendTo(&text)
	}
	text.WriteByte('\n')
	for _, i := range slices.SortedStableFunc(slices.Values(n.Interfaces), func(a, b record.Interface) int { return strings.Compare(a.Name, b.Name) }) {
		if i.Parent != "" {
			nic{mac: i.MAC, name: i.Name, pci: i.PCIAddress, parent: i.Parent}.appendTo(&text)
		}
	}
	return text.String()
}

// portsOf gives the NICs that are no VFs, with the roles that docs/switch-ports.md describes.
func portsOf(n *record.Node) []nic {
	byName, onFabric, anyRDMA := map[string]nic{}, map[string]bool{}, false
	for _, i := range n.Interfaces {
		name, cable := cmp.Or(i.Parent, i.Name), n.Cables.Of(i)
		if _, listed := byName[name]; !listed && len(byName) == record.MaxCables {
			continue
		}
		port := byName[name]
		port.name, port.switchName, port.switchPort, port.role = name, cable.Switch, cable.Port, roleFabric
		if i.Parent == "" {
			port.mac, port.pci, anyRDMA = i.MAC, i.PCIAddress, anyRDMA || i.RDMADevice != ""
		}
		byName[name], onFabric[name] = port, onFabric[name] || i.Parent != "" || i.RDMADevice != ""
	}
	all := slices.SortedFunc(maps.Values(byName), func(a, b nic) int { return strings.Compare(a.name, b.name) })
	var bonds, ports []nic
	for _, port := range all {
		members := slices.DeleteFunc(slices.Clone(all), func(other nic) bool { return other.pci == "" && !port.hasManyCables() || !port.bonds(other) })
		if !port.hasManyCables() && (port.pci != "" || len(members) == 0) {
			ports = append(ports, port)
			continue
		}
		port.role = roleBond
		bonds = append(bonds, port)
		// The members of a bond share one RDMA device, which only the first has.
		if onFabric[port.name] || slices.ContainsFunc(members, func(member nic) bool { return onFabric[member.name] }) {
			for _, member := range members {
				onFabric[member.name] = true
			}
		}
	}
	for i, port := range ports {
		if anyRDMA && !onFabric[port.name] {
			ports[i].role = roleManagement
		}
	}
	return append(bonds, ports...)
}

func (n nic) hasManyCables() bool { return strings.Contains(n.switchName, ",") }

// cables yields each switch and port that the NIC leads to.
func (n nic) cables() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if n.switchName != "" && !n.hasManyCables() {
			yield(n.switchName, n.switchPort)
			return
		}
		for switches, ports := n.switchName, n.switchPort; switches != ""; {
			var name, port string
			name, switches, _ = strings.Cut(switches, ",")
			port, ports, _ = strings.Cut(ports, ",")
			if !yield(name, port) {
				return
			}
		}
	}
}

// bonds reports whether other is a member, if n is a bond. Records name no members, but those have its MAC or one of its cables.
func (n nic) bonds(other nic) bool {
	if other.name == n.name || other.role == roleBond {
		return false
	}
	for name, port := range n.cables() {
		if name == other.switchName && port == other.switchPort {
			return true
		}
	}
	return !n.mac.IsZero() && n.mac == other.mac
}

func (n nic) appendTo(text *strings.Builder) {
	fields := []string{hex.EncodeToString(n.mac[:]), n.name, n.pci, n.parent, n.switchName, n.switchPort, string(n.role)}
	for i, field := range fields {
		fields[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return unicode.ReplacementChar
			}
			return r
		}, field)
	}
	text.WriteString(strings.TrimRight(strings.Join(fields, "\t"), "\t"))
	text.WriteByte('\n')
}

func leadingMAC(line string) (addr mac.Addr) {
	if digits := hex.EncodedLen(len(addr)); len(line) >= digits {
		_, _ = hex.Decode(addr[:], []byte(line[:digits])) // appendTo wrote them.
	}
	return addr
}

func parseNIC(line string) (n nic) {
	line = strings.TrimSuffix(line, "\n")
	next := func() (field string) {
		field, line, _ = strings.Cut(line, "\t")
		return field
	}
	n.mac = leadingMAC(next())
	n.name, n.pci, n.parent, n.switchName, n.switchPort, n.role = next(), next(), next(), next(), next(), role(next())
	return n
}

func parseInventory(s span, text string) inventory {
	ports, vfs, _ := strings.Cut(text, "\n\n")
	parsed := inventory{span: s, vfs: vfs, ports: make([]nic, 0, strings.Count(ports, "\n")+1)}
	for line := range strings.Lines(ports) {
		parsed.ports = append(parsed.ports, parseNIC(line))
	}
	return parsed
}

// nics yields the bonds, the other ports, and then the VFs.
func (v inventory) nics() iter.Seq[nic] { return v.nicsWith(func(mac.Addr) bool { return true }) }

// nicsWith is nics for some MACs. It parses no other VFs.
func (v inventory) nicsWith(wanted func(mac.Addr) bool) iter.Seq[nic] {
	return func(yield func(nic) bool) {
		for _, port := range v.ports {
			if wanted(port.mac) && !yield(port) {
				return
			}
		}
		for line := range strings.Lines(v.vfs) {
			if wanted(leadingMAC(line)) && !yield(parseNIC(line)) {
				return
			}
		}
	}
}

// physical gives the ports that carry a NIC's traffic: itself, its PF, or its members.
func (v inventory) physical(n nic) []nic {
	i := slices.IndexFunc(v.ports, func(port nic) bool { return port.name == cmp.Or(n.parent, n.name) })
	if i < 0 {
		return []nic{{name: n.parent}}
	}
	bond := v.ports[i]
	if bond.role != roleBond {
		return v.ports[i : i+1]
	}
	members := slices.DeleteFunc(slices.Clone(v.ports), func(port nic) bool { return !bond.bonds(port) })
	for name, port := range bond.cables() {
		// The bond stands in for a member that is not listed.
		if !slices.ContainsFunc(members, func(member nic) bool { return member.switchName == name && member.switchPort == port }) {
			members = append(members, nic{mac: bond.mac, name: bond.name, switchName: name, switchPort: port})
		}
	}
	return members
}

// fabricPorts gives the physical ports but those for management.
func (v inventory) fabricPorts() []nic {
	return slices.DeleteFunc(slices.Clone(v.ports), func(port nic) bool { return port.role != roleFabric })
}
