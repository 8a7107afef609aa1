package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file has the table that leads from an address to the nodes that have had it.

// The kinds of address. Only inventories' IPs are in the table: pods take theirs from pools, so nearly each would add a row.
const (
	kindMAC = 1
	// kindIP is a hash.
	kindIP   = 2
	kindGUID = 3
)

// addressSize is about what a row takes in PostgreSQL.
const addressSize = 130

type addressUse struct {
	kind    int
	address int64
	node    NodeID
	// change is how many more holdings and inventories have it.
	change int
}

func addressOf(addr mac.Addr) int64 {
	var padded [8]byte
	copy(padded[2:], addr[:])
	return int64(binary.BigEndian.Uint64(padded[:]))
}

// useAddresses counts one more or one less use of each NIC's hardware address, and gives the number of NICs that have any address.
func (w *Writer) useAddresses(node NodeID, nics record.PackedNICs, change int) (addressed int) {
	for nic := range nics.All() {
		if w.useAddress(node, nic.Interface, change); nic.Addressed() {
			addressed++
		}
	}
	return addressed
}

func (w *Writer) useAddress(node NodeID, nic record.Interface, change int) {
	if !nic.MAC.IsZero() {
		w.addresses = append(w.addresses, addressUse{kindMAC, addressOf(nic.MAC), node, change})
	} else if !nic.GUID.IsZero() {
		w.addresses = append(w.addresses, addressUse{kindGUID, int64(nic.GUID.Number()), node, change})
	}
}

func (w *Writer) flushAddresses() error {
	const rowsInAStatement = 4096
	uses := slices.DeleteFunc(sumUses(w.addresses), func(use addressUse) bool { return use.change == 0 })
	slices.SortStableFunc(uses, func(a, b addressUse) int { return cmp.Or(a.kind-b.kind, a.change-b.change) })
	for len(uses) > 0 {
		alike := 1
		for alike < min(len(uses), rowsInAStatement) && uses[alike].kind == uses[0].kind && uses[alike].change == uses[0].change {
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
		return cmp.Or(a.kind-b.kind, cmp.Compare(a.address, b.address), cmp.Compare(a.node, b.node))
	})
	sums := uses[:0]
	for _, use := range uses {
		if last := len(sums) - 1; last >= 0 && sums[last].kind == use.kind && sums[last].address == use.address && sums[last].node == use.node {
			sums[last].change += use.change
		} else {
			sums = append(sums, use)
		}
	}
	return sums
}

// changeAddresses takes uses that have the same kind and change.
func (w *Writer) changeAddresses(uses []addressUse) error {
	kind, change := uses[0].kind, uses[0].change
	pairs := database.Pairs(uses, func(use addressUse) (int64, int64) { return use.address, int64(use.node) })
	rows := "SELECT key, value FROM " + w.tx.PairsIn(1)
	upsert := fmt.Sprintf(`INSERT INTO addresses SELECT %d, key, value, CAST($2 AS BIGINT) FROM %s WHERE true
		ON CONFLICT (kind, address, node) DO UPDATE SET uses = addresses.uses + excluded.uses`, kind, w.tx.PairsIn(1))
	var err error
	if w.tx.EstimatesSize() {
		err = w.countAddresses(upsert, pairs, change)
	} else {
		err = w.tx.Exec(upsert, pairs, change)
	}
	if err != nil || change > 0 {
		return err
	}
	return w.tx.Exec(fmt.Sprintf("DELETE FROM addresses WHERE kind = %d AND (address, node) IN (%s) AND uses <= 0", kind, rows), pairs)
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

// NodesWithIP gives the nodes whose inventory may have had the address.
func (r Reader) NodesWithIP(ip netip.Addr) ([]Node, error) { return r.nodesWith(kindIP, hashIP(ip)) }

// NodesWithAddress gives the nodes on which an inventory or a holding has had the NIC's hardware address.
func (r Reader) NodesWithAddress(nic record.Interface) ([]Node, error) {
	if nic.GUID.IsZero() {
		return r.nodesWith(kindMAC, addressOf(nic.MAC))
	}
	return r.nodesWith(kindGUID, int64(nic.GUID.Number()))
}

func (r Reader) nodesWith(kind int, address int64) ([]Node, error) {
	return r.nodes("WHERE id IN (SELECT node FROM addresses WHERE kind = $1 AND address = $2)", kind, address)
}

// hashIP mixes well, as ipBits takes it apart. FNV does not, for addresses that differ only at the end.
func hashIP(ip netip.Addr) int64 {
	bytes := ip.As16()
	return int64(xxhash.Sum64(bytes[:]))
}
