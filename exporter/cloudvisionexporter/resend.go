package cloudvisionexporter

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Resend implements fabricapi.Resender.
func (e *cloudVisionExporter) Resend(ctx context.Context, repeated fabricapi.Keys) (fabricapi.Keys, error) {
	if err := e.outbox.lock(ctx); err != nil {
		return fabricapi.Keys{}, err
	}
	defer e.outbox.unlock()
	wanted, onTheirWay := e.outbox.markForResend(repeated)
	if e.config.DryRun {
		return fabricapi.Keys{}, nil
	}
	if len(wanted) == 0 {
		// New records would wait for a walk through every tombstone.
		return keysOf(onTheirWay), nil
	}
	var replayed []key
	staged := map[key]entry{}
	err := e.outbox.store.Load(ctx, lastPrefix, func(name string, value []byte) error {
		k := parseStorageKey(name)
		held, found := wanted[k]
		if !found {
			return nil
		}
		u, usable, err := replayLastRecord(value, held, e.config)
		// A node has another key if qualify_node_names has changed, and its old one is left behind.
		if usable && u.key == k {
			staged[k], _ = held.take(&u, time.Now().UTC())
			replayed, onTheirWay = append(replayed, k), append(onTheirWay, k)
		}
		return err
	})
	if err == nil {
		err = e.outbox.writeEntries(ctx, staged, nil)
	}
	if err != nil {
		return fabricapi.Keys{}, err
	}
	e.sender.schedule(e.outbox.commit(replayed, staged))

	if lacking := len(wanted) - len(staged); lacking > 0 {
		const why = "their last records are not stored, for want of `storage` or because an earlier release took them; " +
			"run `fabricctl resend` on the collectors that report them"
		if len(onTheirWay)+len(repeated.Runs)+len(repeated.Nodes) == 0 {
			return fabricapi.Keys{}, fabricapi.Errorf(fabricapi.Unavailable, "%d jobs and nodes cannot be sent again: %s", lacking, why)
		}
		e.settings.Logger.Warn("Some jobs and nodes cannot be sent again: "+why, zap.Int("keys", lacking))
	}
	return keysOf(onTheirWay), nil
}

// markForResend has the next record of each open key cause a call. Of the keys whose calls are not left to a processor's
// repeat, it gives those to be queued, and those that already are. The caller holds writeLock.
func (o *outbox) markForResend(repeated fabricapi.Keys) (wanted map[key]entry, pending []key) {
	leftOut := map[key]bool{}
	for _, id := range repeated.Runs {
		leftOut[key{jobKey, id}] = true
	}
	for _, name := range repeated.Nodes {
		leftOut[key{nodeKey, name}] = true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// Where clusters share a node's name, nothing says whose is repeated.
	sharing := map[key]int{}
	for k := range o.entries {
		sharing[k.unqualified()]++
	}
	wanted = map[key]entry{}
	for k, e := range o.entries {
		if e.Final || e.neverQueued(k) {
			continue
		}
		e.Resend = true
		o.entries[k] = e
		switch {
		// A repeat that lacks its job's list may have come already, and then caused no call.
		case leftOut[k.unqualified()] && sharing[k.unqualified()] == 1 && e.SkipReason == "":
		case e.Pending != nil:
			pending = append(pending, k)
		default:
			wanted[k] = e
		}
	}
	return wanted, pending
}

func keysOf(keys []key) (named fabricapi.Keys) {
	for _, k := range keys {
		if k.kind == jobKey {
			named.Runs = append(named.Runs, k.id)
		} else {
			named.Nodes = append(named.Nodes, k.unqualified().id)
		}
	}
	slices.Sort(named.Runs)
	slices.Sort(named.Nodes)
	return named
}
