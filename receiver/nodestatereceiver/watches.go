package nodestatereceiver

import (
	"context"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// watches keeps a cache in step with the API server.
type watches struct {
	client *kube.Client
	config *Config
	cache  *cache
	health *healthCache
	logger *zap.Logger
}

func (w *watches) run(ctx context.Context) {
	var nodes sync.WaitGroup
	defer nodes.Wait()
	nodes.Go(func() { w.watchNodes(ctx) })
	w.watchStates(ctx)
}

func (w *watches) close(context.Context) error {
	w.client.Close()
	return nil
}

// stateWatch includes the resource's version, so that a change of it restarts the watch.
type stateWatch struct {
	scope
	resource schema.GroupVersionResource
}

// watchStates watches the source's kinds and the agent's two, as their CRDs come and go, until ctx ends.
func (w *watches) watchStates(ctx context.Context) {
	var runner kube.Runner[stateWatch]
	defer runner.Sync(ctx, nil)

	var before kube.Served
	kinds := slices.Compact(append(w.config.Source.kinds(), sourceDiscovery.kinds()...))
	if w.config.PortHealth {
		kinds = append(kinds, healthKind())
	}
	w.client.Discover(ctx, kinds, func(served kube.Served, _ []record.Kind) {
		if before != nil && maps.Equal(before, served) {
			return
		}
		before = served
		w.logServed(served)

		var scopes []scope
		var healthIn []string
		wanted := map[stateWatch]func(context.Context){}
		for kind, resource := range served {
			for _, namespace := range w.config.Namespaces.ToWatch() {
				watch := stateWatch{scope{kind, namespace}, resource}
				if kind == healthKind() {
					healthIn, wanted[watch] = append(healthIn, namespace), func(ctx context.Context) { w.health.watch(ctx, w.client, resource, namespace) }
					continue
				}
				scopes = append(scopes, watch.scope)
				wanted[watch] = func(ctx context.Context) { w.watchScope(ctx, watch) }
			}
		}
		w.health.setWatches(healthIn)
		w.cache.setScopes(scopes)
		runner.Sync(ctx, wanted)
	})
}

func (w *watches) logServed(served kube.Served) {
	if !slices.ContainsFunc(w.config.Source.kinds(), func(kind record.Kind) bool { return !served[kind].Empty() }) {
		w.logger.Warn("The CRD of this source is not installed, so no NICs are reported until it is. Install it, or change the source setting",
			zap.String("source", string(w.config.Source)), zap.Stringers("kinds", w.config.Source.kinds()))
	}
	for kind := range served {
		w.logger.Info("Watching node states", zap.Stringer("kind", kind), zap.Strings("namespaces", w.config.Namespaces.Names()))
	}
}

func (w *watches) watchScope(ctx context.Context, watch stateWatch) {
	defer w.cache.statesInterrupted(watch.scope, kube.Stale)
	objects := w.client.Objects(watch.resource, watch.namespace)
	if w.cache.isAgentBesideOperator(watch.kind) {
		objects = objects.Optional("agent")
	}
	kube.Watch(ctx, objects, kube.Handler[*unstructured.Unstructured, stateObject]{
		Trim:        func(object *unstructured.Unstructured) *stateObject { return readObject(watch.kind, object) },
		Listed:      func(states []*stateObject) { w.cache.statesListed(watch.scope, states) },
		Changed:     func(state *stateObject) { w.cache.stateChanged(watch.scope, state) },
		Deleted:     w.cache.stateDeleted,
		Interrupted: func(state kube.SyncState) { w.cache.statesInterrupted(watch.scope, state) },
		Missing:     w.cache.missing,
	})
}

// watchNodes watches Nodes until ctx ends. Without permission to, a node's removal waits for its grace period, and its annotation is not read.
func (w *watches) watchNodes(ctx context.Context) {
	nodes := w.client.Metadata(corev1.SchemeGroupVersion.WithResource("nodes"), metav1.NamespaceNone).Optional("nodes")
	kube.Watch(ctx, nodes, kube.Handler[*metav1.PartialObjectMetadata, nodeObject]{
		Trim: readNode, Listed: w.cache.nodesListed, Changed: w.cache.nodeSeen, Deleted: w.cache.nodeDeleted,
		Interrupted: w.cache.nodesInterrupted, Missing: w.cache.missing,
	})
}
