package model

import (
	"fmt"
	"slices"
	"time"
)

const vfsPerNode = 6

type node struct {
	name string
	pf   nic
	vfs  []*vf
	// cable is where the PF leads.
	cable cable
	// identities has each name and MAC that a VF has had.
	identities []*identity
	nodeStatus
	// versions has all that the API server has said of the node, oldest first.
	versions []*nodeVersion
}

type nodeStatus struct{ nodeExists, stateExists, stateEmpty bool }

func (s nodeStatus) whole() bool { return s.nodeExists && s.stateExists && !s.stateEmpty }

type cable struct{ switchName, port string }

func (n *node) switchPort() string { return n.cable.switchName + ":" + n.cable.port }

// firstLoss is when the Node, its state object or its inventory first went, or never.
func (n *node) firstLoss() time.Time {
	// The first version is from before the node was added.
	if i := slices.IndexFunc(n.versions[1:], func(v *nodeVersion) bool { return !v.whole() }); i >= 0 {
		return n.versions[1+i].shown.from
	}
	return never
}

// nic is as a state object lists it. A VF that is in a pod has only its PCI address.
type nic struct{ pciAddress, name, mac, ip string }

func (n nic) busy() bool { return n.mac == "" }

type vf struct {
	nic
	holder, lastHolder *pod
	identity           *identity
}

type identity struct {
	nic
	valid interval
}

func (n *node) addIdentity(v *vf) {
	v.identity = &identity{v.nic, fromNow()}
	n.identities = append(n.identities, v.identity)
}

type nodeVersion struct {
	nodeStatus
	shown interval
	// nics has the PF first. It is empty if the state object is empty or gone.
	nics []nic
}

// leftByOpenRun reports whether the VF was last held by an open run of another workload.
func (v *vf) leftByOpenRun(w *workload) bool {
	return v.lastHolder != nil && v.lastHolder.workload != w && v.lastHolder.run.active.open()
}

func (n *node) detachVFs(p *pod) {
	for _, v := range n.vfs {
		if v.holder == p {
			v.holder = nil
		}
	}
}

func (c *cluster) addNode(name string, cable cable) {
	n := &node{name: name, cable: cable, pf: nic{pciAddress: "0000:01:00.0", name: "rail0", mac: c.newMAC()}, versions: []*nodeVersion{{shown: fromNow()}}}
	for range vfsPerNode {
		c.addVF(n)
	}
	c.nodes = append(c.nodes, n)
	c.setNodeStatus(n, nodeStatus{nodeExists: true, stateExists: true})
}

func (c *cluster) addVF(n *node) {
	serial := c.nextSerial()
	address := fmt.Sprintf("0000:%02x:%02x.%d", 2+serial/256, serial/8%32, serial%8)
	n.vfs = append(n.vfs, &vf{nic: nic{pciAddress: address, name: fmt.Sprint("rail0v", serial), mac: c.newMAC()}})
	n.addIdentity(last(n.vfs))
}

func (c *cluster) setNodeStatus(n *node, status nodeStatus) bool {
	n.nodeStatus = status
	return c.publish(n)
}

func (c *cluster) changeInventory(n *node, choice int) bool {
	v := pick(choice/4, n.vfs...)
	switch change := choice % 4; {
	case change == 0:
		n.pf.ip = fmt.Sprint("192.0.2.", c.nextSerial()%256)
	case change == 1:
		slices.Reverse(n.vfs)
	case v.holder != nil:
		return false
	case change == 2:
		v.identity.valid.close()
		v.mac = c.newMAC()
		n.addIdentity(v)
	default:
		v.identity.valid.close()
		n.vfs = slices.DeleteFunc(n.vfs, func(other *vf) bool { return other == v })
		c.addVF(n)
	}
	c.publish(n)
	return true
}

// publish writes the Node and its state object, and reports whether either has changed.
func (c *cluster) publish(n *node) bool {
	before, now := last(n.versions), &nodeVersion{nodeStatus: n.nodeStatus, shown: fromNow()}
	if n.stateExists && !n.stateEmpty {
		now.nics = []nic{n.pf}
		for _, v := range n.vfs {
			if v.holder == nil {
				now.nics = append(now.nics, v.nic)
			} else {
				now.nics = append(now.nics, nic{pciAddress: v.pciAddress})
			}
		}
	}
	if now.nodeStatus == before.nodeStatus && slices.Equal(now.nics, before.nics) {
		return false
	}
	before.shown.close()
	n.versions = append(n.versions, now)
	if now.nodeExists && !before.nodeExists {
		c.put(nodeObject(n.name))
	} else if !now.nodeExists && before.nodeExists {
		c.delete(nodeObject(n.name))
	}
	if now.stateExists {
		c.put(nodeStateObject(n, now.nics))
	} else if before.stateExists {
		c.delete(nodeStateObject(n, before.nics))
	}
	return true
}
