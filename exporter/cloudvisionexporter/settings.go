package cloudvisionexporter

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
)

const settingsKey = "settings"

// sentSettings are the settings under which the entries were sent.
type sentSettings struct {
	Endpoint   string     `json:"endpoint"`
	Location   string     `json:"location"`
	Allocation allocation `json:"allocation"`
}

// followSettings queues again what a change of the settings concerns. It is called before anything else uses the outbox.
func (e *cloudVisionExporter) followSettings(ctx context.Context, box *outbox) error {
	endpoint, _ := apiURL(e.config.ClientConfig.Endpoint) // connect has checked it.
	now := sentSettings{Endpoint: endpoint, Location: e.config.location(), Allocation: e.config.Allocation}
	before, recorded := now, false
	if err := box.store.Load(ctx, settingsKey, func(_ string, value []byte) error {
		recorded = true
		return json.Unmarshal(value, &before)
	}); err != nil || (recorded && before == now) {
		return err
	}
	changed := box.markOutdated(before, now)
	operations, err := e.requeue(ctx, box, changed)
	if err != nil {
		return err
	}
	value, err := json.Marshal(now)
	if err != nil {
		return err
	}
	if err := box.replace(ctx, changed, append(operations, storage.SetOperation(settingsKey, value))); err != nil {
		return err
	}
	if before != now {
		e.settings.Logger.Info("The endpoint, location or allocation has changed; the jobs and nodes that this concerns are sent again",
			zap.Any("before", before), zap.Any("now", now), zap.Int("keys", len(changed)))
	}
	return nil
}

// markOutdated gives the entries that the change concerns.
func (o *outbox) markOutdated(before, now sentSettings) map[key]entry {
	moved := before.Endpoint != now.Endpoint || before.Location != now.Location
	changed := map[key]entry{}
	for k, e := range o.entries {
		if !e.Final && (moved || (e.neverQueued(k) && before.Allocation != now.Allocation)) {
			e.Outdated = true
			changed[k] = e
		}
		for _, p := range []**payload{&e.Pending, &e.Repair.Payload} {
			if *p != nil && (*p).Location == before.Location && now.Location != before.Location && now.Location != "" {
				*p = (*p).movedTo(now.Location)
				changed[k] = e
			}
		}
	}
	return changed
}

// requeue applies their last records to the outdated entries.
func (e *cloudVisionExporter) requeue(ctx context.Context, box *outbox, changed map[key]entry) (operations []*storage.Operation, err error) {
	if len(changed) == 0 {
		return nil, nil
	}
	err = box.store.Load(ctx, lastPrefix, func(name string, value []byte) error {
		k := parseStorageKey(name)
		old := changed[k]
		if !old.Outdated {
			return nil
		}
		u, usable, err := replayLastRecord(value, old, e.config)
		if !usable {
			// The entry stays outdated, which is reported.
			return err
		}
		if u.key != k {
			// qualify_node_names has put the new location into the node's name.
			changed[k] = entry{}
			operations = append(operations, storage.DeleteOperation(lastPrefix+name), storage.SetOperation(lastPrefix+u.key.storageKey(), bytes.Clone(value)))
		}
		changed[u.key], _ = old.take(&u, time.Now().UTC())
		return nil
	})
	return operations, err
}

// askForOutdated has the processor repeat the keys that have no last record, as those that an earlier release stored.
func (e *cloudVisionExporter) askForOutdated(host component.Host, box *outbox) {
	var jobs, nodes []string
	for k, entry := range box.entries {
		if entry.Outdated && k.kind == jobKey {
			jobs = append(jobs, k.id)
		} else if entry.Outdated {
			nodes = append(nodes, k.unqualified().id)
		}
	}
	if len(jobs)+len(nodes) == 0 {
		return
	}
	if processor, found := peer.FindRepeater(host); found {
		processor.Repeat(jobs, nodes)
	}
	e.settings.Logger.Warn("Some jobs and nodes are sent under the new settings only with their next record. A `lifecycle` processor in this "+
		"collector repeats them now; for one in another, set its `refresh_interval`", zap.Int("jobs", len(jobs)), zap.Int("nodes", len(nodes)))
}
