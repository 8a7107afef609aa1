package nics

import (
	"cmp"
	"hash/maphash"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	statusAnnotation       = "k8s.v1.cni.cncf.io/network-status"
	legacyStatusAnnotation = "k8s.v1.cni.cncf.io/networks-status"
	requestAnnotation      = "k8s.v1.cni.cncf.io/networks"
	defaultAnnotation      = "v1.multus-cni.io/default-network"
)

// usualNICs is how many a pod has on a node with eight rails.
const usualNICs = 8

// network is a NetworkAttachmentDefinition.
type network struct{ namespace, name string }

func parseNetwork(text, podNamespace string) network {
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		return network{namespace, name}
	}
	return network{podNamespace, text}
}

func (n network) matches(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		name := n.name
		if strings.Contains(pattern, "/") {
			name = n.namespace + "/" + n.name
		}
		matched, _ := path.Match(pattern, name) // Validate has checked the patterns.
		return matched
	})
}

// isServiceMesh reports whether the network is a mesh's plugin, which makes no interface. Newer Multus gives it no entry,
// so only its name tells it from an attachment that is missing.
func (n network) isServiceMesh() bool {
	return n.matches([]string{"*istio-cni", "linkerd-cni", "kuma-cni", "consul-cni"})
}

// request is one item of the annotation that asks for networks.
type request struct {
	network
	// guid is set if it asks that the VF be given one.
	guid guid.GUID
}

// statusEntry is one item of the status annotation. A field of the wrong type reads as absent.
type statusEntry struct {
	network   network
	ifName    string
	mac       string
	isDefault bool
	// These two stay JSON, as only a fabric NIC needs them.
	ips, deviceInfo string
	// request is the one that it answers, or nil.
	request *request
}

// MultusDigest is equal for annotations that Multus reads alike, and far cheaper than reading them.
func MultusDigest(seed maphash.Seed, annotations map[string]string) uint64 {
	return maphash.Comparable(seed, [3]string{statusOf(annotations), annotations[requestAnnotation], annotations[defaultAnnotation]})
}

func statusOf(annotations map[string]string) string {
	if status, found := annotations[statusAnnotation]; found {
		return status
	}
	return annotations[legacyStatusAnnotation]
}

// Multus reads a pod's annotations. Tenants can write them, so whatever is wrong spoils only that value.
// accelerator says that the pod asks for one: a default network that such a pod chooses itself is an underlay.
func (r *Reader) Multus(namespace string, annotations map[string]string, accelerator bool) (Attachments, SkipCounts) {
	b := builder{nics: make([]record.HeldNIC, 0, usualNICs), macs: make([]mac.Addr, 0, usualNICs)}
	entries, statusOK := parseStatus(make([]statusEntry, 0, usualNICs+1), statusOf(annotations), namespace)
	underlay := accelerator && strings.TrimSpace(annotations[defaultAnnotation]) != ""
	requests, requestOK := parseRequests(make([]request, 0, usualNICs), annotations[requestAnnotation], namespace)
	for range r.pair(requests, entries) {
		b.add("", record.HeldNIC{})
	}
	for i := range entries {
		if entry := &entries[i]; r.onFabric(entry, entries, underlay) {
			b.add(entry.mac, entry.describe())
		}
	}
	if !statusOK || !requestOK {
		b.skipped[MalformedAnnotation]++
	}
	if !statusOK && b.unresolved == 0 {
		b.add("", record.HeldNIC{})
	}
	attachments, skipped := b.result()
	attachments.Reported = statusOK && len(entries) > 0
	attachments.Excluded = slices.ContainsFunc(requests, func(n request) bool { return !r.wanted(n.network) && !n.isServiceMesh() })
	return attachments, skipped
}

// Requested gives, as namespace/name, each network that a pod asks for, whether on the fabric or not.
func Requested(namespace string, annotations map[string]string) (names []string) {
	requests, _ := parseRequests(nil, annotations[requestAnnotation], namespace) // Multus counts what is malformed.
	for _, request := range requests {
		names = append(names, record.Intern(record.Truncate(request.namespace+"/"+request.name)))
	}
	return names
}

func (r *Reader) wanted(n network) bool {
	return !n.matches(r.Exclude) && (len(r.Include) == 0 || n.matches(r.Include))
}

