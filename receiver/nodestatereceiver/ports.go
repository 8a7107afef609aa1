package nodestatereceiver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// link is what the agent says of a physical port's cable. It is kept only for a port that is listened on or is in a bond.
type link struct {
	nic, bond string
	state     interfacestate.LLDPState
	// These are set if the state is Heard or Stale.
	switchName, port, chassisID, managementAddress string
	// cause is the agent's guess at why the state is Silent.
	cause string
	// taken is set if nothing is heard because a pod has the whole NIC.
	taken bool
}

func (r *statusReader) readLink(nic string, fields map[string]any) {
	lldp := r.object(fields["lldp"])
	text := func(value any) string { return record.Intern(r.text(value)) }
	l := link{nic: record.Intern(nic), bond: text(fields["bond"]), state: interfacestate.LLDPState(text(lldp["state"]))}
	// In a record, commas part the switches of a bond, so one in a switch's free text would read as a second cable.
	farEnd := func(value any) string { return record.Intern(strings.ReplaceAll(r.text(value), ",", ";")) }
	if name, port := farEnd(lldp["switch"]), farEnd(lldp["port"]); name != "" && port != "" {
		l.switchName, l.port, l.chassisID, l.managementAddress = name, port, text(lldp["chassisId"]), text(lldp["managementAddress"])
	}
	l.taken, _ = lldp["taken"].(bool)
	if cause, ok := lldp["cause"].(string); ok {
		l.cause = record.Intern(record.Truncate(cause))
	}
	if (lldp != nil || l.bond != "") && len(r.links) < record.MaxPorts {
		r.links = append(r.links, l)
	}
}

func (i inventory) linkOf(nic string) link {
	if index := slices.IndexFunc(i.links, func(l link) bool { return l.nic == nic }); index >= 0 {
		return i.links[index]
	}
	return link{nic: nic}
}

func (i inventory) isBond(nic string) bool {
	return slices.ContainsFunc(i.links, func(l link) bool { return l.bond == nic })
}

// physicalPort is a PF or a plain NIC, with all that is known of the far end of its cable.
type physicalPort struct {
	record.Port
	link    link
	planned cable
}

// physicalPorts is sorted by name. It is the one place that gives a port its role and its switch port:
// the records, the gauges and the checks all take them from here.
func (i inventory) physicalPorts(planned cabling) (ports []physicalPort) {
	hasVFs, anyRDMA := map[string]bool{}, false
	for _, nic := range i.nics {
		hasVFs[nic.device.Value().parent] = true
	}
	for _, pf := range i.interfaces(interfacesPF) {
		if !i.isBond(pf.Name) && len(ports) < record.MaxPorts {
			ports, anyRDMA = append(ports, i.portOf(pf, planned)), anyRDMA || pf.RDMADevice != ""
		}
	}
	rdmaBonds := map[string]bool{}
	for _, p := range ports {
		// The members of a bond share one RDMA device, which only the first has.
		rdmaBonds[p.Bond] = rdmaBonds[p.Bond] || p.Bond != "" && p.RDMADevice != ""
	}
	for index, p := range ports {
		if anyRDMA && p.RDMADevice == "" && !rdmaBonds[p.Bond] && !hasVFs[p.Name] && p.planned.nic == "" {
			ports[index].Role = record.RoleManagement
		}
	}
	slices.SortStableFunc(ports, func(a, b physicalPort) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(ports, func(a, b physicalPort) bool { return a.Name == b.Name })
}

// portOf takes LLDP's word, and else the plan's.
func (i inventory) portOf(pf record.Interface, planned cabling) physicalPort {
	p := physicalPort{link: i.linkOf(pf.Name), planned: planned.of(pf.Name)}
	farEnd := cmp.Or(p.link.heard(), p.planned)
	p.Port = record.Port{
		Name: pf.Name, MAC: pf.MAC, PCIAddress: pf.PCIAddress, RDMADevice: pf.RDMADevice, Role: record.RoleFabric, LinkLayer: record.Ethernet,
		Bond: p.link.bond, Switch: farEnd.switchName, SwitchPort: farEnd.port, ChassisID: p.link.chassisID,
	}
	return p
}

// differs reports whether LLDP and the annotation name different switch ports.
func (p physicalPort) differs() bool {
	heard := p.link.heard()
	return heard.nic != "" && p.planned.nic != "" && !sameSwitchPort(heard, p.planned)
}

// heard is zero unless LLDP names a switch.
func (l link) heard() cable {
	if l.switchName == "" {
		return cable{}
	}
	return cable{l.nic, l.switchName, l.port}
}

// ports gives those of a snapshot. It has the cables of the PFs that are not listed too, as the processor keeps one that a pod has taken.
func (i inventory) ports(planned cabling, wanted interfaceType) (ports []record.Port) {
	for _, port := range i.physicalPorts(planned) {
		for _, nic := range i.nics {
			if vf := nic.device.Value(); !wanted.includes(true) && vf.parent == port.Name && vf.pciAddress != "" {
				port.UnlistedVFs = append(port.UnlistedVFs, vf.pciAddress)
			}
		}
		ports = append(ports, port.Port)
	}
	addUnlisted := func(c cable) {
		listed := slices.ContainsFunc(ports, func(port record.Port) bool { return port.Name == c.nic })
		if c.nic != "" && !listed && !i.isBond(c.nic) && len(ports) < record.MaxPorts {
			ports = append(ports, i.portOf(record.Interface{Name: c.nic}, planned).Port)
		}
	}
	for _, l := range i.links {
		addUnlisted(l.heard())
	}
	for _, c := range planned {
		addUnlisted(c)
	}
	return ports
}

// withAgent adds to the SR-IOV operator's inventory what only the agent knows: the links and the RDMA devices.
func (i inventory) withAgent(agent inventory) inventory {
	rdmaDevices := map[string]string{}
	for _, nic := range agent.nics {
		if device := nic.device.Value(); device.pciAddress != "" {
			rdmaDevices[device.pciAddress] = device.rdmaDevice
		}
	}
	merged := inventory{links: slices.Clone(agent.links)}
	for index, nic := range i.interfaces(interfacesAll) {
		nic.RDMADevice = cmp.Or(nic.RDMADevice, rdmaDevices[nic.PCIAddress])
		merged.add(nic, i.nics[index].device.Value().vf)
	}
	// One of the two may still have the name from before a rename.
	listed := i.interfaces(interfacesPF)
	for _, pf := range agent.interfaces(interfacesPF) {
		same := slices.IndexFunc(listed, func(other record.Interface) bool {
			return other.MAC == pf.MAC && (pf.PCIAddress == "" || other.PCIAddress == "" || other.PCIAddress == pf.PCIAddress)
		})
		if index := slices.IndexFunc(agent.links, func(l link) bool { return l.nic == pf.Name }); index >= 0 && same >= 0 {
			merged.links[index].nic = listed[same].Name
		}
	}
	return merged
}
