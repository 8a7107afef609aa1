package filehost_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
)

// The components' unit tests run on the storage in memory, so it must behave as file_storage does.
func TestMemoryAndFilesBehaveAlike(t *testing.T) {
	for name, host := range map[string]*testhost.Host{"memory": testhost.New(), "files": filehost.New(t)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkStorage(t, host.Disk) })
		})
	}
}

func checkStorage(t *testing.T, disk *testhost.Disk) {
	t.Helper()
	ctx, id := t.Context(), component.MustNewID("owner")
	// walk sets "a" and deletes "b", and ends at the last entry with the given error.
	walk := func(file storage.Client, end error) (seen []string, err error) {
		err = file.(storage.Walker).Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
			if seen = append(seen, key+"="+string(value)); key == "a" {
				return []*storage.Operation{storage.SetOperation("a", []byte("new")), storage.DeleteOperation("b")}, nil
			}
			return nil, end
		})
		return seen, err
	}

	var closed storage.Client
	disk.WithFile(t, component.KindProcessor, id, func(file storage.Client) {
		closed = file
		require.NoError(t, file.Batch(ctx, storage.SetOperation("b", []byte("2")), storage.SetOperation("a", []byte("1"))))
		_, err := disk.GetClient(ctx, component.KindProcessor, id, "")
		require.Error(t, err, "one client at a time")
	})
	require.Error(t, closed.Set(ctx, "c", []byte("3")))

	disk.WithFile(t, component.KindExporter, id, func(file storage.Client) {
		value, err := file.Get(ctx, "a")
		require.NoError(t, err)
		assert.Nil(t, value, "each component has its own entries")
	})
	disk.WithFile(t, component.KindProcessor, id, func(file storage.Client) {
		_, err := walk(file, errors.ErrUnsupported)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		seen, err := walk(file, storage.SkipAll)
		require.NoError(t, err)
		assert.Equal(t, []string{"a=1", "b=2"}, seen, "a walk that fails changes nothing")
		seen, err = walk(file, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"a=new"}, seen)
	})
}
