package record

import (
	"cmp"
	"slices"
)

// Identified reports whether the NIC has a name and a MAC, without which it is in no inventory.
func (i Interface) Identified() bool { return i.Name != "" && !i.MAC.IsZero() }

func (i Interface) busy() bool { return !i.Identified() && i.PCIAddress != "" }

// RestoreBusyVFs gives the listed NICs with what each busy VF lacks taken from the last inventory.
// A pod that takes a VF moves its interface off the host, and the node then lists little more than its PCI address.
func RestoreBusyVFs(listed, last []Interface) []Interface {
	if !slices.ContainsFunc(listed, Interface.busy) {
		return slices.Clone(listed)
	}
	byAddress := make(map[string]int, len(last))
	for j, old := range slices.Backward(last) {
		byAddress[old.PCIAddress] = j
	}
	restored := slices.Clone(listed)
	for i := range restored {
		nic := &restored[i]
		if j, ok := byAddress[nic.PCIAddress]; ok && nic.busy() {
			nic.Name, nic.MAC, nic.RDMADevice = cmp.Or(nic.Name, last[j].Name), cmp.Or(nic.MAC, last[j].MAC), cmp.Or(nic.RDMADevice, last[j].RDMADevice)
			if len(nic.IPs) == 0 {
				nic.IPs = last[j].IPs
			}
		}
	}
	return restored
}
