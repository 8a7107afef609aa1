package statestore

import (
	"context"
	"errors"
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
