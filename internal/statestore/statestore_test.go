package statestore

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

	"github.com/fabricjobs/otelcol-cloudvision/test/testhost"
)

func open(t *testing.T, host *testhost.Host, version int) (*Store, error) {
	t.Helper()
	return Open(t.Context(), host, testhost.DiskID(), Owner{
		Kind: component.KindProcessor, ID: component.MustNewID("owner"), Logger: zap.NewNop(), FormatVersion: version,
	})
}

func written(t *testing.T, version int) *testhost.Host {
	t.Helper()
	host := testhost.New(t)
	store, err := open(t, host, version)
	require.NoError(t, err)
	require.NoError(t, store.Write(t.Context(), storage.SetOperation("a/1", []byte("one")), storage.SetOperation("b/2", []byte("two"))))
	require.NoError(t, store.Close(t.Context()))
	return host
}

func TestANewerFormatIsRefusedAndKept(t *testing.T) {
	host := written(t, 2)
	_, err := open(t, host, 1)
	require.ErrorContains(t, err, "format version 2, and this release reads up to 1")

	store, err := open(t, host, 2)
	require.NoError(t, err)
	found := map[string]string{}
	require.NoError(t, store.Load(t.Context(), "a/", func(key string, value []byte) error {
		found[key] = string(value)
		return nil
	}))
	assert.Equal(t, map[string]string{"1": "one"}, found)
	require.NoError(t, store.Close(t.Context()))
}

func TestALockedFileIsExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := testhost.New(t)
		first, err := open(t, host, 1)
		require.NoError(t, err)
		_, err = open(t, host, 1)
		require.ErrorContains(t, err, "locked")
		require.NoError(t, first.Close(t.Context()))
	})
}

// Damaged pages behind a sound header end the process, so an end-to-end test has that case.
func TestACorruptFileIsRefusedAndKept(t *testing.T) {
	host := written(t, 1)
	path := filepath.Join(host.Disk.Directory, "processor_owner_")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content = bytes.Repeat([]byte{0x5a}, len(content))
	require.NoError(t, os.WriteFile(path, content, 0o600))

	_, err = open(t, host, 1)
	require.ErrorContains(t, err, "corrupt")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, after)
}

func TestAMissingExtensionIsNamed(t *testing.T) {
	_, err := open(t, &testhost.Host{}, 1)
	require.ErrorContains(t, err, `storage: "disk" is not a storage extension`)
}
