package model

import (
	"fmt"
	"slices"
)

// nodeOracle judges a node's inventory by the versions that the API server had of it.
type nodeOracle struct {
	*node
	outages  outages
	coverage *coverage
}

// check takes the inventory as reported, without PCI addresses. It is empty for a node that was removed or never reported.
func (o nodeOracle) check(reported []nic) *violation {
	wrong := violated("a node has its last inventory", "%s has %v", o.name, reported)
	if !o.stateExists {
		if o.coverage.note(nodeRemoved); len(reported) > 0 {
			return violated("a node without a state object is removed", "%s is not", o.name)
		}
		return nil
	}
	// An empty status means unknown, so it leaves the last inventory that was seen.
	for i, version := range slices.Backward(o.versions) {
		if len(version.nics) > 0 && o.matches(reported, i) || len(reported) == 0 && o.mayHaveRemoved(i) {
			return nil
		}
		if len(version.nics) > 0 && o.outages.savedWhileTrue(version.shown) || o.mustHaveRemoved(i) {
			break
		}
	}
	return wrong
}

func (o nodeOracle) matches(reported []nic, version int) bool {
	for _, listed := range o.versions[version].nics {
		allowed, required := []nic{listed}, true
		if listed.busy() {
			allowed, required = o.lastKnown(listed.pciAddress, version)
		}
		i := slices.IndexFunc(reported, func(got nic) bool {
			got.pciAddress = listed.pciAddress
			return slices.Contains(allowed, got)
		})
		if i >= 0 {
			reported = slices.Delete(slices.Clone(reported), i, i+1)
		} else if required {
			return false
		}
		o.coverage.noteIf(listed.busy() && required, busyVFChecked)
	}
	return len(reported) == 0
}

// lastKnown gives the names and MACs that a busy VF may be reported with, and whether the collector must know one.
func (o nodeOracle) lastKnown(pciAddress string, version int) (allowed []nic, required bool) {
	required = true
	for i, earlier := range slices.Backward(o.versions[:version]) {
		required = required && !o.mayHaveRemoved(i)
		j := slices.IndexFunc(earlier.nics, func(n nic) bool { return n.pciAddress == pciAddress && !n.busy() })
		if j >= 0 {
			allowed = append(allowed, earlier.nics[j])
		}
		if j >= 0 && o.outages.savedWhileTrue(earlier.shown) || o.mustHaveRemoved(i) {
			break
		}
	}
	return allowed, required
}

func (o nodeOracle) mustHaveRemoved(i int) bool {
	version := o.versions[i]
	return !version.stateExists && o.outages.savedWhileTrue(version.shown) &&
		(!version.nodeExists || o.outages.firstGap(version.shown.from, nodeGracePeriod+timeToSave, anyOutage).Add(nodeGracePeriod+timeToSave).Before(version.shown.until))
}

// mayHaveRemoved reports whether the state object was gone, and the Node went too or the grace period ran out before
// the collector had to know that it was back.
func (o nodeOracle) mayHaveRemoved(i int) bool {
	gone := o.versions[i]
	if gone.stateExists {
		return false
	}
	for _, version := range o.versions[i:] {
		if !version.nodeExists {
			return true
		}
		if version.stateExists && o.outages.savedWhileTrue(version.shown) {
			return o.outages.savedBy(version.shown).Sub(gone.shown.from) >= nodeGracePeriod
		}
	}
	return true
}

func reportedNIC[IP any](name, mac string, ips []IP) nic {
	reported := nic{name: name, mac: mac}
	for _, ip := range ips {
		reported.ip += fmt.Sprint(ip)
	}
	return reported
}
