package lifecycleprocessor

import (
	"context"
	"encoding/json"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// migrateTo2 gives a tombstone to each job that is gone. Version 1 may have such a job whole.
func migrateTo2(ctx context.Context, stored *statestore.Store) error {
	_, err := stored.Rewrite(ctx, jobPrefix, func(name string, value []byte) []*storage.Operation {
		var e entry
		if json.Unmarshal(value, &e) != nil || !e.gone() {
			return nil
		}
		// Such an entry does not say whether it was only a marker's word that the job is gone.
		e.Job.PodsMayExist = e.Job.HasOnlyPods()
		operations, _ := statestore.Tombstones[tombstone]{}.Put(string(jobKey(name)), e.tombstone()) // A tombstone can always be encoded.
		return operations
	})
	return err
}
