package computejob

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// TenantType is the type of a tenant's allocation.
const TenantType = "JOB_TYPE_TENANT"

// ResourceKey is the key of a job or node.
type ResourceKey struct {
	ID string `json:"id"`
}

// Values is how the API wraps a list.
type Values[T any] struct {
	Values []T `json:"values"`
}

// JobConfig is a job, as CloudVision has it.
type JobConfig struct {
	Key        ResourceKey    `json:"key"`
	Name       string         `json:"name"`
	Location   string         `json:"location"`
	State      string         `json:"state"`
	Type       string         `json:"type,omitempty"`
	Start      time.Time      `json:"start_time"`
	End        time.Time      `json:"end_time,omitzero"`
	Interfaces Values[string] `json:"interfaces,omitzero"`
	Nodes      Values[string] `json:"nodes,omitzero"`
}

// NodeConfig is a node, as CloudVision has it.
type NodeConfig struct {
	Key        ResourceKey           `json:"key"`
	Hostname   string                `json:"hostname"`
	Location   string                `json:"location"`
	Interfaces Values[DataInterface] `json:"data_interfaces"`
}

// DataInterface is a NIC of a node.
type DataInterface struct {
	Name string         `json:"name"`
	MAC  string         `json:"mac_address"`
	IPs  Values[string] `json:"ip_addresses"`
}

// RecordState gives "" for one that this release does not know.
func (j JobConfig) RecordState() record.State {
	for _, state := range []record.State{record.Running, record.Completed, record.Failed, record.Cancelled} {
		if JobState(state) == j.State {
			return state
		}
	}
	return ""
}

// ForeignType gives the job's type unless that is the one that is sent for a workload, which is none.
func (j JobConfig) ForeignType() string {
	if j.Type == "JOB_TYPE_UNSPECIFIED" {
		return ""
	}
	return j.Type
}

// JobState gives the API's name of a state, or "".
func JobState(state record.State) string {
	switch state {
	case record.Running:
		return "JOB_STATE_RUNNING"
	case record.Completed:
		return "JOB_STATE_COMPLETED"
	case record.Failed:
		return "JOB_STATE_FAILED"
	case record.Cancelled:
		return "JOB_STATE_CANCELLED"
	}
	return ""
}
