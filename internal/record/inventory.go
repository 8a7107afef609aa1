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

// maxUnlistedPFs is more PFs than a node has, and bounds what a node that keeps renaming its NICs leaves behind.
const maxUnlistedPFs = 64

// UnlistedPFs gives those of the known PFs that are not listed, by name or by MAC.
// Such a PF was removed, or a pod took it whole: only the pods can tell which.
func UnlistedPFs(listed, known []Interface) []Interface {
	var unlisted []Interface
	for _, pf := range known {
		if pf.Parent == "" && pf.Identified() && len(unlisted) < maxUnlistedPFs &&
			!slices.ContainsFunc(listed, func(nic Interface) bool { return nic.MAC == pf.MAC || nic.Name == pf.Name }) {
			unlisted = append(unlisted, pf)
		}
	}
	return unlisted
}
