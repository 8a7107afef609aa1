package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file sends a key again where no processor in this collector can, as in a gateway. It keeps the key's last record,
// and takes that in once more.

const lastPrefix = "last/"

// lastRecord is the newest record of an open key, cut to what a call needs. It is on disk alone.
type lastRecord struct {
	record.Event
	Inventory json.RawMessage `json:"inventory,omitempty"`
}

// lastRecordOperation stores the update that has led to the entry.
func lastRecordOperation(u *Update, e Entry) (*storage.Operation, error) {
	// A processor's repeat of a job that has lost its list would cause no call.
	if lostItsList := e.List != "" && e.SkipReason != ""; u.final || u.repeatable && !lostItsList {
		return storage.DeleteOperation(lastPrefix + u.Key.storageKey()), nil
	}
	last := lastRecord{Event: record.Event{Name: u.event.Name, Time: u.Time, Resource: u.event.Resource.OnlyCluster()}, Inventory: u.payload.Inventory}
	if job := u.event.Job; job == nil {
		last.Node = &record.Node{Name: u.event.Node.Name}
	} else {
		last.Job = &record.Job{
			ID: job.ID, Workload: record.Workload{Namespace: u.Origin.Namespace, Name: job.Name}, State: job.State, Start: job.Start,
			UnresolvedNICs: job.UnresolvedNICs, HostNetwork: job.HostNetwork, Tenant: job.Tenant,
		}
		// A job that is sent with MACs has them in its entry.
		if e.List != InterfaceList {
			last.Job.Nodes, last.Job.MACs = job.Nodes, job.MACs
		}
	}
	value, err := json.Marshal(last)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", u.Key, err)
	}
	return storage.SetOperation(lastPrefix+u.Key.storageKey(), value), nil
}

// Resend queues the open keys that have a stored record. It gives those, with the ones that were waiting anyway,
// and then the ones that began to wait. A dry run queues nothing.
func (o *Outbox) Resend(ctx context.Context) (onTheirWay, due []Key, err error) {
	if o.Settings.DryRun {
		return nil, nil, nil
	}
	if err := o.lock(ctx); err != nil {
		return nil, nil, err
	}
	defer o.unlock()
	var delivered []Key
	o.Each(func(k Key, e Entry) {
		switch {
		case e.Final || e.NeverQueued(k):
		case e.Pending != nil:
			onTheirWay = append(onTheirWay, k)
		default:
			delivered = append(delivered, k)
		}
	})
	due, err = o.replay(ctx, delivered)
	return append(onTheirWay, due...), due, err
}

// replay takes in the stored records of these keys, under the present settings. It needs writeLock held.
func (o *Outbox) replay(ctx context.Context, keys []Key) (due []Key, err error) {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = lastPrefix + k.storageKey()
	}
	values, err := o.store.GetAll(ctx, names)
	if err != nil {
		return nil, err
	}
	var updates []Update
	for i, k := range keys {
		if values[names[i]] == nil {
			continue
		}
		switch u, err := o.readLastRecord(values[names[i]], o.Get(k)); {
		case err != nil:
			o.logger.Error("A stored record cannot be sent again; its key waits for its next record", zap.Stringer("key", k), zap.Error(err))
		case u.Key == k: // A node has another key if qualify_node_names has changed, and its old one is left behind.
			updates = append(updates, u)
		}
	}
	return o.admitUpTo(ctx, math.MaxInt, updates)
}

func (o *Outbox) readLastRecord(value []byte, e Entry) (Update, error) {
	var last lastRecord
	if err := json.Unmarshal(value, &last); err != nil || !last.WellFormed() {
		return Update{}, errors.Join(err, errors.New("it is no record of a job or node"))
	}
	u, err := o.Settings.NewUpdate(last.Event, false)
	u.payload.Inventory, u.unsentSums, u.replayed = last.Inventory, e.Sums.unsentSums, true
	if e.List == InterfaceList && e.SkipReason == "" {
		u.payload.MACs = e.lastList(false).MACs
	}
	return u, err
}
