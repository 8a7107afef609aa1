package k8sjobreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/pump"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/traits"
)

// jobReceiver connects the watches to the tracker, and the tracker to the pipelines.
type jobReceiver struct {
	settings  receiver.Settings
	config    *Config
	catalogue *kinds.Catalogue
	reporter  *reporter
	tracker   *tracker.Tracker
	gauges    *metadata.MetricsBuilder

	// These are set by Start.
	client *kube.Client
	pump   *pump.Pump[tracker.Task]
	stop   context.CancelFunc
	loops  sync.WaitGroup
}

func newJobReceiver(settings receiver.Settings, config *Config) (sharedreceiver.Receiver, error) {
	catalogue, err := kinds.New(config.Kinds)
	if err != nil {
		return nil, err
	}
	reporter, err := newReporter(settings)
	if err != nil {
		return nil, err
	}
	r := &jobReceiver{
		settings: settings, config: config, catalogue: catalogue, reporter: reporter,
		gauges: metadata.NewMetricsBuilder(config.MetricsBuilderConfig, settings),
	}
	r.tracker = tracker.New(tracker.Settings{
		Receiver:    settings.ID.String(),
		Catalogue:   catalogue,
		Traits:      r.traits(),
		Namespaces:  config.Namespaces.ToWatch(),
		GroupBy:     string(config.GroupBy),
		DirectOwner: config.GroupBy == groupByDirectOwner,
		NICDetails:  config.NICDetails,
		Reporter:    reporter,
		Schedule:    func(task tracker.Task, delay time.Duration) { r.pump.Schedule(task, delay) },
	})
	return r, nil
}

// Start does not wait for the API server.
func (r *jobReceiver) Start(ctx context.Context, host component.Host, uses sharedreceiver.Uses) (err error) {
	r.client, err = kube.NewClient(r.config.AuthType, kube.Observer{Logger: r.settings.Logger, Host: host, CountError: r.reporter.watchFailed})
	if err != nil {
		return err
	}
	var source pump.Source[tracker.Task] = r.tracker
	if uses.Logs == nil {
		source = r.tracker.Silent()
	}
	r.pump = pump.New(source, uses.Logs, metadata.ScopeName, r.settings.Logger)
	w := &watches{client: r.client, tracker: r.tracker, pods: r.newPodReader(uses), namespaces: r.config.Namespaces.ToWatch(), logger: r.settings.Logger}

	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.loops.Go(func() { r.pump.Run(ctx) })
	r.loops.Go(func() { w.run(ctx) })
	return nil
}

func (r *jobReceiver) traits() traits.Reader {
	return traits.Reader{Labels: r.config.Labels, HonorAnnotations: r.config.HonorAnnotations}
}

// newPodReader keeps of a pod only what the pipelines use.
func (r *jobReceiver) newPodReader(uses sharedreceiver.Uses) *pods.Reader {
	return &pods.Reader{
		Catalogue: r.catalogue,
		NICs: &nics.Reader{
			Include: r.config.Networks.Include,
			Exclude: r.config.Networks.Exclude,
			Drivers: r.config.Networks.DRADrivers,
			Details: uses.Logs != nil && r.config.NICDetails || uses.Metrics && r.config.MetricsBuilderConfig.Metrics.FabricJobNicInfo.Enabled,
		},
		Traits:       r.traits(),
		Accelerators: r.config.Accelerators,
		States:       uses.Logs != nil && r.config.PodEvents,
	}
}

func (r *jobReceiver) Scrape(context.Context) (pmetric.Metrics, error) {
	return gaugesOf(r.gauges, r.tracker.Holdings()), nil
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
	r.pump.Flush(ctx, r.tracker.Unsent())
	return nil
}
