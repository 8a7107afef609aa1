package trainingpod

import (
	"encoding/json"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SmallJob describes a Job whose pods all run at once, and must all succeed.
func SmallJob(name string, pods int32) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{
			Parallelism: &pods,
			Completions: &pods,
			Template:    corev1.PodTemplateSpec{Spec: smallSpec()},
		},
	}
}

// SmallPod describes a pod as its owner's controller would make it, for playing that controller.
func SmallPod(name string, owner metav1.Object, ownerKind schema.GroupVersionKind) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Namespace:       owner.GetNamespace(),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, ownerKind)},
		},
		Spec: smallSpec(),
	}
}

func smallSpec() corev1.PodSpec {
	return corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "trainer", Image: "trainer:1"}},
		// A pod holds its NICs until this has passed, and the default of 30 s can pass on a loaded machine.
		TerminationGracePeriodSeconds: new(int64(3600)),
	}
}

// NetworkStatus gives Multus's annotation for a pod on the default network and one fabric network for each MAC.
func NetworkStatus(macs ...string) string {
	type attachment struct {
		Name      string `json:"name"`
		Interface string `json:"interface"`
		MAC       string `json:"mac"`
		Default   bool   `json:"default,omitempty"`
	}
	attachments := []attachment{{Name: "cluster-network", Interface: "eth0", MAC: "0a:58:0a:f4:00:05", Default: true}}
	for i, mac := range macs {
		attachments = append(attachments, attachment{Name: fmt.Sprintf("fabric/rail-%d", i), Interface: fmt.Sprintf("net%d", i+1), MAC: mac})
	}
	text, _ := json.MarshalIndent(attachments, "", "    ") // Strings and booleans always encode.
	return string(text)
}
