package kube

import (
	"bytes"
	"net/http"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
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
	const object, items = 2, 2 // The field numbers in runtime.Unknown and in a list.
	return &omittingSerializer{
		Serializer: protobuf.NewSerializer(scheme.Scheme, scheme.Scheme),
		byKind:     map[string]Fields{"Pod": {object: omit}, "PodList": {object: {items: omit}}},
	}
}

func newPodClient(base *rest.Config, httpClient *http.Client, omit Fields) (*corev1client.CoreV1Client, error) {
	codecs := podCodecs{scheme.Codecs.WithoutConversion(), slices.Clone(scheme.Codecs.SupportedMediaTypes())}
	for i, info := range codecs.mediaTypes {
		if info.MediaType == runtime.ContentTypeProtobuf && omit != nil {
			codecs.mediaTypes[i].Serializer = PodSerializer(omit)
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
	byKind map[string]Fields
	// buffers holds *[]byte. Decoding copies all that it keeps.
	buffers sync.Pool
}

// Decode leaves whatever it does not understand to the real serializer.
func (s *omittingSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	const magic = "k8s\x00"
	envelope, hasMagic := bytes.CutPrefix(data, []byte(magic))
	if omit := s.byKind[kindIn(envelope)]; hasMagic && omit != nil {
		buffer, _ := s.buffers.Get().(*[]byte)
		if buffer == nil {
			buffer = new([]byte)
		}
		defer s.buffers.Put(buffer)
		if stripped, ok := omit.strip(append((*buffer)[:0], magic...), envelope); ok {
			data, *buffer = stripped, stripped
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

// kindIn reads the TypeMeta with which an envelope begins.
func kindIn(envelope []byte) string {
	var typeMeta runtime.TypeMeta
	if number, _, size := protowire.ConsumeTag(envelope); number == 1 && size > 0 {
		encoded, _ := protowire.ConsumeBytes(envelope[size:])
		_ = typeMeta.Unmarshal(encoded) // A broken one has no kind.
	}
	return typeMeta.Kind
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
