package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// The client's default of 5 requests a second would make the first lists of 200 namespaces take ten minutes.
const (
	requestsPerSecond = 500
	requestBurst      = 1000
)

// Settings configure a Client.
type Settings struct {
	Auth       AuthType
	Namespaces Namespaces
	// OmitFromPods are the fields that Pods does not decode.
	OmitFromPods Fields

	// These are the receiver's, and show the reads that fail.
	ID          component.ID
	Host        component.Host
	Logger      *zap.Logger
	WatchErrors metric.Int64Counter
}

// Client reads from one API server.
type Client struct {
	http      *http.Client
	core      corev1client.CoreV1Interface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	reporter  *reporter
	// rediscover wakes Discover when a watch finds that its resource is no longer served.
	rediscover chan struct{}
	readiness  readiness
}

// NewClient prepares a client without contacting the API server.
func NewClient(settings Settings) (*Client, error) {
	config, err := settings.Auth.restConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = requestsPerSecond, requestBurst
	config.WarningHandlerWithContext = rest.NoWarnings{}
	// Unpacking gzip costs more CPU than a cluster's own network saves.
	config.DisableCompression = true
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &transport{next: next, connecting: make(chan struct{}, 1), readAhead: readAheadSize / len(settings.Namespaces.ToWatch())}
	})
	config.UserAgent = rest.DefaultKubernetesUserAgent()

	client := &Client{reporter: &reporter{Settings: settings, failing: map[target]error{}}, rediscover: make(chan struct{}, 1)}
	if client.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, fmt.Errorf("auth_type: %s: %w", settings.Auth, err)
	}
	var errs [4]error
	client.core, errs[0] = newPodClient(config, client.http, settings.OmitFromPods)
	client.dynamic, errs[1] = dynamic.NewForConfigAndClient(config, client.http)
	client.metadata, errs[2] = metadata.NewForConfigAndClient(config, client.http)
	client.discovery, errs[3] = discovery.NewDiscoveryClientForConfigAndClient(config, client.http)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("auth_type: %s: %w", settings.Auth, err)
	}
	return client, nil
}

// Close drops the connections, once every watch has returned.
func (c *Client) Close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

// Collection is the objects of type O of one resource, in one namespace or all.
type Collection[O runtime.Object] struct {
	client *Client
	target target
	list   func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Decoder, error)
}

// Optional gives a collection that the receiver works without, so that a 403 leaves the component's status alone.
// Of the collections that are forbidden in one group only the first gets a warning, as one change of a role mends all.
func (c Collection[O]) Optional(group string) Collection[O] {
	c.target.optionalGroup = group
	return c
}

// Pods are read as protobuf, and lack the fields of Settings.OmitFromPods.
func (c *Client) Pods(namespace string) Collection[*corev1.Pod] {
	return newCollection[*corev1.Pod](c, corev1.Resource("pods"), namespace, c.core.Pods(namespace))
}

// Objects reads any resource whole.
func (c *Client) Objects(resource schema.GroupVersionResource, namespace string) Collection[*unstructured.Unstructured] {
	collection := newCollection[*unstructured.Unstructured](c, resource.GroupResource(), namespace, c.dynamic.Resource(resource).Namespace(namespace))
	collection.watch = func(ctx context.Context, options metav1.ListOptions) (watch.Decoder, error) {
		return watchJSON(ctx, c.core.RESTClient(), resource, namespace, options)
	}
	return collection
}

// Metadata reads any resource without its spec and status.
func (c *Client) Metadata(resource schema.GroupVersionResource, namespace string) Collection[*metav1.PartialObjectMetadata] {
	return newCollection[*metav1.PartialObjectMetadata](c, resource.GroupResource(), namespace, c.metadata.Resource(resource).Namespace(namespace))
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newCollection[O, L runtime.Object](c *Client, resource schema.GroupResource, namespace string, api listWatcher[L]) Collection[O] {
	return Collection[O]{
		client: c,
		target: target{resource: resource.String(), namespace: namespace},
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return api.List(ctx, options)
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Decoder, error) {
			// client-go would log what Watch reports once.
			events, err := api.Watch(logr.NewContext(ctx, logr.Discard()), options)
			return channelDecoder{events}, err
		},
	}
}
