package outbox

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// listBudget leaves room for a job's other fields in CloudVision's largest message, 1 MiB.
const listBudget = 1_000_000

// Payload is what CloudVision is to be told of a key. Once in the outbox it never changes.
// A node without an inventory is to be deleted.
type Payload struct {
	Location string `json:"location"`

	Name   string       `json:"name,omitempty"`
	State  record.State `json:"state,omitempty"`
	Tenant bool         `json:"tenant,omitempty"`
	Start  time.Time    `json:"start,omitzero"`
	End    time.Time    `json:"end,omitzero"`
	Members
	// Fallback is set on a finish whose own list was rejected.
	Fallback bool `json:"fallback,omitempty"`
	// Yields is set on a finish that must not replace another.
	Yields bool `json:"yields,omitempty"`
	// Corrected is set on a finish that is meant to replace another.
	Corrected bool `json:"corrected,omitempty"`

	Inventory json.RawMessage `json:"inventory,omitempty"`
}

// movedTo gives the payload in another location, which qualify_node_names also puts before each node's name.
func (p Payload) movedTo(location string) *Payload {
	p.Nodes = slices.Clone(p.Nodes)
	for i, node := range p.Nodes {
		if name, qualified := strings.CutPrefix(node, p.Location+"/"); qualified {
			p.Nodes[i] = location + "/" + name
		}
	}
	p.Location = location
	return &p
}

// ListKind says which of its two lists a job is sent with.
type ListKind string

// The kinds of list.
const (
	InterfaceList ListKind = "interfaces"
	NodeList      ListKind = "nodes"
)

// Members is what a job holds.
type Members struct {
	MACs  mac.Set  `json:"macs,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
}

// Len counts them.
func (m Members) Len() int { return len(m.MACs) + len(m.Nodes) }

// Equal reports whether the lists are the same.
func (m Members) Equal(other Members) bool {
	return slices.Equal(m.MACs, other.MACs) && slices.Equal(m.Nodes, other.Nodes)
}

func (m Members) only(list ListKind) Members {
	if list == NodeList {
		return Members{Nodes: m.Nodes}
	}
	return Members{MACs: m.MACs}
}

// shortened gives as many members as fit in a message. If all should have, some proxy has a lower limit, and it gives half.
func (m Members) shortened() Members {
	fit := min(len(m.MACs), listBudget/len(`"00:00:00:00:00:00",`))
	size := 0
	for _, node := range m.Nodes {
		if size += len(node) + len(`"",`); size > listBudget {
			break
		}
		fit++
	}
	if fit == m.Len() {
		fit /= 2
	}
	if len(m.Nodes) > 0 {
		return Members{Nodes: slices.Clone(m.Nodes[:fit])}
	}
	return Members{MACs: slices.Clone(m.MACs[:fit])}
}

// packInventory gives a JSON row of name, MAC and addresses for each NIC. A whole cluster's
// nodes wait in the outbox at a cold start, and as text they take a quarter of the memory.
func packInventory(nics []record.Interface, includeIPv6 bool) (json.RawMessage, error) {
	rows := make([][]string, len(nics))
	for i, nic := range nics {
		rows[i] = append(make([]string, 0, 2+len(nic.IPs)), nic.Name, nic.MAC.String())
		for _, ip := range nic.IPs {
			if ip.Is4() || includeIPv6 {
				rows[i] = append(rows[i], ip.String())
			}
		}
	}
	return json.Marshal(rows)
}

// InventoryRows gives a node's NICs, each as its name, its MAC and any addresses.
func (p *Payload) InventoryRows() (rows [][]string, err error) {
	if err = json.Unmarshal(p.Inventory, &rows); err == nil && slices.ContainsFunc(rows, func(row []string) bool { return len(row) < 2 }) {
		err = errors.New("an interface lacks its name or MAC")
	}
	return rows, err
}
