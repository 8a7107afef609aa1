package statestore

import (
	"context"
	"io/fs"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

func open(t *testing.T, host *testhost.Host, migrations ...Migration) (*Store, error) {
	t.Helper()
	return Open(t.Context(), host, testhost.DiskID(), Owner{
		Kind: component.KindProcessor, ID: component.MustNewID("owner"), Logger: zap.NewNop(), Migrations: migrations,
	})
}

func unchanged(context.Context, *Store) error { return nil }

func TestAMigrationRunsUntilItHasSucceededOnce(t *testing.T) {
	host := testhost.New()
	var ran []string
	migration := func(name string, err error) Migration {
		return func(context.Context, *Store) error {
			ran = append(ran, name)
			return err
		}
	}
	reopen := func(migrations ...Migration) error {
		store, err := open(t, host, migrations...)
		if err != nil {
			return err
		}
		return store.Close(t.Context())
	}
	require.NoError(t, reopen(migration("to 2 of a new state", nil)))
	require.ErrorContains(t, reopen(unchanged, migration("to 3", nil), migration("to 4", assert.AnError)), "migrating the state of owner from format version 3")
	for range 2 {
		require.NoError(t, reopen(unchanged, migration("to 3", nil), migration("to 4", nil)))
	}
	assert.Equal(t, []string{"to 3", "to 4", "to 4"}, ran)
}

func TestANewerFormatIsRefusedAndKept(t *testing.T) {
	host := testhost.New()
	store, err := open(t, host, unchanged)
	require.NoError(t, err)
	require.NoError(t, store.Write(t.Context(), storage.SetOperation("a/1", []byte("one")), storage.SetOperation("b/2", []byte("two"))))
	require.NoError(t, store.Close(t.Context()))

	_, err = open(t, host)
	require.ErrorContains(t, err, "format version 2, and this release reads up to 1")

	store, err = open(t, host, unchanged)
	require.NoError(t, err)
	found := map[string]string{}
	require.NoError(t, store.Load(t.Context(), "a/", func(key string, value []byte) error {
		found[key] = string(value)
		return nil
	}))
	assert.Equal(t, map[string]string{"1": "one"}, found)
	require.NoError(t, store.Close(t.Context()))
}

func TestAVolumesFaultIsNotTakenForACorruptFile(t *testing.T) {
	for cause, want := range map[syscall.Errno]string{
		syscall.EACCES: "fsGroup", syscall.EPERM: "fsGroup", syscall.EROFS: "read-only", syscall.ENOSPC: "full", syscall.EIO: "cannot be opened",
	} {
		hint := openHint(&fs.PathError{Op: "open", Path: "state", Err: cause})
		assert.Contains(t, hint, want)
		assert.NotContains(t, hint, "corrupt")
	}
}

func TestAMissingExtensionIsNamed(t *testing.T) {
	_, err := open(t, &testhost.Host{})
	require.ErrorContains(t, err, `storage: "disk" is not a storage extension`)
}

func TestGetAllGivesTheEntriesThatExist(t *testing.T) {
	host := testhost.New()
	store, err := open(t, host)
	require.NoError(t, err)
	require.NoError(t, store.Write(t.Context(), storage.SetOperation("a", []byte("one")), storage.SetOperation("b", []byte("two"))))
	values, err := store.GetAll(t.Context(), []string{"a", "absent"})
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"a": []byte("one")}, values)
	require.NoError(t, store.Close(t.Context()))
}

func TestWithoutStorageOnlyWhatIsReadBackIsKept(t *testing.T) {
	store := InMemory(Owner{OnDiskAlone: []string{"pod/"}})
	require.NoError(t, store.Write(t.Context(),
		storage.SetOperation("pod/a", []byte("one")), storage.SetOperation("pod/b", []byte("two")), storage.SetOperation("job/a", []byte("three"))))
	require.NoError(t, store.Write(t.Context(), storage.DeleteOperation("pod/b")))
	values, err := store.GetAll(t.Context(), []string{"pod/a", "pod/b", "job/a"})
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"pod/a": []byte("one")}, values)
}
