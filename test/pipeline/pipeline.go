// Package pipeline runs the real k8s_job and node_state receivers, lifecycle processor and cloudvision exporter
// in the test's own process, between apisim and cvsim. It opens no socket, so it runs on the fake clock of
// testing/synctest. The job_history exporter can run beside cloudvision or in a Gateway, on a real SQLite file.
//
// Call apisim.SetKubeconfig and parse the Config once, outside the bubble. Make the simulators and the Pipeline
// inside it, and stop the Pipeline before the bubble ends. TestJobAndNodeAcrossRestart is an example.
package pipeline

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// Interceptor stands between two components. It may read, delay or refuse records, or pass them to next.
type Interceptor func(ctx context.Context, logs plog.Logs, next consumer.Logs) error

// Pipeline is a collector that can be started and stopped many times. Each Start reads the fields anew.
type Pipeline struct {
	Config    *Config
	APIServer *apisim.Server
	// Slurm answers for slurmrestd. If it is set, slurm_job is the only receiver, and there is no APIServer.
	Slurm http.RoundTripper
	// CloudVision is the RoundTripper of a cvsim.Server, or a wrapper of it.
	CloudVision http.RoundTripper
	// Storage is the extension file_storage. The pipeline neither starts nor stops it.
	Storage storage.Extension

	// These are optional. BeforeExporter stands before all the exporters.
	BeforeProcessor, BeforeExporter Interceptor
	Logger                          *zap.Logger
	// HistoryDirectory adds the job_history exporter, which keeps its file there.
	HistoryDirectory string
	// Forward is one more exporter, such as the way to a Gateway. It must not change the records.
	Forward consumer.ConsumeLogsFunc

	host *host
	// running holds the components in the order in which they started.
	running []component.Component

	mu     sync.Mutex
	events []record.Event
	// unreadable holds the errors of records that could not be read, until Stop returns them.
	unreadable error
}

// Start creates the components anew, as a new process does, and starts them from the exporters back to the receivers.
// Call Stop even if it fails.
func (p *Pipeline) Start(ctx context.Context) error {
	if p.running != nil {
		return errors.New("the pipeline is already running")
	}
	p.host = newHost()
	p.host.extensions[component.MustNewID(storageName)] = p.Storage
	p.host.extensions[component.MustNewID(middlewareName)] = middleware{transport: p.CloudVision}
	p.host.extensions[component.MustNewID(slurmName)] = middleware{transport: p.Slurm}
	consumers, receivers, err := p.create(ctx)
	if err != nil {
		return err
	}
	p.running = slices.Concat(consumers, receivers)
	if p.Slurm != nil {
		return p.start(ctx, p.running)
	}
	if err := p.start(ctx, consumers); err != nil {
		return err
	}
	return p.APIServer.Connect(func() error { return p.start(ctx, receivers) })
}

func (p *Pipeline) start(ctx context.Context, components []component.Component) error {
	for _, c := range components {
		if err := c.Start(ctx, p.host); err != nil {
			return err
		}
	}
	return nil
}

// Stop shuts down the receivers, then the processor, then the exporters. It does nothing if the pipeline is not running.
// It also fails if the exporter was given a record that cannot be read.
func (p *Pipeline) Stop(ctx context.Context) error {
	var err error
	for _, c := range slices.Backward(p.running) {
		err = errors.Join(err, c.Shutdown(ctx))
	}
	p.running = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	err, p.unreadable = errors.Join(err, p.unreadable), nil
	return err
}

// Events gives the starts, updates and finishes of jobs and the changes of nodes that cloudvision has accepted,
// oldest first, over all restarts. BeforeExporter sees the other records too.
func (p *Pipeline) Events() []record.Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.events)
}

