package k8sjobreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/pump"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/traits"
)

// flushTimeout leaves most of a pod's 30 s grace period to the components downstream.
const flushTimeout = 5 * time.Second

// jobReceiver connects the watches to the tracker, and the tracker to the pipeline.
type jobReceiver struct {
	settings  receiver.Settings
	config    *Config
	next      consumer.Logs
	catalogue *kinds.Catalogue
	reporter  *reporter

	// These are set by Start.
	client  *kube.Client
	tracker *tracker.Tracker
	pump    *pump.Pump[tracker.Task]
	stop    context.CancelFunc
	loops   sync.WaitGroup
}

func newJobReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*jobReceiver, error) {
	catalogue, err := kinds.New(config.Kinds)
	if err != nil {
		return nil, err
	}
	reporter, err := newReporter(settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	return &jobReceiver{settings: settings, config: config, next: next, catalogue: catalogue, reporter: reporter}, nil
}

// Start does not wait for the API server.
func (r *jobReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.client, err = kube.NewClient(r.config.AuthType, kube.Observer{Logger: r.settings.Logger, Host: host, CountError: r.reporter.watchFailed})
	if err != nil {
		return err
	}
	podReader := r.newPodReader()
	r.tracker = tracker.New(tracker.Settings{
		Receiver:    r.settings.ID.String(),
		Catalogue:   r.catalogue,
		Traits:      podReader.Traits,
		Namespaces:  r.config.Namespaces.ToWatch(),
		GroupBy:     string(r.config.GroupBy),
		DirectOwner: r.config.GroupBy == groupByDirectOwner,
		NICDetails:  r.config.NICDetails,
		Reporter:    r.reporter,
		Schedule:    func(task tracker.Task, delay time.Duration) { r.pump.Schedule(task, delay) },
	})
	r.pump = pump.New(r.tracker, r.next, metadata.ScopeName, r.settings.Logger)
	w := &watches{client: r.client, tracker: r.tracker, pods: podReader, namespaces: r.config.Namespaces.ToWatch(), logger: r.settings.Logger}

	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.loops.Go(func() { r.pump.Run(ctx) })
	r.loops.Go(func() { w.run(ctx) })
	return nil
}

func (r *jobReceiver) newPodReader() *pods.Reader {
	return &pods.Reader{
		Catalogue: r.catalogue,
		NICs: &nics.Reader{
			Include: r.config.Networks.Include,
			Exclude: r.config.Networks.Exclude,
			Drivers: r.config.Networks.DRADrivers,
			Details: r.config.NICDetails,
		},
		Traits:       traits.Reader{Labels: r.config.Labels, HonorAnnotations: r.config.HonorAnnotations},
		Accelerators: r.config.Accelerators,
		States:       r.config.PodEvents,
	}
}

// Shutdown hands over what is still being coalesced: a job that was just deleted cannot be asked again.
func (r *jobReceiver) Shutdown(ctx context.Context) error {
	defer r.reporter.telemetry.Shutdown()
	if r.stop == nil {
		return nil
	}
	r.stop()
	r.loops.Wait()
	r.client.Close()
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	r.pump.Flush(ctx, r.tracker.Unsent())
	return nil
}
