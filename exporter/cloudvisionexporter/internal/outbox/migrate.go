package outbox

import (
	"context"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// migrateTo2 gives a tombstone to each entry that is done, and an outcome to each job that was refused. Version 1 may lack both.
func migrateTo2(ctx context.Context, store *statestore.Store) error {
	for _, kind := range []Kind{KindJob, KindNode} {
		if _, err := store.Rewrite(ctx, Key{Kind: kind}.storageKey(), func(id string, value []byte) []*storage.Operation {
			e, err := decodeEntry(kind, value)
			if err != nil {
				return nil // The start sets it aside.
			}
			// Only a refusal leaves a job that was sent without an accepted list, or with a fallback.
			refused := e.Outcome == Outcome{} && (e.Pending == nil && e.List != "" && (e.Accepted.Len() == 0 || e.Rejected.Len() > 0) || e.Pending != nil && e.Pending.Fallback)
			if refused {
				e.Outcome.Refusal = "its reply was not stored"
			} else if !e.done() {
				return nil
			}
			operations, _ := entryOperations(map[Key]Entry{{kind, id}: e}) // It has just been decoded.
			return operations
		}); err != nil {
			return err
		}
	}
	return nil
}
