package statestore

import (
	"context"
	"strconv"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Check writes the format version again. So small a write may fit where the last real one did not, so that counts too.
func (s *Store) Check(ctx context.Context) fabricapi.Check {
	if s.name == "" {
		return fabricapi.Check{
			Name: "storage", Status: fabricapi.Warning, Detail: "No `storage` is set, so a restart forgets what was reported and what was still to be sent",
			Fix: "Set `storage: file_storage`, on a persistent volume",
		}
	}
	err := s.wrap(s.client.Batch(ctx, storage.SetOperation(versionKey, []byte(strconv.Itoa(s.owner.FormatVersion)))))
	if last := s.lastWriteError.Load(); last != nil {
		err = *last
	}
	if err != nil {
		fix := "Enlarge the volume (chart: `persistence.size`), or the extension's `max_size`"
		if _, remote := s.client.(RemoteClient); remote {
			fix = "See that the database is up and has room"
		}
		return fabricapi.Check{
			Name: "storage", Status: fabricapi.Failed, Detail: "Cannot write: " + err.Error(),
			Fix: fix + ". Avoid a restart until then, as changes wait in memory",
		}
	}
	return fabricapi.Check{Name: "storage", Status: fabricapi.OK, Detail: s.name + " takes writes"}
}
