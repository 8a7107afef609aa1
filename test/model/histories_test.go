package model

import (
	"flag"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history; each further one has the next")
	histories = flag.Uint64("histories", defaultHistories, "how many histories to play")
)

// minHistories is how many must be played for their shares to be steady enough to judge.
const minHistories = 1000

func TestHistories(t *testing.T) {
	// The heap is small and short-lived, so the default would spend much of the time collecting garbage.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	apisim.SetKubeconfig(t)
	configs := map[settings]*pipeline.Config{{}: nil, {byNode: true}: nil, {releases: true}: nil, {byNode: true, releases: true}: nil}
	for s := range configs {
		var err error
		configs[s], err = s.config()
		require.NoError(t, err)
	}
	playOnFakeClock := func(h history) (r result) {
		synctest.Test(t, func(t *testing.T) { r = play(t.Context(), h, configs[h.settings]) })
		return r
	}

	var (
		players sync.WaitGroup
		taken   atomic.Uint64
		failed  atomic.Bool
		reached = make([]*coverage, *histories)
	)
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() {
			for i := taken.Add(1) - 1; i < *histories && !failed.Load(); i = taken.Add(1) - 1 {
				r := playOnFakeClock(drawHistory(*firstSeed + i))
				if reached[i] = r.coverage; r.broken != nil && !failed.Swap(true) {
					reportShortest(t, *firstSeed+i, r, playOnFakeClock)
				}
			}
		})
	}
	if players.Wait(); !failed.Load() {
		checkCoverage(t, reached)
	}
}

// reportShortest keeps the transcript of each failure, as goroutines may not take the same order twice.
func reportShortest(t *testing.T, seed uint64, failure result, play func(history) result) {
	t.Helper()
	drawHistory(seed).shorten(func(h history) bool {
		r := play(h)
		if r.broken == nil || r.broken.rule != failure.broken.rule {
			return false
		}
		failure = r
		return true
	})
	t.Errorf("the history of -seed=%d, shortened:\n%sBROKEN RULE: %s", seed, failure.transcript, failure.broken)
}

func checkCoverage(t *testing.T, reached []*coverage) {
	t.Helper()
	checkShare := func(name string, count, total int, minPercent float64) {
		t.Logf("%5d of %d (%2d%%) %s", count, total, 100*count/max(total, 1), name)
		if len(reached) >= minHistories {
			assert.GreaterOrEqual(t, 100*float64(count)/float64(total), minPercent, "too few %s", name)
		}
	}
	for _, wanted := range allCases {
		count := len(filter(reached, func(c *coverage) bool {
			_, found := c.cases.Load(wanted)
			return found
		}))
		checkShare("histories: "+wanted.name, count, len(reached), wanted.minPercent)
	}
	var runs, exactRuns int
	for _, c := range reached {
		runs, exactRuns = runs+c.runs, exactRuns+c.exactRuns
	}
	checkShare("runs were judged with no excuse", exactRuns, runs, minExactPercent)
}
