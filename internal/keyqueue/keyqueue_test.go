package keyqueue

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// nodes is both ends of a queue: it has one record for each key, and refuses batches by key.
type nodes struct {
	mu       sync.Mutex
	refusals map[string]error
	calls    int
	acked    []string
	refused  []string
}

func (*nodes) Collect(key string, batch *record.Batch) {
	batch.AddEvent(record.Event{Name: record.NodeRemoved, Node: &record.Node{Name: key}})
}

func (n *nodes) Ack(keys []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.acked = append(n.acked, keys...)
}

func (n *nodes) Refused(keys []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.refused = append(n.refused, keys...)
}

func (*nodes) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (n *nodes) ConsumeLogs(_ context.Context, logs plog.Logs) (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.calls++
	for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		event, _, _ := record.ReadStateChange(nil, log)
		err = errors.Join(err, n.refusals[event.Node.Name])
	}
	return err
}

// after lets time pass, and then looks while the queue is still.
func (n *nodes) after(d time.Duration, look func()) {
	time.Sleep(d)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	look()
}

func TestRefusalsStayWithTheirKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := consumererror.NewPermanent(errors.Join(errors.New("wrong"), errors.New("worse")))
		// Of two exporters, one will never take "busy" and the other cannot yet.
		n := &nodes{refusals: map[string]error{"busy": errors.Join(never, errors.New("full")), "bad": never}}
		core, logs := observer.New(zap.WarnLevel)
		p := New[string](n, n, "test", zap.New(core))
		for _, key := range []string{"busy", "bad", "good", "good"} {
			p.Schedule(key, 0)
		}
		go p.Run(t.Context())

		n.after(0, func() { assert.Equal(t, 1, n.calls, "keys that are due together share a call") })
		n.after(time.Hour, func() {
			assert.ElementsMatch(t, []string{"bad", "good"}, n.acked)
			assert.InDelta(t, time.Hour/lastRetry, n.calls, 10)
			assert.Equal(t, 2, logs.Len(), "one warning for the refusals, and one error for the dropped record")
			delete(n.refusals, "busy")
		})
		n.after(lastRetry, func() { assert.ElementsMatch(t, []string{"bad", "good", "busy"}, n.acked) })
	})
}

func TestTheSourceHearsOfEachRefusalThatIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &nodes{refusals: map[string]error{"busy": errors.New("full"), "bad": consumererror.NewPermanent(errors.New("wrong"))}}
		p := New[string](n, n, "test", zap.NewNop())
		for _, key := range []string{"busy", "bad", "good"} {
			p.Schedule(key, 0)
		}
		go p.Run(t.Context())
		n.after(0, func() {
			assert.Equal(t, []string{"busy", "bad", "good"}, n.refused, "they shared a call")
			n.refused = nil
		})
		n.after(firstRetry, func() {
			assert.Equal(t, []string{"busy"}, n.refused)
			n.refused, n.refusals = nil, nil
		})
		n.after(time.Minute, func() {
			assert.Empty(t, n.refused)
			assert.ElementsMatch(t, []string{"busy", "bad", "good"}, n.acked)
		})
	})
}

// bigNodes has records of which no two fit in one message.
type bigNodes struct{ *nodes }

func (bigNodes) Collect(key string, batch *record.Batch) {
	for _, name := range []string{key + "-first", key + "-second"} {
		nic := record.Interface{Name: strings.Repeat("n", record.MaxSize*2/3)}
		batch.AddEvent(record.Event{Name: record.NodeUpdated, Node: &record.Node{Name: name, Interfaces: []record.Interface{nic}}})
	}
}

func TestBigRecordsGoInCallsOfTheirOwnAndAreAllOffered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &nodes{refusals: map[string]error{"big-first": errors.New("full")}}
		p := New[string](bigNodes{n}, n, "test", zap.NewNop())
		p.Schedule("big", 0)
		go p.Run(t.Context())
		n.after(0, func() {
			assert.Equal(t, 2, n.calls)
			assert.Empty(t, n.acked)
			clear(n.refusals)
		})
		n.after(lastRetry, func() { assert.Equal(t, []string{"big"}, n.acked) })
	})
}
