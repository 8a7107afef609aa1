//go:build nodes

package nodes_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/realnodes"
)

// trainer records its NIC and its first and last moments, and carries out what the test writes to its file "do".
// After SIGTERM it goes on for CHECKPOINT seconds.
const trainer = `
own=/records/$POD
trap 'left=$((CHECKPOINT * 5))' TERM
[ -e $own.first ] || touch $own.first
cat /sys/devices/virtual/net/net1/address >>$own.macs
while [ "$left" != 0 ]; do
	echo >$own.last
	[ -z "$left" ] || left=$((left - 1))
	if [ -s $own.do ]; then read -r order <$own.do; : >$own.do; eval "$order"; fi
	sleep 0.2
done`

// podOption changes a template whose one container is the trainer.
type podOption func(*corev1.PodTemplateSpec)

const networksAnnotation = "k8s.v1.cni.cncf.io/networks"

func onNetwork(name string) podOption {
	return func(pod *corev1.PodTemplateSpec) { pod.Annotations[networksAnnotation] = name }
}

func withCheckpoint(seconds int) podOption {
	return func(pod *corev1.PodTemplateSpec) { pod.Spec.Containers[0].Env[0].Value = fmt.Sprint(seconds) }
}

func (s scene) template(name string, node *realnodes.Node, options ...podOption) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}, Annotations: map[string]string{networksAnnotation: "rail"}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: node.Name}, RestartPolicy: corev1.RestartPolicyNever,
			Volumes: []corev1.Volume{{Name: "records", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: s.records}}}},
			Containers: []corev1.Container{{
				Name: "trainer", Image: realnodes.Busybox, Command: []string{"sh", "-c", trainer},
				VolumeMounts: []corev1.VolumeMount{{Name: "records", MountPath: "/records"}},
				Env: []corev1.EnvVar{
					{Name: "CHECKPOINT", Value: "0"},
					{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
				},
			}},
		},
	}
	for _, option := range options {
		option(&pod)
	}
	return pod
}

// workload is a Job or a Deployment, with one pod at a time on one node.
type workload struct {
	scene
	name, id string
	node     *realnodes.Node
	// submitted is when its run was asked for.
	submitted time.Time
	// pods has those that it has had, oldest first.
	pods []*corev1.Pod
}

// submit makes a Job, and waits for its pod to be made.
func (s scene) submit(name string, node *realnodes.Node, options ...podOption) *workload {
	s.t.Helper()
	w := &workload{scene: s, name: name, node: node, submitted: time.Now()}
	template, retries := s.template(name, node, options...), int32(0)
	if template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure {
		retries = 2 // A restart in place counts as one.
	}
	job, err := s.Client.BatchV1().Jobs("default").Create(s.t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{BackoffLimit: &retries, Template: template},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	w.id = string(job.UID)
	w.nextPod()
	return w
}

// start is submit, and waits for the pod's NIC.
func (s scene) start(name string, node *realnodes.Node, options ...podOption) (w *workload) {
	s.t.Helper()
	s.alone(func() {
		w = s.submit(name, node, options...)
		w.attachments(w.pod(), 1)
	})
	return w
}

// alone does something while no other pod starts.
func (s scene) alone(act func()) {
	s.starting.Lock()
	defer s.starting.Unlock()
	act()
}

func (w *workload) pod() *corev1.Pod { return w.pods[len(w.pods)-1] }

func (w *workload) nextPod() *corev1.Pod {
	w.t.Helper()
	w.waitFor(func() error {
		list, err := w.Client.CoreV1().Pods("default").List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=" + w.name})
		for i := 0; err == nil && i < len(list.Items); i++ {
			if pod := &list.Items[i]; !slices.ContainsFunc(w.pods, func(known *corev1.Pod) bool { return known.UID == pod.UID }) {
				w.pods = append(w.pods, pod)
				return nil
			}
		}
		return errors.Join(err, errors.New(w.name+" has no new pod"))
	})
	return w.pod()
}

// attachments waits until a pod has had so many NICs.
func (w *workload) attachments(pod *corev1.Pod, count int) (all []realnodes.Attachment) {
	w.t.Helper()
	w.waitFor(func() (err error) {
		all, err = w.node.Attachments(pod.Name)
		return errors.Join(err, equal(count, len(all)))
	})
	return all
}

func (w *workload) record(pod *corev1.Pod, name string) string {
	return filepath.Join(w.records, pod.Name+"."+name)
}

// macs waits until the pod's containers have started so many times, and gives the MAC that each has seen.
func (w *workload) macs(pod *corev1.Pod, count int) (macs []string) {
	w.t.Helper()
	w.waitFor(func() error {
		text, err := os.ReadFile(w.record(pod, "macs"))
		macs = strings.Fields(string(text))
		return errors.Join(err, equal(count, len(macs)))
	})
	return macs
}

// mac is that of the newest pod, once it runs.
func (w *workload) mac() string { return w.macs(w.pod(), 1)[0] }

// moment gives the pod's "first" or "last".
func (w *workload) moment(pod *corev1.Pod, name string) time.Time {
	w.t.Helper()
	file, err := os.Stat(w.record(pod, name))
	require.NoError(w.t, err)
	return file.ModTime()
}

// order has the newest pod's container run a command.
func (w *workload) order(command string) {
	w.t.Helper()
	require.NoError(w.t, os.WriteFile(w.record(w.pod(), "do"), []byte(command+"\n"), 0o600))
}
