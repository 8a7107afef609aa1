package statestore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// InMemory gives a store that keeps only tombstones and the owner's OnDiskAlone, and not over a restart. All else is in its owner's memory anyway.
func InMemory(owner Owner) *Store {
	return &Store{owner: owner, client: &memoryClient{prefixes: append([]string{tombstonePrefix}, owner.OnDiskAlone...), values: map[string][]byte{}}}
}

type memoryClient struct {
	mu       sync.Mutex
	prefixes []string
	values   map[string][]byte
}

func (c *memoryClient) Get(_ context.Context, key string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values[key], nil
}

func (c *memoryClient) Batch(_ context.Context, operations ...*storage.Operation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apply(operations)
	return nil
}

func (c *memoryClient) apply(operations []*storage.Operation) {
	for _, operation := range operations {
		switch {
		case operation.Type == storage.Get:
			operation.Value = c.values[operation.Key]
		case operation.Type == storage.Delete:
			delete(c.values, operation.Key)
		case slices.ContainsFunc(c.prefixes, func(prefix string) bool { return strings.HasPrefix(operation.Key, prefix) }):
			c.values[operation.Key] = operation.Value
		}
	}
}

func (c *memoryClient) Walk(_ context.Context, visit storage.WalkFunc) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, value := range c.values {
		operations, err := visit(key, value)
		if c.apply(operations); errors.Is(err, storage.SkipAll) {
			break
		}
	}
	return nil
}

func (*memoryClient) Close(context.Context) error { return nil }
