package tracker

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
)

func TestAStaleWatchOfOwnersSplitsNoJob(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.sets.Interrupted(kube.Stale)
		r.jobs.put(r.object("job", "set", ""))
		r.pods.put(newPod("a", "job", running))
		r.expect(15*time.Second, "marker Job TrainJob: job")
		r.sets.list(r.object("set", "", ""))
		r.expect(time.Second, "set a=running", "marker Job JobSet TrainJob: set")
	})
}

func TestAWatchThatIsStartedAnewLeavesTheMarkerAtOnce(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		all := r.tracker.settings.Catalogue.All()
		r.tracker.WorkloadHandler(all[slices.IndexFunc(all, func(kind *kinds.Kind) bool { return kind.ID.Name == "JobSet" })], metav1.NamespaceAll)
		r.expect(time.Second, "marker Job TrainJob:")
	})
}

func TestAFinishWaitsForTheKindsBeneathAndForClaims(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.jobs.Interrupted(kube.Stale)
		r.claims.Interrupted(kube.Stale)
		r.sets.put(r.object("set", "", "status: {terminalState: Completed}"))
		r.pods.put(newPod("a", "job", corev1.PodSucceeded, namesAClaim))
		r.expect(time.Hour, "marker JobSet TrainJob: set")
		r.jobs.list(r.object("job", "set", complete))
		r.expect(time.Hour, "marker Job JobSet TrainJob: set")
		r.claims.list()
		r.expect(time.Second, "set completed a=succeeded", "marker Job JobSet TrainJob: set")
	})
}

func namesAClaim(pod *corev1.Pod) {
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimName: new("rails")}}
}

func TestNothingIsSaidFromAHalfFilledCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.jobs.list(r.object("job", "set", ""))
		r.pods.list(newPod("p", "job", running))
		r.claims.Interrupted(kube.Forbidden)
		r.trainJobs.Interrupted(kube.Forbidden)
		r.expect(firstListTimeout / 2)

		r.refusing(true)
		r.sets.list(r.object("set", "", ""))
		r.expect(time.Minute)
		r.refusing(false)
		r.expect(time.Minute, "set p=running", "marker Job JobSet: set")
	})
}

func TestAWatchThatHangsHoldsUpOnlyItsOwnJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.jobs.list(r.object("job", "", ""), r.object("job-part", "set", ""))
		r.pods.list(newPod("p", "job", running), newPod("q", "job-part", running))
		r.expect(10*time.Minute, "job p=running", "marker Job: job job-part")
	})
}

func TestChangesAreCoalescedAndIdleOnesDropped(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.jobs.put(r.object("job", "", "spec: {parallelism: 2}"))
		r.pods.put(newPod("a", "job", corev1.PodPending), newPod("a", "job", running, withStatus(oneNIC)), newPod("b", "job", running))
		r.expect(keyqueue.CoalesceDelay - 1)
		r.expect(1, "job of 2 a=running,nics:1 b=running")

		r.pods.put(newPod("b", "job", running, func(pod *corev1.Pod) { pod.Labels = map[string]string{"step": "2"} }), newPod("a", "job", running, withStatus("[]")))
		r.jobs.put(r.object("job", "", "spec: {parallelism: 2}, status: {ready: 2}"))
		r.expect(time.Hour)
	})
}

func TestHistoryIsKeptUntilAccepted(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.refusing(true)
		r.jobs.put(r.object("job", "", ""))
		r.pods.put(newPod("a", "job", running))
		r.jobs.put(r.object("job", "", "spec: {suspend: true}"))
		r.pods.remove(newPod("a", "job", running))
		r.expect(time.Minute)
		r.jobs.put(r.object("job", "", ""))
		r.pods.remove(newPod("b", "job", corev1.PodSucceeded))
		r.jobs.remove(r.object("job", "", complete))
		r.expect(time.Hour)

		r.refusing(false)
		r.expect(time.Minute, "job suspended a=removed,gone", "job a=removed,gone b=succeeded,gone", "job completed deleted a=removed,gone b=succeeded,gone")
		r.expect(time.Hour)
		assert.Zero(t, len(r.tracker.jobs)+len(r.tracker.pods)+len(r.tracker.workloads)+len(r.tracker.deletedWorkloads))
	})
}

