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
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// cuts says, by field number, what to take out of a protobuf message: a whole field if its value is nil, else parts of it.
type cuts map[protowire.Number]cuts

// podCuts are bulky fields that nothing here reads. Decoding them and collecting them again is most of what a pod costs.
// Kubernetes never changes a field's number.
func podCuts() cuts {
	container := cuts{
		3: nil, 4: nil, // command, args
		7: nil, 19: nil, // env, envFrom
		8: {2: nil}, // resources.requests
		9: nil,      // volumeMounts
	}
	return cuts{
		1: {17: nil}, // metadata.managedFields
		2: { // spec
			2: container, 20: container, // containers, initContainers
			18: nil, 22: nil, // affinity, tolerations
		},
	}
}

// newLeanCoreClient makes a client whose pods lack the fields of podCuts.
func newLeanCoreClient(base *rest.Config, httpClient *http.Client) (*corev1client.CoreV1Client, error) {
	config := *base
	config.GroupVersion, config.APIPath = &corev1.SchemeGroupVersion, "/api"
	config.NegotiatedSerializer = newLeanCodecs()
	client, err := rest.RESTClientForConfigAndClient(&config, httpClient)
	return corev1client.New(client), err
}

// leanCodecs are client-go's own, but for a step before protobuf is decoded.
type leanCodecs struct {
	runtime.NegotiatedSerializer
	mediaTypes []runtime.SerializerInfo
}

func newLeanCodecs() leanCodecs {
	codecs := leanCodecs{NegotiatedSerializer: scheme.Codecs.WithoutConversion(), mediaTypes: slices.Clone(scheme.Codecs.SupportedMediaTypes())}
	const object, items = 2, 2 // The fields of runtime.Unknown and of a list.
	for i, info := range codecs.mediaTypes {
		if info.MediaType == runtime.ContentTypeProtobuf {
			codecs.mediaTypes[i].Serializer = &leanSerializer{
				Serializer: info.Serializer,
				byKind:     map[string]cuts{"Pod": {object: podCuts()}, "PodList": {object: {items: podCuts()}}},
			}
		}
	}
	return codecs
}

func (c leanCodecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

type leanSerializer struct {
	runtime.Serializer
	byKind map[string]cuts
	// buffers holds *[]byte. Decoding copies all that it keeps.
	buffers sync.Pool
}

// Decode leaves whatever it does not understand to the real serializer.
func (s *leanSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	const magic = "k8s\x00"
	envelope, hasMagic := bytes.CutPrefix(data, []byte(magic))
	if toCut := s.byKind[kindIn(envelope)]; hasMagic && toCut != nil {
		buffer, _ := s.buffers.Get().(*[]byte)
		if buffer == nil {
			buffer = new([]byte)
		}
		defer s.buffers.Put(buffer)
		if lean, ok := toCut.apply(append((*buffer)[:0], magic...), envelope); ok {
			data, *buffer = lean, lean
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

// apply appends the message to out, less the cuts. It fails on one that is malformed.
func (c cuts) apply(out, message []byte) (_ []byte, ok bool) {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, false
		}
		field := message[:size]
		message = message[size:]
		inner, listed := c[number]
		switch {
		case !listed || wireType != protowire.BytesType:
			out = append(out, field...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(field)
			content, _ := protowire.ConsumeBytes(field[tagSize:])
			out = append(out, field[:tagSize]...)
			start := len(out)
			if out, ok = inner.apply(out, content); !ok {
				return nil, false
			}
			out = slices.Insert(out, start, protowire.AppendVarint(make([]byte, 0, 10), uint64(len(out)-start))...)
		}
	}
	return out, true
}
