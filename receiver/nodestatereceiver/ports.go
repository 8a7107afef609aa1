package nodestatereceiver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// link is what the agent says of a physical port's cable. It is kept only for a port of which it says anything.
type link struct {
	nic, bond string
	state     record.Link
	lldp      interfacestate.LLDPState
	// These are set if lldp is Heard or Stale.
	switchName, port, alias, chassisID, managementAddress string
	// cause is the agent's guess at why lldp is Silent.
	cause string
}

func (r *statusReader) readLink(nic string, fields map[string]any) {
	lldp := r.object(fields["lldp"])
	text := func(value any) string { return record.Intern(r.text(value)) }
	l := link{nic: record.Intern(nic), bond: text(fields["bond"])}
	if state := record.Link(text(fields["link"])); state == record.LinkUp || state == record.LinkDown {
		l.state = state
	}
	if taken, _ := lldp["taken"].(bool); taken {
		l.state = record.LinkTaken
	}
	// In a record, commas part the switches of a bond, so one in a switch's free text would read as a second cable.
	farEnd := func(value any) string { return record.Intern(strings.ReplaceAll(r.text(value), ",", ";")) }
	switch state, name, port := interfacestate.LLDPState(text(lldp["state"])), farEnd(lldp["switch"]), farEnd(lldp["port"]); {
	case name != "" && port != "":
		l.switchName, l.port, l.chassisID, l.managementAddress = name, port, text(lldp["chassisId"]), text(lldp["managementAddress"])
		for _, other := range []string{farEnd(lldp["portDescription"]), farEnd(lldp["portId"])} {
			if other != port {
				l.alias = cmp.Or(l.alias, other)
			}
		}
		if l.lldp = interfacestate.Heard; state == interfacestate.Stale {
			l.lldp = state
		}
	case state == interfacestate.Silent || state == interfacestate.Ambiguous:
		l.lldp = state
	}
	if cause, ok := lldp["cause"].(string); ok {
		l.cause = record.Intern(record.Truncate(cause))
	}
	if l != (link{nic: l.nic}) && len(r.links) < record.MaxPorts {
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
	link          link
	plannedInFile bool
}

// heardPorts gives the physical ports, sorted by name, with no plan and no role.
func (i inventory) heardPorts() (ports []record.Port) {
	for _, pf := range i.interfaces(interfacesPF) {
		if !i.isBond(pf.Name) && len(ports) < record.MaxPorts {
			ports = append(ports, i.portOf(pf))
		}
	}
	slices.SortStableFunc(ports, func(a, b record.Port) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(ports, func(a, b record.Port) bool { return a.Name == b.Name })
}

// physicalPorts is sorted by name. It is the one place that gives a port its role and its switch port:
// the records, the gauges and the checks all take them from here.
func (i inventory) physicalPorts(planned plannedRows) (ports []physicalPort) {
	hasVFs, anyRDMA := map[string]bool{}, false
	for _, nic := range i.nics {
		hasVFs[nic.device.Value().parent] = true
	}
	heard := i.heardPorts()
	for index, row := range planned.match(heard) {
		port := physicalPort{heard[index], i.linkOf(heard[index].Name), row.Line > 0}
		port.SetPlan(row.Switch, row.Port)
		ports, anyRDMA = append(ports, port), anyRDMA || port.RDMADevice != "" || port.LinkLayer == record.InfiniBand
	}
	rdmaBonds := map[string]bool{}
	for _, p := range ports {
		// The members of a bond share one RDMA device, which only the first has.
		rdmaBonds[p.Bond] = rdmaBonds[p.Bond] || p.Bond != "" && p.RDMADevice != ""
	}
	for index, p := range ports {
		// The annotation is how a user says that a port is on the fabric. A file often lists every cable of a rack.
		if anyRDMA && p.RDMADevice == "" && p.LinkLayer != record.InfiniBand && !rdmaBonds[p.Bond] && !hasVFs[p.Name] && (p.PlannedSwitch == "" || p.plannedInFile) {
			ports[index].Role = record.RoleManagement
		}
	}
	return ports
}

func (i inventory) portOf(pf record.Interface) record.Port {
	l := i.linkOf(pf.Name)
	return record.Port{
		Name: pf.Name, MAC: pf.MAC, GUID: pf.GUID, PCIAddress: pf.PCIAddress, RDMADevice: pf.RDMADevice, Role: record.RoleFabric, LinkLayer: cmp.Or(pf.LinkLayer(), record.Ethernet),
		Bond: l.bond, Link: l.state, LLDP: l.lldp, Switch: l.switchName, SwitchPort: l.port, SwitchPortAlias: l.alias, ChassisID: l.chassisID,
	}
}

// ports gives those of a snapshot. It has the cables of the PFs that are not listed too, as the processor keeps one that a pod has taken.
func (i inventory) ports(planned plannedRows, wanted interfaceType) (ports []record.Port) {
	for _, port := range i.physicalPorts(planned) {
		for _, nic := range i.nics {
			if vf := nic.device.Value(); !wanted.includes(true) && vf.parent == port.Name && vf.pciAddress != "" {
				port.UnlistedVFs = append(port.UnlistedVFs, vf.pciAddress)
			}
		}
		ports = append(ports, port.Port)
	}
	listed := len(ports)
	addUnlisted := func(name string) {
		if cabling.FindPorts(ports, name) == nil && !i.isBond(name) && len(ports) < record.MaxPorts {
			ports = append(ports, i.portOf(record.Interface{Name: name}))
		}
	}
	for _, l := range i.links {
		if l.switchName != "" {
			addUnlisted(l.nic)
		}
	}
	for _, row := range slices.Concat(planned.annotation, planned.file) {
		addUnlisted(row.NIC)
	}
	for index, row := range planned.match(ports[listed:]) {
		ports[listed+index].SetPlan(row.Switch, row.Port)
	}
	return ports
}

// withAgent adds to the SR-IOV operator's inventory what only the agent knows: the links, the RDMA devices, and the ports that have no interface.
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
			return other.SameAddress(pf) && (pf.PCIAddress == "" || other.PCIAddress == "" || other.PCIAddress == pf.PCIAddress)
		})
		if index := slices.IndexFunc(agent.links, func(l link) bool { return l.nic == pf.Name }); index >= 0 && same >= 0 {
			merged.links[index].nic = listed[same].Name
		}
		if same < 0 && !pf.GUID.IsZero() && !slices.ContainsFunc(listed, func(other record.Interface) bool { return other.Name == pf.Name }) {
			for index, nic := range agent.interfaces(interfacesAll) {
				if cmp.Or(nic.Parent, nic.Name) == pf.Name {
					merged.add(nic, agent.nics[index].device.Value().vf)
				}
			}
		}
	}
	return merged
}
