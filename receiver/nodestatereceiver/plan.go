package nodestatereceiver

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const cablingAnnotation = "fabric-jobs/cabling"

// nodeObject is what is kept of a Node.
type nodeObject struct {
	name string
	plan
}

// cable says to which switch port a physical NIC leads. It is zero if that is not known.
type cable struct{ nic, switchName, port string }

// cabling has at most one cable for each NIC of a node.
type cabling []cable

func (c cabling) of(nic string) cable {
	if i := slices.IndexFunc(c, func(other cable) bool { return other.nic == nic }); i >= 0 {
		return c[i]
	}
	return cable{}
}

// plan is a Node's cabling annotation.
type plan struct {
	cables cabling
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
		c := cable{nic: record.Intern(reader.text(nic)), switchName: record.Intern(reader.text(name)), port: record.Intern(reader.text(port))}
		// A second "=" is two entries that lack the comma between them.
		usable := c.nic != "" && c.switchName != "" && c.port != "" && !strings.Contains(far, "=")
		if usable && len(node.cables) < record.MaxPorts && node.cables.of(c.nic).nic == "" {
			node.cables = append(node.cables, c)
		} else if node.badCount++; node.badCount <= maxBadEntries {
			node.badEntries = append(node.badEntries, fmt.Sprintf("%.200s", entry))
		}
	}
	return node
}

func (p plan) equal(other plan) bool {
	return slices.Equal(p.cables, other.cables) && slices.Equal(p.badEntries, other.badEntries) && p.badCount == other.badCount
}

func sameSwitchPort(a, b cable) bool {
	return portname.SameHost(a.switchName, b.switchName) && portname.SamePort(a.port, b.port)
}
