// Package lldp learns the switch and port of each physical NIC by listening to LLDP. It never sends.
package lldp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

const (
	etherTypeLLDP = 0x88cc
	etherTypeVLAN = 0x8100
)

// The types of TLV, from IEEE 802.1AB.
const (
	tlvEnd               = 0
	tlvChassisID         = 1
	tlvPortID            = 2
	tlvTTL               = 3
	tlvPortDescription   = 4
	tlvSystemName        = 5
	tlvCapabilities      = 7
	tlvManagementAddress = 8
)

// The subtypes of the two ids, which number the same things differently.
const (
	chassisMAC     = 4
	chassisAddress = 5
	portAlias      = 1
	portMAC        = 3
	portAddress    = 4
)

const (
	bridgeOrRouter = 1<<2 | 1<<4
	// maxText is the longest text that node_state takes.
	maxText = 128
)

// frame is what one LLDP frame says. All of its text is bounded and printable.
type frame struct {
	source string
	// ttl is 0 if the neighbour withdraws.
	ttl time.Duration
	interfacestate.Neighbor
}

// parse takes an Ethernet frame. Past the three TLVs that must lead, whatever is wrong spoils only itself:
// gopacket would drop the whole frame for it.
func parse(ethernet []byte) (f frame, ok bool) {
	const addresses, tag = 12, 4
	if len(ethernet) < addresses+tag+2 {
		return frame{}, false
	}
	f.source = net.HardwareAddr(ethernet[6:addresses]).String()
	rest := ethernet[addresses:]
	if binary.BigEndian.Uint16(rest) == etherTypeVLAN {
		rest = rest[tag:]
	}
	if binary.BigEndian.Uint16(rest) != etherTypeLLDP {
		return frame{}, false
	}
	rest = rest[2:]
	var leading [tlvTTL + 1][]byte
	for want := tlvChassisID; want <= tlvTTL; want++ {
		var kind int
		if kind, leading[want], rest = nextTLV(rest); kind != want || len(leading[want]) < 2 {
			return frame{}, false
		}
	}
	f.ChassisIDSubtype, f.ChassisID = readID(leading[tlvChassisID], chassisMAC, chassisAddress)
	f.PortIDSubtype, f.PortID = readID(leading[tlvPortID], portMAC, portAddress)
	f.ttl = time.Duration(binary.BigEndian.Uint16(leading[tlvTTL])) * time.Second
	f.readOptional(rest)

	f.Switch, f.Port = cmp.Or(f.SystemName, f.ChassisID), f.PortID
	// Many ports may have the same free text, so only a description that is a port's name can stand in for an id that is none.
	if !namesPort(f.Neighbor) && portname.IsPortName(f.PortDescription) {
		f.Port = f.PortDescription
	}
	return f, true
}

// nextTLV takes a TLV that is cut short for the end.
func nextTLV(data []byte) (kind int, value, rest []byte) {
	if len(data) < 2 {
		return tlvEnd, nil, nil
	}
	header := int(binary.BigEndian.Uint16(data))
	end := 2 + header&0x1ff
	if end > len(data) {
		return tlvEnd, nil, nil
	}
	return header >> 9, data[2:end], data[end:]
}

func (f *frame) readOptional(data []byte) {
	var management netip.Addr
	for kind, value, rest := nextTLV(data); kind != tlvEnd; kind, value, rest = nextTLV(rest) {
		switch {
		case kind == tlvPortDescription:
			f.PortDescription = clean(value)
		case kind == tlvSystemName:
			f.SystemName = clean(value)
		case kind == tlvCapabilities && len(value) == 4:
			f.Forwards = binary.BigEndian.Uint16(value[2:])&bridgeOrRouter != 0
		case kind == tlvManagementAddress && len(value) > 0 && int(value[0]) < len(value):
			// Of several, the first IPv4 address is the likeliest to be the target of a switch's exporter.
			if address := readAddress(value[1 : 1+int(value[0])]); address.IsGlobalUnicast() && (!management.IsValid() || address.Is4() && !management.Is4()) {
				management, f.ManagementAddress = address, address.String()
			}
		}
	}
}

// namesPort reports whether the port's id is its name. Junos sends a number, hosts a MAC, and an alias may be free text.
func namesPort(n interfacestate.Neighbor) bool {
	if n.PortIDSubtype == portAlias {
		return portname.IsPortName(n.PortID)
	}
	return n.PortIDSubtype != portMAC && strings.Trim(n.PortID, "0123456789") != ""
}

// readID gives an id as people write it, and in hexadecimal if it is no text.
func readID(value []byte, macSubtype, addressSubtype int) (subtype int, id string) {
	subtype, value = int(value[0]), value[1:]
	switch address := readAddress(value); {
	case subtype == macSubtype && len(value) == 6:
		return subtype, net.HardwareAddr(value).String()
	case subtype == addressSubtype && address.IsValid():
		return subtype, address.String()
	case utf8.Valid(value) && clean(value) != "":
		return subtype, clean(value)
	}
	return subtype, hex.EncodeToString(value[:min(len(value), maxText/2)])
}

// readAddress takes an IANA address family and an address. It gives the zero address for any but IPv4 and IPv6.
func readAddress(value []byte) netip.Addr {
	const ipv4, ipv6 = 1, 2
	if len(value) == 1+net.IPv4len && value[0] == ipv4 || len(value) == 1+net.IPv6len && value[0] == ipv6 {
		address, _ := netip.AddrFromSlice(value[1:])
		return address
	}
	return netip.Addr{}
}

// clean gives one printable line, as anyone on the link can send a frame.
func clean(value []byte) string {
	words := bytes.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == utf8.RuneError || !unicode.IsPrint(r) })
	line := bytes.Join(words, []byte(" "))
	return strings.TrimSpace(strings.ToValidUTF8(string(line[:min(len(line), maxText)]), ""))
}
