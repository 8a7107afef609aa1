//go:build nodes

package nodes_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// playedKubelet expects the kubelet that the other suites play to write what a real one does, in the same order.
func playedKubelet(s scene) {
	ctx, played := s.t.Context(), s.Kubelet()
	for name, end := range map[string]struct {
		order string
		play  func(*corev1.Pod) error
	}{
		"succeeds": {"exit 0", func(pod *corev1.Pod) error { return played.Succeed(ctx, pod) }},
		"fails":    {"exit 1", func(pod *corev1.Pod) error { return played.Fail(ctx, pod) }},
		"deleted":  {},
	} {
		actual := &workload{scene: s, name: "real-" + name, node: s.Nodes[1]}
		want := s.stagesOf(actual.name, corev1.DefaultSchedulerName, func(pod *corev1.Pod) {
			actual.pods = []*corev1.Pod{pod}
			s.run("kubectl wait --for=condition=Ready --timeout=2m pod/" + pod.Name)
			if actual.order(end.order); end.order != "" {
				s.run("kubectl wait --for=condition=PodReadyToStartContainers=False --timeout=2m pod/" + pod.Name)
			}
			s.run("kubectl delete pod --wait=false " + pod.Name)
		})
		got := s.stagesOf("played-"+name, "played", func(pod *corev1.Pod) {
			require.NoError(s.t, played.Run(ctx, pod, "played", "02:00:00:00:ff:01"))
			if end.order != "" {
				require.NoError(s.t, end.play(pod))
			}
			s.run("kubectl delete pod --wait=false " + pod.Name)
			require.NoError(s.t, played.FinishDeletion(ctx, pod))
		})
		assert.Equal(s.t, want, got, name)
	}
}

// stagesOf makes a pod whose container ignores SIGTERM, has it live and be deleted, and describes each status that it has had.
func (s scene) stagesOf(name, scheduler string, live func(*corev1.Pod)) (stages []string) {
	s.t.Helper()
	template, pods := s.template(name, s.Nodes[1], withCheckpoint(60)), s.Client.CoreV1().Pods("default")
	template.Name, template.Spec.SchedulerName, template.Spec.TerminationGracePeriodSeconds = name, scheduler, new(int64(1))
	pod, err := pods.Create(s.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	changes, err := pods.Watch(s.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: pod.ResourceVersion})
	require.NoError(s.t, err)
	defer changes.Stop()
	live(pod)
	for event := range changes.ResultChan() {
		if stages = append(stages, describeStatus(&event.Object.(*corev1.Pod).Status)); event.Type == watch.Deleted {
			break
		}
	}
	return slices.Compact(stages)
}

func describeStatus(status *corev1.PodStatus) string {
	words := []string{string(status.Phase), fmt.Sprint("startTime=", status.StartTime != nil)}
	for _, condition := range status.Conditions {
		words = append(words, fmt.Sprint(condition.Type, "=", condition.Status))
	}
	slices.Sort(words[2:])
	for _, container := range status.ContainerStatuses {
		switch state := container.State; {
		case state.Waiting != nil:
			words = append(words, state.Waiting.Reason)
		case state.Running != nil:
			words = append(words, "running")
		default:
			words = append(words, fmt.Sprint(state.Terminated.Reason, " ", state.Terminated.ExitCode, " timed=", !state.Terminated.FinishedAt.IsZero()))
		}
	}
	return strings.Join(words, " ")
}
