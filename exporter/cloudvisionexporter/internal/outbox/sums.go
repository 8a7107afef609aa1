package outbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// sums are checksums of a key's newest record, by which the next is found to have no news.
type sums struct {
	// Sent is of what CloudVision is sent. It is 0 in an entry that was stored without it.
	Sent uint64 `json:"sent"`
	unsentSums
}

// unsentSums are of the rest of a node's record. They go by JSON's names, and leave out what is empty, so a new field changes none.
type unsentSums struct {
	// Cables is of the switch port of each port.
	Cables uint64 `json:"cables,omitempty"`
	// Devices is of what tells the NICs and ports apart. It is 0 in an entry that was stored without it.
	Devices uint64 `json:"devices,omitempty"`
	// Details is of all else. It is 0 if there is nothing else, as in any entry that was stored without it.
	Details uint64 `json:"details,omitempty"`
}

func (s unsentSums) repeats(stored unsentSums) bool {
	stored.Devices = cmp.Or(stored.Devices, s.Devices)
	return s == stored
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

func unsentSumsOf(node *record.Node) unsentSums {
	var cables []string
	var devices []record.Interface
	var details []any
	for _, port := range node.Ports {
		if port.Switch != "" {
			cables = append(cables, fmt.Sprintf("{%q %q %q}", port.Name, port.Switch, port.SwitchPort))
		}
		devices = append(devices, record.Interface{Name: port.Name, MAC: port.MAC, GUID: port.GUID, PCIAddress: port.PCIAddress, RDMADevice: port.RDMADevice})
		port.MAC, port.GUID, port.PCIAddress, port.RDMADevice, port.Switch, port.SwitchPort = mac.Addr{}, guid.GUID{}, "", "", "", ""
		if !port.Equal(record.Port{Name: port.Name}) {
			details = append(details, port)
		}
	}
	for _, nic := range node.Interfaces {
		if nic.MAC.IsZero() {
			details = append(details, nic)
			continue
		}
		nic.Name, nic.MAC, nic.IPs = "", mac.Addr{}, nil // These are in the payload.
		devices = append(devices, nic)
	}
	cablesSum := fnv.New64a()
	fmt.Fprintf(cablesSum, "[%s]", strings.Join(cables, " "))
	sums := unsentSums{Cables: cablesSum.Sum64(), Devices: jsonSum(devices)}
	if details != nil {
		sums.Details = jsonSum(details)
	}
	return sums
}

func jsonSum(value any) uint64 {
	sum := fnv.New64a()
	_ = json.NewEncoder(sum).Encode(value) // A node's NICs and ports can always be encoded.
	return sum.Sum64()
}
