package store

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Inventory is what a node had for a span.
type Inventory struct {
	NodeID NodeID
	span.Span
	Ports []record.Port
	// nics stay packed, as a question about many nodes needs few of them.
	nics record.PackedNICs
}

// Whole gives it as a node without a name.
func (v *Inventory) Whole() *record.Node {
	node := &record.Node{Ports: v.Ports}
	for nic := range v.nics.All() {
		node.Interfaces = append(node.Interfaces, nic.Interface)
	}
	return node
}

// For gives as much of it as ties these NICs to their ports.
func (v *Inventory) For(held ...record.HeldNIC) *record.Node {
	return &record.Node{Ports: v.Ports, Interfaces: v.nics.Matching(held)}
}

// storedInventory is a row of the table inventories.
type storedInventory struct {
	node NodeID
	span.Span
	nics  record.PackedNICs
	ports record.PackedPorts
}

func encodeInventory(id NodeID, during span.Span, node *record.Node) storedInventory {
	nics := make([]record.HeldNIC, len(node.Interfaces))
	for i, nic := range node.Interfaces {
		nics[i].Interface = nic
	}
	return storedInventory{id, during, record.PackNICs(nics...), record.PackPorts(node.Ports)}
}

func (s storedInventory) decode() Inventory {
	return Inventory{NodeID: s.node, Span: s.Span, Ports: s.ports.Unpack(), nics: s.nics}
}

func (s storedInventory) size() int64 { return int64(200 + len(s.nics) + len(s.ports)) }

func (r Reader) storedInventories(condition string, args ...any) ([]storedInventory, error) {
	return database.Select(r.tx, func(s *storedInventory) []any {
		return []any{&s.node, &s.Since, &s.Until, &s.nics, &s.ports}
	}, "SELECT node, since, until, nics, ports FROM inventories "+condition, args...)
}

func (r Reader) inventories(condition string, args ...any) ([]Inventory, error) {
	return decodeAll(r.storedInventories(condition, args...))
}

func decodeAll(stored []storedInventory, err error) ([]Inventory, error) {
	all := make([]Inventory, len(stored))
	for i := range stored {
		all[i] = stored[i].decode()
	}
	return all, err
}

// Inventories gives those of the nodes that overlap the window, each node's in order.
func (r Reader) Inventories(nodes []NodeID, window span.Span) ([]Inventory, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	all, err := r.inventories("WHERE node IN ("+database.Numbers(nodes...)+") AND until + 0 > $1 AND since < $2", window.Since, window.Until)
	slices.SortFunc(all, func(a, b Inventory) int { return cmp.Compare(a.Until, b.Until) })
	return all, err
}

// PortsAt gives every node's inventory of that time, with only its ports.
func (r Reader) PortsAt(at span.Instant) ([]Inventory, error) {
	return r.portsOnly("WHERE until > $1 AND since <= $1", at)
}

// CountInventories gives how many nodes of a cluster had one at that time.
func (r Reader) CountInventories(cluster string, at span.Instant) (count int, err error) {
	_, err = r.tx.Row("SELECT COUNT(*) FROM inventories WHERE until > $1 AND since <= $1 AND node IN (SELECT id FROM nodes WHERE cluster = $2)", at, cluster).Into(&count)
	return count, err
}

// PortsOfChanged gives the inventories that overlap the window, of those of the nodes that have had more than one in it.
// They have only their ports, and each node's are in order.
func (r Reader) PortsOfChanged(nodes []NodeID, window span.Span) ([]Inventory, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	return r.portsOnly("WHERE node IN (SELECT node FROM inventories WHERE node IN ("+database.Numbers(nodes...)+") AND until > $1 AND until < $2) "+
		"AND until > $1 AND since < $2 ORDER BY node, until", window.Since, window.Until)
}

func (r Reader) portsOnly(condition string, args ...any) ([]Inventory, error) {
	return decodeAll(database.Select(r.tx, func(s *storedInventory) []any { return []any{&s.node, &s.Since, &s.Until, &s.ports} },
		"SELECT node, since, until, ports FROM inventories "+condition, args...))
}

