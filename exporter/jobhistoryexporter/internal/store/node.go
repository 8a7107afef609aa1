package store

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// NodeID is a hash, so that a run's thousands of nodes need not be looked up. It is negative, but for a node without a name.
type NodeID int64

// Node is a node of one cluster. The one without a name has the MACs that job events list without saying where they are.
type Node struct {
	ID            NodeID
	Cluster, Name string
	// FirstReport is when its first inventory began, or Forever.
	FirstReport span.Instant
}

// NewNode gives a node with its id.
func NewNode(cluster, name string) Node {
	id := NodeID(hash(cluster, name) >> 1)
	if name != "" {
		id = ^id
	}
	return Node{ID: id, Cluster: cluster, Name: name, FirstReport: span.Forever}
}

// Named reports whether the node has a name.
func (id NodeID) Named() bool { return id < 0 }

const nodeColumns = "id, cluster, name, first_report"

func (n *Node) columns() []any { return []any{&n.ID, &n.Cluster, &n.Name, &n.FirstReport} }

func (n *Node) size() int64 { return int64(300 + len(n.Cluster) + 3*len(n.Name)) }

func (r Reader) nodes(condition string, args ...any) ([]Node, error) {
	return database.Select(r.tx, (*Node).columns, "SELECT "+nodeColumns+" FROM nodes "+condition, args...)
}

// Nodes gives those of the ids that exist.
func (r Reader) Nodes(ids []NodeID) ([]Node, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return r.nodes("WHERE id IN (" + database.Numbers(ids...) + ")")
}

// NodesCalled gives the nodes whose names differ from this one in letter case or domain at most.
func (r Reader) NodesCalled(name string) ([]Node, error) {
	nodes, err := r.nodes("WHERE host = $1 AND name <> '' ORDER BY cluster, name", portname.Host(name))
	return slices.DeleteFunc(nodes, func(n Node) bool { return !portname.SameHost(n.Name, name) }), err
}

// NodeNames gives some of them.
func (r Reader) NodeNames(limit int) ([]string, error) {
	return database.Select(r.tx, database.OneColumn[string], "SELECT DISTINCT name FROM nodes WHERE name <> '' LIMIT $1", limit)
}

// addNodes stores those that are new.
func (w *Writer) addNodes(nodes []Node) error {
	var ids []NodeID
	for _, n := range nodes {
		if !w.nodes[n.ID] {
			ids = append(ids, n.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	stored, err := database.Select(w.tx, database.OneColumn[NodeID], "SELECT id FROM nodes WHERE id IN ("+database.Numbers(ids...)+")")
	if err != nil {
		return err
	}
	for _, id := range stored {
		w.nodes[id] = true
	}
	var rows [][]any
	for _, n := range nodes {
		if !w.nodes[n.ID] {
			w.nodes[n.ID], w.grown = true, w.grown+n.size()
			rows = append(rows, []any{n.ID, n.Cluster, n.Name, n.FirstReport, portname.Host(n.Name), "", 0, 0})
		}
	}
	return w.tx.Insert("nodes", rows, "")
}
