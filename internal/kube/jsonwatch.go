package kube

import (
	"context"
	"errors"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	kjson "sigs.k8s.io/json"
)

// watchJSON is the dynamic client's Watch with each event parsed once, and no goroutine. That client
// parses it several times over to find its frame and its type.
func watchJSON(ctx context.Context, client rest.Interface, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (watch.Decoder, error) {
	options.Watch = true
	stream, err := client.Get().
		AbsPath("/apis", resource.Group, resource.Version).
		NamespaceIfScoped(namespace, namespace != metav1.NamespaceAll).
		Resource(resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON).
		Throttle(nil).
		Stream(ctx)
	if err != nil {
		return nil, err
	}
	return &eventDecoder{stream: stream, json: kjson.NewDecoderCaseSensitivePreserveInts(stream)}, nil
}

type eventDecoder struct {
	stream io.Closer
	json   kjson.Decoder
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object map[string]any  `json:"object"`
	}
	if err := d.json.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Object == nil {
		return "", nil, errors.New("a watch event has no object")
	}
	return event.Type, &unstructured.Unstructured{Object: event.Object}, nil
}

func (d *eventDecoder) Close() { _ = d.stream.Close() }