// NearestInventory gives the node's last that began by that time, else its first, else nil.
func (r Reader) NearestInventory(node NodeID, at span.Instant) (*Inventory, error) {
	for _, choice := range []string{"since <= $2 ORDER BY until DESC", "since > $2 ORDER BY until"} {
		if all, err := r.inventories("WHERE node = $1 AND "+choice+" LIMIT 1", node, at); err != nil {
			return nil, err
		} else if len(all) > 0 {
			return &all[0], nil
		}
	}
	return nil, nil
}

// recordNode makes the node have this inventory, or none, from the record's timestamp until the next record's.
func (w *Writer) recordNode(cluster string, node *record.Node, from origin) error {
	n := NewNode(cluster, node.Name)
	if err := w.addNodes([]Node{n}); err != nil {
		return err
	}
	var reports reportTimes
	newest := from
	if _, err := w.tx.Row("SELECT first_report, reports, source, number FROM nodes WHERE id = $1", n.ID).
		Into(&n.FirstReport, asJSON{&reports}, &newest.source, &newest.number); err != nil || slices.Contains(reports, from.sent) {
		return err
	}
	reported := encodeInventory(n.ID, span.Of(from.sent, reports.after(from.sent)), node)
	if reported.Until == span.Forever {
		newest = from
	}
	if reported.nics != "" {
		n.FirstReport = min(n.FirstReport, from.sent)
	}
	if err := w.tx.Exec("UPDATE nodes SET first_report = $1, reports = $2, source = $3, number = $4 WHERE id = $5",
		n.FirstReport, toJSON(reports.with(from.sent)), newest.source, int64(newest.number), n.ID); err != nil {
		return err
	}
	next, err := w.storedInventories("WHERE node = $1 AND until > $2 ORDER BY until LIMIT 1", n.ID, from.sent)
	switch {
	case err != nil:
		return err
	case len(next) == 0:
	case next[0].Since > from.sent:
		reported.Until = min(reported.Until, next[0].Since)
	case next[0].nics == reported.nics && next[0].ports == reported.ports:
		return nil
	default:
		reported.Until = min(reported.Until, next[0].Until)
		if err := w.cutInventory(next[0], reported.Span); err != nil {
			return err
		}
	}
	if reported.nics == "" {
		return nil
	}
	return w.insertInventory(reported)
}

// cutInventory takes a span out of the time for which an inventory stands.
func (w *Writer) cutInventory(s storedInventory, cut span.Span) error {
	if err := w.tx.Exec("DELETE FROM inventories WHERE node = $1 AND until = $2", s.node, s.Until); err != nil {
		return err
	}
	w.useInventory(s, -1)
	for _, s.Span = range span.Union(s.Span).Without(cut) {
		if err := w.insertInventory(s); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) insertInventory(s storedInventory) error {
	w.useInventory(s, +1)
	var uncabled LinkLayers
	for _, port := range s.ports.Unpack() {
		uncabled |= Uncabled(&port)
	}
	return w.tx.Exec("INSERT INTO inventories VALUES ($1, $2, $3, $4, $5, $6)", s.node, s.Since, s.Until, int64(uncabled), []byte(s.nics), []byte(s.ports))
}

// useInventory counts one more or one less use of all that the inventory can be found by.
func (w *Writer) useInventory(s storedInventory, change int) {
	w.useAddresses(s.node, s.nics, change)
	for nic := range s.nics.All() {
		for _, ip := range nic.IPs {
			w.addresses = append(w.addresses, addressUse{kindIP, hashIP(ip), s.node, change})
		}
	}
	for _, port := range s.ports.Unpack() {
		if w.useAddress(s.node, port.NIC(), change); port.Switch == "" {
			continue
		}
		cable := cableUse{cabling.CableOf("", "", &port), s.node}
		counts := w.cables[cable]
		if counts.uses += change; s.Until == span.Forever {
			counts.present += change
		}
		w.cables[cable] = counts
	}
	w.grown += int64(change) * s.size()
}

// endInventories ends the present inventories of the nodes that meet the condition.
func (w *Writer) endInventories(by span.Instant, condition string, args ...any) error {
	open, err := w.storedInventories("WHERE until = "+forever+" AND node IN (SELECT id FROM nodes WHERE "+condition+")", args...)
	for i := 0; i < len(open) && err == nil; i++ {
		err = w.cutInventory(open[i], span.Of(max(by, open[i].Since+1), span.Forever))
	}
	return err
}
