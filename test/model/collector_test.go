package model

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

var errRefused = errors.New("the next component refuses")

// collector is the real pipeline with all that outlives a process, and the faults between its components.
type collector struct {
	pipeline    *pipeline.Pipeline
	disk        *disk
	cloudVision *cvsim.Server
	records     *recordChecker
	coverage    *coverage

	// The first two refuse as a memory_limiter does. The third refuses as a second exporter with a full queue does:
	// ours gets the records, and will get them again.
	refuseBeforeProcessor, refuseBeforeExporter, refuseAfterExporter atomic.Bool

	mu sync.Mutex
	// accepted has the batches that this process's processor has taken.
	accepted []batch
}

type batch struct {
	at        time.Time
	logs      plog.Logs
	processor consumer.Logs
}

func newCollector(config *pipeline.Config, api *apisim.Server, transcript *transcript, coverage *coverage) *collector {
	c := &collector{
		coverage: coverage,
		disk:     &disk{transcript: transcript, coverage: coverage, files: map[component.Kind]map[string][]byte{}},
		records:  &recordChecker{transcript: transcript, coverage: coverage, byKey: map[string][]plog.LogRecord{}, lastOfRun: map[string]*record.Job{}},
		cloudVision: cvsim.New(cvsim.Options{Token: pipeline.Token, NoCallLog: true, OnCall: func(call cvsim.Call) {
			transcript.add("  call: %s", call)
			coverage.noteCall(call)
		}}),
	}
	c.pipeline = &pipeline.Pipeline{
		Config: config, APIServer: api, CloudVision: c, Storage: c.disk,
		BeforeProcessor: c.beforeProcessor, BeforeExporter: c.beforeExporter,
	}
	return c
}

func (c *collector) start(ctx context.Context) error {
	c.disk.killedAt.Store(nil)
	return c.pipeline.Start(ctx)
}

// stop is graceful, unless the process was killed: then it only frees the goroutines.
func (c *collector) stop(ctx context.Context) error {
	err := c.pipeline.Stop(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accepted = nil
	return err
}

func (c *collector) beforeProcessor(ctx context.Context, logs plog.Logs, processor consumer.Logs) error {
	if c.disk.killed() {
		return errKilled
	}
	if c.refuseBeforeProcessor.Load() {
		c.coverage.note(snapshotRefused)
		return errRefused
	}
	kept := plog.NewLogs()
	logs.CopyTo(kept)
	if err := processor.ConsumeLogs(ctx, logs); err != nil {
		c.coverage.note(snapshotRefusedByDisk)
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accepted = append(c.accepted, batch{time.Now(), kept, processor})
	return nil
}

// repeatBatch hands the processor one of the last minute's batches again, as a retry over OTLP does.
func (c *collector) repeatBatch(ctx context.Context, choice int) bool {
	c.mu.Lock()
	recent := filter(c.accepted, func(b batch) bool { return time.Since(b.at) < time.Minute })
	c.mu.Unlock()
	if len(recent) == 0 {
		return false
	}
	old, logs := pick(choice, recent...), plog.NewLogs()
	old.logs.CopyTo(logs)
	c.coverage.noteIf(old.processor.ConsumeLogs(ctx, logs) == nil, batchRepeated)
	return true
}

func (c *collector) beforeExporter(ctx context.Context, logs plog.Logs, exporter consumer.Logs) error {
	if c.disk.killed() {
		return errKilled
	}
	c.records.add(logs)
	switch {
	case c.refuseBeforeExporter.Load():
		c.coverage.note(recordRefused)
		return errRefused
	case c.refuseAfterExporter.Load():
		c.coverage.note(recordRefused)
		return errors.Join(errRefused, exporter.ConsumeLogs(ctx, logs))
	}
	return exporter.ConsumeLogs(ctx, logs)
}

// RoundTrip leads to CloudVision for as long as the process lives.
func (c *collector) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.disk.killed() {
		return nil, errKilled
	}
	return c.cloudVision.RoundTripper().RoundTrip(request)
}
