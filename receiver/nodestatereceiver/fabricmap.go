package nodestatereceiver

import (
	"slices"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/ibnetdiscover"
)

// This file has the ports with a GUID hear their switches through ibnetdiscover_file, as others do through LLDP.

// fabricMap is what is known of that file.
type fabricMap struct {
	// Map is the last that could be read. err is set while the file cannot be.
	ibnetdiscover.Map
	err error
	// lost has the switch ports that earlier files had for the nodes' ports. A file lacks the links that are down, which is when they are wanted.
	lost map[guid.GUID]ibnetdiscover.SwitchPort
}

// ibnetdiscoverFile keeps the cache's fabricMap in step with that file.
func (c *cache) ibnetdiscoverFile(logger *zap.Logger) *followedFile[ibnetdiscover.Map] {
	path := c.config.IBNetDiscoverFile
	return &followedFile[ibnetdiscover.Map]{setting: "ibnetdiscover_file", path: path, logger: logger, parse: ibnetdiscover.Read, use: func(m *ibnetdiscover.Map, err error) {
		switch c.setFabricMap(m, err); {
		case err != nil:
		case m.BadCount > 0:
			logger.Warn("Left out lines of ibnetdiscover_file that are not as `ibnetdiscover -p` prints them",
				zap.String("path", path), zap.Ints("lines", m.BadLines), zap.Int("count", m.BadCount))
		default:
			logger.Debug("Read ibnetdiscover_file", zap.String("path", path), zap.Int("ports", len(m.Ports)))
		}
	}}
}

func (c *cache) setFabricMap(m *ibnetdiscover.Map, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fabric.err = err; err != nil {
		return
	}
	next := fabricMap{Map: *m, lost: map[guid.GUID]ibnetdiscover.SwitchPort{}}
	for node := range c.states {
		for _, pf := range c.inventoryOf(node).interfaces(interfacesPF) {
			if pf.GUID.IsZero() {
				continue
			}
			if last, _ := c.fabric.find(pf.GUID); last.Number != "" && m.Ports[pf.GUID].Number == "" {
				next.lost[pf.GUID] = last
			}
			if c.fabric.hear(link{}, pf.GUID) != next.hear(link{}, pf.GUID) {
				c.dirty.Insert(node)
			}
		}
	}
	if c.fabric = next; len(c.dirty) > 0 {
		c.notify()
	}
}

func (m *fabricMap) find(port guid.GUID) (ibnetdiscover.SwitchPort, interfacestate.LLDPState) {
	switch far, listed := m.Ports[port]; {
	case far.Number != "":
		return far, interfacestate.Heard
	case listed:
		return far, interfacestate.Ambiguous
	case m.lost[port].Number != "":
		return m.lost[port], interfacestate.Stale
	default:
		return far, interfacestate.Silent
	}
}

// hear gives a port's link its far end.
func (m *fabricMap) hear(l link, port guid.GUID) link {
	far, state := m.find(port)
	// The file may be older than the agent's news.
	if state == interfacestate.Heard && l.state == record.LinkDown {
		state = interfacestate.Stale
	}
	l.lldp, l.switchName, l.port, l.chassisID = state, far.Name, far.Number, far.Switch.String()
	return l
}

// withFabricMap gives the inventory with a link for each PF that has a GUID.
func (i inventory) withFabricMap(m *fabricMap) inventory {
	links := slices.Clone(i.links)
	for _, pf := range i.interfaces(interfacesPF) {
		if !pf.GUID.IsZero() {
			links = append(slices.DeleteFunc(links, func(l link) bool { return l.nic == pf.Name }), m.hear(i.linkOf(pf.Name), pf.GUID))
		}
	}
	i.links = links
	return i
}
