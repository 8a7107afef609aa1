package cases

import (
	"net/http"
	"testing"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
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
