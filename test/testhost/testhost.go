// Package testhost is a Collector host for tests that run a component in their own process.
package testhost

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// DiskID is the id of the host's storage extension.
func DiskID() *component.ID { return new(component.MustNewID("disk")) }

// Host has a storage extension on real files, and notes the statuses that are reported to it.
type Host struct {
	Disk *Disk
	// Extensions may be added to before a component starts.
	Extensions map[component.ID]component.Component

	mu       sync.Mutex
	statuses []*componentstatus.Event
}

// New makes a host whose files are in a temporary directory.
func New(tb testing.TB) *Host {
	tb.Helper()
	factory := filestorage.NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory = tb.TempDir()
	files, err := factory.Create(tb.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(tb, err)
	disk := &Disk{Extension: files.(storage.Extension), Directory: config.Directory}
	return &Host{Disk: disk, Extensions: map[component.ID]component.Component{*DiskID(): disk}}
}

// GetExtensions implements component.Host.
func (h *Host) GetExtensions() map[component.ID]component.Component { return h.Extensions }

// Report implements componentstatus.Reporter.
func (h *Host) Report(event *componentstatus.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.statuses = append(h.statuses, event)
}

// Statuses gives all that was reported, oldest first.
func (h *Host) Statuses() []*componentstatus.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.statuses)
}

// Healthy reports whether the last status, if any, is OK.
func (h *Host) Healthy() bool {
	statuses := h.Statuses()
	return len(statuses) == 0 || statuses[len(statuses)-1].Status() == componentstatus.StatusOK
}

// Disk is file_storage whose writes can be counted, slowed and broken.
type Disk struct {
	storage.Extension
	Directory string
	Broken    atomic.Bool
	// Delay is a time.Duration.
	Delay   atomic.Int64
	Batches atomic.Int64
}

// GetClient implements storage.Extension.
func (d *Disk) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	client, err := d.Extension.GetClient(ctx, kind, id, name)
	if err != nil {
		return nil, err
	}
	return diskClient{client, client.(storage.Walker), d}, nil
}

// WithFile opens the file of a component that is not running.
func (d *Disk) WithFile(tb testing.TB, kind component.Kind, id component.ID, use func(file storage.Client)) {
	tb.Helper()
	file, err := d.GetClient(tb.Context(), kind, id, "")
	require.NoError(tb, err)
	use(file)
	require.NoError(tb, file.Close(tb.Context()))
}

type diskClient struct {
	storage.Client
	storage.Walker
	disk *Disk
}

func (c diskClient) Batch(ctx context.Context, operations ...*storage.Operation) error {
	time.Sleep(time.Duration(c.disk.Delay.Load()))
	if c.disk.Broken.Load() {
		return storage.ErrStorageFull
	}
	c.disk.Batches.Add(1)
	return c.Client.Batch(ctx, operations...)
}
