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

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/nvlink"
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
	pfs := items(reader.object(object.Object["status"])["interfaces"])
	managers := nvlinkManagers(pfs)
	for _, item := range pfs {
		if pf := reader.object(item); pf != nil && !slices.Contains(managers, asText(pf["pciAddress"])) {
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
		badNICs:   reader.badNICs,
	}
}

// statusReader gathers the NICs of one status, and counts what it leaves out.
type statusReader struct {
	inventory
	skipped skipCounts
	badNICs []string
}

// nvlinkManagers finds them among the SR-IOV operator's PFs. The agent leaves them out itself.
func nvlinkManagers(pfs []any) []string {
	var functions []nvlink.Function
	for _, item := range pfs {
		if pf, _ := item.(map[string]any); hasGUIDs(pf) {
			functions = append(functions, nvlink.Function{PCIAddress: asText(pf["pciAddress"]), DeviceID: asText(pf["deviceID"])})
		}
	}
	return nvlink.Managers(functions)
}

// hasGUIDs reports whether a PF is InfiniBand. Its VFs then are too, even those that show no address or a shortened one.
func hasGUIDs(pf map[string]any) bool {
	_, problem := readMAC(pf["mac"])
	return problem == skipNotEthernet || pf["portGUID"] != nil || strings.EqualFold(asText(pf["linkType"]), "IB")
}

func asText(value any) string {
	text, _ := value.(string)
	return text
}

func (r *statusReader) readPF(fields map[string]any) {
	malformed, withGUIDs := r.skipped[skipMalformed], hasGUIDs(fields)
	pf, problem := r.readNIC(fields, withGUIDs)
	switch {
	case !pf.HasAddress():
		r.skipped[problem]++
	case pf.Name == "":
		r.skipped[skipMissingName]++
	default:
		r.addWithIPs(pf, false, fields)
		r.readLink(pf.Name, fields)
	}
	name := cmp.Or(pf.Name, pf.PCIAddress)
	for _, item := range items(fields["Vfs"]) {
		if vf := r.object(item); vf != nil {
			r.readVF(name, vf, withGUIDs)
		}
	}
	if r.skipped[skipMalformed] > malformed && len(r.badNICs) < maxBadEntries {
		r.badNICs = append(r.badNICs, name)
	}
}

func (r *statusReader) readVF(parent string, fields map[string]any, withGUID bool) {
	vf, problem := r.readNIC(fields, withGUID)
	switch vf.Parent = parent; {
	case vf.Identified():
		r.addWithIPs(vf, true, fields)
		return
	case vf.HasAddress():
		r.skipped[skipMissingName]++
	case problem != skipMissingMAC && !withGUID || vf.PCIAddress == "":
		r.skipped[problem]++
	}
	// A VF inside a pod looks like this. It stays listed, so that record.RestoreBusyVFs can find it by its PCI address.
	if vf.PCIAddress != "" && problem != skipNotEthernet {
		r.addWithIPs(record.Interface{PCIAddress: vf.PCIAddress, Parent: parent}, true, nil)
	}
}

// readNIC also says why the NIC has no hardware address, if it has none.
func (r *statusReader) readNIC(fields map[string]any, withGUID bool) (nic record.Interface, problem skipReason) {
	nic = record.Interface{Name: r.text(fields["name"]), PCIAddress: r.text(fields["pciAddress"]), RDMADevice: r.text(fields["rdmaDevice"])}
	if !withGUID {
		nic.MAC, problem = readMAC(fields["mac"])
		return nic, problem
	}
	// The operator's field guid is that of a VF's device, and not of its port.
	nic.GUID, _ = guid.Parse(cmp.Or(asText(fields["portGUID"]), asText(fields["mac"])))
	return nic, skipMalformed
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
	addr, err := mac.Parse(asText(value))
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
