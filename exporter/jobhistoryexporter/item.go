package jobhistoryexporter

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// item is what a run can hold: a node, or a MAC with the node and PCI address that fabric.job.nics gives it, if any.
type item struct {
	mac       mac.Addr
	node, pci string
}

func (i item) isNode() bool { return i.mac.IsZero() }

// bare leaves out where a MAC is.
func (i item) bare() item {
	if i.isNode() {
		return i
	}
	return item{mac: i.mac}
}

func compareItems(a, b item) int {
	if order := cmp.Or(strings.Compare(a.node, b.node), mac.Compare(a.mac, b.mac)); order != 0 {
		return order
	}
	return strings.Compare(a.pci, b.pci)
}

// itemKey stands for a MAC if it is positive, and for a node of one cluster if it is negative.
type itemKey int64

// anywhereKey is held by each run that may have MACs on nodes that it does not list. No MAC has it, as that would be multicast.
const anywhereKey itemKey = 1 << 40

func macKey(addr mac.Addr) itemKey {
	var padded [8]byte
	copy(padded[2:], addr[:])
	return itemKey(binary.BigEndian.Uint64(padded[:]))
}

// nodeKey is a hash, so that a run's thousands of nodes need not be looked up.
func nodeKey(cluster, name string) itemKey {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(cluster + "\x00" + name))
	return ^itemKey(hash.Sum64() >> 1)
}

func (i item) key(cluster string) itemKey {
	if i.isNode() {
		return nodeKey(cluster, i.node)
	}
	return macKey(i.mac)
}

// items is sorted by compareItems.
type items []item

func newItems(all []item) items {
	slices.SortFunc(all, compareItems)
	return slices.Compact(all)
}

func itemsOf(job *record.Job) items {
	all := make([]item, 0, len(job.Nodes)+len(job.MACs))
	for _, node := range job.Nodes {
		if node != "" {
			all = append(all, item{node: node})
		}
	}
	placed := map[mac.Addr]bool{}
	for _, nic := range job.NICs {
		if _, held := slices.BinarySearchFunc(job.MACs, nic.MAC, mac.Compare); held && nic.Node != "" {
			placed[nic.MAC] = true
			all = append(all, item{nic.MAC, nic.Node, nic.PCIAddress})
		}
	}
	for _, addr := range job.MACs {
		if !placed[addr] {
			all = append(all, item{mac: addr})
		}
	}
	return newItems(all)
}

func (s items) count() (nodes, nics int) {
	macs := make([]mac.Addr, 0, len(s))
	for _, i := range s {
		if i.isNode() {
			nodes++
		}
		macs = append(macs, i.mac)
	}
	return nodes, len(mac.NewSet(macs...))
}

// storedItems is the stored form of items.
type storedItems struct {
	Nodes  []string     `json:"nodes,omitempty"`
	MACs   mac.Set      `json:"macs,omitempty"`
	Placed []placedMACs `json:"placed,omitempty"`
}

// placedMACs has distinct MACs of one node, and a PCI address for each.
type placedMACs struct {
	Node string   `json:"node"`
	MACs mac.Set  `json:"macs"`
	PCI  []string `json:"pci"`
}

func (s items) encode() (string, error) {
	var stored storedItems
	for n, i := range s {
		switch {
		case i.isNode():
			stored.Nodes = append(stored.Nodes, i.node)
		case i.node == "":
			stored.MACs = append(stored.MACs, i.mac)
		default:
			if len(stored.Placed) == 0 || stored.Placed[len(stored.Placed)-1].Node != i.node || s[n-1].mac == i.mac {
				stored.Placed = append(stored.Placed, placedMACs{Node: i.node})
			}
			placed := &stored.Placed[len(stored.Placed)-1]
			placed.MACs, placed.PCI = append(placed.MACs, i.mac), append(placed.PCI, i.pci)
		}
	}
	text, err := json.Marshal(stored)
	return string(text), err
}

// Scan implements sql.Scanner.
func (s *items) Scan(value any) error {
	text, _ := value.(string)
	var stored storedItems
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return err
	}
	all := make([]item, 0, len(stored.Nodes)+len(stored.MACs))
	for _, addr := range stored.MACs {
		all = append(all, item{mac: addr})
	}
	for _, node := range stored.Nodes {
		all = append(all, item{node: node})
	}
	for _, placed := range stored.Placed {
		if len(placed.PCI) != len(placed.MACs) {
			return fmt.Errorf("node %q has %d MACs and %d PCI addresses", placed.Node, len(placed.MACs), len(placed.PCI))
		}
		for n, addr := range placed.MACs {
			all = append(all, item{addr, placed.Node, placed.PCI[n]})
		}
	}
	*s = newItems(all)
	return nil
}
