package kube

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
)

func wholePod() *corev1.Pod {
	pod := trainingpod.Running(trainingpod.Place{Namespace: "ml", Job: "llama"}, time.Unix(1_800_000_000, 0))
	container := &pod.Spec.Containers[0]
	container.Args, container.EnvFrom = []string{"-v"}, []corev1.EnvFromSource{{Prefix: "A"}}
	pod.Spec.InitContainers, pod.Spec.Affinity = []corev1.Container{*container}, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}}
	return pod
}

func TestPodsLoseTheOmittedFieldsAndNothingElse(t *testing.T) {
	container := Fields{4: nil, 7: nil, 8: {2: nil}}
	serializer := PodSerializer(Fields{1: {17: nil}, 2: {2: container, 20: container, 18: nil}})
	lean := wholePod()
	lean.ManagedFields, lean.Spec.Affinity = nil, nil
	for _, c := range []*corev1.Container{&lean.Spec.Containers[0], &lean.Spec.InitContainers[0]} {
		c.Args, c.Env, c.Resources.Requests = nil, nil, nil
	}
	listOf := func(pod *corev1.Pod) runtime.Object {
		item := *pod
		item.TypeMeta = metav1.TypeMeta{}
		return &corev1.PodList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{Continue: "next"}, Items: []corev1.Pod{item, item},
		}
	}
	status := &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Message: "too old", Code: 410}

	for sent, want := range map[runtime.Object]runtime.Object{wholePod(): lean, listOf(wholePod()): listOf(lean), status: status} {
		encoded, err := runtime.Encode(serializer, sent)
		require.NoError(t, err)
		got, err := runtime.Decode(serializer, encoded)
		require.NoError(t, err)
		assert.Empty(t, cmp.Diff(want, got, cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) })))

		_, err = runtime.Decode(serializer, encoded[:len(encoded)/2])
		assert.Error(t, err, "half a message")
	}
}
