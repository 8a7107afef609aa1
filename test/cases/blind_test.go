package cases

import (
	"net/http"
	"testing"
	"time"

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
