// Package nvlink tells the PCI functions that manage an HGX board's NVLink switches from a node's InfiniBand ports. They look like
// such ports, but have no cable, and reading their counters fills the kernel's log.
package nvlink

import (
	"slices"
	"strings"
)

// Function is a physical function whose link layer is InfiniBand.
type Function struct {
	PCIAddress string
	// DeviceID is in hex, with or without 0x.
	DeviceID string
	// VPD is its vital product data, which only root can read.
	VPD string
}

// Managers gives the addresses of the functions in each slot that has the mark in its VPD, or four functions of a ConnectX-7
// whose VPD cannot be read. No such card for the fabric has more than two.
func Managers(functions []Function) (addresses []string) {
	const connectX7, functionsOfABridge = "1021", 4
	slotOf := func(f Function) string { return strings.TrimRight(f.PCIAddress, "01234567") }
	marked, count := map[string]bool{}, map[string]int{}
	for _, f := range functions {
		if strings.TrimPrefix(f.DeviceID, "0x") == connectX7 && f.VPD == "" {
			count[slotOf(f)]++
		}
		marked[slotOf(f)] = marked[slotOf(f)] || strings.Contains(f.VPD, "SMDL=SW_MNG")
	}
	for _, f := range functions {
		if f.PCIAddress != "" && (marked[slotOf(f)] || count[slotOf(f)] == functionsOfABridge) && !slices.Contains(addresses, f.PCIAddress) {
			addresses = append(addresses, f.PCIAddress)
		}
	}
	return addresses
}
