package kube

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Fields names fields of a protobuf message by number: a whole field if its value is nil, else fields within it.
type Fields map[protowire.Number]Fields

// PodSerializer gives client-go's protobuf serializer, but for dropping the given fields of each pod before it is decoded.
func PodSerializer(omit Fields) runtime.Serializer {
	return &omittingSerializer{Serializer: protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), omit: omit}
}

func newPodClient(base *rest.Config, httpClient *http.Client, omit Fields) (*corev1client.CoreV1Client, error) {
	codecs := podCodecs{scheme.Codecs.WithoutConversion(), slices.Clone(scheme.Codecs.SupportedMediaTypes())}
	for i, info := range codecs.mediaTypes {
		if info.MediaType == runtime.ContentTypeProtobuf && omit != nil {
			stream := *info.StreamSerializer
			stream.Serializer = eventSerializer{stream.Serializer}
			codecs.mediaTypes[i].Serializer, codecs.mediaTypes[i].StreamSerializer = PodSerializer(omit), &stream
		}
	}
	config := *base
	config.GroupVersion, config.APIPath, config.NegotiatedSerializer = &corev1.SchemeGroupVersion, "/api", codecs
	client, err := rest.RESTClientForConfigAndClient(&config, httpClient)
	return corev1client.New(client), err
}

type podCodecs struct {
	runtime.NegotiatedSerializer
	mediaTypes []runtime.SerializerInfo
}

func (c podCodecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

type omittingSerializer struct {
	runtime.Serializer
	omit Fields
	// buffers holds *[]byte. Decoding copies all that it keeps.
	buffers sync.Pool
}

// Decode leaves whatever it does not understand to the real serializer.
func (s *omittingSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	const typeMeta, kind, raw, items = 1, 2, 2, 2 // The field numbers in runtime.Unknown, its TypeMeta, and a list.
	envelope := bytes.TrimPrefix(data, []byte("k8s\x00"))
	var object interface {
		runtime.Object
		Unmarshal([]byte) error
	}
	kindName, omit := string(fieldOf(fieldOf(envelope, typeMeta), kind)), s.omit
	switch list, intoList := into.(*corev1.PodList); {
	case kindName == "Pod" && into == nil:
		object = &corev1.Pod{}
	case kindName == "PodList" && (intoList || into == nil):
		object, omit = cmp.Or(list, &corev1.PodList{}), Fields{items: omit}
	}
	buffer, _ := s.buffers.Get().(*[]byte)
	buffer = cmp.Or(buffer, new([]byte))
	defer s.buffers.Put(buffer)
	if message := fieldOf(envelope, raw); object != nil && message != nil {
		if stripped, ok := omit.strip((*buffer)[:0], message); ok {
			*buffer = stripped
			actual := corev1.SchemeGroupVersion.WithKind(kindName)
			object.GetObjectKind().SetGroupVersionKind(actual)
			return object, &actual, object.Unmarshal(stripped)
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

// eventSerializer does not copy an event's object out of the stream's buffer, as client-go decodes it before it reads the next.
type eventSerializer struct{ runtime.Serializer }

func (s eventSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	const eventType, object, raw = 1, 2, 1 // The field numbers in a WatchEvent and its RawExtension.
	event, ok := into.(*metav1.WatchEvent)
	if !ok {
		return s.Serializer.Decode(data, defaults, into)
	}
	event.Type, event.Object.Raw = string(fieldOf(data, eventType)), fieldOf(fieldOf(data, object), raw)
	return event, defaults, nil
}

// fieldOf gives the content of a message's string or message field, or nil.
func fieldOf(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if number == wanted && wireType == protowire.BytesType {
			content, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):size])
			return content
		}
		message = message[size:]
	}
	return nil
}

// strip appends the message to out, less the fields. It fails on one that is malformed.
func (f Fields) strip(out, message []byte) (_ []byte, ok bool) {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, false
		}
		field := message[:size]
		message = message[size:]
		inner, listed := f[number]
		switch {
		case !listed || wireType != protowire.BytesType:
			out = append(out, field...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(field)
			content, _ := protowire.ConsumeBytes(field[tagSize:])
			out = append(out, field[:tagSize]...)
			start := len(out)
			if out, ok = inner.strip(out, content); !ok {
				return nil, false
			}
			out = slices.Insert(out, start, protowire.AppendVarint(make([]byte, 0, 10), uint64(len(out)-start))...)
		}
	}
	return out, true
}
