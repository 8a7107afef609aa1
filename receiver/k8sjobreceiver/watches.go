package k8sjobreceiver

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// linksTimeout is the longest that the list of pods waits for those of the links, which only saves memory.
const linksTimeout = 10 * time.Second

// optionalLinks is the group of watches whose 403s get one warning.
const optionalLinks = "links"

// watches keeps a watch running for pods, claims, networks and each kind that the API server serves.
type watches struct {
	client  *kube.Client
	tracker *tracker.Tracker
	pods    *pods.Reader
	config  *Config
	logger  *zap.Logger

	runner kube.Runner[watchKey]
	// served is that of the last discovery.
	served atomic.Pointer[kube.Served]
	// logged is the list of kinds in the last log line.
	logged []string
}

type watchKey struct {
	resource  schema.GroupVersionResource
	namespace string
	// links is set for pods, whose watch depends on which links are watched.
	links string
}

func claimKind() record.Kind { return record.Kind{Group: "resource.k8s.io", Name: "ResourceClaim"} }

func networkKind() record.Kind {
	return record.Kind{Group: "k8s.cni.cncf.io", Name: "NetworkAttachmentDefinition"}
}

func (w *watches) run(ctx context.Context) {
	defer w.runner.Sync(ctx, nil)
	wanted := []record.Kind{claimKind(), networkKind()}
	for _, kind := range w.pods.Catalogue.All() {
		wanted = append(wanted, kind.ID)
	}
	w.client.Discover(ctx, wanted, func(served kube.Served, absent []record.Kind) {
		w.update(ctx, served)
		w.tracker.SetAbsent(absent)
	})
}

// checkOwners keeps a job from being split into its parts while the watch of its kind lags.
func (w *watches) checkOwners(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, tracker.OwnerCheckInterval, false, func(ctx context.Context) (bool, error) {
		// An owner that turns up during a long pass would time out before the next pass knew of it.
		ctx, cancel := context.WithTimeout(ctx, tracker.OwnerCheckInterval)
		defer cancel()
		w.tracker.CheckAwaitedOwners(func(owner record.Workload) bool {
			return w.client.MayExist(ctx, (*w.served.Load())[owner.Kind], owner)
		})
		return false, nil
	})
}

func (w *watches) update(ctx context.Context, served kube.Served) {
	w.served.Store(&served)
	isServed := func(kind record.Kind) bool { return !served[kind].Empty() }
	needed := w.pods.Catalogue.Needed(isServed, w.config.OtherWorkloads)
	links := slices.DeleteFunc(w.pods.Catalogue.Needed(isServed, false), func(kind *kinds.Kind) bool { return !kind.Link })
	claims, networks := served[claimKind()], served[networkKind()]
	// The alpha versions have no device status.
	hasClaims := !claims.Empty() && !strings.Contains(claims.Version, "alpha")

	wanted := map[watchKey]func(context.Context){}
	for _, namespace := range w.config.Namespaces.ToWatch() {
		wanted[watchKey{namespace: namespace, links: strings.Join(names(links), " ")}] = func(ctx context.Context) { w.watchPods(ctx, namespace, links) }
		for _, kind := range needed {
			resource := served[kind.ID]
			wanted[watchKey{resource: resource, namespace: namespace}] = func(ctx context.Context) { w.watchKind(ctx, kind, resource, namespace) }
		}
		if hasClaims {
			wanted[watchKey{resource: claims, namespace: namespace}] = func(ctx context.Context) {
				kube.Watch(ctx, w.client.Objects(claims, namespace).Optional("claims"), w.tracker.ClaimHandler(namespace, w.pods.NICs))
			}
		}
	}
	if !networks.Empty() {
		wanted[watchKey{resource: networks}] = func(ctx context.Context) { w.watchNetworks(ctx, networks) }
	}
	if list := names(needed); !slices.Equal(list, w.logged) {
		w.logged = list
		w.logger.Info("Watching the kinds that the cluster has", zap.Strings("kinds", list), zap.Bool("resource_claims", hasClaims))
	}
	w.tracker.SetNetworksWatched(!networks.Empty())
	w.tracker.SetWatched(needed, hasClaims)
	w.runner.Sync(ctx, wanted)
}

func (w *watches) watchPods(ctx context.Context, namespace string, links []*kinds.Kind) {
	handler := w.tracker.PodHandler(namespace, w.pods, links)
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, linksTimeout, true, func(context.Context) (bool, error) {
		return w.tracker.LinksListed(namespace, links), nil
	})
	kube.Watch(ctx, w.client.Pods(namespace), handler)
}

// watchNetworks reads all namespaces, as a pod may name a network in any. If that is forbidden, it reads the listed ones.
func (w *watches) watchNetworks(ctx context.Context, resource schema.GroupVersionResource) {
	const group = "networks"
	var listed sync.WaitGroup
	defer listed.Wait()
	all, stopAll := context.WithCancel(ctx)
	defer stopAll()
	watchListed := sync.OnceFunc(func() {
		stopAll()
		for _, namespace := range w.config.Namespaces.Names() {
			listed.Go(func() {
				kube.Watch(ctx, w.client.Objects(resource, namespace).Optional(group), w.tracker.NetworkHandler(namespace))
			})
		}
	})
	handler := w.tracker.NetworkHandler(metav1.NamespaceAll)
	interrupted := handler.Interrupted
	handler.Interrupted = func(state kube.SyncState) {
		if state == kube.Forbidden && len(w.config.Namespaces.Names()) > 0 {
			watchListed()
		} else {
			interrupted(state)
		}
	}
	kube.Watch(all, w.client.Objects(resource, metav1.NamespaceAll).Optional(group), handler)
}

// watchKind can do without the links: their pods are then other workloads.
func (w *watches) watchKind(ctx context.Context, kind *kinds.Kind, resource schema.GroupVersionResource, namespace string) {
	objects := w.client.Objects(resource, namespace)
	switch {
	case kind.Link && !kind.HasExpectedPods() && !kind.Standalone():
		kube.Watch(ctx, w.client.Metadata(resource, namespace).Optional(optionalLinks), w.tracker.LinkHandler(kind, namespace))
		return
	case kind.Link:
		objects = objects.Optional(optionalLinks)
	}
	kube.Watch(ctx, objects, w.tracker.WorkloadHandler(kind, namespace))
}

func names(list []*kinds.Kind) []string {
	all := make([]string, len(list))
	for i, kind := range list {
		all[i] = kind.ID.String()
	}
	return all
}
