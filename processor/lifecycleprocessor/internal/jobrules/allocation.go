package jobrules

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// MaxItems bounds each of a run's lists. It is eight times the NICs of a 16,384-GPU job.
const MaxItems = 131_072

// Allocation is a set of nodes and NICs.
type Allocation struct {
	Nodes []string `json:"nodes,omitempty"`
	MACs  mac.Set  `json:"macs,omitempty"`
}

func (a Allocation) empty() bool { return len(a.Nodes) == 0 && len(a.MACs) == 0 }

func (a Allocation) equal(b Allocation) bool {
	return slices.Equal(a.Nodes, b.Nodes) && slices.Equal(a.MACs, b.MACs)
}

// heldResources is what some pods hold or held.
type heldResources struct {
	Allocation
	nics []record.PodNIC
	// shared has the MACs that other pods can have at the same time.
	shared mac.Set
	// nicHashes has a sorted hash of each pair of a node and a MAC, which the two lists cannot tell.
	nicHashes                  []uint32
	unresolved, nonEthernet    int
	hostNetwork, nicsTruncated bool
}

// unusable counts the attachments without a MAC. Those that are not Ethernet count only in a job that has nothing else,
// which would otherwise look like one with no fabric.
func (h heldResources) unusable() int {
	if len(h.MACs) == 0 {
		return h.unresolved + h.nonEthernet
	}
	return h.unresolved
}

func heldBy(pods []record.Pod, counts func(*record.Pod) bool) heldResources {
	var h heldResources
	var macs, shared []mac.Addr
	for i := range pods {
		pod := &pods[i]
		if !counts(pod) {
			continue
		}
		h.Nodes = append(h.Nodes, pod.Node)
		macs, shared = append(macs, pod.MACs...), append(shared, pod.SharedMACs...)
		for _, nic := range pod.NICs {
			h.nics = append(h.nics, record.PodNIC{Interface: nic, Pod: pod.Name, Node: pod.Node})
		}
		h.unresolved += pod.UnresolvedNICs
		h.nonEthernet += pod.NonEthernetNICs
		h.hostNetwork = h.hostNetwork || pod.HostNetwork
	}
	h.Nodes, h.MACs, h.shared = sortedSet(h.Nodes), mac.NewSet(macs...), mac.NewSet(shared...)
	slices.SortFunc(h.nics, compareNICs)
	return h
}

func hashNICs(pods []record.Pod, counts func(*record.Pod) bool) []uint32 {
	var hashes []uint32
	for i := range pods {
		if pod := &pods[i]; counts(pod) {
			node := crc32.ChecksumIEEE([]byte(pod.Node))
			for _, addr := range pod.MACs {
				hashes = append(hashes, node^binary.BigEndian.Uint32(addr[2:]))
			}
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func compareNICs(a, b record.PodNIC) int {
	if a.Pod != b.Pod {
		return strings.Compare(a.Pod, b.Pod)
	}
	return cmp.Or(mac.Compare(a.MAC, b.MAC), strings.Compare(a.Node, b.Node))
}

func capped[S ~[]T, T any](items S) S { return items[:min(len(items), MaxItems)] }
