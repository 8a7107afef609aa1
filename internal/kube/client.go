package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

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

// The client's default of 5 requests a second would make a paged list of 150,000 pods take a minute.
const (
	requestsPerSecond = 100
	requestBurst      = 200
)

// Client reads from one API server.
type Client struct {
	http      *http.Client
	core      corev1client.CoreV1Interface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	health    *health
}

// NewClient prepares a client without contacting the API server.
func NewClient(auth AuthType, observer Observer) (*Client, error) {
	config, err := auth.RESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = requestsPerSecond, requestBurst
	config.WarningHandlerWithContext = rest.NoWarnings{}
	// Unpacking gzip costs more CPU than a cluster's own network saves.
	config.DisableCompression = true
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readAhead{next} })
	config.UserAgent = rest.DefaultKubernetesUserAgent()

	client := &Client{health: newHealth(observer)}
	if client.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, fmt.Errorf("auth_type: %s: %w", auth, err)
	}
	var errs [4]error
	client.core, errs[0] = newLeanCoreClient(config, client.http)
	client.dynamic, errs[1] = dynamic.NewForConfigAndClient(config, client.http)
	client.metadata, errs[2] = metadata.NewForConfigAndClient(config, client.http)
	client.discovery, errs[3] = discovery.NewDiscoveryClientForConfigAndClient(config, client.http)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("auth_type: %s: %w", auth, err)
	}
	return client, nil
}

// Close drops the connections, once every watch has returned.
func (c *Client) Close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

// Collection is the objects of type O of one resource, in one namespace or all.
type Collection[O runtime.Object] struct {
	// Optional says that the receiver works without it, so that a 403 leaves the component's status alone.
	Optional bool

	resource  schema.GroupResource
	namespace string
	list      func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch     func(context.Context, metav1.ListOptions) (watch.Interface, error)
	health    *health
}

// Pods are read as protobuf, and lack the fields of podCuts.
func (c *Client) Pods(namespace string) Collection[*corev1.Pod] {
	return collect[*corev1.Pod](c, corev1.Resource("pods"), namespace, c.core.Pods(namespace))
}

// Objects reads any resource whole.
func (c *Client) Objects(resource schema.GroupVersionResource, namespace string) Collection[*unstructured.Unstructured] {
	collection := collect[*unstructured.Unstructured](c, resource.GroupResource(), namespace, c.dynamic.Resource(resource).Namespace(namespace))
	collection.watch = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return watchJSON(ctx, c.core.RESTClient(), resource, namespace, options)
	}
	return collection
}

// Metadata reads any resource without its spec and status.
func (c *Client) Metadata(resource schema.GroupVersionResource, namespace string) Collection[*metav1.PartialObjectMetadata] {
	return collect[*metav1.PartialObjectMetadata](c, resource.GroupResource(), namespace, c.metadata.Resource(resource).Namespace(namespace))
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func collect[O, L runtime.Object](c *Client, resource schema.GroupResource, namespace string, api listWatcher[L]) Collection[O] {
	return Collection[O]{
		resource:  resource,
		namespace: namespace,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return api.List(ctx, options)
		},
		watch:  api.Watch,
		health: c.health,
	}
}
