package cases

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestARayServiceIsSuspended(t *testing.T) {
	const rayService, rayCluster = "ray.io/v1 RayService", "ray.io/v1 RayCluster"
	play(t, "", []string{rayService, rayCluster}, func(s *scene) {
		service := s.object(rayService, "serve", nil, "spec: {rayClusterConfig: {}}")
		head := s.running("head", s.object(rayCluster, "cluster", service, ""), "gpu-1", 1)
		s.after(stable, "serve running [1]")
		s.object(rayService, "serve", nil, "spec: {rayClusterConfig: {suspend: true}}")
		s.object(rayCluster, "cluster", service, "spec: {suspend: true}")
		s.evict(head)
		s.after(time.Second, "serve cancelled [1]")
		assert.Equal(t, "suspended", s.last("serve").Reason)
	})
}

func TestAJobThatIsStuckAtFailureTargetHasFailed(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		pod := s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
		s.after(time.Second, "train running [1]")
		stuck := s.object(job, "train", nil, "status: {conditions: [{type: FailureTarget, status: 'True', reason: BackoffLimitExceeded}]}")
		s.terminate(pod)
		s.after(time.Second, "train failed [1]")
		assert.Equal(t, "BackoffLimitExceeded", s.last("train").Reason)
		s.remove(stuck)
		s.after(time.Hour, "train failed [1]")
	})
}

func TestAJobSetWhoseJobIsStuckAtFailureTargetHasFailedOnceDeleted(t *testing.T) {
	play(t, "", []string{jobSet}, func(s *scene) {
		set := s.object(jobSet, "set", nil, "")
		pod := s.running("a", s.object(job, "part", set, ""), "gpu-1", 1)
		s.after(stable, "set running [1]")
		stuck := s.object(job, "part", set, "status: {conditions: [{type: FailureTarget, status: 'True'}]}")
		s.terminate(pod)
		s.after(time.Minute, "set running [1]")
		s.remove(set, stuck)
		s.after(time.Second, "set failed [1]")
	})
}

func TestPodsRunAfterTheOutcome(t *testing.T) {
	const spark = "sparkoperator.k8s.io/v1beta2 SparkApplication"
	play(t, "", []string{spark}, func(s *scene) {
		app := s.object(spark, "etl", nil, "status: {applicationState: {state: FAILED}}")
		s.after(time.Second)
		driver := s.running("driver", app, "gpu-1", 1)
		s.after(3*time.Second, "etl failed [1]")
		first := s.last("etl")
		s.running("executor-1", driver, "gpu-2", 2)
		s.running("executor-2", driver, "gpu-3", 3)
		s.after(time.Second, "etl failed [1 2 3]")
		assert.Equal(t, []bool{false, true}, []bool{first.Corrected, s.last("etl").Corrected})
		assert.Equal(t, first.Start, s.last("etl").Start)
	})
}

func TestAnOutcomeThatARetryMayFollowCountsOnDeletion(t *testing.T) {
	const spark = "sparkoperator.k8s.io/v1beta2 SparkApplication"
	const retries = "spec: {restartPolicy: {type: OnFailure, onFailureRetries: 3}}, "
	play(t, "", []string{spark}, func(s *scene) {
		driver := s.running("driver", s.object(spark, "etl", nil, retries), "gpu-1", 1)
		s.after(stable, "etl running [1]")
		s.exit(driver, 1, 0)
		failing := s.object(spark, "etl", nil, retries+"status: {applicationState: {state: FAILING}}")
		s.after(time.Minute, "etl running [1]")
		s.remove(failing, driver)
		s.after(time.Second, "etl failed [1]")
	})
}

func TestASparkDriverInClientModeGivesTheResult(t *testing.T) {
	for code, want := range []string{"executor-1 completed [1 2]", "executor-1 failed [1 2]"} {
		play(t, "", nil, func(s *scene) {
			const executor = "metadata: {labels: {spark-app-selector: spark-1, spark-role: executor}}"
			driver := s.running("driver", nil, "cpu-1")
			first, second := s.run(s.pending("executor-1", driver, executor), "gpu-1", 1), s.run(s.pending("executor-2", driver, executor), "gpu-2", 2)
			s.after(stable, "executor-1 running [1 2]")
			s.evict(first, second)
			s.after(5*time.Second, "executor-1 running [1 2]")
			s.exit(driver, int32(code), 0)
			s.after(time.Second, want)
			assert.Equal(t, "spark-1", s.last("executor-1").Name)
		})
	}
}

