package record

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// DeliveredRun is a run as a backend holds it.
type DeliveredRun struct {
	ID, Name   string
	State      State
	Start, End time.Time
	// These are left out once it has finished.
	Nodes []string
	MACs  mac.Set
	// HeldNICs is set if it is listed with MACs, and HostNetwork if only that can have had it listed with nodes.
	HeldNICs, HostNetwork bool
	// OtherList is set if it runs, and its list is not the one that the exporter remembers.
	OtherList bool
}