// onFabric never goes by the interface's name, but for eth0: users choose those.
func (r *Reader) onFabric(entry *statusEntry, all []statusEntry, underlay bool) bool {
	// A plugin that only configures the pod leaves an entry with nothing but its name.
	if !r.wanted(entry.network) || entry.ifName == "" && entry.mac == "" && entry.deviceInfo == "" && !gjson.Get(entry.ips, "0").Exists() {
		return false
	}
	// The default flag alone is unreliable: some plugins set it on only one of the cluster network's entries.
	clusterNetwork := entry.isDefault || entry.ifName == "eth0"
	for i := 0; i < len(all) && !clusterNetwork; i++ {
		clusterNetwork = all[i].isDefault && all[i].network.name != "" && all[i].network == entry.network
	}
	return !clusterNetwork || underlay && entry.mac != "" || len(r.Include) > 0 || gjson.Get(entry.deviceInfo, "pci.rdma-device").Str != ""
}

// pair gives each request an entry, and counts those on the fabric that have none. Older Multus leaves the namespace out, so names
// alone are compared.
func (r *Reader) pair(requests []request, entries []statusEntry) (missing int) {
	for i := range requests {
		request := &requests[i]
		if j := slices.IndexFunc(entries, func(e statusEntry) bool { return e.request == nil && e.network.name == request.name }); j >= 0 {
			entries[j].request = request
		} else if r.wanted(request.network) && !request.isServiceMesh() {
			missing++
		}
	}
	return missing
}

func (e *statusEntry) describe() record.HeldNIC {
	nic := record.HeldNIC{Interface: record.Interface{Name: usableField(e.ifName)}}
	if e.request != nil {
		nic.GUID = e.request.guid
	}
	if e.network.name != "" {
		nic.Network = usableField(e.network.namespace + "/" + e.network.name)
	}
	gjson.Get(e.deviceInfo, "pci").ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "pci-address":
			nic.PCIAddress = usableField(value.Str)
		case "rdma-device":
			nic.RDMADevice = usableField(value.Str)
		}
		return true
	})
	gjson.Parse(e.ips).ForEach(func(_, ip gjson.Result) bool {
		nic.IPs = appendIP(nic.IPs, ip.Str)
		return true
	})
	return nic
}

func usableField(field string) string {
	if len(field) > maxField {
		return ""
	}
	return strings.ToValidUTF8(field, "")
}

// parseStatus appends to entries.
func parseStatus(entries []statusEntry, text, namespace string) ([]statusEntry, bool) {
	ok := eachObject(text, func(item gjson.Result) {
		var entry statusEntry
		item.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "name":
				entry.network = parseNetwork(value.Str, namespace)
			case "interface":
				entry.ifName = value.Str
			case "mac":
				if entry.mac = value.Str; value.Type != gjson.String && value.Type != gjson.Null {
					entry.mac = value.Type.String() // Present but no MAC, so that it is counted.
				}
			case "default":
				entry.isDefault = value.Type == gjson.True
			case "ips":
				entry.ips = value.Raw
			case "device-info":
				entry.deviceInfo = value.Raw
			}
			return true
		})
		entries = append(entries, entry)
	})
	return entries, ok
}

// parseRequests appends to requests. It reads either form: JSON, or a comma-separated list of [namespace/]name[@interface].
func parseRequests(requests []request, text, namespace string) ([]request, bool) {
	if strings.ContainsAny(text, `[{"`) {
		ok := eachObject(text, func(item gjson.Result) {
			// ib-sriov-cni refuses a bad GUID, so no VF has it.
			id, _ := guid.Parse(cmp.Or(item.Get("infiniband-guid").Str, item.Get("cni-args.guid").Str))
			requests = append(requests, request{network{cmp.Or(item.Get("namespace").Str, namespace), item.Get("name").Str}, id})
		})
		return requests, ok
	}
	for item := range strings.SplitSeq(text, ",") {
		if name, _, _ := strings.Cut(strings.TrimSpace(item), "@"); name != "" && len(requests) < maxEntries {
			requests = append(requests, request{network: parseNetwork(name, namespace)})
		}
	}
	return requests, true
}

// maxEntries bounds the work on one annotation. It is above MaxPerPod so that passing that limit is seen.
const maxEntries = 2 * MaxPerPod

// eachObject visits the objects of a JSON array, and reports whether the text was nothing else.
func eachObject(text string, visit func(gjson.Result)) bool {
	array := gjson.Parse(text)
	if strings.TrimSpace(text) == "" || text == "null" {
		return true
	}
	if !array.IsArray() || !gjson.Valid(text) {
		return false
	}
	ok, count := true, 0
	array.ForEach(func(_, item gjson.Result) bool {
		if item.IsObject() {
			visit(item)
			count++
		} else {
			ok = false
		}
		return count < maxEntries
	})
	return ok
}
