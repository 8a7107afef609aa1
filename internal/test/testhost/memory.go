package testhost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var errClosed = errors.New("the storage client is closed")

// memory stands in for file_storage, which this module must not require. Like file_storage,
// it keeps a component's entries over restarts, and lets one client at a time open them.
type memory struct {
	component.StartFunc
	component.ShutdownFunc

	mu    sync.Mutex
	files map[string]*memoryFile
}

type memoryFile struct {
	entries map[string][]byte
	// openedBy is nil while the file is closed.
	openedBy *memoryClient
}

func (m *memory) GetClient(_ context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	path := fmt.Sprint(kind, " ", id, " ", name)
	file := m.files[path]
	if file == nil {
		file = &memoryFile{entries: map[string][]byte{}}
		m.files[path] = file
	}
	if file.openedBy != nil {
		return nil, fmt.Errorf("the storage of %s is already open", id)
	}
	file.openedBy = &memoryClient{mu: &m.mu, file: file}
	return file.openedBy, nil
}

type memoryClient struct {
	mu   *sync.Mutex
	file *memoryFile
}

func (c *memoryClient) Get(ctx context.Context, key string) ([]byte, error) {
	get := storage.GetOperation(key)
	err := c.Batch(ctx, get)
	return get.Value, err
}

func (c *memoryClient) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

func (c *memoryClient) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

func (c *memoryClient) Batch(_ context.Context, operations ...*storage.Operation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file.openedBy != c {
		return errClosed
	}
	c.file.apply(operations)
	return nil
}

func (c *memoryClient) Walk(_ context.Context, visit storage.WalkFunc) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file.openedBy != c {
		return errClosed
	}
	var operations []*storage.Operation
	for _, key := range slices.Sorted(maps.Keys(c.file.entries)) {
		value := bytes.Clone(c.file.entries[key])
		// A value is valid only during the walk, so wiping it exposes a caller that keeps it.
		defer clear(value)
		more, err := visit(key, value)
		operations = append(operations, more...)
		if errors.Is(err, storage.SkipAll) {
			break
		}
		if err != nil {
			return err
		}
	}
	c.file.apply(operations)
	return nil
}

func (c *memoryClient) Close(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file.openedBy == c {
		c.file.openedBy = nil
	}
	return nil
}

func (f *memoryFile) apply(operations []*storage.Operation) {
	for _, operation := range operations {
		switch operation.Type {
		case storage.Get:
			operation.Value = bytes.Clone(f.entries[operation.Key])
		case storage.Set:
			f.entries[operation.Key] = bytes.Clone(operation.Value)
		case storage.Delete:
			delete(f.entries, operation.Key)
		}
	}
}
