package outbox

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

const settingsKey = "settings"

// Settings are those of the exporter's settings that the outbox follows.
type Settings struct {
	SentSettings
	QualifyNodeNames, IncludeIPv6, DryRun bool
	MaxKeys                               int
	Retention                             time.Duration
}

// SentSettings are the settings whose change has keys sent again. They are stored.
type SentSettings struct {
	Endpoint   string     `json:"endpoint"`
	Location   string     `json:"location"`
	Allocation Allocation `json:"allocation"`
}

// followSettings marks as outdated the entries that a change of the settings concerns, and queues those that have a stored record.
func (o *Outbox) followSettings(ctx context.Context) error {
	now := o.Settings.SentSettings
	before, recorded := now, false
	err := o.store.Load(ctx, settingsKey, func(_ string, value []byte) error {
		recorded = true
		return json.Unmarshal(value, &before)
	})
	if err == nil && (!recorded || before != now) {
		err = o.changeSettings(ctx, before, now)
	}
	if err == nil {
		_, err = o.replay(ctx, o.Outdated())
	}
	return err
}

// Outdated gives the keys that wait for a record, to be sent under the present settings.
func (o *Outbox) Outdated() (keys []Key) {
	o.Each(func(k Key, e Entry) {
		if e.Outdated {
			keys = append(keys, k)
		}
	})
	return keys
}

func (o *Outbox) changeSettings(ctx context.Context, before, now SentSettings) error {
	changed := o.markOutdated(before, now)
	count := len(changed)
	operations, err := o.renameNodes(ctx, changed, before.Location)
	if err != nil {
		return err
	}
	value, err := json.Marshal(now)
	if err != nil {
		return err
	}
	if err = o.replace(ctx, changed, append(operations, storage.SetOperation(settingsKey, value))); err == nil && before != now {
		o.logger.Info("The endpoint, location or allocation has changed; the jobs and nodes that this concerns are sent again",
			zap.Any("before", before), zap.Any("now", now), zap.Int("keys", count))
	}
	return err
}

// markOutdated gives the entries that the change concerns.
func (o *Outbox) markOutdated(before, now SentSettings) map[Key]Entry {
	moved := before.Endpoint != now.Endpoint || before.Location != now.Location
	changed := map[Key]Entry{}
	for k, e := range o.entries {
		if !e.Final && (moved || (e.NeverQueued(k) && before.Allocation != now.Allocation)) {
			e.Outdated = true
			changed[k] = e
		}
		for _, p := range []**Payload{&e.Pending, &e.Repair.Payload} {
			if *p != nil && (*p).Location == before.Location && now.Location != before.Location && now.Location != "" {
				*p = (*p).movedTo(now.Location)
				changed[k] = e
			}
		}
	}
	return changed
}

// renameNodes moves each outdated node, with its stored record, to the key that its next record will have.
// That is another if qualify_node_names puts the location into its name. If the node has that key already, the old one is only dropped.
func (o *Outbox) renameNodes(ctx context.Context, changed map[Key]Entry, oldLocation string) (operations []*storage.Operation, err error) {
	renamed := map[string]string{}
	for k, e := range maps.Clone(changed) {
		name := strings.TrimPrefix(k.ID, cmp.Or(e.Cluster, oldLocation)+"/")
		next := o.Settings.NodeKey(name, e.Cluster)
		if k.Kind != KindNode || !e.Outdated || next == k || strings.Contains(name, "/") {
			continue
		}
		if changed[k] = (Entry{}); o.entries[next].Live() {
			operations = append(operations, storage.DeleteOperation(lastPrefix+k.storageKey()))
		} else {
			changed[next], renamed[lastPrefix+k.storageKey()] = e, lastPrefix+next.storageKey()
		}
	}
	values, err := o.store.GetAll(ctx, slices.Collect(maps.Keys(renamed)))
	for name, value := range values {
		operations = append(operations, storage.DeleteOperation(name), storage.SetOperation(renamed[name], value))
	}
	return operations, err
}
