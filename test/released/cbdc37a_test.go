package released

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// The components start at 16:41:00, and each expectCalls takes 20 minutes.

func TestStateOfAnOutage(t *testing.T) {
	const (
		running     = "b56f17bb-33cb-44d2-88dd-40947418e186"
		resumed     = "094e4752-ad2a-470b-a615-75e41ffd3140"
		undelivered = "4426767f-2b54-4472-915b-c1184112d56b"
		unsent      = "fc8a3d69-96f3-44f2-aa22-52e068956dcf"
	)
	runUpgrade(t, "cbdc37a", "outage", func(t *testing.T, u *upgrade) {
		// The exporter held the first finish, and the processor the second. Both Jobs are gone from the cluster.
		u.expectCalls(
			job(undelivered, "undelivered", cvsim.StateCompleted, at(16, 40, 14), at(16, 40, 21), "41", "42"),
			job(unsent, "unsent", cvsim.StateCompleted, at(16, 40, 16), at(16, 40, 25), "51"),
		)
		events := u.news()
		require.Len(t, events, 1, "the processor must emit only its unsent record")
		assert.Equal(t, at(16, 40, 26).Add(175718311), events[0].Time, "a record is repeated with its timestamp")

		// The pods that gave these runs their starts, and the MACs 21 and 33, were deleted before the upgrade.
		u.complete("running", time.Now())
		workload, pod := typed[batchv1.Job](u.cluster, "Job", "resumed"), typed[corev1.Pod](u.cluster, "Pod", "resumed-q7q5q")
		setSuspended(u, workload, corev1.ConditionTrue)
		require.NoError(t, u.APIServer.Delete(pod))
		u.expectCalls(
			job(running, "running", cvsim.StateCompleted, at(16, 40, 4), at(17, 1, 0), "21", "22"),
			job(resumed+"-2", "resumed", cvsim.StateCancelled, at(16, 40, 10), at(17, 1, 0), "33", "34"),
		)

		setSuspended(u, workload, corev1.ConditionFalse)
		u.put(replacement(pod, "35"))
		u.expectCalls(job(resumed+"-3", "resumed", cvsim.StateRunning, at(17, 21, 0), time.Time{}, "35"))

		setIP(u, "192.0.2.2")
		u.expectCalls(node("192.0.2.2"))
	})
}

func TestStateOfADryRun(t *testing.T) {
	const running = "38920b03-c954-4de6-82de-80bb182268c3"
	runUpgrade(t, "cbdc37a", "dry-run", func(t *testing.T, u *upgrade) {
		// The job that came and went during the dry run is not sent.
		u.expectCalls(job(running, "running", cvsim.StateRunning, at(16, 40, 41), time.Time{}, "21", "22"), node("192.0.2.1"))
		assert.Empty(t, u.news(), "the calls must come from what the exporter held")

		u.complete("running", time.Now())
		u.expectCalls(job(running, "running", cvsim.StateCompleted, at(16, 40, 41), at(17, 1, 0), "21", "22"))
	})
}

// at gives a time of the day on which the states were written.
func at(hour, minute, second int) time.Time {
	return time.Date(2026, time.December, 25, hour, minute, second, 0, time.UTC)
}

const macPrefix = "02:00:00:00:00:"

// job takes the last byte of each MAC.
func job(id, name, state string, start, end time.Time, macs ...string) cvsim.Job {
	job := cvsim.Job{ID: id, Name: name, Location: "lab", State: state, Start: start, End: end}
	for _, mac := range macs {
		job.Interfaces = append(job.Interfaces, macPrefix+mac)
	}
	return job
}

// node has rail0v0, of which the state object shows only the PCI address.
func node(ip string) cvsim.Node {
	return cvsim.Node{ID: "gpu-1", Hostname: "gpu-1", Location: "lab", Interfaces: []cvsim.Interface{
		{Name: "rail0", MAC: "02:00:00:00:01:00", IPs: []string{ip}},
		{Name: "rail0v0", MAC: "02:00:00:00:01:01", IPs: []string{}},
		{Name: "rail0v1", MAC: "02:00:00:00:01:02", IPs: []string{}},
	}}
}

func setSuspended(u *upgrade, job *batchv1.Job, status corev1.ConditionStatus) {
	job.Spec.Suspend = new(status == corev1.ConditionTrue)
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobSuspended, Status: status, LastTransitionTime: metav1.Now()}}
	job.Status.Active = 0
	if !*job.Spec.Suspend {
		job.Status.Active, job.Status.StartTime = 1, new(metav1.Now())
	}
	u.put(job)
}

// replacement gives a new running pod of the same Job.
func replacement(old *corev1.Pod, mac string) *corev1.Pod {
	pod, now := old.DeepCopy(), metav1.Now()
	pod.Name, pod.UID = "replacement", "replacement-uid"
	pod.Annotations["k8s.v1.cni.cncf.io/network-status"] = lab.NetworkStatus(macPrefix + mac)
	pod.CreationTimestamp, pod.Status.StartTime, pod.Status.ContainerStatuses[0].State.Running.StartedAt = now, &now, now
	return pod
}

func setIP(u *upgrade, ip string) {
	state := u.object("NodeInterfaceState", "gpu-1")
	interfaces, _, err := unstructured.NestedFieldNoCopy(state.Object, "status", "interfaces")
	require.NoError(u.t, err)
	interfaces.([]any)[0].(map[string]any)["ip"] = ip
	u.put(state)
}
