// Package statestore keeps a component's state in a storage extension, under a format version.
package statestore

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

const (
	versionKey        = "format_version"
	unreadablePrefix  = "unreadable/"
	entriesInARewrite = 20_000
)

// Owner is the component whose state is kept.
type Owner struct {
	Kind   component.Kind
	ID     component.ID
	Logger *zap.Logger
	// Migrations has one for each change of the format. The first takes a state from version 1 to version 2.
	// Adding a field needs none, since readers ignore fields and keys that they do not know.
	Migrations []Migration
	// OnDiskAlone has the prefixes of the keys that the owner reads back while it runs.
	OnDiskAlone []string
}

// Migration takes a state to the next format version. It runs again if a crash cuts it short.
type Migration func(ctx context.Context, store *Store) error

func (o Owner) formatVersion() int { return 1 + len(o.Migrations) }

// Store is a component's durable state. Without a storage extension it is InMemory.
type Store struct {
	owner  Owner
	name   string
	client client
	isNew  bool
	// lastWriteError is nil if the last write worked.
	lastWriteError atomic.Pointer[error]
}

type client interface {
	storage.Walker
	Get(context.Context, string) ([]byte, error)
	Batch(context.Context, ...*storage.Operation) error
	Close(context.Context) error
}

// RemoteClient is a storage client for which each call is a round trip, and each entry that is walked crosses a network.
type RemoteClient interface {
	// WalkPrefix is Walk for the keys that have the prefix.
	WalkPrefix(ctx context.Context, prefix string, visit storage.WalkFunc) error
	// GetAll gives the values of those keys that exist.
	GetAll(ctx context.Context, keys []string) (map[string][]byte, error)
}

// IsNew reports whether the owner had never used this storage extension before.
func (s *Store) IsNew() bool { return s.isNew }

// Get gives one entry, or nil.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.client.Get(ctx, key)
	return value, s.wrap(err)
}

// GetAll gives the entries that the keys have.
func (s *Store) GetAll(ctx context.Context, keys []string) (values map[string][]byte, err error) {
	if remote, ok := s.client.(RemoteClient); ok {
		values, err = remote.GetAll(ctx, keys)
		return values, s.wrap(err)
	}
	if len(keys) == 0 {
		return nil, nil
	}
	// file_storage makes a write transaction even of a Get, so a call for each key would wait for the disk each time.
	operations := make([]*storage.Operation, len(keys))
	for i, key := range keys {
		operations[i] = storage.GetOperation(key)
	}
	err = s.client.Batch(ctx, operations...)
	values = map[string][]byte{}
	for _, operation := range operations {
		if operation.Value != nil {
			values[operation.Key] = operation.Value
		}
	}
	return values, s.wrap(err)
}

// Load calls read with every entry whose key has the prefix, less the prefix. The value is valid only during the call.
// An entry on which read fails is logged and set aside in the file, so that it costs no other entry.
func (s *Store) Load(ctx context.Context, prefix string, read func(key string, value []byte) error) (err error) {
	defer explainPanic(s.name, &err)
	return s.walk(ctx, prefix, func(rest string, value []byte) ([]*storage.Operation, error) {
		readErr := read(rest, value)
		if readErr == nil {
			return nil, nil
		}
		key := prefix + rest
		s.owner.Logger.Error("A stored entry is corrupt; it is set aside and the others are used",
			zap.String("key", key), zap.String("kept_as", unreadablePrefix+key), zap.Error(readErr))
		return []*storage.Operation{storage.SetOperation(unreadablePrefix+key, bytes.Clone(value)), storage.DeleteOperation(key)}, nil
	})
}

// walk visits the entries whose keys have the prefix, less the prefix.
func (s *Store) walk(ctx context.Context, prefix string, visit storage.WalkFunc) error {
	within := func(key string, value []byte) ([]*storage.Operation, error) {
		if rest, found := strings.CutPrefix(key, prefix); found {
			return visit(rest, value)
		}
		return nil, nil
	}
	if remote, ok := s.client.(RemoteClient); ok {
		return s.wrap(remote.WalkPrefix(ctx, prefix, within))
	}
	return s.wrap(s.client.Walk(ctx, within))
}

// Rewrite applies the operations that change gives for each entry whose key has the prefix, and counts the entries that had some.
// It may visit an entry again, which must then need none. The storage holds a transaction in memory, so each has a part of them.
func (s *Store) Rewrite(ctx context.Context, prefix string, change func(key string, value []byte) []*storage.Operation) (count int, err error) {
	defer explainPanic(s.name, &err)
	for inThisWalk := entriesInARewrite; inThisWalk == entriesInARewrite; count += inThisWalk {
		inThisWalk = 0
		if err := s.walk(ctx, prefix, func(key string, value []byte) (operations []*storage.Operation, err error) {
			operations = change(key, value)
			if inThisWalk += min(len(operations), 1); inThisWalk == entriesInARewrite {
				err = storage.SkipAll
			}
			return operations, err
		}); err != nil {
			return count, err
		}
	}
	return count, nil
}

// Write applies all of the operations or none.
func (s *Store) Write(ctx context.Context, operations ...*storage.Operation) error {
	err := s.wrap(s.client.Batch(ctx, operations...))
	if err != nil {
		s.lastWriteError.Store(&err)
	} else {
		s.lastWriteError.Store(nil)
	}
	return err
}

// Close releases the state.
func (s *Store) Close(ctx context.Context) error { return s.wrap(s.client.Close(ctx)) }

func (s *Store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("storage %q: %w", s.name, err)
}
