package otlp

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// rig is an outbox on a fake clock. The test plays the collector.
type rig struct {
	*Outbox
	t    *testing.T
	dir  string
	stop func()

	lock     sync.Mutex
	log      strings.Builder
	down     bool
	attempts int
	received []record.AgentReport
}

func withRig(t *testing.T, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, dir: filepath.Join(t.TempDir(), "state")}
		r.start("gpu-1")
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) start(node string) {
	r.Outbox = NewOutbox(node, r.dir, func(_ context.Context, report *record.AgentReport) error {
		r.lock.Lock()
		defer r.lock.Unlock()
		if r.attempts++; r.down {
			return errors.New("connection refused")
		}
		r.received = append(r.received, *report)
		return nil
	}, slog.New(slog.NewTextHandler(&r.log, nil)))
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func (r *rig) setDown(down bool) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.down = down
}

// take gives what has been received after that time.
func (r *rig) take(after time.Duration) (received []record.AgentReport) {
	time.Sleep(after)
	synctest.Wait()
	r.lock.Lock()
	defer r.lock.Unlock()
	received, r.received = r.received, nil
	return received
}

func (r *rig) scan(nic string) []interfacestate.Interface {
	interfaces := []interfacestate.Interface{{NIC: interfacestate.NIC{Name: nic}}}
	require.NoError(r.t, Inventory{r.Outbox}.Write(r.t.Context(), interfaces))
	return interfaces
}

func (r *rig) fault() *porthealth.Report {
	report := &porthealth.Report{Time: time.Now().UTC(), Episodes: []porthealth.Episode{{Port: "rail0", Kind: porthealth.LinkDown}}}
	require.NoError(r.t, Health{r.Outbox}.Write(r.t.Context(), report))
	return report
}

func TestAWriteIsSentAtOnceAndThenWithEachHeartbeat(t *testing.T) {
	withRig(t, func(r *rig) {
		health := r.fault()
		assert.Empty(r.t, r.take(time.Hour), "a report without a scan would pass for a node without NICs")
		want := record.AgentReport{Node: "gpu-1", Interfaces: r.scan("rail0"), Health: health}
		assert.Contains(r.t, r.take(0), want)
		assert.Equal(r.t, []record.AgentReport{want, want}, r.take(2*record.AgentHeartbeat))
	})
}

func TestTheNewestReportFollowsAnOutage(t *testing.T) {
	withRig(t, func(r *rig) {
		r.setDown(true)
		r.scan("rail0")
		r.take(time.Hour)
		want := record.AgentReport{Node: "gpu-1", Interfaces: r.scan("rail1"), Health: r.fault()}
		assert.Less(r.t, r.attempts, 260)
		assert.LessOrEqual(r.t, strings.Count(r.log.String(), "connection refused"), 61)
		r.setDown(false)
		assert.Contains(r.t, r.take(2*lastRetry), want)
	})
}

func TestTheLastWriteIsSentAtTheStop(t *testing.T) {
	withRig(t, func(r *rig) {
		r.setDown(true)
		want := record.AgentReport{Node: "gpu-1", Interfaces: r.scan("rail0"), Health: r.fault()}
		r.take(0)
		r.setDown(false)
		r.stop()
		assert.Equal(r.t, []record.AgentReport{want}, r.take(0))
	})
}

func TestARestartKeepsWhatWasNotSent(t *testing.T) {
	withRig(t, func(r *rig) {
		r.setDown(true)
		interfaces, health := r.scan("rail0"), r.fault()
		r.stop()
		r.setDown(false)
		r.start("gpu-1")
		assert.Empty(r.t, r.take(time.Hour), "the stored inventory may be from before a reboot")
		earlier, err := Inventory{r.Outbox}.Read(r.t.Context())
		require.NoError(r.t, err)
		assert.Equal(r.t, interfaces, earlier)
		assert.Equal(r.t, []record.AgentReport{{Node: "gpu-1", Interfaces: r.scan("rail1"), Health: health}}, r.take(0))
	})
}

func TestAStateFileThatIsOfNoUseStopsNothing(t *testing.T) {
	for name, test := range map[string]struct {
		node  string
		spoil func(r *rig) error
		warns string
	}{
		"another node's": {"gpu-2", func(*rig) error { return nil }, "^$"},
		"corrupt":        {"gpu-1", func(r *rig) error { return os.WriteFile(r.file.path(), []byte("{"), 0o600) }, "Cannot read the report"},
		"unwritable":     {"gpu-1", func(r *rig) error { r.dir = r.file.path(); return nil }, "Cannot write to --state-dir"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.fault()
				r.stop()
				require.NoError(r.t, test.spoil(r))
				r.start(test.node)
				assert.Equal(r.t, []record.AgentReport{{Node: test.node, Interfaces: r.scan("rail0")}}, r.take(0))
				assert.Regexp(r.t, test.warns, r.log.String())
			})
		})
	}
}
