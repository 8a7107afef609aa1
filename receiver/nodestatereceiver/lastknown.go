package nodestatereceiver

import (
	"maps"
	"slices"
	"sync"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// lastKnown has each node's NICs for the metric. The gauges do not pass through the lifecycle processor,
// so this remembers a busy VF's name and MAC, and the inventory from before an empty status.
type lastKnown struct {
	mu sync.Mutex
	// nodes shares its slices with the cache where it can. They are never changed in place.
	nodes map[string]inventory
}

// note takes a node's state objects, whenever they change.
func (k *lastKnown) note(node string, objects []*stateObject) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(objects) == 0 {
		delete(k.nodes, node)
	} else if best := slices.MaxFunc(objects, compareObjects); !best.empty() {
		k.nodes[node] = restoreBusyVFs(best.inventory, k.nodes[node])
	}
}

func (k *lastKnown) all() map[string]inventory {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.nodes)
}

func restoreBusyVFs(listed, last inventory) inventory {
	if !slices.ContainsFunc(listed.nics, func(n nic) bool { return n.mac.IsZero() }) {
		return listed
	}
	restored := inventory{nics: make([]nic, 0, len(listed.nics))}
	for i, fields := range record.RestoreBusyVFs(listed.interfaces(interfacesAll), last.interfaces(interfacesAll)) {
		restored.add(fields, listed.nics[i].device.Value().vf)
	}
	return restored
}
