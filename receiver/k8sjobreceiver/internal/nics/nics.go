// Package nics finds a pod's fabric NICs, in Multus annotations and in DRA claims.
package nics

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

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
)

// Reader holds the settings.
type Reader struct {
	// Include and Exclude are path.Match patterns for Multus networks, by name or namespace/name.
	Include, Exclude []string
	// Drivers are the DRA drivers whose devices are NICs even before they have a status.
	Drivers []string
	// Details asks for more than MACs.
	Details bool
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
	// Details has one item for each MAC, in the same order, if the reader is asked for them.
	Details []record.Interface
	// Unresolved counts what was requested but has no usable MAC (yet).
	Unresolved int
}

// Any reports whether the pod has or wants a fabric NIC.
func (a Attachments) Any() bool { return len(a.MACs) > 0 || a.Unresolved > 0 }

// Equal reports whether a and b would be reported alike.
func (a Attachments) Equal(b Attachments) bool {
	return a.Unresolved == b.Unresolved && slices.Equal(a.MACs, b.MACs) &&
		slices.EqualFunc(a.Details, b.Details, func(x, y record.Interface) bool {
			return x.Name == y.Name && x.PCIAddress == y.PCIAddress && x.RDMADevice == y.RDMADevice && slices.Equal(x.IPs, y.IPs)
		})
}

// CarryOver gives what to remember when a follows last. Teardown erases a pod's NICs, and its job's finish still needs them.
func (a Attachments) CarryOver(last Attachments) Attachments {
	if len(a.MACs) == 0 && len(last.MACs) > 0 {
		return last
	}
	return a
}

// Merge joins two sources. A NIC that both know is listed once, with the details of both.
func (a Attachments) Merge(b Attachments) Attachments {
	macs := mac.NewSet(slices.Concat(a.MACs, b.MACs)...)
	details := mergeByMAC(slices.Concat(a.Details, b.Details))
	return Attachments{
		MACs:       macs[:min(len(macs), MaxPerPod)],
		Details:    details[:min(len(details), MaxPerPod)],
		Unresolved: a.Unresolved + b.Unresolved,
	}
}

func mergeByMAC(details []record.Interface) []record.Interface {
	slices.SortStableFunc(details, func(a, b record.Interface) int { return mac.Compare(a.MAC, b.MAC) })
	merged := details[:0]
	for _, nic := range details {
		if len(merged) == 0 || merged[len(merged)-1].MAC != nic.MAC {
			merged = append(merged, nic)
			continue
		}
		first := &merged[len(merged)-1]
		first.Name = cmp.Or(first.Name, nic.Name)
		first.PCIAddress = cmp.Or(first.PCIAddress, nic.PCIAddress)
		first.RDMADevice = cmp.Or(first.RDMADevice, nic.RDMADevice)
		if len(first.IPs) == 0 {
			first.IPs = nic.IPs
		}
	}
	return merged
}

// builder builds Attachments from the devices of one source.
type builder struct {
	wantDetails bool
	macs        []mac.Addr
	details     []record.Interface
	unresolved  int
	skipped     SkipCounts
}

// add takes one device. It calls describe only if details are wanted.
func (b *builder) add(address string, describe func() record.Interface) {
	addr, err := mac.Parse(address)
	switch {
	case address == "":
		b.unresolved++
	case errors.Is(err, mac.ErrNotEthernet):
		// An InfiniBand port is resolved; it is just not on the Ethernet fabric.
		b.skipped[NonEthernetMAC]++
	case err != nil:
		b.skipped[InvalidMAC]++
		b.unresolved++
	case len(b.macs) == MaxPerPod:
		b.skipped[TooManyNICs]++
	default:
		b.macs = append(b.macs, addr)
		if b.wantDetails {
			nic := describe()
			nic.MAC = addr
			b.details = append(b.details, nic)
		}
	}
}

func (b *builder) result() (Attachments, SkipCounts) {
	return Attachments{
		MACs:       mac.NewSet(b.macs...),
		Details:    slices.Clone(mergeByMAC(b.details)),
		Unresolved: min(b.unresolved, MaxPerPod),
	}, b.skipped
}

// appendIP leaves out link-local addresses, which every interface has and nobody looks for.
func appendIP(ips []netip.Addr, text string) []netip.Addr {
	if ip, err := record.ParseIP(text); err == nil && !ip.IsLinkLocalUnicast() && len(ips) < maxIPs {
		return append(ips, ip)
	}
	return ips
}
