package apisim

import (
	"encoding/binary"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// format is how objects are sent.
type format int

const (
	wholeJSON format = iota
	metadataJSON
	podProtobuf
)

func negotiate(accept string, kind schema.GroupVersionKind) format {
	switch {
	case strings.Contains(accept, "as=PartialObjectMetadata"):
		return metadataJSON
	case kind == PodKind() && strings.HasPrefix(accept, runtime.ContentTypeProtobuf):
		return podProtobuf
	}
	return wholeJSON
}

func (f format) contentType() string {
	if f == podProtobuf {
		return runtime.ContentTypeProtobuf
	}
	return runtime.ContentTypeJSON
}

func metadataKind() schema.GroupVersionKind {
	return metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata")
}

// convert gives the part of an object that the format sends.
func (f format) convert(object Object) runtime.Object {
	if f != metadataJSON {
		return object
	}
	partial := meta.AsPartialObjectMetadata(object)
	partial.SetGroupVersionKind(metadataKind())
	return partial
}

// frame encodes one watch event.
func (f format) frame(eventType watch.EventType, object runtime.Object) []byte {
	event := metav1.WatchEvent{Type: string(eventType)}
	if f != podProtobuf {
		event.Object.Raw = encodeJSON(object)
		return append(encodeJSON(&event), '\n')
	}
	event.Object.Raw = encodeProtobuf(object)
	message := must(event.Marshal())
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}

// list encodes one page.
func (f format) list(kind schema.GroupVersionKind, position metav1.ListMeta, page []*event) []byte {
	if f == metadataJSON {
		kind = metadataKind()
	}
	typeMeta := metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind + "List"}
	if f == podProtobuf {
		list := &corev1.PodList{TypeMeta: typeMeta, ListMeta: position}
		for _, e := range page {
			list.Items = append(list.Items, *e.object.(*corev1.Pod))
		}
		return encodeProtobuf(list)
	}
	list := &metav1.List{TypeMeta: typeMeta, ListMeta: position, Items: []runtime.RawExtension{}}
	for _, e := range page {
		list.Items = append(list.Items, runtime.RawExtension{Object: f.convert(e.object)})
	}
	return encodeJSON(list)
}

func encodeJSON(value any) []byte { return must(json.Marshal(value)) }

func encodeProtobuf(object runtime.Object) []byte {
	return must(runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), object))
}

// must is for encoding, which cannot fail on an object that could be deep-copied.
func must(data []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return data
}
