package kube

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAnEventsObjectIsWhatClientGoWouldGive(t *testing.T) {
	object := func(fields string) string {
		return `{"apiVersion":"v1","kind":"K","metadata":{"managedFields":[{` + fields + `"manager":"m"}]},
			"spec":{"fieldsV1":1,"numbers":[0,-7,9007199254740993,1.5,1e3,92233720368547758070],"empty":[[],{},null,""],"on":true,"off":false,"text":"a\u00e9\n"}}`
	}
	var want unstructured.Unstructured
	require.NoError(t, want.UnmarshalJSON([]byte(object(""))))
	event := `{"type":"ADDED","object":` + object(`"fieldsV1":{"f:spec":{}},`) + "}\n"

	decoder := newEventDecoder(io.NopCloser(strings.NewReader(event + event)))
	for range 2 {
		eventType, got, err := decoder.Decode()
		require.NoError(t, err)
		assert.Equal(t, watch.Added, eventType)
		assert.Equal(t, &want, got)
	}
	for end := range len(event) - 1 {
		_, _, err := newEventDecoder(io.NopCloser(strings.NewReader(event[:end]))).Decode()
		require.Error(t, err, "cut after %d bytes", end)
	}
}
