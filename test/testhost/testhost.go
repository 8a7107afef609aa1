// Package testhost is a Collector host on real files, for tests that run a component in their own process.
package testhost

import (
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

type (
	// Host has a storage extension, and notes the statuses that are reported to it.
	Host = testhost.Host
	// Disk is a storage extension whose writes can be counted, slowed and broken.
	Disk = testhost.Disk
)

// DiskID is the id of the host's storage extension.
func DiskID() *component.ID { return testhost.DiskID() }

// New makes a host whose storage is file_storage, in a temporary directory.
func New(tb testing.TB) *Host {
	tb.Helper()
	factory := filestorage.NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory = tb.TempDir()
	files, err := factory.Create(tb.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(tb, err)
	return testhost.WithDisk(&Disk{Extension: files.(storage.Extension), Directory: config.Directory})
}
