// Package otlp sends the inventory and the ports' health of a node without Kubernetes to a collector.
package otlp

import (
	"context"
	"log/slog"
	"math"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// A wait after a failure is between once and twice its nominal length, which doubles from firstRetry to lastRetry.
const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// Post is what Client.Post does.
type Post func(ctx context.Context, report *record.AgentReport) error

// Outbox has the node's newest report. Each report is whole, so an outage needs no queue.
type Outbox struct {
	post   Post
	logger *slog.Logger
	// written has a value while a write waits to be sent.
	written chan struct{}

	mu   sync.Mutex
	file stateFile
	// report has nothing that is changed in place.
	report record.AgentReport
	// scanned is set once the inventory is this process's own. The hardware may have changed since an earlier one's.
	scanned bool
}

// NewOutbox goes on from the report that an earlier process left in stateDir, which may be "".
func NewOutbox(node, stateDir string, post Post, logger *slog.Logger) *Outbox {
	file := stateFile{dir: stateDir, logger: logger}
	return &Outbox{post: post, logger: logger, written: make(chan struct{}, 1), report: file.load(node), file: file}
}

// ForgetHealth drops an earlier process's report on health, which would else be sent with every inventory.
func (o *Outbox) ForgetHealth() { o.write(func() { o.report.Health = nil }) }

// Run sends the report after each write and with each heartbeat, until ctx ends. It then tries once more, for the last write.
func (o *Outbox) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-o.written:
			o.sendUntilDone(ctx)
		case <-time.After(record.AgentHeartbeat):
			o.sendUntilDone(ctx)
		}
	}
	if err := o.send(context.WithoutCancel(ctx)); err != nil {
		o.logger.Warn("Cannot send the last report to the collector", "error", err)
	}
}

// sendUntilDone ignores writes, which would cut its back-off short and add load to a failing collector.
func (o *Outbox) sendUntilDone(ctx context.Context) {
	backoff := wait.Backoff{Duration: firstRetry, Factor: 2, Jitter: 1, Cap: lastRetry, Steps: math.MaxInt}
	var warned time.Time
	for err := o.send(ctx); err != nil; err = o.send(ctx) {
		if ctx.Err() == nil && time.Since(warned) >= record.AgentHeartbeat {
			o.logger.Warn("Cannot send the report to the collector; it is kept and sent again", "error", err)
			warned = time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.Step()):
		}
	}
	if !warned.IsZero() {
		o.logger.Info("The collector takes reports again")
	}
}

func (o *Outbox) send(ctx context.Context) error {
	report, scanned := o.newest()
	if !scanned {
		return nil
	}
	return o.post(ctx, &report)
}

func (o *Outbox) newest() (report record.AgentReport, scanned bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.report, o.scanned
}

func (o *Outbox) write(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := o.report
	if change(); o.file.failing || !reflect.DeepEqual(before, o.report) {
		o.file.save(&o.report)
	}
	select {
	case o.written <- struct{}{}:
	default:
	}
}

// Inventory is an Outbox as a publish.Store.
type Inventory struct{ *Outbox }

// Read gives the last interfaces that were written, by an earlier process too.
func (i Inventory) Read(context.Context) ([]interfacestate.Interface, error) {
	report, _ := i.newest()
	return report.Interfaces, nil
}

// Write does not wait for the collector.
func (i Inventory) Write(_ context.Context, interfaces []interfacestate.Interface) error {
	i.write(func() { i.report.Interfaces, i.scanned = interfaces, true })
	return nil
}

// Health is an Outbox as a monitor.Store.
type Health struct{ *Outbox }

// Read gives the last report that was written, by an earlier process too.
func (h Health) Read(context.Context) (*porthealth.Report, error) {
	report, _ := h.newest()
	return report.Health, nil
}

// Write does not wait for the collector.
func (h Health) Write(_ context.Context, report *porthealth.Report) error {
	h.write(func() { h.report.Health = report })
	return nil
}
