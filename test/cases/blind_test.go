package cases

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

func TestAGuessWaitsAnHourOnAServerThatHasOnlyListedItsJobs(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		train := s.object(job, "train", nil, "")
		pod := s.running("a", train, "gpu-1", 1)
		s.after(stable, "train running [1]")
		s.stop()
		s.remove(pod, train)
		s.APIServer.SetUnreachable(true)
		s.start("")
		s.cloudVision.SetReadFault(cvsim.Status(http.StatusInternalServerError, 0))
		s.APIServer.SetUnreachable(false)
		s.after(59*time.Minute, "train running [1]")
		s.after(3*time.Minute, "train cancelled [1]")
	})
}

func TestNoRunIsReleasedWhileItsNextPodCouldBeMissed(t *testing.T) {
	for name, fault := range map[string]func(s *scene, on bool){
		"the API server is down": func(s *scene, on bool) { s.APIServer.SetUnreachable(on) },
		"pods are forbidden":     func(s *scene, on bool) { s.APIServer.SetForbidden(apisim.PodKind(), on) },
		"it is down after a restart": func(s *scene, on bool) {
			if s.APIServer.SetUnreachable(on); on {
				s.restart("")
			}
		},
	} {
		for _, settings := range []string{"", "processors::lifecycle::holdings: false"} {
			t.Run(name+" "+settings, func(t *testing.T) {
				play(t, settings, []string{jobSet}, func(s *scene) {
					set := s.object(jobSet, "set", nil, "")
					a, b := s.running("a", s.object(job, "part", set, ""), "gpu-1", 1), s.running("b", s.object(job, "idle", nil, ""), "gpu-2", 2)
					s.after(stable, "set running [1]", "idle running [2]")
					s.evict(a, b)
					time.Sleep(time.Minute)
					fault(s, true)
					s.running("c", s.object(job, "next-part", set, ""), "gpu-3", 3)
					s.after(time.Hour, "set running [1]", "idle running [2]")
					fault(s, false)
					s.after(time.Minute, "set running [3]", "idle cancelled [2]")
				})
			})
		}
	}
}

func TestABrokenWatchOfOneKindHoldsBackOnlyTheReleasesThatDependOnIt(t *testing.T) {
	play(t, "", []string{jobSet}, func(s *scene) {
		set := s.object(jobSet, "set", nil, "")
		a, b := s.running("a", s.object(job, "part", set, ""), "gpu-1", 1), s.running("b", s.object(statefulSet, "vllm", nil, ""), "gpu-2", 2)
		s.after(stable, "set running [1]", "vllm running [2]")
		s.evict(a, b)
		time.Sleep(idle - 5*time.Second)
		// A 403 counts as a broken watch at first.
		s.APIServer.SetForbidden(gvk(job), true)
		s.running("c", s.object(job, "next-part", set, ""), "gpu-3", 3)
		s.after(6*time.Second, "set running [1]", "vllm cancelled [2]")
		s.APIServer.SetForbidden(gvk(job), false)
		s.after(time.Minute, "set running [3]", "vllm cancelled [2]")
	})
}

func TestTheJobsOfAnUninstalledKindEnd(t *testing.T) {
	const pyTorchJob, byNode = "kubeflow.org/v1 PyTorchJob", "exporters::cloudvision::allocation: node, processors::lifecycle::idle_timeout: 0"
	for name, collectorDown := range map[string]bool{"during an outage": false, "while the collector is down": true} {
		t.Run(name, func(t *testing.T) {
			play(t, byNode, []string{pyTorchJob}, func(s *scene) {
				gone := s.object(pyTorchJob, "gone", nil, "")
				pod := s.running("a", gone, "cpu-1")
				last := s.running("b", s.object(pyTorchJob, "runs", nil, ""), "cpu-2")
				s.after(stable, "gone running [cpu-1]", "runs running [cpu-2]")
				if s.APIServer.SetUnreachable(true); collectorDown {
					s.stop()
				}
				s.remove(pod, gone)
				s.APIServer.StopServing(gvk(pyTorchJob))
				if s.APIServer.SetUnreachable(false); collectorDown {
					s.start(byNode)
				}
				s.after(4*time.Minute, "gone running [cpu-1]", "runs running [cpu-2]")
				s.after(2*time.Minute, "gone cancelled [cpu-1]", "runs running [cpu-2]")
				assert.Equal(t, map[bool]string{false: "deleted", true: "vanished"}[collectorDown], s.last("gone").Reason)
				s.after(time.Hour, "gone cancelled [cpu-1]", "runs running [cpu-2]")
				s.remove(last)
				s.after(2*time.Minute, "gone cancelled [cpu-1]", "runs cancelled [cpu-2]")
			})
		})
	}
}

