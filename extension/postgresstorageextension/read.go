package postgresstorageextension

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// entriesInAPage lets a walk of a million entries meet `timeout` with each of its statements.
const entriesInAPage = 5000

// read gives the values of those keys that exist.
func (c *client) read(ctx context.Context, keys []string) (values map[string][]byte, err error) {
	raw := make([][]byte, len(keys))
	for i, key := range keys {
		raw[i] = []byte(key)
	}
	err = c.withAllWrites(ctx, func() error {
		values = make(map[string][]byte, len(keys))
		return c.attempt(ctx, func(ctx context.Context) error {
			var lastWrite int64
			var key, value []byte
			rows, _ := c.pool.Query(ctx, `SELECT last_write, key, value FROM postgres_storage.stores
				LEFT JOIN postgres_storage.entries ON store = $1 AND key = ANY ($2) WHERE id = $1`, c.store, raw) // ForEachRow gives the error.
			_, err := pgx.ForEachRow(rows, []any{&lastWrite, &key, &value}, func() error {
				if value != nil {
					values[string(key)] = value
				}
				return c.journal.check(lastWrite)
			})
			return err
		})
	})
	return values, err
}

// Walk implements storage.Walker.
func (c *client) Walk(ctx context.Context, visit storage.WalkFunc) error {
	return c.WalkPrefix(ctx, "", visit)
}

// WalkPrefix implements statestore.RemoteClient.
func (c *client) WalkPrefix(ctx context.Context, prefix string, visit storage.WalkFunc) error {
	return c.exclusively(ctx, func() error {
		if err := c.verify(ctx); err != nil {
			return err
		}
		var operations []*storage.Operation
		err := c.walk(ctx, prefix, func(key string, value []byte) error {
			more, err := visit(key, value)
			operations = append(operations, more...)
			return err
		})
		if err != nil && !errors.Is(err, storage.SkipAll) {
			return err
		}
		return c.apply(ctx, operations)
	})
}

func (c *client) walk(ctx context.Context, prefix string, visit func(key string, value []byte) error) error {
	from, until := []byte(prefix), afterPrefix(prefix)
	for count := int64(entriesInAPage); count == entriesInAPage; {
		if err := c.attempt(ctx, func(ctx context.Context) error {
			var key, value pgtype.DriverBytes
			rows, _ := c.pool.Query(ctx, `SELECT key, value FROM postgres_storage.entries
				WHERE store = $1 AND key >= $2 AND ($3::bytea IS NULL OR key < $3) ORDER BY key LIMIT $4`,
				c.store, from, until, entriesInAPage) // ForEachRow gives the error.
			tag, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error {
				from = append(append(from[:0], key...), 0)
				return visit(string(key), value)
			})
			count = tag.RowsAffected()
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// afterPrefix gives the least key that is greater than all with the prefix, or nil if there is none.
func afterPrefix(prefix string) []byte {
	for key := []byte(prefix); len(key) > 0; key = key[:len(key)-1] {
		if key[len(key)-1]++; key[len(key)-1] != 0 {
			return key
		}
	}
	return nil
}
