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

// plan is a Node's cabling annotation.
type plan struct {
	cables record.Cables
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
		cable := record.Cable{NIC: record.Intern(reader.text(nic)), Switch: record.Intern(reader.text(name)), Port: record.Intern(reader.text(port))}
		// A second "=" is two entries that lack the comma between them.
		usable := cable.NIC != "" && cable.Switch != "" && cable.Port != "" && !strings.Contains(far, "=")
		if usable && len(node.cables) < record.MaxCables && node.cables.Of(record.Interface{Name: cable.NIC}).NIC == "" {
			node.cables = append(node.cables, cable)
		} else if node.badCount++; node.badCount <= maxBadEntries {
			node.badEntries = append(node.badEntries, fmt.Sprintf("%.200s", entry))
		}
	}
	return node
}

func (p plan) equal(other plan) bool {
	return slices.Equal(p.cables, other.cables) && slices.Equal(p.badEntries, other.badEntries) && p.badCount == other.badCount
}

func sameSwitchPort(a, b record.Cable) bool {
	return portname.SameHost(a.Switch, b.Switch) && portname.SamePort(a.Port, b.Port)
}
