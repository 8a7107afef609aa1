package noderules

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// withUnlistedVFs gives a copy of the ports with the VFs whose name and address were never seen, as a pod has had them since the install.
func withUnlistedVFs(ports []record.Port, nics []record.Interface) []record.Port {
	ports = slices.Clone(ports)
	for _, nic := range nics {
		if i := indexOf(ports, nic.Parent); !nic.Identified() && nic.PCIAddress != "" && i >= 0 {
			ports[i].UnlistedVFs = append(slices.Clip(ports[i].UnlistedVFs), nic.PCIAddress)
		}
	}
	return ports
}

// keepCables gives the ports what they last had of all that the missing sources of cables may decide.
// A port without an address is known from those sources alone.
func keepCables(ports, last []record.Port) []record.Port {
	for _, old := range last {
		if i := indexOf(ports, old.Name); i >= 0 {
			port := &ports[i]
			port.Role, port.Bond, port.RDMADevice = cmp.Or(old.Role, port.Role), cmp.Or(port.Bond, old.Bond), cmp.Or(port.RDMADevice, old.RDMADevice)
			port.Link = cmp.Or(port.Link, old.Link)
			if old.Switch != "" || port.Switch == "" {
				port.LLDP, port.Switch, port.SwitchPort, port.SwitchPortAlias, port.ChassisID = old.LLDP, old.Switch, old.SwitchPort, old.SwitchPortAlias, old.ChassisID
				port.PlannedSwitch, port.PlannedSwitchPort = old.PlannedSwitch, old.PlannedSwitchPort
			}
		} else if !old.NIC().HasAddress() {
			ports = append(ports, old)
		}
	}
	return ports
}

// keepHeard gives a port that is missing from its fabric's map the switch port that it last had there. A map lacks the links that
// are down, and the receiver forgets them when it restarts. The agent keeps the neighbours of other ports itself.
func keepHeard(ports, last []record.Port) []record.Port {
	for _, old := range last {
		if old.GUID.IsZero() || !old.HasHeard() {
			continue
		}
		if i := slices.IndexFunc(ports, func(port record.Port) bool { return port.GUID == old.GUID && port.LLDP == interfacestate.Silent }); i >= 0 {
			port := &ports[i]
			port.LLDP, port.Switch, port.SwitchPort, port.ChassisID = interfacestate.Stale, old.Switch, old.SwitchPort, old.ChassisID
		}
	}
	return ports
}

// presentPorts gives those of the ports that the node lists or that its VFs name, and one for each PF that is kept for a pod.
func (s *State) presentPorts(ports, last []record.Port) (present []record.Port) {
	for _, port := range ports {
		listed := port.NIC().HasAddress() && !slices.ContainsFunc(s.Unlisted, func(pf UnlistedPF) bool { return pf.Name == port.Name })
		if listed || !port.NIC().HasAddress() && slices.ContainsFunc(s.Interfaces, func(nic record.Interface) bool { return nic.Parent == port.Name }) {
			present = append(present, interned(port))
		}
	}
	for _, pf := range s.Unlisted {
		if !pf.Kept || indexOf(present, pf.Name) >= 0 {
			continue
		}
		var port record.Port
		if known := slices.Concat(ports, last); indexOf(known, pf.Name) >= 0 {
			port = known[indexOf(known, pf.Name)]
		}
		port.Name, port.MAC, port.GUID, port.PCIAddress, port.RDMADevice = pf.Name, pf.MAC, pf.GUID, pf.PCIAddress, pf.RDMADevice
		port.Role, port.LinkLayer = record.RoleFabric, pf.LinkLayer()
		// Without its GUID, the receiver can neither find the port in the fabric's map nor spell its planned switch.
		if i := indexOf(last, pf.Name); i >= 0 && !pf.GUID.IsZero() && !port.HasHeard() {
			old := &last[i]
			if old.HasHeard() {
				port.LLDP, port.Switch, port.SwitchPort, port.ChassisID = old.LLDP, old.Switch, old.SwitchPort, old.ChassisID
			}
			port.SetPlan(port.PlannedSwitch, port.PlannedSwitchPort)
		}
		present = append(present, port)
	}
	slices.SortFunc(present, func(a, b record.Port) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Clone(present)
}

func indexOf(ports []record.Port, name string) int {
	return slices.IndexFunc(ports, func(port record.Port) bool { return port.Name == name })
}

func interned(port record.Port) record.Port {
	port.UnlistedVFs = slices.Sorted(slices.Values(port.UnlistedVFs))
	for i, address := range port.UnlistedVFs {
		port.UnlistedVFs[i] = record.Intern(address)
	}
	for _, text := range port.Texts() {
		*text = record.Intern(*text)
	}
	return port
}
