package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
)

func openStore(t *testing.T, host *testhost.Host) (*statestore.Store, error) {
	t.Helper()
	return statestore.Open(t.Context(), host, testhost.DiskID(), statestore.Owner{
		Kind: component.KindProcessor, ID: component.MustNewID("owner"), Logger: zap.NewNop(),
	})
}

func TestALockedFileIsExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := filehost.New(t)
		first, err := openStore(t, host)
		require.NoError(t, err)
		_, err = openStore(t, host)
		require.ErrorContains(t, err, "locked")
		require.NoError(t, first.Close(t.Context()))
	})
}

// Damaged pages behind a sound header end the process, so an end-to-end test has that case.
func TestACorruptFileIsRefusedAndKept(t *testing.T) {
	host := filehost.New(t)
	store, err := openStore(t, host)
	require.NoError(t, err)
	require.NoError(t, store.Write(t.Context(), storage.SetOperation("a/1", []byte("one")), storage.SetOperation("b/2", []byte("two"))))
	require.NoError(t, store.Close(t.Context()))
	path := filepath.Join(host.Disk.Directory, "processor_owner_")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content = bytes.Repeat([]byte{0x5a}, len(content))
	require.NoError(t, os.WriteFile(path, content, 0o600))

	_, err = openStore(t, host)
	require.ErrorContains(t, err, "corrupt")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, after)
}
