package cloudvisionexporter

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const lastPrefix = "last/"

// lastRecord is the newest record of an open key, cut to what a call needs. It is on disk alone, for sending it again.
type lastRecord struct {
	record.Event
	Inventory json.RawMessage `json:"inventory,omitempty"`
}

// lastRecordOperation stores the update that has led to the entry.
func lastRecordOperation(u *update, e entry) (*storage.Operation, error) {
	if u.final {
		return storage.DeleteOperation(lastPrefix + u.key.storageKey()), nil
	}
	last := lastRecord{Event: record.Event{Name: u.event.Name, Time: u.time, Resource: u.event.Resource.OnlyCluster()}, Inventory: u.payload.Inventory}
	if job := u.event.Job; job == nil {
		last.Node = &record.Node{Name: u.event.Node.Name}
	} else {
		last.Job = &record.Job{
			ID: job.ID, Workload: record.Workload{Namespace: u.origin.Namespace, Name: job.Name}, State: job.State, Start: job.Start,
			UnresolvedNICs: job.UnresolvedNICs, HostNetwork: job.HostNetwork, Tenant: job.Tenant,
		}
		// A job that is sent with MACs has them in its entry.
		if e.List != interfaceList {
			last.Job.Nodes, last.Job.MACs = job.Nodes, job.MACs
		}
	}
	value, err := json.Marshal(last)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", u.key, err)
	}
	return storage.SetOperation(lastPrefix+u.key.storageKey(), value), nil
}

// replayLastRecord makes an update of an entry's stored last record, under the present settings.
func replayLastRecord(value []byte, e entry, config *Config) (u update, usable bool, err error) {
	var last lastRecord
	if err = json.Unmarshal(value, &last); err != nil || !last.WellFormed() {
		return update{}, false, errors.Join(err, errors.New("it is no record of a job or node"))
	}
	u, invalid := newUpdate(last.Event, config)
	u.payload.Inventory, u.cablesSum = last.Inventory, e.Sums.Cables
	if e.List == interfaceList && e.SkipReason == "" {
		u.payload.MACs = e.lastList(false).MACs
	}
	// An earlier release that ran in between has left the last record behind its entry.
	return u, invalid == nil && last.Time.Equal(e.Time), nil
}
