package nodestatereceiver

import (
	"maps"
	"slices"
	"sync"
	"unique"
)

// lastKnown has each node's NICs for the metric. It remembers what the lifecycle processor does for records:
// the name and MAC of a VF that a pod took, and an inventory that was followed by an empty status.
type lastKnown struct {
	mu sync.Mutex
	// nodes shares its slices with the cache where it can. They are never changed in place.
	nodes map[string][]nic
}

// note takes a node's state objects, whenever they change.
func (k *lastKnown) note(node string, objects []*state) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(objects) == 0 {
		delete(k.nodes, node)
	} else if best := slices.MaxFunc(objects, compareStates); !best.empty() {
		k.nodes[node] = completeBusyVFs(best.nics, k.nodes[node])
	}
}

func (k *lastKnown) all() map[string][]nic {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.nodes)
}

func completeBusyVFs(listed, last []nic) []nic {
	busy := func(n nic) bool { return n.mac.IsZero() }
	if !slices.ContainsFunc(listed, busy) {
		return listed
	}
	byAddress := make(map[string]nic, len(last))
	for _, old := range last {
		byAddress[old.slot.Value().pciAddress] = old
	}
	completed := slices.Clone(listed)
	for i, vf := range listed {
		now := vf.slot.Value()
		if old, known := byAddress[now.pciAddress]; known && busy(vf) {
			now.name, now.rdmaDevice = old.slot.Value().name, old.slot.Value().rdmaDevice
			completed[i] = nic{slot: unique.Make(now), mac: old.mac}
		}
	}
	return completed
}
