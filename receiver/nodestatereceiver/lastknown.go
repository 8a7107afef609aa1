package nodestatereceiver

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
)

// updateLastKnown keeps a node's NICs for the gauge, which does not pass through the lifecycle processor.
// Like the processor, it keeps a busy VF's name and address, the PFs that are no longer listed, and the inventory from before an empty status.
func (c *cache) updateLastKnown(node string) {
	if len(c.states[node]) == 0 {
		delete(c.lastKnown, node)
		delete(c.unlistedPFs, node)
	} else if best := c.inventoryOf(node); !best.empty() {
		known := append(c.lastKnown[node].interfaces(interfacesPF), c.unlistedPFs[node]...)
		if c.unlistedPFs[node] = record.UnlistedPFs(best.interfaces(interfacesAll), known); c.unlistedPFs[node] == nil {
			delete(c.unlistedPFs, node)
		}
		for _, pf := range c.unlistedPFs[node] {
			if !pf.GUID.IsZero() && best.linkOf(pf.Name).lldp == "" {
				best.links = append(slices.Clip(best.links), c.lastKnown[node].linkOf(pf.Name))
			}
		}
		c.lastKnown[node] = restoreBusyVFs(best, c.lastKnown[node])
	}
}

// inventories gives each node's NICs.
func (c *cache) inventories() map[string]inventory {
	c.mu.Lock()
	all, unlisted, holders := maps.Clone(c.lastKnown), maps.Clone(c.unlistedPFs), c.holders
	c.mu.Unlock()
	for node, pfs := range unlisted {
		all[node] = all[node].withHeld(node, pfs, holders)
	}
	return all
}

// describe gives all of a node's NICs and its ports, or nil.
func (c *cache) describe(node string) *record.Node {
	c.mu.Lock()
	known, unlisted, planned, holders := c.lastKnown[node], c.unlistedPFs[node], c.plannedFor(node), c.holders
	c.mu.Unlock()
	if known.empty() {
		return nil
	}
	known = known.withHeld(node, unlisted, holders)
	described := &record.Node{Name: node, Interfaces: known.interfaces(interfacesAll)}
	for _, port := range known.physicalPorts(planned) {
		described.Ports = append(described.Ports, port.Port)
	}
	return described
}

// withHeld adds those of the unlisted PFs that a pod has. holders may be nil.
func (i inventory) withHeld(node string, unlisted []record.Interface, holders sharedreceiver.HolderFinder) inventory {
	if len(unlisted) == 0 || holders == nil {
		return i
	}
	with := inventory{nics: slices.Clip(i.nics), ips: slices.Clip(i.ips), links: i.links}
	for _, pf := range unlisted {
		if holders.IsAttached(node, pf) {
			with.add(pf, false)
		}
	}
	return with
}

// plans gives those of the nodes that the gauge has.
func (c *cache) plans() map[string]plannedRows {
	c.mu.Lock()
	defer c.mu.Unlock()
	plans := make(map[string]plannedRows, len(c.lastKnown))
	for node := range c.lastKnown {
		plans[node] = c.plannedFor(node)
	}
	return plans
}

// useGauge is called before the first watch starts. holders may be nil.
func (c *cache) useGauge(holders sharedreceiver.HolderFinder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastKnown, c.unlistedPFs, c.holders = map[string]inventory{}, map[string][]record.Interface{}, holders
}

func restoreBusyVFs(listed, last inventory) inventory {
	if !slices.ContainsFunc(listed.nics, func(n nic) bool { return n.address.IsZero() }) {
		return listed
	}
	restored := inventory{nics: make([]nic, 0, len(listed.nics)), links: listed.links}
	for i, fields := range record.RestoreBusyVFs(listed.interfaces(interfacesAll), last.interfaces(interfacesAll)) {
		restored.add(fields, listed.nics[i].device.Value().vf)
	}
	return restored
}
