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
	firstSeed         = flag.Uint64("seed", 1, "the seed of the first history; each further one has the next")
	histories         = flag.Uint64("histories", defaultHistories, "how many histories to play")
	jobHistoryPercent = flag.Float64("job-history-percent", defaultJobHistoryPercent, "the share of the histories that have the job_history exporter")
)

// So many histories, and so many with job_history, must be played for their shares to be steady enough to judge.
const (
	minHistories      = 1000
	minWithJobHistory = 150
)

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
		synctest.Test(t, func(t *testing.T) { r = play(t, h, configs[h.settings]) })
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
				r := playOnFakeClock(drawHistory(*firstSeed+i, *jobHistoryPercent))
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
	drawHistory(seed, *jobHistoryPercent).shorten(func(h history) bool {
		r := play(h)
		if r.broken == nil || r.broken.rule != failure.broken.rule {
			return false
		}
		failure = r
		return true
	})
	t.Errorf("the history of -seed=%d -job-history-percent=%v, shortened:\n%sBROKEN RULE: %s", seed, *jobHistoryPercent, failure.transcript, failure.broken)
}

func checkCoverage(t *testing.T, reached []*coverage) {
	t.Helper()
	withJobHistory := filter(reached, func(c *coverage) bool { return c.jobHistory })
	steady, steadyJobHistory := len(reached) >= minHistories, len(withJobHistory) >= minWithJobHistory
	checkShare := func(name string, s share, minPercent float64, judged bool) {
		percent := 100 * float64(s.good) / float64(max(s.all, 1))
		if t.Logf("%5d of %d (%4.1f%%) %s", s.good, s.all, percent, name); judged {
			assert.GreaterOrEqual(t, percent, minPercent, "too few %s", name)
		}
	}
	for _, wanted := range allCases {
		among, judged := reached, steady
		if wanted.ofJobHistory {
			among, judged = withJobHistory, steadyJobHistory
		}
		var histories share
		for _, c := range among {
			_, found := c.cases.Load(wanted)
			histories.count(found)
		}
		checkShare("histories: "+wanted.name, histories, wanted.minPercent, judged)
	}
	var exactRuns, withoutFault, withFaults share
	for i, c := range reached {
		exactRuns.add(share{c.exactRuns, c.runs})
		withoutFault.add(c.withoutFault)
		withFaults.add(c.withFaults)
		if len(c.notPlain) > 0 {
			t.Logf("-seed=%d has no fault, and %d answers that are not plainly right, such as: %s", *firstSeed+uint64(i), len(c.notPlain), c.notPlain[0])
		}
	}
	checkShare("runs were judged with no excuse", exactRuns, minExactPercent, steady)
	checkShare("answers were plainly right with no fault", withoutFault, minPlainPercentWithoutFault, steadyJobHistory)
	checkShare("answers were plainly right in histories with faults", withFaults, minPlainPercentWithFaults, steadyJobHistory)
}
