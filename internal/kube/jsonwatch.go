package kube

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// watchJSON is the dynamic client's Watch with each event parsed once, and no goroutine. That client
// parses it several times over to find its frame and its type. The objects lack the bulk of their managed fields.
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
	return newEventDecoder(stream), nil
}

type eventDecoder struct {
	stream io.Closer
	json   *jsontext.Decoder
}

func newEventDecoder(stream io.ReadCloser) *eventDecoder {
	return &eventDecoder{stream: stream, json: jsontext.NewDecoder(stream, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	value, err := d.readValue()
	if err != nil {
		return "", nil, err
	}
	event, _ := value.(map[string]any)
	eventType, _ := event["type"].(string)
	object, ok := event["object"].(map[string]any)
	if !ok {
		return "", nil, errors.New("a watch event has no object")
	}
	return watch.EventType(eventType), &unstructured.Unstructured{Object: object}, nil
}

// readValue gives what Unstructured expects, in which a whole number is an int64.
func (d *eventDecoder) readValue() (any, error) {
	token, err := d.json.ReadToken()
	switch token.Kind() {
	case '{':
		return d.readObject()
	case '[':
		return d.readArray()
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	case '0':
		if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return whole, nil
		}
		return strconv.ParseFloat(token.String(), 64)
	default:
		return nil, err
	}
}

func (d *eventDecoder) readObject() (map[string]any, error) {
	// managedFieldsDepth is that of an item of the event's object.metadata.managedFields.
	const managedFieldsDepth = 5
	object := map[string]any{}
	for {
		token, err := d.json.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		if name := token.String(); name == "fieldsV1" && d.json.StackDepth() == managedFieldsDepth {
			err = d.json.SkipValue()
		} else {
			object[name], err = d.readValue()
		}
		if err != nil {
			return nil, err
		}
	}
}

func (d *eventDecoder) readArray() ([]any, error) {
	array := []any{}
	for d.json.PeekKind() != ']' {
		item, err := d.readValue()
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := d.json.ReadToken()
	return array, err
}

func (d *eventDecoder) Close() { _ = d.stream.Close() }
