package recordings

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// add cuts a whole recording down and writes it to testdata.
func add(t *testing.T, config *pipeline.Config, folder, name string) {
	t.Helper()
	r := readRecording(t, folder, name)
	whole := replay(t, config, r)
	for _, e := range r.events {
		cut(e.object)
	}
	text := encodeEvents(t, r.events)
	r.events = decodeEvents(t, text)
	require.Equal(t, whole.callsByKey(), replay(t, config, r).callsByKey(), "cutting %s changes the calls to CloudVision", name)

	require.NoError(t, os.WriteFile(filepath.Join(testdata, name+eventsSuffix), text, 0o644))
	path := filepath.Join(testdata, name+expectationSuffix)
	if _, err := os.Stat(path); os.IsNotExist(err) {
		require.NoError(t, os.WriteFile(path, readFile(t, folder, name+expectationSuffix), 0o644))
	}
}

// cut drops what is bulky and says nothing of a job. It keeps every field that it does not name.
func cut(object *unstructured.Unstructured) {
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	spec, _ := object.Object["spec"].(map[string]any)
	if object.GroupVersionKind() == apisim.PodKind() {
		cutPodSpec(spec)
	} else {
		eachMap(spec, cutPodTemplate)
	}
	// In a merge patch, null stands for a field that is absent.
	eachMap(object.Object, func(fields map[string]any) {
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	})
}

func cutPodSpec(spec map[string]any) {
	deleteFields(spec, "affinity", "dnsConfig", "dnsPolicy", "enableServiceLinks", "hostname", "securityContext", "subdomain", "tolerations")
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := spec[list].([]any)
		for _, item := range containers {
			container := item.(map[string]any)
			deleteFields(container, "args", "command", "env", "envFrom", "imagePullPolicy", "lifecycle", "livenessProbe", "ports",
				"readinessProbe", "securityContext", "startupProbe", "terminationMessagePath", "terminationMessagePolicy", "volumeMounts")
			unstructured.RemoveNestedField(container, "resources", "requests")
		}
	}
	// A hostPath volume can be how a pod gets its RDMA devices.
	volumes, _ := spec["volumes"].([]any)
	volumes = slices.DeleteFunc(volumes, func(volume any) bool { return volume.(map[string]any)["hostPath"] == nil })
	if spec["volumes"] = volumes; len(volumes) == 0 {
		delete(spec, "volumes")
	}
}

// cutPodTemplate drops the spec of a pod template, which it knows by its containers. The pods have the same.
func cutPodTemplate(fields map[string]any) {
	if spec, _ := fields["spec"].(map[string]any); spec["containers"] != nil {
		delete(fields, "spec")
	}
}

func deleteFields(fields map[string]any, names ...string) {
	for _, name := range names {
		delete(fields, name)
	}
}

// eachMap visits the maps at every depth of a JSON value, the outer ones first.
func eachMap(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(value)
		for _, child := range value {
			eachMap(child, visit)
		}
	case []any:
		for _, item := range value {
			eachMap(item, visit)
		}
	}
}

func TestCut(t *testing.T) {
	const (
		job = `"apiVersion":"batch/v1","kind":"Job"`
		pod = `"apiVersion":"v1","kind":"Pod"`
	)
	events := decodeEvents(t, []byte(strings.Join([]string{
		`{"t":1,"type":"ADDED","object":{` + job + `,"metadata":{"uid":"j","resourceVersion":"1"},"spec":{"suspend":true,"template":{"metadata":{"creationTimestamp":null},"spec":{"containers":[]}}}}}`,
		`{"t":2,"type":"MODIFIED","uid":"j","patch":{"metadata":{"resourceVersion":"2"}}}`,
		`{"t":3,"type":"DELETED","uid":"j","patch":{"metadata":{"resourceVersion":"3"},"spec":{"suspend":null}}}`,
		`{"t":4,"type":"ADDED","object":{` + pod + `,"metadata":{"uid":"p"},"spec":{"hostNetwork":true,"tolerations":[],` +
			`"initContainers":[{"env":[],"resources":{"limits":{},"requests":{}},"restartPolicy":"Always"}],"volumes":[{"secret":{}},{"hostPath":{}}]}}}`,
	}, "\n")))
	for _, e := range events {
		cut(e.object)
	}
	assert.Equal(t, []string{
		`{"t":1,"type":"ADDED","object":{` + job + `,"metadata":{"uid":"j"},"spec":{"suspend":true,"template":{"metadata":{}}}}}`,
		`{"t":3,"type":"DELETED","uid":"j","patch":{"spec":{"suspend":null}}}`,
		`{"t":4,"type":"ADDED","object":{` + pod + `,"metadata":{"uid":"p"},"spec":{"hostNetwork":true,` +
			`"initContainers":[{"resources":{"limits":{}},"restartPolicy":"Always"}],"volumes":[{"hostPath":{}}]}}}`,
	}, strings.Fields(string(encodeEvents(t, events))))
}
