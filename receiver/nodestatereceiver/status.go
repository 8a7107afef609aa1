package nodestatereceiver

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// maxNICs is twice what 16 ports of 128 VFs need.
	maxNICs      = 4096
	maxIPsPerNIC = 64
	// maxTextLength is that of Linux's alternative interface names, the longest that a NIC has.
	maxTextLength = 128
)

// readObject reads either kind of state object, as they spell their common fields alike.
// It goes by hand through what was decoded, since a typed conversion fails whole on one bad value.
func readObject(kind record.Kind, object *unstructured.Unstructured) *stateObject {
	var reader statusReader
	for _, item := range items(reader.object(object.Object["status"])["interfaces"]) {
		if pf := reader.object(item); pf != nil {
			reader.readPF(pf)
		}
	}
	if reader.empty() {
		reader.skipped[skipEmptyStatus]++
	}
	return &stateObject{
		node:      object.GetName(),
		kind:      kind,
		namespace: object.GetNamespace(),
		created:   object.GetCreationTimestamp().Unix(),
		// The copies shed the spare capacity.
		inventory: inventory{nics: slices.Clone(reader.nics), ips: slices.Clone(reader.ips), links: slices.Clone(reader.links)},
		skipped:   reader.skipped,
	}
}

// statusReader gathers the NICs of one status, and counts what it leaves out.
type statusReader struct {
	inventory
	skipped skipCounts
}

func (r *statusReader) readPF(fields map[string]any) {
	pf := r.readDevice(fields)
	vfs := items(fields["Vfs"])
	var problem skipReason
	if pf.MAC, problem = readMAC(fields["mac"]); problem == skipNotEthernet || strings.EqualFold(r.text(fields["linkType"]), "IB") {
		// Its VFs are InfiniBand too, even those that show no address or a shortened one.
		r.skipped[skipNotEthernet] += int32(1 + len(vfs))
		return
	}
	switch {
	case pf.MAC.IsZero():
		r.skipped[problem]++
	case pf.Name == "":
		r.skipped[skipMissingName]++
	default:
		r.addWithIPs(pf, false, fields)
		r.readLink(pf.Name, fields)
	}

	for _, item := range vfs {
		if vf := r.object(item); vf != nil {
			r.readVF(cmp.Or(pf.Name, pf.PCIAddress), vf)
		}
	}
}

func (r *statusReader) readVF(parent string, fields map[string]any) {
	vf := r.readDevice(fields)
	addr, problem := readMAC(fields["mac"])
	vf.Parent, vf.MAC = parent, addr
	switch {
	case vf.Identified():
		r.addWithIPs(vf, true, fields)
		return
	case !addr.IsZero():
		r.skipped[skipMissingName]++
	case problem != skipMissingMAC || vf.PCIAddress == "":
		r.skipped[problem]++
	}
	// A VF inside a pod looks like this. It stays listed, so that record.RestoreBusyVFs can find it by its PCI address.
	if vf.PCIAddress != "" && problem != skipNotEthernet {
		r.addWithIPs(record.Interface{PCIAddress: vf.PCIAddress, Parent: parent}, true, nil)
	}
}

func (r *statusReader) readDevice(fields map[string]any) record.Interface {
	return record.Interface{Name: r.text(fields["name"]), PCIAddress: r.text(fields["pciAddress"]), RDMADevice: r.text(fields["rdmaDevice"])}
}

func (r *statusReader) addWithIPs(nic record.Interface, vf bool, fields map[string]any) {
	if len(r.nics) == maxNICs {
		r.skipped[skipOverLimit]++
		return
	}
	nic.IPs = r.readIPs(fields)
	r.add(nic, vf)
}

func (r *statusReader) readIPs(fields map[string]any) []netip.Addr {
	var ips []netip.Addr
	for _, item := range slices.Concat(items(fields["ip"]), items(fields["ips"])) {
		text := r.text(item)
		if text == "" {
			continue
		}
		switch ip, err := record.ParseIP(text); {
		case err != nil:
			r.skipped[skipMalformed]++
		case !ip.IsGlobalUnicast() || slices.Contains(ips, ip):
			// Every link has a link-local address, which says nothing about it.
		case len(ips) == maxIPsPerNIC:
			r.skipped[skipOverLimit]++
		default:
			ips = append(ips, ip)
		}
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return ips
}

// readMAC gives an address, or else the zero address and why there is none.
func readMAC(value any) (mac.Addr, skipReason) {
	if value == nil || value == "" {
		return mac.Addr{}, skipMissingMAC
	}
	text, _ := value.(string)
	addr, err := mac.Parse(text)
	switch {
	case errors.Is(err, mac.ErrNotEthernet):
		return addr, skipNotEthernet
	case errors.Is(err, mac.ErrZero):
		return addr, skipZeroMAC
	case errors.Is(err, mac.ErrMulticast):
		return addr, skipMulticastMAC
	}
	return addr, skipMalformed
}

// text reads a short, printable string. Null is the same as absent.
func (r *statusReader) text(value any) string {
	if value == nil {
		return ""
	}
	text, ok := value.(string)
	text = strings.TrimSpace(text)
	if !ok || len(text) > maxTextLength || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		r.skipped[skipMalformed]++
		return ""
	}
	return text
}

func (r *statusReader) object(value any) map[string]any {
	fields, ok := value.(map[string]any)
	if !ok && value != nil {
		r.skipped[skipMalformed]++
	}
	return fields
}

// items reads a single value as a list of one.
func items(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
