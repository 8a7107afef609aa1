package statestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// Open opens the owner's state in the extension with the given id, which may be nil.
func Open(ctx context.Context, host component.Host, extensionID *component.ID, owner Owner) (store *Store, err error) {
	if extensionID == nil {
		owner.Logger.Warn("No `storage` is set, so a restart forgets what was reported and what was still to be sent")
		return InMemory(owner), nil
	}
	name := extensionID.String()
	extension, ok := host.GetExtensions()[*extensionID].(storage.Extension)
	if !ok {
		return nil, fmt.Errorf("storage: %q is not a storage extension listed under service::extensions", name)
	}
	_, inDatabase := extension.(election.Elector)
	if !inDatabase {
		// bbolt checks its pages in a goroutine of its own, whose panic cannot be caught. This line is then the last in the log.
		owner.Logger.Info("Opening the stored state; a bbolt panic right after this line means that its file is corrupt", zap.String("storage", name))
	}
	defer explainPanic(name, &err)
	store = &Store{owner: owner, name: name}
	opened, err := extension.GetClient(ctx, owner.Kind, owner.ID, "")
	if err != nil && inDatabase {
		return nil, store.wrap(err)
	} else if err != nil {
		return nil, fmt.Errorf("storage %q: cannot open the state of %s (%s): %w", name, owner.ID, openHint(err), err)
	}
	if store.client, ok = opened.(client); !ok {
		err = store.wrap(errors.New("it cannot list its keys; use file_storage or postgres_storage"))
	} else {
		err = store.migrate(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close(ctx))
	}
	return store, nil
}

// VerifyShared fails if a replica would keep the state apart from the others. It would then take an old state for the newest.
func VerifyShared(host component.Host, extensionID *component.ID) error {
	for id, extension := range host.GetExtensions() {
		_, elects := extension.(election.Elector)
		if _, stores := extension.(storage.Extension); elects && stores && extensionID != nil && *extensionID != id {
			return fmt.Errorf("storage: must be %s, which the replicas share, but is %s", id, extensionID)
		}
	}
	return nil
}

// openHint tells a volume's fault from the file's. bbolt says no more than "timeout" of a locked file.
func openHint(err error) string {
	switch {
	case strings.Contains(err.Error(), "timeout"):
		return "the file is locked: another collector uses this directory, or this component is in two pipelines"
	case errors.Is(err, fs.ErrPermission):
		return fmt.Sprintf("user %d may not write the file or its directory; give the pod an fsGroup (chart: `podSecurityContext`), "+
			"or change the owner on a volume that ignores that, such as a hostPath or NFS", os.Geteuid())
	case errors.Is(err, syscall.EROFS):
		return "the directory is read-only; mount a volume there that can be written (chart: `persistence`)"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "the volume is full; enlarge it (chart: `persistence.size`)"
	}
	if _, fromSystem := errors.AsType[syscall.Errno](err); fromSystem {
		return "the file cannot be opened; it was left as it is"
	}
	return "the file is corrupt; it was left as it is"
}

// explainPanic turns bbolt's panic on a damaged page into an error.
func explainPanic(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("storage %q: the file is corrupt; it was left as it is: %v", name, cause)
	}
}
