package record

import (
	"cmp"
	"slices"
)

// HasAddress reports whether the NIC's hardware address is known.
func (i Interface) HasAddress() bool { return !i.MAC.IsZero() || !i.GUID.IsZero() }

// SameAddress reports whether the two have one hardware address, and that is known.
func (i Interface) SameAddress(other Interface) bool {
	return i.MAC == other.MAC && i.GUID == other.GUID && i.HasAddress()
}

// Address gives the hardware address as text, or "".
func (i Interface) Address() string { return i.MAC.String() + i.GUID.String() }

// LinkLayer goes by the hardware address, and is empty if that is not known.
func (i Interface) LinkLayer() string {
	switch {
	case !i.GUID.IsZero():
		return InfiniBand
	case !i.MAC.IsZero():
		return Ethernet
	}
	return ""
}

// Identified reports whether the NIC has a name and a hardware address, without which it is in no inventory.
func (i Interface) Identified() bool { return i.Name != "" && i.HasAddress() }

func (i Interface) busy() bool { return !i.Identified() && i.PCIAddress != "" }

// ByAddress parts the node's interfaces by their kind of hardware address. The lists must not be changed.
func (n *Node) ByAddress() (withMAC, withGUID []Interface) {
	if !slices.ContainsFunc(n.Interfaces, func(nic Interface) bool { return nic.MAC.IsZero() }) {
		return n.Interfaces, nil
	}
	for _, nic := range n.Interfaces {
		if nic.MAC.IsZero() {
			withGUID = append(withGUID, nic)
		} else {
			withMAC = append(withMAC, nic)
		}
	}
	return withMAC, withGUID
}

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
			if nic.Name, nic.RDMADevice = cmp.Or(nic.Name, last[j].Name), cmp.Or(nic.RDMADevice, last[j].RDMADevice); !nic.HasAddress() {
				nic.MAC, nic.GUID = last[j].MAC, last[j].GUID
			}
			if len(nic.IPs) == 0 {
				nic.IPs = last[j].IPs
			}
		}
	}
	return restored
}

// maxUnlistedPFs is more PFs than a node has, and bounds what a node that keeps renaming its NICs leaves behind.
const maxUnlistedPFs = 64

// UnlistedPFs gives those of the known PFs that are not listed, by name or by address.
// Such a PF was removed, or a pod took it whole: only the pods can tell which.
func UnlistedPFs(listed, known []Interface) []Interface {
	var unlisted []Interface
	for _, pf := range known {
		if pf.Parent == "" && pf.Identified() && len(unlisted) < maxUnlistedPFs &&
			!slices.ContainsFunc(listed, func(nic Interface) bool { return nic.SameAddress(pf) || nic.Name == pf.Name }) {
			unlisted = append(unlisted, pf)
		}
	}
	return unlisted
}
