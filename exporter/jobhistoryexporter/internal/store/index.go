package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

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
		w.addresses[addressUse{addressOf(addr), node}] += change
	}
}

func (w *Writer) flushAddresses() error {
	const rowsInAStatement = 2048
	maps.DeleteFunc(w.addresses, func(_ addressUse, change int) bool { return change == 0 })
	uses := slices.SortedFunc(maps.Keys(w.addresses), func(a, b addressUse) int { return cmp.Compare(a.address, b.address) })
	for some := range slices.Chunk(uses, rowsInAStatement) {
		var lessUsed []int64
		rows := make([]string, len(some))
		for i, use := range some {
			change := w.addresses[use]
			if rows[i] = database.Numbers(kindMAC, use.address, int64(use.node), int64(change)); change < 0 {
				lessUsed = append(lessUsed, use.address)
			}
		}
		err := w.upsertAddresses("INSERT INTO addresses VALUES (" + strings.Join(rows, "),(") +
			") ON CONFLICT (kind, address, node) DO UPDATE SET uses = addresses.uses + excluded.uses")
		if err == nil && lessUsed != nil {
			err = w.tx.ExecOnce(fmt.Sprintf("DELETE FROM addresses WHERE kind = %d AND address IN (%s) AND uses <= 0", kindMAC, database.Numbers(lessUsed...)))
		}
		if err != nil {
			return err
		}
	}
	clear(w.addresses)
	return nil
}

// upsertAddresses counts the rows that come and go only where the size must be estimated, as that doubles SQLite's work.
func (w *Writer) upsertAddresses(statement string) error {
	if w.tx.HasFile() {
		return w.tx.ExecOnce(statement)
	}
	type row struct {
		addressUse
		uses int
	}
	written, err := database.Select(w.tx, func(r *row) []any { return []any{&r.address, &r.node, &r.uses} }, statement+" RETURNING address, node, uses")
	for _, r := range written {
		w.grown += int64(rowsAdded(r.uses, w.addresses[r.addressUse]) * addressSize)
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

// CablesTo gives the cables of the switches whose names begin as one of these does, up to the domain.
func (r Reader) CablesTo(switches ...string) (cables []Cable, err error) {
	const parametersInAQuery = 128
	for some := range slices.Chunk(switches, parametersInAQuery) {
		hosts := make([]any, len(some))
		for i, name := range some {
			hosts[i] = portname.Host(name)
		}
		more, err := database.Select(r.tx, func(c *Cable) []any { return append(c.columns(), &c.Switch, &c.Port) },
			"SELECT "+nodeColumns+", switch, port FROM cables JOIN nodes ON id = node WHERE cables.host IN ("+database.Parameters(1, len(some))+")", hosts...)
		if err != nil {
			return nil, err
		}
		cables = append(cables, more...)
	}
	return cables, nil
}

// NodeAndSwitchNames gives them all.
func (r Reader) NodeAndSwitchNames() ([]string, error) {
	return database.Select(r.tx, database.OneColumn[string], "SELECT name FROM nodes WHERE name <> '' UNION SELECT switch FROM cables")
}
