package outbox

import (
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Allocation chooses the list that a job is sent with.
type Allocation string

// The values of the setting.
const (
	AllocationAuto      Allocation = "auto"
	AllocationInterface Allocation = "interface"
	AllocationNode      Allocation = "node"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Allocation) UnmarshalText(text []byte) error {
	return setting.Choose(a, text, AllocationAuto, AllocationInterface, AllocationNode)
}

func (a Allocation) listFor(job *record.Job) ListKind {
	suitsNodes := job.HostNetwork || job.Tenant && len(job.MACs) == 0
	if a == AllocationNode || a == AllocationAuto && suitsNodes && len(job.Nodes) > 0 {
		return NodeList
	}
	return InterfaceList
}
