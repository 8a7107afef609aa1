// Package nics finds a pod's fabric NICs, in Multus annotations and in DRA claims.
package nics

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// MaxPerPod is more NICs than a pod can use, and keeps a forged annotation small.
	MaxPerPod = 256
	// maxIPs is what DRA allows a device.
	maxIPs = 16
	// maxField bounds the name or address of a device.
	maxField = 128
	// maxDetailBytes is room for the details of about 200 dual-stack NICs. Past it, a NIC has only its MAC.
	maxDetailBytes = 48 << 10
)

// Reader holds the settings.
type Reader struct {
	// Include and Exclude are path.Match patterns for Multus networks, by name or namespace/name.
	Include, Exclude []string
	// Drivers are the DRA drivers whose devices are NICs even before they have a status.
	Drivers []string
}

// SkipReason is a reason for leaving a value out.
type SkipReason int

// The reasons that are counted.
const (
	MalformedAnnotation SkipReason = iota
	InvalidMAC
	NonEthernetMAC
	TooManyNICs
	skipReasons
)

// String gives the reason as metrics and logs name it.
func (r SkipReason) String() string {
	return [skipReasons]string{"malformed_annotation", "invalid_mac", "not_ethernet", "over_limit"}[r]
}

// SkipCounts counts the values that were left out, by SkipReason.
type SkipCounts [skipReasons]int32

// Attachments are the fabric NICs that one source gives a pod.
type Attachments struct {
	MACs mac.Set
	// NICs has an item for each MAC, in the same order. Before those come the other devices that have a GUID or a PCI address.
	NICs record.PackedNICs
	// Unresolved counts what was requested but has no usable MAC (yet).
	Unresolved int16
	// NonEthernet counts InfiniBand ports and RDMA devices without an interface, which will never have a MAC.
	NonEthernet int16
	// Unaddressed counts those of Unresolved and NonEthernet that are not in NICs.
	Unaddressed int16
	// MaybeInMultus counts those of Unresolved whose DRA driver may leave it to Multus to report them.
	MaybeInMultus int16
	// Reported is set if Multus's status has an entry, even if only that of the cluster network.
	Reported bool
	// Excluded is set if the pod asks for a network that the settings leave out.
	Excluded bool
}

// Any reports whether the pod has or wants a fabric NIC.
func (a Attachments) Any() bool { return a.Attached() || a.Unresolved > 0 }

// Attached reports whether it has one.
func (a Attachments) Attached() bool { return len(a.MACs) > 0 || a.NonEthernet > 0 }

// Equal reports whether a and b would be reported alike.
func (a Attachments) Equal(b Attachments) bool {
	return a.Unresolved == b.Unresolved && a.NonEthernet == b.NonEthernet && a.Unaddressed == b.Unaddressed && a.MaybeInMultus == b.MaybeInMultus && a.NICs == b.NICs
}

// Details gives an item for each MAC, in the same order.
func (a Attachments) Details() (details []record.Interface) {
	for nic := range a.NICs.All() {
		if !nic.MAC.IsZero() {
			details = append(details, nic.Interface)
		}
	}
	return details
}

// CarryOver gives what to remember when a follows last. Teardown erases a pod's NICs, and its job's finish still needs them.
// An active pod has given up an attachment if it no longer asks for it, and its status is not erased.
func (a Attachments) CarryOver(last Attachments, active bool) Attachments {
	if a.Equal(last) {
		return a
	}
	erased := len(a.MACs) == 0 && (!a.Reported || a.Unaddressed > 0)
	if (len(a.MACs) < len(last.MACs) || a.NonEthernet < last.NonEthernet || a.NICs.Len() < last.NICs.Len()) && (erased || !active) {
		return last
	}
	return a
}

// Merge joins two sources. A NIC that both know is listed once, with the details of both.
func (a Attachments) Merge(b Attachments) Attachments {
	macs := mac.NewSet(slices.Concat(a.MACs, b.MACs)...)
	nics := cmp.Or(a.NICs, b.NICs)
	if a.NICs != "" && b.NICs != "" {
		nics = pack(slices.AppendSeq(slices.Collect(a.NICs.All()), b.NICs.All()))
	}
	return Attachments{
		MACs:          macs[:min(len(macs), MaxPerPod)],
		NICs:          nics,
		Unresolved:    min(a.Unresolved+b.Unresolved, MaxPerPod),
		NonEthernet:   min(a.NonEthernet+b.NonEthernet, MaxPerPod),
		Unaddressed:   min(a.Unaddressed+b.Unaddressed, MaxPerPod),
		MaybeInMultus: min(a.MaybeInMultus+b.MaybeInMultus, MaxPerPod),
	}
}

