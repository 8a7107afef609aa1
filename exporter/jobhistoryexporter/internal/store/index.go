package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file has the two tables that lead from an address or a switch port to the nodes that have had it.

// kindMAC is the kind of address that is a MAC. Any other of up to eight bytes, such as a GUID, can be another kind.
const kindMAC = 1

// These are about what a row takes in PostgreSQL.
const addressSize, cableSize = 130, 220

type addressUse struct {
	address int64
	node    NodeID
	// change is how many more holdings and inventories have it.
	change int
}

type cableUse struct {
	switchName, port string
	node             NodeID
}

func addressOf(addr mac.Addr) int64 {
	var padded [8]byte
	copy(padded[2:], addr[:])
	return int64(binary.BigEndian.Uint64(padded[:]))
}

// useAddresses counts one more or one less use of each NIC's MAC, and gives the number of NICs that have any address.
func (w *Writer) useAddresses(node NodeID, nics record.PackedNICs, change int) (addressed int) {
	for nic := range nics.All() {
		if w.useMAC(node, nic.MAC, change); nic.Addressed() {
			addressed++
		}
	}
	return addressed
}

func (w *Writer) useMAC(node NodeID, addr mac.Addr, change int) {
	if !addr.IsZero() {
		w.addresses = append(w.addresses, addressUse{addressOf(addr), node, change})
	}
}

func (w *Writer) flushAddresses() error {
	const rowsInAStatement = 4096
	uses := slices.DeleteFunc(sumUses(w.addresses), func(use addressUse) bool { return use.change == 0 })
	slices.SortStableFunc(uses, func(a, b addressUse) int { return cmp.Compare(a.change, b.change) })
	for len(uses) > 0 {
		alike := 1
		for alike < min(len(uses), rowsInAStatement) && uses[alike].change == uses[0].change {
			alike++
		}
		if err := w.changeAddresses(uses[:alike]); err != nil {
			return err
		}
		uses = uses[alike:]
	}
	w.addresses = w.addresses[:0]
	return nil
}

// sumUses leaves one for each address and node, in the order of the table.
func sumUses(uses []addressUse) []addressUse {
	slices.SortFunc(uses, func(a, b addressUse) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.node, b.node))
	})
	sums := uses[:0]
	for _, use := range uses {
		if last := len(sums) - 1; last >= 0 && sums[last].address == use.address && sums[last].node == use.node {
			sums[last].change += use.change
		} else {
			sums = append(sums, use)
		}
	}
	return sums
}

// changeAddresses takes uses that have the same change.
func (w *Writer) changeAddresses(uses []addressUse) error {
	change := uses[0].change
	pairs := database.Pairs(uses, func(use addressUse) (int64, int64) { return use.address, int64(use.node) })
	rows := "SELECT key, value FROM " + w.tx.PairsIn(1)
	upsert := fmt.Sprintf(`INSERT INTO addresses SELECT %d, key, value, CAST($2 AS BIGINT) FROM %s WHERE true
		ON CONFLICT (kind, address, node) DO UPDATE SET uses = addresses.uses + excluded.uses`, kindMAC, w.tx.PairsIn(1))
	var err error
	if w.tx.EstimatesSize() {
		err = w.countAddresses(upsert, pairs, change)
	} else {
		err = w.tx.Exec(upsert, pairs, change)
	}
	if err != nil || change > 0 {
		return err
	}
	return w.tx.Exec(fmt.Sprintf("DELETE FROM addresses WHERE kind = %d AND (address, node) IN (%s) AND uses <= 0", kindMAC, rows), pairs)
}

// countAddresses runs the upsert, and counts the rows that come and go. That would double SQLite's work.
func (w *Writer) countAddresses(upsert, pairs string, change int) error {
	written, err := database.Select(w.tx, database.OneColumn[int], upsert+" RETURNING uses", pairs, change)
	for _, uses := range written {
		w.addedAddresses += int64(rowsAdded(uses, change))
	}
	return err
}

// rowsAdded is 1 for a row that a change of its uses has made, and -1 for one that is left with none.
func rowsAdded(uses, change int) int { return min(max(uses, 0), 1) - min(max(uses-change, 0), 1) }

func (w *Writer) flushCables() error {
	for c, change := range w.cables {
		if change == 0 {
			continue
		}
		uses, args := 0, []any{portname.Host(c.switchName), c.switchName, c.port, c.node, change}
		_, err := w.tx.Row(`INSERT INTO cables VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (host, switch, port, node) DO UPDATE SET uses = cables.uses + excluded.uses RETURNING uses`, args...).Into(&uses)
		if w.grown += int64(rowsAdded(uses, change) * cableSize); err == nil && uses <= 0 {
			err = w.tx.Exec("DELETE FROM cables WHERE host = $1 AND switch = $2 AND port = $3 AND node = $4", args[:4]...)
		}
		if err != nil {
			return err
		}
	}
	clear(w.cables)
	return nil
}

// NodesWith gives, for each of the MACs, the nodes on which an inventory or a holding has had it.
func (r Reader) NodesWith(macs ...mac.Addr) (map[mac.Addr][]Node, error) {
	if len(macs) == 0 {
		return nil, nil
	}
	byAddress := make(map[int64]mac.Addr, len(macs))
	for _, addr := range macs {
		byAddress[addressOf(addr)] = addr
	}
	type row struct {
		address int64
		Node
	}
	rows, err := database.Select(r.tx, func(n *row) []any { return append(n.columns(), &n.address) },
		fmt.Sprintf("SELECT %s, address FROM addresses JOIN nodes ON id = node WHERE kind = %d AND address IN (%s)",
			nodeColumns, kindMAC, database.Numbers(slices.Collect(maps.Keys(byAddress))...)))
	nodes := make(map[mac.Addr][]Node, len(macs))
	for _, n := range rows {
		nodes[byAddress[n.address]] = append(nodes[byAddress[n.address]], n.Node)
	}
	return nodes, err
}

// Cable is a switch port that a node has had.
type Cable struct {
	Node
	Switch, Port string
}

// NodesUnder gives the nodes of CablesTo, each once.
func (r Reader) NodesUnder(switches ...string) ([]Node, error) {
	nodes, err := selectByHost(r, switches, (*Node).columns, "SELECT "+nodeColumns+" FROM nodes WHERE id IN (SELECT node FROM cables WHERE cables.host IN (%s))")
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(nodes), err
}

// CablesTo gives the cables of the switches whose names begin as one of these does, up to the domain.
func (r Reader) CablesTo(switches ...string) ([]Cable, error) {
	return selectByHost(r, switches, func(c *Cable) []any { return append(c.columns(), &c.Switch, &c.Port) },
		"SELECT "+nodeColumns+", switch, port FROM cables JOIN nodes ON id = node WHERE cables.host IN (%s)")
}

// selectByHost runs a query that has %s in place of a list of the switches' names up to the domain.
func selectByHost[T any](r Reader, switches []string, columns func(*T) []any, query string) (all []T, err error) {
	const parametersInAQuery = 128
	for some := range slices.Chunk(switches, parametersInAQuery) {
		hosts := make([]any, len(some))
		for i, name := range some {
			hosts[i] = portname.Host(name)
		}
		more, err := database.Select(r.tx, columns, fmt.Sprintf(query, database.Parameters(1, len(some))), hosts...)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// NodeAndSwitchNames gives them all.
func (r Reader) NodeAndSwitchNames() ([]string, error) {
	return database.Select(r.tx, database.OneColumn[string], "SELECT name FROM nodes WHERE name <> '' UNION SELECT switch FROM cables")
}
