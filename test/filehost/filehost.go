// Package filehost gives a testhost real files. It is apart from that because the components' module must not require file_storage.
package filehost

import (
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// New makes a host whose storage is file_storage, in a temporary directory.
func New(tb testing.TB) *testhost.Host {
	tb.Helper()
	factory := filestorage.NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory = tb.TempDir()
	files, err := factory.Create(tb.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(tb, err)
	return testhost.WithDisk(&testhost.Disk{Extension: files.(storage.Extension), Directory: config.Directory})
}