func TestASparkDriverInClientModeEndsWhileTheCollectorIsDown(t *testing.T) {
	for _, stop := range []func(*scene, *corev1.Pod){(*scene).terminate, func(s *scene, pod *corev1.Pod) { s.evict(pod) }} {
		play(t, "", nil, func(s *scene) {
			driver := s.running("driver", nil, "cpu-1")
			executor := s.run(s.pending("executor", driver, "metadata: {labels: {spark-app-selector: spark-1}}"), "gpu-1", 1)
			s.after(stable, "executor running [1]")
			s.stop()
			stop(s, executor)
			s.exit(driver, 0, 0)
			s.start("")
			s.after(time.Second, "executor completed [1]")
		})
	}
}

func TestASparkDriverWithAnOwnerGivesTheResultAfterARestart(t *testing.T) {
	for name, endsWhileDown := range map[string]bool{"it ends while the collector is down": true, "it ends later": false} {
		t.Run(name, func(t *testing.T) {
			play(t, "", nil, func(s *scene) {
				task := s.describe("tekton.dev/v1 TaskRun", "task", nil, "")
				driver := s.run(s.pending("driver", task, "spec: {restartPolicy: Never}"), "cpu-1")
				executor := s.run(s.pending("executor", driver, "metadata: {labels: {spark-app-selector: spark-1}}"), "gpu-1", 1)
				s.after(stable, "executor running [1]")
				s.stop()
				if s.evict(executor); endsWhileDown {
					s.exit(driver, 1, 0)
				}
				if s.start(""); !endsWhileDown {
					s.after(time.Minute, "executor running [1]")
					s.exit(driver, 1, 0)
				}
				s.after(2*time.Second, "executor failed [1]")
			})
		})
	}
}

func TestAnOrphanedPodKeepsItsJob(t *testing.T) {
	for name, restart := range map[string]bool{"in one process": false, "over a restart": true} {
		t.Run(name, func(t *testing.T) {
			play(t, "", nil, func(s *scene) {
				train := s.object(job, "train", nil, "")
				retried := s.running("failed", train, "gpu-1", 1)
				s.exit(retried, 1, 0)
				pod := s.running("a", train, "gpu-1", 1)
				s.after(time.Second, "train running [1]")
				train.SetDeletionTimestamp(new(metav1.Now()))
				train.SetFinalizers([]string{metav1.FinalizerOrphanDependents})
				s.put(train)
				s.after(time.Second, "train running [1]")
				pod.OwnerReferences, retried.OwnerReferences = nil, nil
				s.put(pod)
				s.put(retried)
				s.remove(train)
				if restart {
					s.restart("")
				}
				s.after(time.Hour, "train running [1]")
				s.exit(pod, 0, 0)
				s.after(time.Second, "train completed [1]")
			})
		})
	}
}

const kueueGroup = "metadata: {labels: {kueue.x-k8s.io/pod-group-name: gang}, annotations: {kueue.x-k8s.io/pod-group-total-count: '2'}}"

func TestAPreemptedGroupIsCancelledWhateverItsNodesClockSays(t *testing.T) {
	for name, seen := range map[string]bool{"seen terminating": true, "first seen ended": false} {
		t.Run(name, func(t *testing.T) {
			play(t, "", nil, func(s *scene) {
				a, b := s.run(s.pending("a", nil, kueueGroup), "gpu-1", 1), s.run(s.pending("b", nil, kueueGroup), "gpu-2", 2)
				s.after(time.Minute, "a running [1 2]")
				if !seen {
					s.stop()
				}
				s.terminate(a)
				s.terminate(b)
				s.exit(a, 143, -3*time.Second)
				s.exit(b, 143, -3*time.Second)
				if !seen {
					s.start("")
				}
				s.after(time.Second, "a cancelled [1 2]")
			})
		})
	}
}

func TestAGroupsPodIsReplacedAndAllEndWithinASecond(t *testing.T) {
	for _, skew := range []time.Duration{0, -3 * time.Second, -time.Minute} {
		play(t, "", nil, func(s *scene) {
			a, b := s.run(s.pending("a", nil, kueueGroup), "gpu-1", 1), s.run(s.pending("b", nil, kueueGroup), "gpu-2", 2)
			s.after(time.Hour, "a running [1 2]")
			s.exit(a, 1, skew)
			c := s.run(s.pending("c", nil, kueueGroup), "gpu-3", 3)
			s.exit(b, 0, skew)
			s.exit(c, 0, skew)
			s.after(time.Second, "a completed [1 2 3]")
		})
	}
}