func TestAPodMayBeSeenBeforeOrLongAfterItsOwner(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.pods.put(newPod("early", "job", running))
		r.pods.remove(newPod("brief", "job", corev1.PodSucceeded))
		r.jobs.put(r.object("job", "set", ""))
		r.expect(ownerTimeout / 2)
		r.sets.put(r.object("set", "", ""))
		assert.Contains(t, []string{"set early=running brief=succeeded,gone", "set brief=succeeded,gone early=running"}, r.after(time.Second)[0])

		r.jobs.remove(r.object("job-short", "", complete))
		r.expect(time.Minute, "job-short completed deleted")
		r.pods.put(newPod("late", "job-short", corev1.PodSucceeded))
		r.expect(time.Second, "job-short completed deleted late=succeeded")
	})
}

func TestAnOwnerThatNeverComesEndsTheWalk(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.jobs.put(r.object("job", "set-of-another-uid", ""))
		r.pods.put(newPod("a", "job", running), newPod("orphan", "job-gone", running))
		r.pods.put(newPod("pod-1", "pod-2", running), newPod("pod-2", "pod-1", running))
		r.expect(ownerTimeout - time.Second)
		r.expect(time.Minute, "job a=running", "marker Job JobSet TrainJob: job")
		assert.Equal(t, []string{"Job ml/job-gone missing_owner"}, r.reports)
	})
}

func TestAJobStaysWhereItIsWhenItsOwnerBecomesReadable(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.sets.Interrupted(kube.Forbidden)
		r.jobs.put(r.object("job", "set", ""))
		r.pods.put(newPod("a", "job", running))
		assert.Contains(t, r.after(time.Second), "job a=running")
		r.sets.list(r.object("set", "", ""))
		r.expect(time.Second, "set", "marker Job JobSet TrainJob: job set")
		r.pods.put(newPod("b", "job", running))
		r.expect(time.Second, "job a=running b=running")
	})
}

func TestAKindWithoutASizeHasThatOfItsParts(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.trainJobs.put(r.object("train", "", ""))
		r.sets.put(r.object("set", "train", "spec: {replicatedJobs: [{replicas: 2, template: {spec: {parallelism: 3}}}]}"))
		r.jobs.put(r.object("job", "set", "spec: {parallelism: 3}"))
		r.expect(time.Second, "train of 6")
	})
}

func TestAFinishWaitsForAWatchThatIsBehind(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.jobs.put(r.object("job", "", ""))
		r.pods.put(newPod("a", "job", running))
		r.expect(time.Second, "job a=running")
		r.pods.Interrupted(kube.Stale)
		r.jobs.list(r.object("job", "", complete))
		r.expect(time.Hour)
		r.pods.list(newPod("b", "job", corev1.PodSucceeded))
		r.expect(time.Second, "job completed a=removed,gone b=succeeded", "marker Job JobSet TrainJob: job")
	})
}

func TestAPodLetsGoWhenItsDeletionTimestampPasses(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.jobs.put(r.object("job", "", ""))
		r.pods.put(newPod("a", "job", running, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(time.Minute))) }))
		r.expect(time.Minute-1, "job a=running")
		r.expect(1, "job a=removed")
	})
}

func TestAGangThatStartsCostsFewSnapshotsAndEndsPromptly(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		const size = 1000
		r.jobs.put(r.object("job", "", ""))
		for i := range size {
			r.pods.put(newPod(fmt.Sprint(i), "job", corev1.PodPending))
		}
		snapshots := 0
		for i := range size {
			snapshots += len(r.after(20 * time.Millisecond))
			r.pods.put(newPod(fmt.Sprint(i), "job", running))
		}
		assert.LessOrEqual(t, snapshots, 11)
		last := r.after(keyqueue.CoalesceDelay)
		require.Len(t, last, 1)
		assert.NotContains(t, last[0], "pending")
	})
}

