package fabricapiextension

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func TestViewsShareTheChecksAndDoNotWaitForASlowOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		slow := fabricapi.CheckFunc(func(ctx context.Context) []fabricapi.Check {
			call := calls.Add(1)
			select {
			case <-time.After(5 * time.Second):
			case <-ctx.Done():
			}
			return []fabricapi.Check{{Name: fmt.Sprint("call-", call), Status: fabricapi.Failed}}
		})
		quick := fabricapi.CheckFunc(func(context.Context) []fabricapi.Check {
			return []fabricapi.Check{{Name: "quick", Status: fabricapi.OK}}
		})
		recent := newRecentChecks(newService(fabricapi.Answerer{Checks: []fabricapi.CheckFunc{slow, quick}}))
		defer recent.shutdown()
		view := func(after time.Duration, want string, wantWait, wantAge time.Duration) {
			t.Helper()
			time.Sleep(after)
			asked := time.Now()
			checks, oldest, err := recent.RecentChecks(t.Context())
			require.NoError(t, err)
			require.Len(t, checks, 2)
			assert.Equal(t, want+", quick ok", fmt.Sprintf("%s %s, %s %s", checks[0].Name, checks[0].Status, checks[1].Name, checks[1].Status))
			assert.Equal(t, []time.Duration{wantWait, wantAge}, []time.Duration{time.Since(asked), asked.Sub(oldest).Round(time.Second)})
		}
		view(0, "played not_verified", checkPatience, 0)
		view(time.Second, "played not_verified", 0, time.Second)
		view(10*time.Second, "call-1 failed", 0, 11*time.Second)
		assert.EqualValues(t, 1, calls.Load())

		view(time.Minute, "call-1 failed", checkPatience, 66*time.Second)
		view(10*time.Second, "call-2 failed", 0, 10*time.Second)
		view(time.Hour, "played not_verified", checkPatience, 0)
		assert.EqualValues(t, 3, calls.Load())
	})
}
