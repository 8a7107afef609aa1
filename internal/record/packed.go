package record

import (
	"encoding/base64"
	"encoding/binary"
	"iter"
	"net/netip"
)

// PackedNICs is a list of NICs in about 50 bytes each, where a slice takes three times that. There may be a million NICs.
// Two lists can be joined with +. The form is stored: each NIC is seven fields, and each field is its length and its bytes.
type PackedNICs string

// PackNICs keeps the order.
func PackNICs(nics ...HeldNIC) PackedNICs {
	packed := make([]byte, 0, 1024)
	for i := range nics {
		nic := &nics[i]
		var address, ips []byte
		if !nic.MAC.IsZero() {
			address = nic.MAC[:]
		}
		for _, ip := range nic.IPs {
			ips, _ = ip.AppendBinary(append(ips, byte(ip.BitLen()/8))) // It never fails.
		}
		packed = appendField(appendField(packed, address), ips)
		for _, text := range [...]string{nic.Name, nic.PCIAddress, nic.RDMADevice, nic.Parent, nic.Network} {
			packed = appendField(packed, text)
		}
	}
	return PackedNICs(packed)
}

func appendField[T string | []byte](packed []byte, field T) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(field))), field...)
}

// All gives the NICs. Their texts share the list's memory.
func (p PackedNICs) All() iter.Seq[HeldNIC] {
	return func(yield func(HeldNIC) bool) {
		for rest := fieldReader(p); rest != ""; {
			var nic HeldNIC
			copy(nic.MAC[:], rest.next())
			for ips := fieldReader(rest.next()); ips != ""; {
				if ip, ok := netip.AddrFromSlice([]byte(ips.next())); ok {
					nic.IPs = append(nic.IPs, ip)
				}
			}
			nic.Name, nic.PCIAddress, nic.RDMADevice, nic.Parent, nic.Network = rest.next(), rest.next(), rest.next(), rest.next(), rest.next()
			if !yield(nic) {
				return
			}
		}
	}
}

// PackedPorts is a list of ports that is read far faster than JSON. The form is stored: each port is eleven fields, of which the last has a field for each VF.
type PackedPorts string

func (p *Port) texts() [9]*string {
	return [...]*string{&p.Name, &p.PCIAddress, &p.RDMADevice, (*string)(&p.Role), &p.LinkLayer, &p.Bond, &p.Switch, &p.SwitchPort, &p.ChassisID}
}

// PackPorts keeps the order.
func PackPorts(ports []Port) PackedPorts {
	var packed []byte
	for i := range ports {
		packed = appendField(packed, ports[i].MAC[:])
		for _, text := range ports[i].texts() {
			packed = appendField(packed, *text)
		}
		var vfs []byte
		for _, address := range ports[i].UnlistedVFs {
			vfs = appendField(vfs, address)
		}
		packed = appendField(packed, vfs)
	}
	return PackedPorts(packed)
}

// Unpack gives the ports. Their texts share the list's memory.
func (p PackedPorts) Unpack() (ports []Port) {
	for rest := fieldReader(p); rest != ""; {
		var port Port
		copy(port.MAC[:], rest.next())
		for _, text := range port.texts() {
			*text = rest.next()
		}
		for vfs := fieldReader(rest.next()); vfs != ""; {
			port.UnlistedVFs = append(port.UnlistedVFs, vfs.next())
		}
		ports = append(ports, port)
	}
	return ports
}

type fieldReader string

// next gives what is left of a field that was cut short.
func (r *fieldReader) next() string {
	text := string(*r)
	length, size := binary.Uvarint([]byte(text[:min(len(text), binary.MaxVarintLen32)]))
	if size <= 0 {
		*r = ""
		return ""
	}
	end := size + int(min(length, uint64(len(text)-size)))
	*r = fieldReader(text[end:])
	return text[size:end]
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
