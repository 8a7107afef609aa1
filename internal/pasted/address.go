package pasted

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// HardwareAddress reads a MAC or a GUID. Any other text gives neither.
func HardwareAddress(text string) (nic record.Interface) {
	nic.MAC, _ = mac.ParseTyped(text)
	nic.GUID, _ = guid.Parse(text)
	return nic
}

// ncclPort is how NCCL writes the port after an address.
var ncclPort = regexp.MustCompile(`<\d+>$`)

// IP reads an address with or without a port, prefix length or zone, and a RoCE GID. An IPv4-mapped address gives the IPv4 one.
func IP(text string) (netip.Addr, bool) {
	text = ncclPort.ReplaceAllString(text, "")
	ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if withPort, portErr := netip.ParseAddrPort(text); err != nil && portErr == nil {
		ip = withPort.Addr()
	} else if prefix, prefixErr := netip.ParsePrefix(text); prefixErr == nil {
		ip = prefix.Addr()
	} else if err != nil {
		ip = gid(text)
	}
	return ip.WithZone("").Unmap(), ip.IsValid()
}

// gid reads 32 hex digits, or 16 bytes with colons between them. perftest writes those in decimal, as in …:255:255:198:51:100:07.
func gid(text string) netip.Addr {
	groups, base := strings.Split(text, ":"), 16
	raw, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	if len(groups) == 16 {
		if len(text) > 3*len(groups)-1 {
			base = 10
		}
		raw = make([]byte, len(groups))
		for i, group := range groups {
			var value uint64
			if value, err = strconv.ParseUint(group, base, 8); err != nil {
				break
			}
			raw[i] = byte(value)
		}
	}
	if err != nil || len(raw) != 16 {
		return netip.Addr{}
	}
	return netip.AddrFrom16([16]byte(raw))
}

var pciAddress = regexp.MustCompile(`^(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$`)

// PCIAddress gives an address as sysfs spells it, or "". lspci leaves the domain out, and nvidia-smi gives it eight digits.
func PCIAddress(text string) string {
	match := pciAddress.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return ""
	}
	domain, _ := strconv.ParseUint(match[1], 16, 32) // An absent domain reads as 0.
	return fmt.Sprintf("%04x:%s", domain, match[2])
}
