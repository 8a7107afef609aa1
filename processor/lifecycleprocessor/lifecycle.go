package lifecycleprocessor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"
	"go.opentelemetry.io/otel/metric"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadata"
)

const (
	// timerBatch is how many timers that are due share one write.
	timerBatch = 64
	// timerRetry is how long a timer waits when its result could not be saved.
	timerRetry = 5 * time.Second
	// unheardAfter is how long a receiver may take to send anything.
	unheardAfter = 20 * time.Second
)

// lifecycle connects the store to the pipeline and the clock.
type lifecycle struct {
	settings  processor.Settings
	config    *Config
	next      consumer.Logs
	telemetry *metadata.TelemetryBuilder
	outgoing  metric.Int64Counter

	// These are set by Start.
	store  *store
	takeUp *takeUp
	output *keyqueue.Queue[key]
	// historyOutput is nil if holdings are turned off.
	historyOutput *keyqueue.Queue[uint64]
	healthOutput  *keyqueue.Queue[string]
	timers        workqueue.TypedDelayingInterface[key]
	stop          context.CancelFunc
	// disconnects has what keeps fabric_api and the exporters from asking any more.
	disconnects []func()
	loops       sync.WaitGroup
}

func newLifecycle(settings processor.Settings, config *Config, next consumer.Logs) (*lifecycle, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	outgoing, err := newOutgoingCounter(settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	return &lifecycle{settings: settings, config: config, next: next, telemetry: telemetry, outgoing: outgoing}, nil
}

// Verify implements election.Verifier.
func (p *lifecycle) Verify(_ context.Context, host component.Host) error {
	return statestore.VerifyShared(host, p.config.Storage)
}

// Start needs no term: it emits only what it has saved, and the storage refuses a replica that does not lead.
func (p *lifecycle) Start(ctx context.Context, host component.Host, _ *election.Term) error {
	storage, err := statestore.Open(ctx, host, p.config.Storage, statestore.Owner{
		Kind: component.KindProcessor, ID: p.settings.ID, Logger: p.settings.Logger, Migrations: []statestore.Migration{migrateTo2},
		OnDiskAlone: []string{podsPrefix, runCountsPrefix},
	})
	if err != nil {
		return err
	}
	s := newStore(p.config, storage, &reporter{id: p.settings.ID, logger: p.settings.Logger, host: host, telemetry: p.telemetry, outgoing: p.outgoing})
	if err = s.load(ctx); err == nil && p.config.Holdings {
		err = s.loadHistory(ctx)
	} else if err == nil {
		err = s.dropHistory(ctx)
	}
	if err == nil {
		err = s.loadHealth(ctx)
	}
	if err == nil {
		err = s.registerGauges()
	}
	if err != nil {
		return errors.Join(err, storage.Close(ctx))
	}

	p.output = keyqueue.New[key](s, p.next, metadata.ScopeName, p.settings.Logger)
	p.healthOutput = keyqueue.New[string](s.health, p.next, metadata.ScopeName, p.settings.Logger)
	s.health.send = p.healthOutput.Schedule
	p.store, p.timers = s, workqueue.NewTypedDelayingQueue[key]()
	links := peer.FindLinks(host)
	p.takeUp = newTakeUp(s, links)
	s.resume(p.output.Schedule, p.timers.AddAfter)
	if s.history != nil {
		p.historyOutput = keyqueue.New[uint64](s.history.outbox, p.next, metadata.ScopeName, p.settings.Logger)
		s.history.outbox.send = p.historyOutput.Schedule
		for _, number := range s.history.outbox.waiting() {
			p.historyOutput.Schedule(number, 0)
		}
		s.resumeRepeats()
	}
	for _, link := range links {
		p.disconnects = append(p.disconnects, link.Connect(func() { s.repeatAll(catchUp) }))
	}

	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	p.loops.Go(func() { p.output.Run(peer.WithRepeatable(ctx)) })
	if p.historyOutput != nil {
		p.loops.Go(func() { p.historyOutput.Run(ctx) })
	}
	p.loops.Go(func() { p.healthOutput.Run(ctx) })
	p.loops.Go(func() { p.takeUp.run(ctx) })
	p.loops.Go(func() { p.runTimers(ctx) })
	p.loops.Go(func() { s.tombstones.SweepUntilDone(ctx, s.swept) })
	p.loops.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, unheardAfter, false, func(context.Context) (bool, error) { return s.warnOfUnheard(), nil })
	})
	p.disconnects = append(p.disconnects, (&answerer{store: s, output: p.output, refusals: p.refusals}).register(host, p.settings.ID))
	return nil
}

func (p *lifecycle) refusals() (keys int, err error) {
	add := func(more int, moreErr error) { keys, err = keys+more, cmp.Or(err, moreErr) }
	add(p.output.Refusals())
	if add(p.healthOutput.Refusals()); p.historyOutput != nil {
		add(p.historyOutput.Refusals())
	}
	return keys, err
}

func (p *lifecycle) Shutdown(ctx context.Context) error {
	p.telemetry.Shutdown()
	if p.store == nil {
		return nil
	}
	for _, disconnect := range p.disconnects {
		disconnect()
	}
	p.stop()
	p.timers.ShutDown()
	p.loops.Wait()
	// The receivers have just handed over their last snapshots, and without storage these records would be lost.
	p.output.Flush(peer.WithRepeatable(ctx), p.store.keysWithUnsent())
	if p.historyOutput != nil {
		p.historyOutput.Flush(ctx, p.store.history.outbox.waiting())
	}
	p.healthOutput.Flush(ctx, p.store.health.waiting())
	return p.store.storage.Close(ctx)
}

// processLogs takes the observations out, and leaves all other records as they are.
func (p *lifecycle) processLogs(ctx context.Context, logs plog.Logs) (plog.Logs, error) {
	var inputs []input
	logs.ResourceLogs().RemoveIf(func(resourceLogs plog.ResourceLogs) bool {
		resource := sync.OnceValue(func() record.Resource { return record.ReadResource(resourceLogs.Resource()) })
		resourceLogs.ScopeLogs().RemoveIf(func(scopeLogs plog.ScopeLogs) bool {
			scopeLogs.LogRecords().RemoveIf(func(log plog.LogRecord) bool {
				if !record.IsObservation(log) {
					return false
				}
				if observation, err := record.ReadObservation(log); err != nil {
					p.store.report.unreadable(ctx, err)
				} else {
					inputs = append(inputs, input{Observation: observation, resource: resource()})
				}
				return true
			})
			return scopeLogs.LogRecords().Len() == 0
		})
		return resourceLogs.ScopeLogs().Len() == 0
	})
	if len(inputs) > 0 {
		p.takeUp.await(ctx, inputs)
		if err := p.store.observe(ctx, inputs); err != nil {
			return logs, err
		}
	}
	if logs.ResourceLogs().Len() == 0 {
		return logs, processorhelper.ErrSkipProcessingData
	}
	return logs, nil
}

func (p *lifecycle) runTimers(ctx context.Context) {
	for {
		keys := keyqueue.GetBatch(p.timers, timerBatch)
		if len(keys) == 0 || ctx.Err() != nil {
			return
		}
		err := p.store.tick(ctx, keys) // The store reports it.
		for _, key := range keys {
			if err != nil {
				p.timers.AddAfter(key, timerRetry)
			}
			p.timers.Done(key)
		}
	}
}
