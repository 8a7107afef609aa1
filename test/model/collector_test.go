package model

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor"
	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
)

const (
	token    = "model-token"
	location = "west"

	// These are shorter than the defaults, so that histories outlast them.
	pendingTimeout  = 90 * time.Second
	nodeGracePeriod = 2 * time.Minute
	retention       = 3 * time.Minute
	// settlingTime outlasts every timer, time-out and back-off.
	settlingTime = 4 * time.Minute
)

// collector is the real processor and exporter, with all that outlives a process. It is their host.
type collector struct {
	disk *disk
	tap  *tap
	sim  *cvsim.Server

	processorConfig, exporterConfig component.Config
	// These are nil while it is down.
	processor processor.Logs
	exporter  exporter.Logs
}

func newCollector(d *diary, byNode bool) (*collector, error) {
	c := &collector{
		disk: &disk{diary: d, files: map[component.Kind]map[string][]byte{}},
		tap:  &tap{diary: d, said: map[string][]saying{}, finishes: map[string]int{}, starts: map[string]time.Time{}},
		sim:  cvsim.New(cvsim.Options{Token: token, NoCallLog: true, OnCall: d.writeCall}),

		processorConfig: lifecycleprocessor.NewFactory().CreateDefaultConfig(),
		exporterConfig:  cloudvisionexporter.NewFactory().CreateDefaultConfig(),
	}
	allocation := "auto"
	if byNode {
		allocation = "node"
	}
	return c, errors.Join(
		confmap.NewFromStringMap(map[string]any{
			"storage": "disk", "pending_timeout": pendingTimeout, "node_grace_period": nodeGracePeriod, "retention": retention,
		}).Unmarshal(c.processorConfig),
		confmap.NewFromStringMap(map[string]any{
			"storage": "disk", "endpoint": "cloudvision.invalid", "token": token, "location": location, "allocation": allocation,
			"middlewares": []any{map[string]any{"id": "wire"}}, "max_concurrent_requests": 3,
		}).Unmarshal(c.exporterConfig),
	)
}

func (c *collector) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{component.MustNewID("disk"): c.disk, component.MustNewID("wire"): wire{collector: c}}
}

func (c *collector) start(ctx context.Context) error {
	c.disk.killed.Store(false)
	exporters, processors := cloudvisionexporter.NewFactory(), lifecycleprocessor.NewFactory()
	exporterSettings := exportertest.NewNopSettings(exporters.Type())
	last, err := exporters.CreateLogs(ctx, exporterSettings, c.exporterConfig)
	if err != nil {
		return err
	}
	next, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		if c.disk.killed.Load() {
			return errKilled
		}
		return c.tap.pass(ctx, logs, last)
	})
	if err != nil {
		return err
	}
	first, err := processors.CreateLogs(ctx, processortest.NewNopSettings(processors.Type()), c.processorConfig, next)
	if err != nil {
		return err
	}
	c.processor, c.exporter = first, last
	if err := last.Start(ctx, c); err != nil {
		return err
	}
	return first.Start(ctx, c)
}

// stop is graceful, unless the process was killed: then it only frees the goroutines.
func (c *collector) stop(ctx context.Context) error {
	if c.processor == nil {
		return nil
	}
	err := errors.Join(c.processor.Shutdown(ctx), c.exporter.Shutdown(ctx))
	c.processor, c.exporter = nil, nil
	return err
}

func (c *collector) consume(ctx context.Context, observations []record.Observation) error {
	if c.disk.killed.Load() {
		return errKilled
	}
	batch := record.NewBatch("model")
	for _, observation := range observations {
		if err := batch.AddObservation(observation, time.Now()); err != nil {
			return err
		}
	}
	return c.processor.ConsumeLogs(ctx, batch.Logs())
}

// wire leads to the simulator, without a socket.
type wire struct {
	component.StartFunc
	component.ShutdownFunc
	collector *collector
}

func (w wire) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return w, nil }, nil
}

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	if w.collector.disk.killed.Load() {
		return nil, errKilled
	}
	return w.collector.sim.RoundTripper().RoundTrip(request)
}
