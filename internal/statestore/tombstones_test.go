package statestore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// failsOnce is a client whose first walk fails.
type failsOnce struct {
	client
	failed bool
}

func (f *failsOnce) Walk(ctx context.Context, visit storage.WalkFunc) error {
	if !f.failed {
		f.failed = true
		return errors.New("no reply")
	}
	return f.client.Walk(ctx, visit)
}

func TestTheSweepAfterAFailedOneIsToldThoughItDeletesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := open(t, testhost.New())
		require.NoError(t, err)
		store.client = &failsOnce{client: store.client}
		ctx, cancel := context.WithTimeout(t.Context(), 5*longestSweepInterval)
		defer cancel()
		var worked []bool
		Tombstones[int]{Store: store, Retention: 24 * time.Hour}.SweepUntilDone(ctx, func(_ int, err error) { worked = append(worked, err == nil) })
		assert.Equal(t, []bool{false, true}, worked)
	})
}

func TestKeptTombstonesExpireBySizeOldestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := open(t, testhost.New())
		require.NoError(t, err)
		tombstones := Tombstones[bool]{Store: store, Retention: time.Hour, Keeps: func(kept bool) bool { return kept }, KeptBytes: 2 * len("gone/a 946684800 true")}
		put := func(key string, kept bool) {
			operations, err := tombstones.Put(key, Tombstone[bool]{time.Now(), kept})
			require.NoError(t, err)
			require.NoError(t, store.Write(t.Context(), operations...))
		}
		expect := func(deleted int, want ...string) {
			count, err := tombstones.sweep(t.Context())
			require.NoError(t, err)
			assert.Equal(t, deleted, count)
			found, err := tombstones.Get(t.Context(), []string{"a", "b", "c", "d", "e"})
			require.NoError(t, err)
			assert.Equal(t, want, slices.Sorted(maps.Keys(found)))
		}
		put("c", true)
		time.Sleep(time.Second)
		put("a", true)
		put("d", false)
		time.Sleep(2 * time.Hour)
		put("b", true)
		expect(1, "a", "b", "c")
		time.Sleep(2 * time.Hour)
		put("e", false)
		expect(1, "a", "b", "e")
	})
}
