package outbox

import (
	"context"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// migrateTo2 adds what version 1 may lack: an outcome for a job that was refused, a reason for one that is skipped,
// and a tombstone for an entry that is done.
func migrateTo2(ctx context.Context, store *statestore.Store) error {
	for _, kind := range []Kind{KindJob, KindNode} {
		if _, err := store.Rewrite(ctx, Key{Kind: kind}.storageKey(), func(id string, value []byte) []*storage.Operation {
			e, err := decodeEntry(kind, value)
			if err != nil {
				return nil // The start sets it aside.
			}
			k := Key{kind, id}
			switch {
			case e.Outcome == Outcome{} && wasRefused(e):
				e.Outcome.Refusal = "its reply was not stored"
			case e.SkipReason == "" && e.NeverQueued(k):
				e.SkipReason = SkipNoList
			case !e.done():
				return nil
			}
			operations, _ := entryOperations(map[Key]Entry{k: e}) // It has just been decoded.
			return operations
		}); err != nil {
			return err
		}
	}
	return nil
}

// wasRefused relies on this: only a refusal leaves a job that was sent without an accepted list, or with a fallback.
func wasRefused(e Entry) bool {
	if e.Pending != nil {
		return e.Pending.Fallback
	}
	return e.List != "" && (e.Accepted.Len() == 0 || e.Rejected.Len() > 0)
}
