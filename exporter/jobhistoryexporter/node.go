package jobhistoryexporter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// node is a node of one cluster.
type node struct{ cluster, name string }

func (n node) key() itemKey { return nodeKey(n.cluster, n.name) }

func (n *node) columns() []any { return []any{&n.cluster, &n.name} }

func (tx *txn) addNode(n node) error {
	return tx.exec("INSERT INTO nodes VALUES ($1, $2, $3, $4, $5, '', 0) ON CONFLICT DO NOTHING", n.key(), n.cluster, n.name, portname.Host(n.name), forever)
}

func (tx *txn) nodes(condition string, args ...any) ([]node, error) {
	return selectAll(tx, (*node).columns, "SELECT cluster, name FROM nodes "+condition, args...)
}

// nodesWith gives the nodes that have had one of the MACs.
func (tx *txn) nodesWith(macs ...itemKey) ([]node, error) {
	return tx.nodes("WHERE id IN (SELECT node FROM macs WHERE mac IN (" + commaSeparated(macs) + "))")
}

// nodesOn gives the nodes that have been cabled to one of the switches, which are named by portname.Host.
func (tx *txn) nodesOn(hosts []string) ([]node, error) {
	const parametersInAQuery = 256
	all := map[node]bool{}
	for some := range slices.Chunk(hosts, parametersInAQuery) {
		parameters, args := make([]string, len(some)), make([]any, len(some))
		for i, host := range some {
			parameters[i], args[i] = fmt.Sprint("$", i+1), host
		}
		nodes, err := tx.nodes("WHERE id IN (SELECT node FROM cables WHERE host IN ("+strings.Join(parameters, ",")+"))", args...)
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			all[n] = true
		}
	}
	return slices.Collect(maps.Keys(all)), nil
}

// storedInventory is a row of the table inventories.
type storedInventory struct {
	node itemKey
	span
	text string
}

func (s *storedInventory) columns() []any { return []any{&s.node, &s.since, &s.until, &s.text} }

// saveNode is save for a node's record.
func (tx *txn) saveNode(e entry) (repeat bool, err error) {
	n, at := node{e.cluster, e.node}, e.at
	if err := tx.addNode(n); err != nil {
		return false, err
	}
	var (
		first instant
		seen  timestamps
		sum   int64
	)
	_, err = tx.row("SELECT first_report, timestamps, address_sum FROM nodes WHERE id = $1", n.key()).into(&first, &seen, &sum)
	if err != nil || slices.Contains(seen, at) {
		return false, err
	}
	if at > seen.newest() {
		repeat, sum = sum == int64(e.addressSum), int64(e.addressSum)
	}
	reported := storedInventory{n.key(), span{at, seen.after(at)}, e.inventory}
	if reported.text != "" {
		first = min(first, at)
	}
	if err := tx.exec("UPDATE nodes SET first_report = $1, timestamps = $2, address_sum = $3 WHERE id = $4",
		first, seen.with(at).text(), sum, n.key()); err != nil {
		return false, err
	}

	var next storedInventory
	found, err := tx.row("SELECT node, since, until, nics FROM inventories WHERE node = $1 AND until > $2 ORDER BY until LIMIT 1", n.key(), at).into(next.columns()...)
	switch {
	case err != nil:
		return false, err
	case found && next.since > at:
		reported.until = min(reported.until, next.since)
	case found && next.text == reported.text:
		return repeat, nil
	case found:
		reported.until = min(reported.until, next.until)
		if err := tx.cutInventory(next, reported.span); err != nil {
			return false, err
		}
	}
	if reported.text == "" {
		return false, nil
	}
	return false, tx.insertInventory(reported)
}

// cutInventory takes a span out of the time for which an inventory stands.
func (tx *txn) cutInventory(s storedInventory, cut span) error {
	if err := tx.exec("DELETE FROM inventories WHERE node = $1 AND until = $2", s.node, s.until); err != nil {
		return err
	}
	for _, rest := range s.without(cut) {
		if err := tx.insertInventory(storedInventory{s.node, rest, s.text}); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) insertInventory(s storedInventory) error {
	if err := tx.exec("INSERT INTO inventories VALUES ($1, $2, $3, $4)", s.node, s.since, s.until, s.text); err != nil {
		return err
	}
	macs, cables := s.contents()
	for _, c := range cables {
		if err := tx.exec(`INSERT INTO cables VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (host, switch, port, node) DO UPDATE SET listed = excluded.listed WHERE excluded.listed > cables.listed`,
			portname.Host(c.Switch), c.Switch, c.Port, s.node, s.since); err != nil {
			return err
		}
	}
	return tx.execOnce("INSERT INTO macs VALUES " + valueRows(macs, int64(s.node), int64(s.since)) +
		" ON CONFLICT (mac, node) DO UPDATE SET listed = excluded.listed WHERE excluded.listed > macs.listed")
}

// deleteInventory takes a node's oldest.
func (tx *txn) deleteInventory(s storedInventory) error {
	macs, cables := s.contents()
	for _, c := range cables {
		if err := tx.exec("DELETE FROM cables WHERE host = $1 AND switch = $2 AND port = $3 AND node = $4 AND listed <= $5",
			portname.Host(c.Switch), c.Switch, c.Port, s.node, s.since); err != nil {
			return err
		}
	}
	if err := tx.execOnce("DELETE FROM macs WHERE node = $1 AND listed <= $2 AND mac IN ("+commaSeparated(macs)+")", s.node, s.since); err != nil {
		return err
	}
	return tx.exec("DELETE FROM inventories WHERE node = $1 AND until = $2", s.node, s.until)
}

// contents gives what the inventory can be found by.
func (s storedInventory) contents() (macs []itemKey, cables []record.Cable) {
	for n := range parseInventory(s.span, s.text).nics() {
		macs = append(macs, macKey(n.mac))
		for name, port := range n.cables() {
			cables = append(cables, record.Cable{Switch: name, Port: port})
		}
	}
	slices.Sort(macs)
	return slices.Compact(macs), cables
}

// inventories gives those that overlap the window. A node's first also stands for the time before it, as it may come after the node's jobs.
func (tx *txn) inventories(nodes []node, window span) (map[itemKey][]inventory, error) {
	// For one node, a parameter lets the statement be used again.
	which, args := "$3", []any{window.since, window.until, nodes[0].key()}
	if len(nodes) > 1 {
		keys := make([]itemKey, len(nodes))
		for i, n := range nodes {
			keys[i] = n.key()
		}
		which, args = commaSeparated(keys), args[:2]
	}
	stored, err := selectAll(tx, (*storedInventory).columns, `SELECT node, CASE WHEN since = first_report THEN 0 ELSE since END, until, nics
		FROM nodes JOIN inventories ON node = id WHERE id IN (`+which+`) AND until > $1 AND (since < $2 OR since = first_report)`, args...)
	slices.SortFunc(stored, func(a, b storedInventory) int { return cmp.Compare(a.until, b.until) })
	all := make(map[itemKey][]inventory, len(nodes))
	for _, s := range stored {
		all[s.node] = append(all[s.node], parseInventory(s.span, s.text))
	}
	return all, err
}
