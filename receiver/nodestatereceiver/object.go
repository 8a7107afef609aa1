package nodestatereceiver

import (
	"cmp"
	"net/netip"
	"slices"
	"unique"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// stateObject is what is kept of one state object. It is never changed once read.
type stateObject struct {
	node      string
	kind      record.Kind
	namespace string
	// created is in Unix seconds.
	created int64
	inventory
	skipped skipCounts
	// badNICs names the first few that had a malformed value.
	badNICs []string
}

// inventory is a node's NICs, each PF followed by its VFs, in 16 bytes for each.
type inventory struct {
	nics []nic
	// ips holds the addresses of all the NICs, in their order.
	ips   []netip.Addr
	links []link
}

type nic struct {
	device unique.Handle[device]
	// address has its GUID, or begins with its MAC.
	address guid.GUID
}

func (n nic) hardwareAddress() (mac.Addr, guid.GUID) {
	if n.device.Value().hasGUID {
		return mac.Addr{}, n.address
	}
	return mac.Addr(n.address[:]), guid.GUID{}
}

// device is the part of a NIC that repeats on every node of the same build, and so is kept once.
type device struct {
	name, pciAddress, rdmaDevice, parent string
	vf, hasGUID                          bool
	ipCount                              uint8
}

func (i inventory) empty() bool { return len(i.nics) == 0 }

func (i *inventory) add(fields record.Interface, vf bool) {
	shared := device{
		name: fields.Name, pciAddress: fields.PCIAddress, rdmaDevice: fields.RDMADevice, parent: fields.Parent,
		vf: vf, hasGUID: !fields.GUID.IsZero(), ipCount: uint8(len(fields.IPs)),
	}
	added := nic{device: unique.Make(shared), address: fields.GUID}
	if !shared.hasGUID {
		copy(added.address[:], fields.MAC[:])
	}
	i.nics = append(i.nics, added)
	i.ips = append(i.ips, fields.IPs...)
}

func (i inventory) interfaces(wanted interfaceType) []record.Interface {
	var interfaces []record.Interface
	rest := i.ips
	for _, nic := range i.nics {
		device := nic.device.Value()
		ips := append([]netip.Addr(nil), rest[:device.ipCount]...)
		rest = rest[device.ipCount:]
		if wanted.includes(device.vf) {
			addr, id := nic.hardwareAddress()
			interfaces = append(interfaces, record.Interface{
				Name: device.name, MAC: addr, GUID: id, IPs: ips,
				PCIAddress: device.pciAddress, RDMADevice: device.rdmaDevice, Parent: device.parent,
			})
		}
	}
	return interfaces
}

func (s *stateObject) sameObject(other *stateObject) bool {
	return s.node == other.node && s.kind == other.kind && s.namespace == other.namespace
}

func (s *stateObject) sameContent(other *stateObject) bool {
	return s.created == other.created && slices.Equal(s.nics, other.nics) && slices.Equal(s.ips, other.ips) && slices.Equal(s.links, other.links)
}

// compareObjects puts last the object that a node's inventory is taken from: the newest that is not empty.
// Ties are broken by name, so that a restart chooses the same one.
func compareObjects(a, b *stateObject) int {
	return cmp.Or(
		cmp.Compare(min(len(a.nics), 1), min(len(b.nics), 1)),
		cmp.Compare(a.created, b.created),
		cmp.Compare(a.kind.Group, b.kind.Group),
		cmp.Compare(a.namespace, b.namespace),
	)
}
