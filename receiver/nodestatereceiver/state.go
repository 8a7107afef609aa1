package nodestatereceiver

import (
	"cmp"
	"net/netip"
	"slices"
	"unique"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// state is what is kept of one state object. It is never changed once read.
type state struct {
	node      string
	kind      record.Kind
	namespace string
	// created is in Unix seconds.
	created int64
	inventory
	skipped skipCounts
}

// inventory is a node's NICs, each PF followed by its VFs, in 16 bytes for each.
type inventory struct {
	nics []nic
	// ips holds the addresses of all the NICs, in their order.
	ips []netip.Addr
}

type nic struct {
	slot    unique.Handle[slot]
	mac     mac.Addr
	ipCount uint8
}

// slot is the part of a NIC that repeats on every node of the same build, and so is kept once.
type slot struct {
	name, pciAddress, rdmaDevice, parent string
	vf                                   bool
}

func (i inventory) empty() bool { return len(i.nics) == 0 }

func (i inventory) interfaces(wanted interfaceType) []record.Interface {
	var interfaces []record.Interface
	rest := i.ips
	for _, nic := range i.nics {
		slot := nic.slot.Value()
		ips := append([]netip.Addr(nil), rest[:nic.ipCount]...)
		rest = rest[nic.ipCount:]
		if wanted.includes(slot.vf) {
			interfaces = append(interfaces, record.Interface{
				Name: slot.name, MAC: nic.mac, IPs: ips,
				PCIAddress: slot.pciAddress, RDMADevice: slot.rdmaDevice, Parent: slot.parent,
			})
		}
	}
	return interfaces
}

func (s *state) sameObject(other *state) bool {
	return s.node == other.node && s.kind == other.kind && s.namespace == other.namespace
}

func (s *state) sameContent(other *state) bool {
	return s.created == other.created && slices.Equal(s.nics, other.nics) && slices.Equal(s.ips, other.ips)
}

// compareStates puts last the object that speaks for a node: the newest that is not empty.
// Ties are broken by name, so that a restart chooses the same one.
func compareStates(a, b *state) int {
	return cmp.Or(
		cmp.Compare(min(len(a.nics), 1), min(len(b.nics), 1)),
		cmp.Compare(a.created, b.created),
		cmp.Compare(a.kind.Group, b.kind.Group),
		cmp.Compare(a.namespace, b.namespace),
	)
}
