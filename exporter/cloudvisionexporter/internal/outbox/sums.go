package outbox

import (
	"fmt"
	"hash/fnv"
	"io"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// sums are checksums of a key's newest record, by which the next is found to have no news.
type sums struct {
	// Sent is of what CloudVision is sent. It is 0 in an entry that was stored without it.
	Sent uint64 `json:"sent"`
	// Cables is of the rest of a node's record: what ties its NICs to switch ports, and the NICs without a MAC.
	Cables uint64 `json:"cables,omitempty"`
}

// sum is stored, so what goes into it must not change. A hash takes every write.
func (p *Payload) sum() uint64 {
	sum := fnv.New64a()
	fmt.Fprintf(sum, "%q %s", p.Location, []byte(p.Inventory))
	if p.Inventory == nil {
		fmt.Fprintf(sum, "%q %t %d %q", p.Name, p.Tenant, p.Start.UnixNano(), p.Nodes)
	}
	for i := range p.MACs {
		_, _ = sum.Write(p.MACs[i][:])
	}
	return sum.Sum64()
}

func cablesSum(node *record.Node) uint64 {
	sum := fnv.New64a()
	fmt.Fprintf(sum, "%q", node.Ports)
	for _, nic := range node.Interfaces {
		if _, _ = io.WriteString(sum, nic.PCIAddress+" "+nic.Parent+" "+nic.RDMADevice+" "); nic.MAC.IsZero() {
			fmt.Fprint(sum, nic)
		}
	}
	return sum.Sum64()
}
