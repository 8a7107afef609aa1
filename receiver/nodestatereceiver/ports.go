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
}

func (r *statusReader) readLink(nic string, fields map[string]any) {
	lldp := r.object(fields["lldp"])
	text := func(value any) string { return record.Intern(r.text(value)) }
	l := link{nic: record.Intern(nic), bond: text(fields["bond"]), state: interfacestate.LLDPState(text(lldp["state"]))}
	// Commas part the cables of a bond, so one in a switch's free text would read as a second cable.
	farEnd := func(value any) string { return record.Intern(strings.ReplaceAll(r.text(value), ",", ";")) }
	if name, port := farEnd(lldp["switch"]), farEnd(lldp["port"]); name != "" && port != "" {
		l.switchName, l.port, l.chassisID, l.managementAddress = name, port, text(lldp["chassisId"]), text(lldp["managementAddress"])
	}
	if cause, ok := lldp["cause"].(string); ok {
		l.cause = record.Intern(record.Truncate(cause))
	}
	if (lldp != nil || l.bond != "") && len(r.links) < record.MaxCables {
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
	record.Interface
	link    link
	planned record.Cable
	// management is set if nothing suggests that the port is on the fabric, and another port has RDMA.
	management bool
}

// physicalPorts is sorted by name.
func (i inventory) physicalPorts(planned record.Cables) (ports []physicalPort) {
	hasVFs, anyRDMA := map[string]bool{}, false
	for _, nic := range i.nics {
		hasVFs[nic.device.Value().parent] = true
	}
	for _, pf := range i.interfaces(interfacesPF) {
		if !i.isBond(pf.Name) && len(ports) < record.MaxCables {
			ports, anyRDMA = append(ports, physicalPort{Interface: pf, link: i.linkOf(pf.Name), planned: planned.Of(pf)}), anyRDMA || pf.RDMADevice != ""
		}
	}
	rdmaBonds := map[string]bool{}
	for _, p := range ports {
		// The members of a bond share one RDMA device, which only the first has.
		rdmaBonds[p.link.bond] = rdmaBonds[p.link.bond] || p.link.bond != "" && p.RDMADevice != ""
	}
	for index, p := range ports {
		ports[index].management = anyRDMA && p.RDMADevice == "" && !rdmaBonds[p.link.bond] && !hasVFs[p.Name] && p.planned.NIC == ""
	}
	slices.SortStableFunc(ports, func(a, b physicalPort) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(ports, func(a, b physicalPort) bool { return a.Name == b.Name })
}

// differs reports whether LLDP and the annotation name different switch ports.
func (p physicalPort) differs() bool {
	heard := p.link.heard()
	return heard.NIC != "" && p.planned.NIC != "" && !sameSwitchPort(heard, p.planned)
}

// heard is zero unless LLDP names a switch.
func (l link) heard() record.Cable {
	if l.switchName == "" {
		return record.Cable{}
	}
	return record.Cable{NIC: l.nic, Switch: l.switchName, Port: l.port}
}

// cables gives LLDP's word, and else the plan's. It has the PFs that are not listed too, as the processor keeps one that a pod has taken.
func (i inventory) cables(planned record.Cables) (cables record.Cables) {
	add := func(cable record.Cable) {
		if cable.NIC != "" && len(cables) < record.MaxCables && cables.Of(record.Interface{Name: cable.NIC}).NIC == "" {
			cables = append(cables, cable)
		}
	}
	for _, l := range i.links {
		add(l.heard())
	}
	for _, cable := range planned {
		if !i.isBond(cable.NIC) {
			add(cable)
		}
	}
	for _, l := range i.links {
		if l.bond != "" {
			add(i.bondCable(l.bond, cables))
		}
	}
	slices.SortFunc(cables, func(a, b record.Cable) int { return cmp.Compare(a.NIC, b.NIC) })
	return cables
}

func (i inventory) bondCable(bond string, cables record.Cables) record.Cable {
	var switches, ports []string
	for _, member := range i.links {
		if cable := cables.Of(record.Interface{Name: member.nic}); member.bond == bond && cable.NIC != "" {
			switches, ports = append(switches, cable.Switch), append(ports, cable.Port)
		}
	}
	if switches == nil {
		return record.Cable{}
	}
	return record.Cable{NIC: bond, Switch: strings.Join(switches, ","), Port: strings.Join(ports, ",")}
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