// WithMultus joins the NICs of a pod's claims with its Multus attachments, which stand for the devices that only Multus reports.
func (a Attachments) WithMultus(multus Attachments) Attachments {
	inMultus := min(a.MaybeInMultus, int16(len(multus.MACs))+multus.NonEthernet+multus.Unresolved)
	a.Unresolved, a.Unaddressed = a.Unresolved-inMultus, a.Unaddressed-inMultus
	return multus.Merge(a)
}

// pack lists each NIC once, with all that is known of it.
func pack(nics []record.HeldNIC) record.PackedNICs {
	slices.SortStableFunc(nics, func(a, b record.HeldNIC) int {
		if !a.HasAddress() && !b.HasAddress() {
			return cmp.Compare(a.PCIAddress, b.PCIAddress)
		}
		return cmp.Or(mac.Compare(a.MAC, b.MAC), cmp.Compare(a.GUID.Number(), b.GUID.Number()))
	})
	merged := nics[:0]
	for _, nic := range nics {
		if len(merged) == 0 || merged[len(merged)-1].Key() != nic.Key() {
			merged = append(merged, nic)
			continue
		}
		first := &merged[len(merged)-1]
		first.Name = cmp.Or(first.Name, nic.Name)
		first.PCIAddress = cmp.Or(first.PCIAddress, nic.PCIAddress)
		first.RDMADevice = cmp.Or(first.RDMADevice, nic.RDMADevice)
		first.Parent = cmp.Or(first.Parent, nic.Parent)
		first.Network = cmp.Or(first.Network, nic.Network)
		if len(first.IPs) == 0 {
			first.IPs = nic.IPs
		}
	}
	return record.PackNICs(merged[:min(len(merged), MaxPerPod)]...)
}

// builder builds Attachments from the devices of one source.
type builder struct {
	macs                                                []mac.Addr
	nics                                                []record.HeldNIC
	unresolved, nonEthernet, unaddressed, maybeInMultus int
	detailBytes                                         int
	skipped                                             SkipCounts
}

// add takes one device, with the hardware address that its plugin gave.
func (b *builder) add(address string, nic record.HeldNIC) {
	addr, err := mac.Parse(address)
	switch {
	case address == "" && (nic.RDMADevice != "" || !nic.GUID.IsZero()):
		// ib-sriov-cni gives no address.
		b.nonEthernet++
	case address == "":
		b.unresolved++
	case errors.Is(err, mac.ErrNotEthernet):
		b.nonEthernet++
		if nic.GUID, _ = guid.Parse(address); nic.GUID.IsZero() {
			b.skipped[NonEthernetMAC]++
		}
	case err != nil:
		b.skipped[InvalidMAC]++
		b.unresolved++
	case len(b.macs) == MaxPerPod:
		b.skipped[TooManyNICs]++
		return
	default:
		b.macs, nic.MAC, nic.GUID = append(b.macs, addr), addr, guid.GUID{}
	}
	b.keep(nic)
}

// keep takes a device that has been counted.
func (b *builder) keep(nic record.HeldNIC) {
	if b.detailBytes += nic.Size(); b.detailBytes > maxDetailBytes && nic.Addressed() {
		nic = record.HeldNIC{Interface: record.Interface{MAC: nic.MAC}}
		b.skipped[TooManyNICs]++
	}
	if nic.Addressed() {
		b.nics = append(b.nics, nic)
	} else {
		b.unaddressed++
	}
}

func (b *builder) result() (Attachments, SkipCounts) {
	return Attachments{
		MACs:          mac.NewSet(b.macs...),
		NICs:          pack(b.nics),
		Unresolved:    int16(min(b.unresolved, MaxPerPod)),
		NonEthernet:   int16(min(b.nonEthernet, MaxPerPod)),
		Unaddressed:   int16(min(b.unaddressed, MaxPerPod)),
		MaybeInMultus: int16(min(b.maybeInMultus, MaxPerPod)),
	}, b.skipped
}

// appendIP leaves out link-local addresses, which every interface has and nobody looks for.
func appendIP(ips []netip.Addr, text string) []netip.Addr {
	if ip, err := record.ParseIP(text); err == nil && !ip.IsLinkLocalUnicast() && len(ips) < maxIPs {
		return append(ips, ip)
	}
	return ips
}
