// Package testhost is a Collector host for tests that run a component in their own process.
package testhost

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// DiskID is the id of the host's storage extension.
func DiskID() *component.ID { return new(component.MustNewID("disk")) }

// Host has a storage extension and a stand-in for fabric_api, and notes the statuses that are reported to it.
type Host struct {
	Disk *Disk
	// Extensions may be added to before a component starts.
	Extensions map[component.ID]component.Component

	mu       sync.Mutex
	statuses []*componentstatus.Event
}

// New makes a host whose storage is in memory.
func New() *Host { return WithDisk(&Disk{Extension: &memory{files: map[string]*memoryFile{}}}) }

// WithDisk makes a host that has the given storage.
func WithDisk(disk *Disk) *Host {
	return &Host{Disk: disk, Extensions: map[component.ID]component.Component{*DiskID(): disk, registryID(): &registry{}}}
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

// Disk is a storage extension whose writes can be counted, slowed and broken.
type Disk struct {
	storage.Extension
	// Directory is empty unless the extension keeps real files.
	Directory string
	Broken    atomic.Bool
	// Unreadable fails the batches that only read.
	Unreadable atomic.Bool
	// Delay is a time.Duration.
	Delay atomic.Int64
	// Batches and Bytes count what is written.
	Batches, Bytes atomic.Int64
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
	if !slices.ContainsFunc(operations, func(o *storage.Operation) bool { return o.Type != storage.Get }) {
		if c.disk.Unreadable.Load() {
			return io.ErrUnexpectedEOF
		}
		return c.Client.Batch(ctx, operations...)
	}
	time.Sleep(time.Duration(c.disk.Delay.Load()))
	if c.disk.Broken.Load() {
		return storage.ErrStorageFull
	}
	c.disk.Batches.Add(1)
	for _, operation := range operations {
		c.disk.Bytes.Add(int64(len(operation.Value)))
	}
	return c.Client.Batch(ctx, operations...)
}
