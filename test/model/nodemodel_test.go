package model

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// nodeModel says what inventory a node has, given the snapshots and markers that the processor accepted.
type nodeModel struct {
	// inventories has the inventories that are right; nil stands for a removed node. There are several only after
	// a state object came back later than the grace period: the collector may have been unable to act in time.
	inventories [][]record.Interface
	// stateGone is when the state object was first seen to be gone, or zero.
	stateGone time.Time
	nodeGone  bool
	reached   cases
}

func (m *nodeModel) observe(snapshot *record.NodeSnapshot) {
	if m.nodeGone = snapshot.NodeGone; snapshot.StateGone {
		m.loseState()
		return
	}
	if m.pastGrace() {
		m.inventories = append(m.inventories, nil)
	}
	m.stateGone = time.Time{}
	if len(snapshot.Interfaces) == 0 {
		return
	}
	for i, before := range m.inventories {
		m.inventories[i] = nil
		for _, nic := range snapshot.Interfaces {
			if nic.MAC.IsZero() {
				known := slices.IndexFunc(before, func(old record.Interface) bool { return old.PCIAddress == nic.PCIAddress })
				if known < 0 {
					continue
				}
				nic = before[known]
				m.reached.note(vfInPod)
			}
			m.inventories[i] = append(m.inventories[i], nic)
		}
	}
}

func (m *nodeModel) loseState() {
	if m.stateGone.IsZero() {
		m.stateGone = time.Now()
	}
	if m.nodeGone {
		m.remove()
	}
}

func (m *nodeModel) listNode(exists bool) {
	if m.nodeGone = !exists; !m.stateGone.IsZero() {
		m.loseState()
	}
}

func (m *nodeModel) pastGrace() bool {
	return !m.stateGone.IsZero() && time.Since(m.stateGone) >= nodeGracePeriod
}

func (m *nodeModel) remove() {
	if m.inventories[0] != nil {
		m.reached.note(nodeRemoved)
	}
	m.inventories = [][]record.Interface{nil}
}
