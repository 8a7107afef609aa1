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

// dryRunPrefix is where a dry run keeps the newest record of each key, leaving the entries as they are.
//
// The lifecycle processor sends each record once. Without these, a real run that follows
// would never get the nodes and running jobs that the dry run got.
const dryRunPrefix = "dry_run/"

// callLogger logs each call in place of making it, in a dry run.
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

func (callLogger) readJob(context.Context, string) (*jobConfig, reply) {
	return nil, reply{result: resultDelivered}
}

// dryRunOperation stores a record as it came, since the settings may change before it is used.
// The end of a key that no real run knows of leaves nothing to send, and so nothing to keep.
func dryRunOperation(u *update, known bool) (*storage.Operation, error) {
	name := dryRunPrefix + url.PathEscape(u.event.Resource.Cluster()) + "/" + keyOf(u.event).storageKey()
	if u.final && !known {
		return storage.DeleteOperation(name), nil
	}
	u.event.Time = u.time
	value, err := json.Marshal(u.event)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", u.key, err)
	}
	return storage.SetOperation(name, value), nil
}

// resumeAfterDryRun takes in the records that dry runs stored. A job that both began and ended during them is dropped.
func (e *cloudVisionExporter) resumeAfterDryRun(ctx context.Context, box *outbox) error {
	var updates []update
	var deletions []*storage.Operation
	err := box.store.Load(ctx, dryRunPrefix, func(name string, value []byte) error {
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
		wanted := !box.get(u.key).Time.IsZero() || box.beforeDryRun[u.key.unqualified()] || !u.final
		if wanted {
			updates = append(updates, u)
		}
		if !wanted || !e.config.DryRun {
			deletions = append(deletions, storage.DeleteOperation(dryRunPrefix+name))
		}
		return nil
	})
	if err != nil {
		return err
	}
	// These records were accepted before, so neither max_outbox_keys nor the check of their timestamps may drop them.
	for i := range updates {
		box.latestClock = later(box.latestClock, updates[i].time.Add(-record.MaxClockSkew))
	}
	if _, err = box.admit(ctx, updates, math.MaxInt, deletions...); err != nil {
		return err
	}
	for i := range updates {
		if updates[i].admission == newlySkipped {
			e.reportSkip(ctx, &updates[i])
		}
	}
	return nil
}
