// Package trainingpod makes pods and Jobs: small ones for tests, and for benchmarks ones of the size and shape that GPU clusters have.
package trainingpod

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// NICs is how many fabric NICs each pod has.
	NICs      = 8
	variables = 30
)

// Place says which pod to make.
type Place struct {
	Namespace, Job, JobUID, Node string
	// Serial is different for each pod, and gives its name and addresses.
	Serial int
}

// Job is an Indexed Job of so many pods, as its controller leaves it once they all run.
func Job(namespace, name string, pods int32, since time.Time) *batchv1.Job {
	job := &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels(name)},
		Spec: batchv1.JobSpec{
			Parallelism: &pods, Completions: &pods, CompletionMode: new(batchv1.IndexedCompletion),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels(name), Annotations: map[string]string{"k8s.v1.cni.cncf.io/networks": request()}},
				Spec:       spec(true),
			},
		},
		Status: batchv1.JobStatus{StartTime: &metav1.Time{Time: since}, Active: pods, Ready: &pods},
	}
	job.ManagedFields = ManagedFields(job, since)
	return job
}

// Pending is a pod of a Job that is bound to its node and has no sandbox yet.
func Pending(place Place, since time.Time) *corev1.Pod {
	pod := owned(place, "batch/v1", "Job", true)
	pod.Annotations = map[string]string{"k8s.v1.cni.cncf.io/networks": request()}
	pod.Status.Phase = corev1.PodPending
	pod.ManagedFields = ManagedFields(pod, since)
	return pod
}

// Running is a pod of a Job with all its NICs.
func Running(place Place, since time.Time) *corev1.Pod {
	pod := owned(place, "batch/v1", "Job", true)
	pod.Annotations = map[string]string{"k8s.v1.cni.cncf.io/networks": request()}
	return run(pod, networkStatus(place, NICs), since)
}

// Bystander is a running pod of a Deployment, without GPUs or fabric NICs.
func Bystander(place Place, since time.Time) *corev1.Pod {
	pod := owned(place, "apps/v1", "ReplicaSet", false)
	// The API server takes no ReplicaSet whose pods have another policy.
	pod.Annotations, pod.Spec.RestartPolicy = map[string]string{}, corev1.RestartPolicyAlways
	return run(pod, networkStatus(place, 0), since)
}

func owned(place Place, apiVersion, kind string, gpus bool) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: place.Namespace, Name: fmt.Sprintf("%s-%06d", place.Job, place.Serial), Labels: labels(place.Job),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: place.Job, UID: types.UID(place.JobUID), Controller: new(true)}},
		},
		Spec: spec(gpus),
	}
	pod.Spec.NodeName = place.Node
	return pod
}

func labels(job string) map[string]string {
	return map[string]string{"app.kubernetes.io/name": job, "team": "research", "kueue.x-k8s.io/queue-name": "training"}
}

func spec(gpus bool) corev1.PodSpec {
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("96"), corev1.ResourceMemory: resource.MustParse("1Ti")}
	if gpus {
		limits["nvidia.com/gpu"], limits["rdma/rail"] = resource.MustParse("8"), resource.MustParse("8")
	}
	container := corev1.Container{
		Name: "trainer", Image: "registry.example/research/trainer:2026.01",
		Command:      []string{"torchrun", "--nproc-per-node=8", "train.py", "--config=/etc/train/config.yaml"},
		Resources:    corev1.ResourceRequirements{Limits: limits, Requests: limits},
		VolumeMounts: []corev1.VolumeMount{{Name: "shm", MountPath: "/dev/shm"}},
	}
	for i := range variables {
		container.Env = append(container.Env, corev1.EnvVar{Name: "NCCL_TRAINING_SETTING_" + strconv.Itoa(i), Value: "/mnt/shared/research/value-" + strconv.Itoa(i)})
	}
	return corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{container},
		Volumes:       []corev1.Volume{{Name: "shm", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}}},
		Tolerations:   []corev1.Toleration{{Key: "nvidia.com/gpu", Operator: corev1.TolerationOpExists}},
	}
}

func run(pod *corev1.Pod, status string, since time.Time) *corev1.Pod {
	at := metav1.NewTime(since)
	pod.Annotations["k8s.v1.cni.cncf.io/network-status"] = status
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, StartTime: &at, HostIP: "192.0.2.10", PodIP: "198.51.100.10",
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: "trainer", Ready: true, Image: pod.Spec.Containers[0].Image,
			ImageID: pod.Spec.Containers[0].Image + "@sha256:" + strings.Repeat("3f", 32), ContainerID: "containerd://" + strings.Repeat("9c", 32),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
		}},
	}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: at})
	}
	pod.ManagedFields = ManagedFields(pod, since)
	return pod
}

func request() string {
	names := make([]string, NICs)
	for rail := range names {
		names[rail] = "rail-" + strconv.Itoa(rail)
	}
	return strings.Join(names, ",")
}

// networkStatus is indented as Multus writes it.
func networkStatus(place Place, rails int) string {
	type object = map[string]any
	s := place.Serial
	entries := []object{{"name": "cluster", "interface": "eth0", "ips": []string{"198.51.100.10"}, "mac": "0a:58:c6:33:64:0a", "default": true, "dns": object{}}}
	for rail := range rails {
		entries = append(entries, object{
			"name": fmt.Sprintf("%s/rail-%d", place.Namespace, rail), "interface": "net" + strconv.Itoa(rail+1), "mtu": 9000, "dns": object{},
			"ips": []string{fmt.Sprintf("10.%d.%d.%d", rail<<4|s>>16, s>>8&255, s&255)},
			"mac": fmt.Sprintf("02:00:%02x:%02x:%02x:%02x", s>>16, s>>8&255, s&255, rail),
			"device-info": object{"type": "pci", "version": "1.1.0", "pci": object{
				"pci-address": fmt.Sprintf("0000:%02x:00.%d", 0x1a+rail, s%7+1), "pf-pci-address": fmt.Sprintf("0000:%02x:00.0", 0x1a+rail),
				"rdma-device": "mlx5_" + strconv.Itoa(8*rail+s%7),
			}},
		})
	}
	text, _ := json.MarshalIndent(entries, "", "    ") // Plain maps always encode.
	return string(text)
}

// ManagedFields names each field of the object, as the API server does. A real one works out its own.
func ManagedFields(object any, since time.Time) []metav1.ManagedFieldsEntry {
	text, _ := json.Marshal(object) // API objects always encode, and decode again.
	var tree any
	_ = json.Unmarshal(text, &tree)
	raw, _ := json.Marshal(fieldsOf(tree))
	fields := &metav1.FieldsV1{}
	_ = fields.UnmarshalJSON(raw)
	return []metav1.ManagedFieldsEntry{{
		Manager: "kube-controller-manager", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1",
		Time: &metav1.Time{Time: since}, FieldsType: "FieldsV1", FieldsV1: fields,
	}}
}

func fieldsOf(value any) map[string]any {
	fields := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			fields["f:"+name] = fieldsOf(child)
		}
	case []any:
		for i, item := range value {
			if object, ok := item.(map[string]any); ok {
				keyed := fieldsOf(object)
				keyed["."] = struct{}{}
				fields[fmt.Sprintf(`k:{"name":"%v%d"}`, object["name"], i)] = keyed
			}
		}
	}
	return fields
}
