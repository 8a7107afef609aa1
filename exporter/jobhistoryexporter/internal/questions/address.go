package questions

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file finds what has had a hardware address or an IP address.

// addressThings gives one for each cluster in the scope that has any of the nodes.
func (q *question) addressThings(kind fabricapi.ThingType, address string, s fabricapi.Scope, nodes []store.NodeID) (things []thing) {
	byCluster := map[string][]store.NodeID{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		if cluster := q.nodes[id].Cluster; s.Has(cluster) {
			byCluster[cluster] = append(byCluster[cluster], id)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		scope := fabricapi.Scope{Cluster: cluster, Set: s.Set || len(byCluster) > 1}
		things = append(things, thing{kind: kind, name: address + scope.Suffix(), nodes: byCluster[cluster]})
	}
	return things
}

// findListed sets the thing's NIC, if one of its nodes has listed one that has its address.
func (q *question) findListed(t *thing, hasAddress func(record.Interface) bool) error {
	nics, _, err := q.nearestNICs(t.nodes, func(nic record.Interface) portname.Fit {
		if hasAddress(nic) {
			return portname.ExactName
		}
		return portname.NoFit
	})
	if nics != nil {
		t.nic, t.nicNode = nics[0].Interface, nics[0].node
	}
	return err
}

// hardwareThings takes a NIC that has only its MAC or its GUID.
func (q *question) hardwareThings(address record.Interface, s fabricapi.Scope) ([]thing, error) {
	kind := fabricapi.ThingMAC
	if address.MAC.IsZero() {
		kind = fabricapi.ThingGUID
	}
	nodes, err := q.NodesWithAddress(address)
	things := q.addressThings(kind, address.Address(), s, q.noteNodes(nodes...))
	for i := 0; i < len(things) && err == nil; i++ {
		t := &things[i]
		err = q.findListed(t, address.SameAddress)
		t.isOwn = func(p *place) bool { return address.SameAddress(p.held.Interface) }
		t.has = func(p *place) bool {
			// A pod that has given its VF another GUID does not have the one that the VF had before.
			wasListed := p.held.GUID.IsZero() && (address.SameAddress(p.nic) || t.isUnlisted(p))
			return t.isOwn(p) || wasListed || address.SameAddress(p.port.NIC())
		}
	}
	return things, err
}

func (q *question) ipThings(ip netip.Addr, s fabricapi.Scope) ([]thing, error) {
	// No record has link-local addresses, but a port's default GID is made from its GUID or its MAC.
	if id, err := guid.OfGID(ip.As16()); err == nil && ip.Is6() && ip.IsLinkLocalUnicast() {
		if things, err := q.hardwareThings(record.Interface{GUID: id}, s); things != nil || err != nil {
			return things, err
		}
	}
	if b := ip.As16(); ip.Is6() && ip.IsLinkLocalUnicast() && b[11] == 0xff && b[12] == 0xfe {
		const universalBit = 0x02
		return q.hardwareThings(record.Interface{MAC: mac.Addr{b[8] ^ universalBit, b[9], b[10], b[13], b[14], b[15]}}, s)
	}
	listing, err := q.NodesWithIP(ip)
	if err != nil {
		return nil, err
	}
	held, err := q.OutlinesWithIP(ip, q.window)
	var latest []store.Outline
	if held == nil && listing == nil && err == nil {
		latest, err = q.LatestWithIP(ip)
	}
	if err = cmp.Or(err, q.loadNodesOf(slices.Concat(held, latest))); err != nil {
		return nil, err
	}
	things := q.addressThings(fabricapi.ThingIP, ip.String(), s, slices.Concat(q.noteNodes(listing...), nodesOf(held), nodesOf(latest)))
	for i, text := 0, ip.String(); i < len(things) && err == nil; i++ {
		t := &things[i]
		t.isOwn = func(p *place) bool { return p.podIP == text || slices.Contains(p.held.IPs, ip) }
		t.has, t.latest = t.isOwn, newestOn(t.nodes, latest)
		// While a pod has the address, a NIC that had it at another time is not meant.
		if newestOn(t.nodes, held) == nil {
			err = q.findHostIP(t, ip)
		}
	}
	return things, err
}

// findHostIP has the thing stand for the NIC that has the address on its node. A management port's address is how the node is reached,
// and so stands for the node.
func (q *question) findHostIP(t *thing, ip netip.Addr) error {
	err := q.findListed(t, func(nic record.Interface) bool { return slices.Contains(nic.IPs, ip) })
	if t.nic.Name == "" {
		return err
	}
	t.has = t.hasNIC
	for v := range q.inventoriesOf(t.nicNode, q.loaded[t.nicNode].Span) {
		if ports := v.Whole().PortsOf(t.nic).Ports; len(ports) > 0 && ports[0].Role == record.RoleManagement {
			t.has = func(p *place) bool { return p.node == t.nicNode }
		}
	}
	return err
}

// newestOn gives the holding on one of the nodes that ends last, or nil.
func newestOn(nodes []store.NodeID, outlines []store.Outline) (newest *store.Outline) {
	for i, o := range outlines {
		if slices.Contains(nodes, o.Node) && (newest == nil || o.Until > newest.Until) {
			newest = &outlines[i]
		}
	}
	return newest
}
