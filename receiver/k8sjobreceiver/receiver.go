package k8sjobreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/podgroups"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// jobReceiver connects the watches to the tracker, and the tracker to the pipelines.
type jobReceiver struct {
	settings  receiver.Settings
	config    *Config
	catalogue *kinds.Catalogue
	groups    *podgroups.Catalogue
	reporter  *reporter
	tracker   *tracker.Tracker
	gauges    *metadata.MetricsBuilder

	// These are set by Start.
	client *kube.Client
	// inventories is nil in a collector that was built without node_state.
	inventories sharedreceiver.InventoryFinder
	queue       *keyqueue.Queue[tracker.Key]
	stop        context.CancelFunc
	unregister  func()
	loops       sync.WaitGroup
}

func newJobReceiver(settings receiver.Settings, config *Config) (sharedreceiver.Receiver, error) {
	catalogue, err := config.catalogue()
	if err != nil {
		return nil, err
	}
	groups, err := podgroups.New(config.PodGroups)
	if err != nil {
		return nil, err
	}
	reporter, err := newReporter(settings)
	if err != nil {
		return nil, err
	}
	r := &jobReceiver{
		settings: settings, config: config, catalogue: catalogue, groups: groups, reporter: reporter,
		gauges: metadata.NewMetricsBuilder(config.MetricsBuilderConfig, settings),
	}
	r.tracker = tracker.New(tracker.Settings{
		Receiver:       settings.ID.String(),
		Catalogue:      catalogue,
		Meta:           r.metaReader(),
		RDMAResources:  pods.NewResources(r.config.Networks.RDMAResources),
		Groups:         groups,
		OtherWorkloads: config.OtherWorkloads,
		Namespaces:     config.Namespaces.ToWatch(),
		GroupBy:        string(config.GroupBy),
		DirectOwner:    config.GroupBy == groupByDirectOwner,
		NICDetails:     config.NICDetails,
		Reporter:       reporter,
		Schedule:       func(key tracker.Key, delay time.Duration) { r.queue.Schedule(key, delay) },
	})
	return r, nil
}

// Verify implements election.Verifier.
func (r *jobReceiver) Verify(_ context.Context, host component.Host) error {
	return r.config.AuthType.Verify(host)
}

// Start does not wait for the API server.
func (r *jobReceiver) Start(ctx context.Context, host component.Host, uses sharedreceiver.Uses) (err error) {
	r.client, err = kube.NewClient(kube.Settings{
		Auth: r.config.AuthType, Namespaces: r.config.Namespaces, OmitFromPods: pods.UnreadFields(),
		ID: r.settings.ID, Host: host, Logger: r.settings.Logger, WatchErrors: r.reporter.telemetry.ReceiverK8sJobWatchErrors,
	})
	if err != nil {
		return err
	}
	r.inventories, _ = peer.Factory[sharedreceiver.InventoryFinder](host, component.KindReceiver, "node_state")
	r.tracker.GaugesOnly, r.tracker.Ready = uses.Logs == nil, uses.Listed
	r.queue = keyqueue.New(r.tracker, uses.Logs, metadata.ScopeName, r.settings.Logger)
	w := &watches{client: r.client, tracker: r.tracker, pods: r.newPodReader(uses), config: r.config, logger: r.settings.Logger}

	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.tracker.StartWatermarks()
	r.loops.Go(func() { r.queue.Run(ctx) })
	r.loops.Go(func() { w.run(ctx) })
	r.loops.Go(func() { w.checkOwners(ctx) })
	r.unregister = (&answerer{watches: w, queue: r.queue}).register(host, r.settings.ID)
	return nil
}

func (r *jobReceiver) metaReader() jobmeta.Reader {
	return jobmeta.Reader{Labels: r.config.Labels, HonorAnnotations: r.config.HonorAnnotations}
}

// newPodReader keeps of a pod only what the pipelines use.
func (r *jobReceiver) newPodReader(uses sharedreceiver.Uses) *pods.Reader {
	return &pods.Reader{
		Catalogue: r.catalogue,
		Groups:    r.groups,
		NICs: &nics.Reader{
			Include: r.config.Networks.Include,
			Exclude: r.config.Networks.Exclude,
			Drivers: r.config.Networks.DRADrivers,
		},
		Meta:         r.metaReader(),
		Accelerators: pods.NewResources(r.config.Accelerators),
		RDMADevices:  pods.NewResources(r.config.Networks.RDMAResources),
		States:       uses.Logs != nil && r.config.PodEvents,
	}
}

func (r *jobReceiver) Scrape(context.Context) (pmetric.Metrics, error) {
	return gaugesOf(r.gauges, r.tracker.OpenJobs(), r.inventories), nil
}

// IsAttached implements sharedreceiver.HolderFinder.
func (r *jobReceiver) IsAttached(node string, pf record.Interface) bool {
	return r.tracker.IsAttached(node, pf)
}

// Shutdown sends the changes that are still being coalesced. After a restart, a job that was just deleted could not be read again.
func (r *jobReceiver) Shutdown(ctx context.Context) error {
	defer r.reporter.telemetry.Shutdown()
	if r.stop == nil {
		return nil
	}
	r.unregister()
	stoppedAt := time.Now()
	r.stop()
	r.loops.Wait()
	r.client.Close()
	r.tracker.Stop(stoppedAt, func(keys []tracker.Key) { r.queue.Flush(ctx, keys) })
	return nil
}
