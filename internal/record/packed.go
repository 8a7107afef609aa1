package record

import (
	"encoding/base64"
	"iter"
	"net/netip"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// PackedNICs is a list of NICs in about 25 bytes each, where a slice takes six times that. There may be a million NICs.
// The form is stored: it is a table with a row of seven fields for each NIC.
type PackedNICs string

// PackNICs keeps the order. Equal lists give equal results.
func PackNICs(nics ...HeldNIC) PackedNICs {
	packed := make([]byte, 0, 1024)
	var above [7]string
	for i := range nics {
		nic := &nics[i]
		ips := make([]byte, 0, 32)
		for _, ip := range nic.IPs {
			ips, _ = ip.WithZone("").AppendBinary(append(ips, byte(ip.BitLen()/8))) // It never fails.
		}
		row := [...]string{packAddress(nic.MAC, nic.GUID), string(ips), nic.Name, nic.PCIAddress, nic.RDMADevice, nic.Parent, nic.Network}
		packed, above = appendRow(packed, above[:], row[:]), row
	}
	return PackedNICs(packed)
}

// packAddress gives the bytes of a hardware address, whose number tells which kind it is.
func packAddress(addr mac.Addr, id guid.GUID) string {
	switch {
	case !addr.IsZero():
		return string(addr[:])
	case !id.IsZero():
		return string(id[:])
	}
	return ""
}

func unpackAddress[T string | []byte](packed T) (addr mac.Addr, id guid.GUID) {
	if len(packed) == len(id) {
		copy(id[:], packed)
	} else {
		copy(addr[:], packed)
	}
	return addr, id
}

// Len counts the NICs.
func (p PackedNICs) Len() (count int) {
	var row [7]int
	for table := (tableReader{rest: string(p)}); table.nextLengths(row[:]); {
		count++
	}
	return count
}

// With gives the list with more NICs at its end.
func (p PackedNICs) With(nics ...HeldNIC) PackedNICs {
	return PackNICs(append(slices.Collect(p.All()), nics...)...)
}

// All gives the NICs.
func (p PackedNICs) All() iter.Seq[HeldNIC] {
	return func(yield func(HeldNIC) bool) {
		var row [7]string
		for table := (tableReader{rest: string(p)}); table.next(row[:]); {
			if !yield(nicOf(&row)) {
				return
			}
		}
	}
}

func nicOf(row *[7]string) HeldNIC {
	nic := HeldNIC{Interface{Name: row[2], PCIAddress: row[3], RDMADevice: row[4], Parent: row[5]}, row[6]}
	nic.MAC, nic.GUID = unpackAddress(row[0])
	for ips := row[1]; ips != "" && int(ips[0]) < len(ips); ips = ips[1+int(ips[0]):] {
		if ip, ok := netip.AddrFromSlice([]byte(ips[1 : 1+int(ips[0])])); ok {
			nic.IPs = append(nic.IPs, ip)
		}
	}
	return nic
}

// Matching gives those that have the hardware or PCI address of one of the held NICs, or are its master. Node.PortsOfHeld needs no others.
func (p PackedNICs) Matching(held []HeldNIC) []Interface {
	const roomForAField = 32
	matching, room := make([]Interface, 0, len(held)), make([]byte, 7*roomForAField)
	var row [7][]byte
	for column := range row {
		row[column] = room[column*roomForAField:][:0:roomForAField]
	}
	for table := (tableReader{rest: string(p)}); table.nextInPlace(row[:]); {
		addr, id := unpackAddress(row[0])
		for i := range held {
			if len(row[0]) > 0 && addr == held[i].MAC && id == held[i].GUID || len(row[3]) > 0 && string(row[3]) == held[i].PCIAddress || held[i].Parent != "" && held[i].hasMaster(row[2]) {
				var texts [7]string
				for column := range row {
					texts[column] = string(row[column])
				}
				matching = append(matching, nicOf(&texts).Interface)
				break
			}
		}
	}
	return matching
}

func (n HeldNIC) hasMaster(name []byte) bool {
	masters := n.masters()
	return string(name) == masters[0] || string(name) == masters[1]
}

// size is about how many bytes the NICs take in a record.
func (p PackedNICs) size() (size int) {
	const networkKey, growthOfAnIP = 15, 3
	var row [7]int
	for table := (tableReader{rest: string(p)}); table.nextLengths(row[:]); {
		size += nicSize + networkKey + growthOfAnIP*row[1] + row[2] + row[3] + row[4] + row[5] + row[6]
	}
	return size
}

// PackedPorts is a list of ports that is read far faster than JSON. The form is stored: it is a table with a row for each port,
// which has its hardware address, its texts, and a table of one column with its unlisted VFs.
type PackedPorts string

const portColumns = 16

// PackPorts keeps the order.
func PackPorts(ports []Port) PackedPorts {
	var packed []byte
	var above [portColumns]string
	for i := range ports {
		var vfs []byte
		var vfAbove string
		for _, address := range ports[i].UnlistedVFs {
			vfs, vfAbove = appendField(vfs, vfAbove, address), address
		}
		row := [portColumns]string{0: packAddress(ports[i].MAC, ports[i].GUID), portColumns - 1: string(vfs)}
		for column, text := range ports[i].Texts() {
			row[1+column] = *text
		}
		packed, above = appendRow(packed, above[:], row[:]), row
	}
	return PackedPorts(packed)
}

// Unpack gives the ports.
func (p PackedPorts) Unpack() (ports []Port) {
	var lengths [portColumns]int
	count := 0
	for table := (tableReader{rest: string(p)}); table.nextLengths(lengths[:]); {
		count++
	}
	ports = slices.Grow(ports, count)
	var row [portColumns]string
	for table := (tableReader{rest: string(p)}); table.next(row[:]); {
		var port Port
		port.MAC, port.GUID = unpackAddress(row[0])
		for column, text := range port.Texts() {
			*text = row[1+column]
		}
		var address [1]string
		for vfs := (tableReader{rest: row[portColumns-1]}); vfs.next(address[:]); {
			port.UnlistedVFs = append(port.UnlistedVFs, address[0])
		}
		ports = append(ports, port)
	}
	return ports
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (p PackedNICs) MarshalBinary() ([]byte, error) { return []byte(p), nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (p *PackedNICs) UnmarshalBinary(packed []byte) error {
	*p = PackedNICs(packed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (p PackedNICs) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(p)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *PackedNICs) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	*p = PackedNICs(packed)
	return err
}
