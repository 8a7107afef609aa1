package jobrules

import (
	"cmp"
	"slices"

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
	nics        []record.PodNIC
	unresolved  int
	hostNetwork bool
}

func heldBy(pods []record.Pod, counts func(*record.Pod) bool) heldResources {
	var h heldResources
	var macs []mac.Addr
	for i := range pods {
		pod := &pods[i]
		if !counts(pod) {
			continue
		}
		h.Nodes = append(h.Nodes, pod.Node)
		macs = append(macs, pod.MACs...)
		for _, nic := range pod.NICs {
			h.nics = append(h.nics, record.PodNIC{Interface: nic, Pod: pod.Name, Node: pod.Node})
		}
		h.unresolved += pod.UnresolvedNICs
		h.hostNetwork = h.hostNetwork || pod.HostNetwork
	}
	h.Nodes, h.MACs = sortedSet(h.Nodes), mac.NewSet(macs...)
	slices.SortFunc(h.nics, compareNICs)
	return h
}

func compareNICs(a, b record.PodNIC) int {
	return cmp.Or(cmp.Compare(a.Pod, b.Pod), mac.Compare(a.MAC, b.MAC), cmp.Compare(a.Node, b.Node))
}

// union adds the items of more to the sorted list have, up to MaxItems. It returns have itself if nothing is new.
func union[S ~[]T, T any](have, more S, compare func(a, b T) int) (all S, overflowed bool) {
	var added S
	for _, item := range more {
		if _, found := slices.BinarySearchFunc(have, item, compare); !found {
			added = append(added, item)
		}
	}
	if room := max(MaxItems-len(have), 0); len(added) > room {
		added, overflowed = added[:room], true
	}
	if len(added) == 0 {
		return have, overflowed
	}
	all = slices.Concat(have, added)
	slices.SortFunc(all, compare)
	return all, overflowed
}

func capped[S ~[]T, T any](items S) S { return items[:min(len(items), MaxItems)] }
