package k8sjobreceiver

import (
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

// watches keeps a watch running for pods, claims and each kind that the API server serves.
type watches struct {
	client     *kube.Client
	tracker    *tracker.Tracker
	pods       *pods.Reader
	namespaces []string
	logger     *zap.Logger

	runner kube.Runner[watchKey]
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

func (w *watches) run(ctx context.Context) {
	defer w.runner.Sync(ctx, nil)
	wanted := []record.Kind{claimKind()}
	for _, kind := range w.pods.Catalogue.All() {
		wanted = append(wanted, kind.ID)
	}
	w.client.Discover(ctx, wanted, func(served kube.Served) { w.update(ctx, served) })
}

func (w *watches) update(ctx context.Context, served kube.Served) {
	needed := w.pods.Catalogue.Needed(func(kind record.Kind) bool { return !served[kind].Empty() })
	links := slices.DeleteFunc(slices.Clone(needed), func(kind *kinds.Kind) bool { return !kind.Link })
	claims := served[claimKind()]
	// The alpha versions have no device status.
	hasClaims := !claims.Empty() && !strings.Contains(claims.Version, "alpha")

	wanted := map[watchKey]func(context.Context){}
	for _, namespace := range w.namespaces {
		wanted[watchKey{namespace: namespace, links: strings.Join(names(links), " ")}] = func(ctx context.Context) {
			kube.Watch(ctx, w.client.Pods(namespace), w.tracker.PodHandler(namespace, w.pods, links))
		}
		for _, kind := range needed {
			resource := served[kind.ID]
			wanted[watchKey{resource: resource, namespace: namespace}] = func(ctx context.Context) { w.watchKind(ctx, kind, resource, namespace) }
		}
		if hasClaims {
			wanted[watchKey{resource: claims, namespace: namespace}] = func(ctx context.Context) {
				kube.Watch(ctx, w.client.Objects(claims, namespace).Optional(), w.tracker.ClaimHandler(namespace, w.pods.NICs))
			}
		}
	}
	if list := names(needed); !slices.Equal(list, w.logged) {
		w.logged = list
		w.logger.Info("Watching the kinds that the cluster has", zap.Strings("kinds", list), zap.Bool("resource_claims", hasClaims))
	}
	w.tracker.SetWatched(needed, hasClaims)
	w.runner.Sync(ctx, wanted)
}

func (w *watches) watchKind(ctx context.Context, kind *kinds.Kind, resource schema.GroupVersionResource, namespace string) {
	if kind.Link {
		kube.Watch(ctx, w.client.Metadata(resource, namespace), w.tracker.LinkHandler(kind, namespace))
	} else {
		kube.Watch(ctx, w.client.Objects(resource, namespace), w.tracker.WorkloadHandler(kind, namespace))
	}
}

func names(list []*kinds.Kind) []string {
	all := make([]string, len(list))
	for i, kind := range list {
		all[i] = kind.ID.String()
	}
	return all
}