// create gives each component the id that otelcol-config.yaml gives it, since the stored state depends on the ids.
func (p *Pipeline) create(ctx context.Context) (consumers, receivers []component.Component, err error) {
	exporters, processors := cloudvisionexporter.NewFactory(), lifecycleprocessor.NewFactory()
	id, telemetry := settingsFor(exporters, p.Logger)
	cloudVision, err := exporters.CreateLogs(ctx, exporter.Settings{ID: id, TelemetrySettings: telemetry}, p.Config.cloudVision)
	if err != nil {
		return nil, nil, err
	}
	p.host.exporters = append(p.host.exporters, exporters)
	consumers = []component.Component{cloudVision}
	all := fanOut{intercept(p.keepEvents, cloudVision).ConsumeLogs}
	if p.HistoryDirectory != "" {
		history, err := p.host.createHistory(ctx, p.HistoryDirectory, p.Logger)
		if err != nil {
			return nil, nil, err
		}
		consumers, all = append(consumers, history), append(all, history.ConsumeLogs)
	}
	if p.Forward != nil {
		all = append(all, p.Forward)
	}
	id, telemetry = settingsFor(processors, p.Logger)
	lifecycle, err := processors.CreateLogs(ctx, processor.Settings{ID: id, TelemetrySettings: telemetry}, p.Config.lifecycle,
		intercept(p.BeforeExporter, all))
	if err != nil {
		return nil, nil, err
	}
	createReceiver := func(factory receiver.Factory, config component.Config) (receiver.Logs, error) {
		id, telemetry := settingsFor(factory, p.Logger)
		return factory.CreateLogs(ctx, receiver.Settings{ID: id, TelemetrySettings: telemetry}, config, intercept(p.BeforeProcessor, lifecycle))
	}
	if p.Slurm != nil {
		slurmJob, err := createReceiver(slurmjobreceiver.NewFactory(), p.Config.slurmJob)
		return append(consumers, lifecycle), []component.Component{slurmJob}, err
	}
	k8sJob, err := createReceiver(k8sjobreceiver.NewFactory(), p.Config.k8sJob)
	if err != nil {
		return nil, nil, err
	}
	nodeState, err := createReceiver(nodestatereceiver.NewFactory(), p.Config.nodeState)
	if err != nil {
		return nil, nil, err
	}
	return append(consumers, lifecycle), []component.Component{k8sJob, nodeState}, nil
}

func settingsFor(factory component.Factory, logger *zap.Logger) (component.ID, component.TelemetrySettings) {
	id, telemetry := component.NewID(factory.Type()), componenttest.NewNopTelemetrySettings()
	if logger != nil {
		telemetry.Logger = logger.Named(id.String())
	}
	return id, telemetry
}

func (p *Pipeline) keepEvents(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
	if err := next.ConsumeLogs(ctx, logs); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, resourceLogs := range logs.ResourceLogs().All() {
		resource := record.ReadResource(resourceLogs.Resource())
		for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
			for _, log := range scopeLogs.LogRecords().All() {
				if record.IsStateChange(log) {
					event, _, err := record.ReadStateChange(resource, log)
					p.events, p.unreadable = append(p.events, event), errors.Join(p.unreadable, err)
				}
			}
		}
	}
	return nil
}

// fanOut does what the Collector does: each exporter gets the records though another refuses them, and any refusal is passed back.
type fanOut []consumer.ConsumeLogsFunc

func (fanOut) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (f fanOut) ConsumeLogs(ctx context.Context, logs plog.Logs) (err error) {
	if len(f) > 1 {
		logs.MarkReadOnly()
	}
	for _, consume := range f {
		err = errors.Join(err, consume(ctx, logs))
	}
	return err
}

func intercept(interceptor Interceptor, next consumer.Logs) consumer.Logs {
	if interceptor == nil {
		return next
	}
	return intercepted{next, interceptor}
}

type intercepted struct {
	consumer.Logs
	interceptor Interceptor
}

func (i intercepted) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return i.interceptor(ctx, logs, i.Logs)
}
