package cloudvisionexporter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// heldPrefix is where a dry run keeps the newest record of each key, leaving the entries as they are.
//
// The lifecycle processor says each thing once. Without these, a real run that follows
// would never hear of the nodes and running jobs that the dry run was told of.
const heldPrefix = "dry_run/"

// callLogger stands in for CloudVision in a dry run.
type callLogger struct {
	base   string
	logger *zap.Logger
}

func (c callLogger) call(_ context.Context, r request) reply {
	// The key is part of the message because the Collector samples lines whose messages are equal.
	c.logger.Info(fmt.Sprintf("Dry run: would %s %s", r.method, r.key),
		zap.String("url", c.base+r.target()), zap.ByteString("body", r.body))
	return reply{result: resultDryRun}
}

// holdOperations stores records as they came, since the settings may change before they are used.
func holdOperations(updates []update) ([]*storage.Operation, error) {
	var operations []*storage.Operation
	for i := range updates {
		u := &updates[i]
		if u.event == nil || !u.verdict.changesEntry() {
			continue
		}
		u.event.Time = u.time
		value, err := json.Marshal(u.event)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", u.key, err)
		}
		name := heldPrefix + url.PathEscape(u.event.Resource.Cluster()) + "/" + keyOf(*u.event).storageKey()
		operations = append(operations, storage.SetOperation(name, value))
	}
	return operations, nil
}

// resumeAfterDryRun takes in the records that dry runs held. What came and went during them is dropped.
func (e *cloudVisionExporter) resumeAfterDryRun(ctx context.Context, box *outbox) error {
	var updates []update
	var release []*storage.Operation
	err := box.store.Load(ctx, heldPrefix, func(name string, value []byte) error {
		var event record.Event
		if err := json.Unmarshal(value, &event); err != nil {
			return err
		}
		if !event.WellFormed() {
			return errors.New("it is about no job or node")
		}
		u, err := newUpdate(event, e.config)
		if err != nil {
			return err
		}
		_, known := box.get(u.key)
		wanted := known || !u.final
		if wanted {
			updates = append(updates, u)
		}
		if !wanted || !e.config.DryRun {
			release = append(release, storage.DeleteOperation(heldPrefix+name))
		}
		return nil
	})
	if err != nil {
		return err
	}
	// They were acknowledged long ago, so they can be neither too many nor too far ahead.
	for i := range updates {
		box.latestClock = later(box.latestClock, updates[i].time.Add(-maxClockSkew))
	}
	if _, err = box.admit(ctx, updates, math.MaxInt, release...); err != nil {
		return err
	}
	for i := range updates {
		if updates[i].verdict == newlySkipped {
			e.explainSkip(ctx, &updates[i])
		}
	}
	return nil
}
