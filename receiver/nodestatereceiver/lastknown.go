package nodestatereceiver

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// updateLastKnown keeps a node's NICs for the gauge, which does not pass through the lifecycle processor.
// Like the processor, it keeps a busy VF's name and MAC, and the inventory from before an empty status.
func (c *cache) updateLastKnown(node string) {
	if len(c.states[node]) == 0 {
		delete(c.lastKnown, node)
	} else if best := slices.MaxFunc(c.states[node], compareObjects); !best.empty() {
		c.lastKnown[node] = restoreBusyVFs(best.inventory, c.lastKnown[node])
	}
}

func (c *cache) inventories() map[string]inventory {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.lastKnown)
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