func TestClaimsComeLateAndAreWiped(t *testing.T) {
	const allocated = "allocation: {devices: {results: [{driver: dra.net, pool: p, device: a}, {driver: dra.net, pool: p, device: b}]}}"
	device := func(name string, last int) string {
		return fmt.Sprintf("{driver: dra.net, pool: p, device: %s, networkData: {hardwareAddress: '02:00:00:00:00:0%d'}}", name, last)
	}
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.jobs.put(r.object("job", "", ""))
		r.pods.put(newPod("a", "job", running, namesAClaim, withStatus(oneNIC)))
		r.expect(time.Second, "job a=running,nics:1,unresolved:1")
		r.claims.put(r.object("rails", "", "status: {"+allocated+", devices: ["+device("a", 1)+"]}"))
		r.expect(time.Second, "job a=running,nics:1,unresolved:1")
		r.claims.put(r.object("rails", "", "status: {"+allocated+", devices: ["+device("a", 1)+","+device("b", 2)+"]}"))
		r.expect(time.Second, "job a=running,nics:2")

		r.claims.put(r.object("rails", "", ""))
		r.pods.put(newPod("a", "job", corev1.PodSucceeded, namesAClaim))
		r.expect(time.Second, "job a=succeeded,nics:2")
		r.claims.put(r.object("rails", "", "status: {"+allocated+", reservedFor: [{uid: next}], devices: ["+device("a", 7)+"]}"))
		r.expect(time.Second)

		r.pods.remove(newPod("a", "job", corev1.PodSucceeded, namesAClaim))
		r.claims.list()
		assert.Zero(t, len(r.tracker.claims)+len(r.tracker.claimPods))
	})
}

func TestTheEndedPodsOfOtherControllersCostNoMemory(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		ofATask := func(pod *corev1.Pod) {
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "tekton.dev/v1", Kind: "TaskRun", Name: "task", UID: "task"}}
		}
		r.pods.list(newPod("listed", "", corev1.PodSucceeded, ofATask))
		r.pods.put(newPod("watched", "", corev1.PodFailed, ofATask))
		assert.Empty(t, r.tracker.pods)
		r.pods.remove(newPod("listed", "", corev1.PodSucceeded, ofATask))
		assert.Empty(t, r.tracker.pods)
	})
}

func TestWhatIsLeftOutIsReportedOnce(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.jobs.put(r.object("job", "", "spec: {suspend: maybe}"), r.object("job", "", "spec: {suspend: perhaps}"))
		r.pods.put(newPod("a", "job", corev1.PodPending, withStatus("{")), newPod("a", "job", running, withStatus("{")))
		r.pods.put(newPod("b", "daemon", running, withStatus(oneNIC)), newPod("c", "daemon", running, withStatus(oneNIC)))
		r.pods.put(newPod("d", "web-plain", running))
		r.sets.Interrupted(kube.Forbidden)
		r.pods.put(newPod("e", "set", running))
		assert.Equal(t, []string{
			"Job ml/job suspended", "Pod ml/a malformed_annotation 1", "DaemonSet ml/daemon daemon_pod", "JobSet ml/set forbidden_kind",
		}, r.reports)
		assert.NotContains(t, r.tracker.pods, "d", "a pod that is no job's costs no memory")
	})
}

func BenchmarkSnapshot(b *testing.B) {
	r := newRig(b)
	r.refusing(true)
	r.listNothing()
	r.jobs.put(r.object("job", "", ""))
	for i := range 16 {
		pod := trainingpod.Running(trainingpod.Place{Namespace: "ml", Job: "job", JobUID: "job", Node: fmt.Sprint("gpu-", i), Serial: i}, time.Now())
		pod.UID = newPod(pod.Name, "", running).UID
		r.pods.put(pod)
	}
	key := r.tracker.Unacked()[0]
	b.ReportAllocs()
	for b.Loop() {
		batch := record.NewBatch("test")
		if r.tracker.Collect(key, batch); batch.Len() != 2 {
			b.Fatal("no snapshot and sightings")
		}
	}
}
