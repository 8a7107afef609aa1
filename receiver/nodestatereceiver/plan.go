package nodestatereceiver

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const cablingAnnotation = "fabric-jobs/cabling"

// nodeObject is what is kept of a Node.
type nodeObject struct {
	name string
	plan
}

// plan is a Node's cabling annotation.
type plan struct {
	// rows has at most one for each name of a NIC.
	rows []cabling.Row
	// badEntries has the first few entries that were left out, and badCount counts them all.
	badEntries []string
	badCount   int
}

const maxBadEntries = 8

// readNode takes entries such as "rail0=leaf-7:Ethernet12/1", with commas or line breaks between them.
func readNode(object *metav1.PartialObjectMetadata) *nodeObject {
	node := &nodeObject{name: object.Name}
	for entry := range strings.FieldsFuncSeq(object.Annotations[cablingAnnotation], func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		var reader statusReader
		nic, far, _ := strings.Cut(entry, "=")
		name, port, _ := portname.Cut(far)
		row := cabling.Row{Node: node.name, NIC: record.Intern(reader.text(nic)), Switch: record.Intern(reader.text(name)), Port: record.Intern(reader.text(port))}
		// A second "=" is two entries that lack the comma between them.
		usable := row.NIC != "" && row.Switch != "" && row.Port != "" && !strings.Contains(far, "=")
		if usable && len(node.rows) < record.MaxPorts && !slices.ContainsFunc(node.rows, func(earlier cabling.Row) bool { return earlier.NIC == row.NIC }) {
			node.rows = append(node.rows, row)
		} else if node.badCount++; node.badCount <= maxBadEntries {
			node.badEntries = append(node.badEntries, fmt.Sprintf("%.200s", entry))
		}
	}
	return node
}

func (p plan) equal(other plan) bool {
	return slices.Equal(p.rows, other.rows) && slices.Equal(p.badEntries, other.badEntries) && p.badCount == other.badCount
}

// plannedRows is what the two plans say of a node.
type plannedRows struct{ annotation, file []cabling.Row }

// plannedFor needs mu held.
func (c *cache) plannedFor(node string) plannedRows {
	return plannedRows{c.nodes[node].rows, c.file.plan.RowsOf(node, c.stateNames)}
}

// nameChanged needs mu held. It is called when a node has got its first state object or lost its last, as a row may fit that node and another.
func (c *cache) nameChanged(node string) {
	if c.states[node] != nil {
		c.stateNames.Add(node)
	} else {
		c.stateNames.Remove(node)
	}
	c.dirty.Insert(c.file.plan.Rivals(node, c.stateNames)...)
}

// match gives the row of each port. The annotation wins over the file, NIC by NIC.
func (p plannedRows) match(ports []record.Port) []cabling.Row {
	rows, _ := cabling.Match(ports, slices.Concat(p.annotation, p.file)) // rejectedRows has the others.
	return rows
}

// rejectedRows needs mu held. It gives the rows of the annotations and of the file that cannot be used.
func (c *cache) rejectedRows() (annotations, file []cabling.Rejection) {
	var nodes []record.Node
	var withoutInventory []string
	for _, name := range c.knownNodes() {
		known, annotation := c.inventoryOf(name), c.nodes[name]
		for _, entry := range annotation.badEntries {
			annotations = append(annotations, cabling.Rejection{Row: cabling.Row{Node: name}, Reason: fmt.Sprintf("%q is not nic=switch:port, or repeats a NIC", entry)})
		}
		if unlisted := annotation.badCount - len(annotation.badEntries); unlisted > 0 {
			annotations = append(annotations, cabling.Rejection{Row: cabling.Row{Node: name}, Reason: fmt.Sprint("further bad entries: ", unlisted)})
		}
		ports := known.heardPorts()
		_, rejected := cabling.Match(ports, annotation.rows)
		if annotations = append(annotations, rejected...); !known.empty() {
			nodes = append(nodes, record.Node{Name: name, Ports: ports})
		} else if c.states[name] != nil {
			withoutInventory = append(withoutInventory, name)
		}
	}
	if c.file.plan == nil {
		return annotations, nil
	}
	return annotations, c.file.plan.Apply(nodes, withoutInventory...)
}
