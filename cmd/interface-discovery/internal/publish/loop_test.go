package publish

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

var quiet = slog.New(slog.DiscardHandler)

func named(name string) []interfacestate.Interface {
	return []interfacestate.Interface{{NIC: interfacestate.NIC{Name: name, MAC: "02:00:00:00:00:01"}}}
}

// world is both the hardware and the store. A test touches it only between calls of pass.
type world struct {
	mu                         sync.Mutex
	start                      time.Time
	event                      func()
	present, stored, restored  []interfacestate.Interface
	scanErr, readErr, writeErr error
	scans                      int
	writes                     []time.Duration
}

func (w *world) Watch(_ context.Context, changed func()) { w.event = changed }

func (w *world) Restore(earlier []interfacestate.Interface) { w.restored = earlier }

func (w *world) Scan() (host.Inventory, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.scans++
	return host.Inventory{Interfaces: w.present}, w.scanErr
}

func (w *world) Read(context.Context) ([]interfacestate.Interface, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stored, w.readErr
}

func (w *world) Write(_ context.Context, interfaces []interfacestate.Interface) error {
	w.writes = append(w.writes, time.Since(w.start))
	if w.writeErr == nil {
		w.stored = interfaces
	}
	return w.writeErr
}

// pass lets the loop run for a while.
func (w *world) pass(duration time.Duration) {
	w.mu.Unlock()
	defer w.mu.Lock()
	time.Sleep(duration)
	synctest.Wait()
}

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{start: time.Now(), present: named("rail0")}
		w.mu.Lock()
		defer w.mu.Unlock()
		go Run(t.Context(), w, w, time.Minute, quiet)
		test(t, w)
	})
}

func TestWritesAtStartAndChecksAboutEveryInterval(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pass(0)
		require.Equal(t, named("rail0"), w.stored)
		w.stored = nil
		w.pass(time.Hour)
		assert.Equal(t, named("rail0"), w.stored)

		gaps := map[time.Duration]bool{}
		for i := 1; i < len(w.writes); i++ {
			gap := w.writes[i] - w.writes[i-1]
			assert.InDelta(t, 57, gap.Seconds(), 3)
			gaps[gap] = true
		}
		assert.Greater(t, len(gaps), 50, "the gaps differ")
	})
}

func TestBurstOfEventsIsOneScanAndOneWrite(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pass(0)
		for _, name := range []string{"temp_7", "net1", "rail1"} {
			w.present = named(name)
			w.event()
			w.pass(100 * time.Millisecond)
		}
		w.pass(10 * time.Second)
		assert.Equal(t, []time.Duration{0, debounceDelay}, w.writes)
		assert.Equal(t, named("rail1"), w.stored)
		assert.Equal(t, 2, w.scans)
	})
}

func TestEventsThatChangeNothingNeitherWriteNorPutOffTheCheck(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pass(0)
		for range 45 {
			w.event()
			w.pass(2 * time.Second)
		}
		require.Len(t, w.writes, 2)
		assert.InDelta(t, 57, w.writes[1].Seconds(), 3+debounceDelay.Seconds())
	})
}

func TestFailedWritesBackOffWithJitterDespiteEvents(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.writeErr = errors.New("conflict")
		w.pass(0)
		for range 1000 {
			w.event()
			w.pass(time.Second)
		}
		require.Greater(t, len(w.writes), 10)
		nominal := firstRetry
		for i := 1; i < len(w.writes); i++ {
			gap := w.writes[i] - w.writes[i-1]
			assert.Greater(t, gap, nominal)
			assert.LessOrEqual(t, gap, 2*nominal)
			nominal = min(2*nominal, lastRetry)
		}

		w.present, w.writeErr = named("rail1"), nil
		w.pass(2 * lastRetry)
		assert.Equal(t, named("rail1"), w.stored)
	})
}

func TestNothingIsWrittenBeforeTheOldObjectIsRecalled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stored, w.readErr = named("earlier"), errors.New("connection refused")
		w.pass(time.Hour)
		assert.Empty(t, w.writes)
		assert.Positive(t, w.scans)

		w.readErr = nil
		w.pass(2 * lastRetry)
		assert.Equal(t, named("earlier"), w.restored)
		assert.Equal(t, named("rail0"), w.stored)
	})
}

func TestFailedScanLeavesTheObjectAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pass(0)
		w.present, w.scanErr = nil, errors.New("no sysfs")
		w.pass(time.Hour)
		assert.Equal(t, named("rail0"), w.stored)
	})
}

func TestAFlappingLinkIsWrittenOnlyNowAndThen(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		setLink := func(state string) {
			w.present = named("rail0")
			w.present[0].Link = state
			w.event()
			w.pass(2 * time.Second)
		}
		w.pass(0)
		setLink("down")
		assert.Equal(t, "down", w.stored[0].Link, "the first change is written at once")
		for range 150 {
			setLink("up")
			setLink("down")
		}
		assert.Less(t, len(w.writes), 30, "in ten minutes, of which eleven are the periodic check")
		setLink("up")
		w.pass(linkInterval + time.Second)
		assert.Equal(t, "up", w.stored[0].Link)
	})
}