func TestAQueuedJobRunsOnceItsKindIsServedAgain(t *testing.T) {
	const pyTorchJob = "kubeflow.org/v1 PyTorchJob"
	play(t, "", []string{pyTorchJob}, func(s *scene) {
		queued := s.object(pyTorchJob, "queued", nil, "")
		s.after(stable)
		s.APIServer.StopServing(gvk(pyTorchJob))
		s.after(7 * time.Minute)
		s.APIServer.Serve(gvk(pyTorchJob))
		s.after(time.Minute)
		s.running("a", queued, "gpu-1", 1)
		s.after(stable, "queued running [1]")
		s.after(time.Hour, "queued running [1]")
	})
}

func TestAKindThatAStartingAPIServerLacksIsNotUninstalled(t *testing.T) {
	const settings = "processors::lifecycle::idle_timeout: 0"
	play(t, settings, []string{jobSet}, func(s *scene) {
		part := s.object(job, "part", s.object(jobSet, "set", nil, ""), "")
		pod := s.running("a", part, "gpu-1", 1)
		s.after(stable, "set running [1]")
		s.stop()
		s.remove(pod, part)
		s.APIServer.StopServing(gvk(jobSet))
		s.start(settings)
		for range 3 {
			s.after(4*time.Minute, "set running [1]")
			s.APIServer.SetUnreachable(true)
			time.Sleep(time.Minute)
			s.APIServer.SetUnreachable(false)
		}
		s.APIServer.Serve(gvk(jobSet))
		s.after(time.Hour, "set running [1]")
	})
}

func TestASparkDriverOutlivesItsExecutorsAndARestart(t *testing.T) {
	for want, end := range map[string]func(s *scene, driver *corev1.Pod){
		"a failed [1]": func(s *scene, driver *corev1.Pod) { s.exit(driver, 1, 0) },
		"a completed [1]": func(s *scene, driver *corev1.Pod) {
			s.exit(driver, 0, 0)
			s.remove(driver)
		},
		"a cancelled [1]": func(s *scene, driver *corev1.Pod) { s.remove(driver) },
	} {
		t.Run(want, func(t *testing.T) {
			play(t, "", nil, func(s *scene) {
				const executor = "metadata: {labels: {spark-app-selector: app, spark-role: executor}}"
				driver := s.running("driver", nil, "cpu-1")
				first := s.run(s.pending("a", driver, executor), "gpu-1", 1)
				s.after(stable, "a running [1]")
				s.stop()
				s.evict(first)
				s.start("")
				s.after(time.Minute, "a running [1]")
				next := s.run(s.pending("b", driver, executor), "gpu-1", 1)
				s.after(time.Hour, "a running [1]")
				s.evict(next)
				time.Sleep(time.Second)
				s.restart("")
				s.after(time.Minute, "a running [1]")
				end(s, driver)
				s.after(2*time.Second, want)
				assert.NotEqual(t, "vanished", s.last("a").Reason)
			})
		})
	}
}

func TestAnOwnerThatExistsIsWaitedForWhileItsWatchLags(t *testing.T) {
	for _, lagging := range []string{jobSet, job, deployment} {
		t.Run(lagging, func(t *testing.T) {
			play(t, "", []string{jobSet}, func(s *scene) {
				s.APIServer.HoldEvents(gvk(lagging))
				top, part := jobSet, job
				if lagging == deployment {
					top, part = deployment, replicaSet
				}
				s.running("a", s.object(part, "part", s.object(top, "top", nil, ""), ""), "gpu-1", 1)
				s.after(3 * time.Minute)
				s.APIServer.ReleaseEvents(gvk(lagging))
				s.after(stable+time.Second, "top running [1]")
			})
		})
	}
}

func TestAnOwnerIsWaitedForWhileTheCheckOfAnotherGetsNoReply(t *testing.T) {
	play(t, "", []string{jobSet}, func(s *scene) {
		s.APIServer.HoldEvents(gvk(jobSet))
		s.APIServer.HangListsByName()
		s.running("a", s.object(job, "one-part", s.object(jobSet, "one", nil, ""), ""), "gpu-1", 1)
		s.after(20 * time.Second)
		s.running("b", s.object(job, "two-part", s.object(jobSet, "two", nil, ""), ""), "gpu-2", 2)
		s.after(3 * time.Minute)
		s.APIServer.ReleaseEvents(gvk(jobSet))
		s.after(stable+time.Second, "one running [1]", "two running [2]")
	})
}

func TestAnOwnerThatDoesNotExistIsNotWaitedFor(t *testing.T) {
	play(t, "", []string{jobSet}, func(s *scene) {
		s.object(jobSet, "reused", nil, "")
		earlier := s.describe(jobSet, "reused", nil, "")
		earlier.SetUID("earlier")
		s.running("a", s.object(job, "one", earlier, ""), "gpu-1", 1)
		s.running("b", s.object(job, "two", s.describe(jobSet, "gone", nil, ""), ""), "gpu-2", 2)
		s.after(29 * time.Second)
		s.after(3*time.Second, "one running [1]", "two running [2]")
	})
}
