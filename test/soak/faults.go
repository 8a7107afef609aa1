package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

var errCollectorDied = errors.New("the collector exited by itself")

func (s *soak) startCollector(ctx context.Context) error {
	err := s.collector.Start(ctx)
	s.uptime = append(s.uptime, stretch{from: time.Now()})
	return err
}

func (s *soak) endUptime() { s.uptime[len(s.uptime)-1].until = time.Now() }

func (s *soak) stopCollector(random *rand.Rand) (signal string, err error) {
	if s.endUptime(); random.IntN(3) == 0 {
		s.sigterms++
		return "SIGTERM", s.collector.Terminate()
	}
	s.sigkills++
	s.collector.Kill()
	return "SIGKILL", nil
}

// life is the time from a collector's start to its next fault.
func life(random *rand.Rand) time.Duration {
	long := seconds(random, 8, 40)
	if random.IntN(4) == 0 {
		return seconds(random, 0, 2) // It is still recovering then.
	}
	return long
}

// killCollector leaves the collector running.
func (s *soak) killCollector(ctx context.Context, until time.Time) error {
	random := s.random(killStream)
	for {
		if !pause(ctx, life(random), until) {
			return ctx.Err()
		}
		if !s.collector.Running() {
			return errCollectorDied
		}
		signal, err := s.stopCollector(random)
		if err != nil {
			return err
		}
		down := seconds(random, 0, 3)
		if random.IntN(4) == 0 {
			down = seconds(random, 10, 25) // Long enough for whole jobs to pass.
		}
		s.say("%s, down for %s", signal, down.Round(100*time.Millisecond))
		pause(ctx, down, until)
		if err := s.startCollector(ctx); err != nil {
			return err
		}
	}
}

// breakCloudVision leaves CloudVision sound.
func (s *soak) breakCloudVision(ctx context.Context, until time.Time) {
	faults := []struct {
		name  string
		fault cvsim.Fault
	}{
		{"dropped connections", cvsim.Down()},
		{"lost replies", cvsim.LostReply()},
		{"slow replies", cvsim.Slow(2 * time.Second)},
		{"503", cvsim.Status(http.StatusServiceUnavailable, 0)},
		{"429 with Retry-After", cvsim.Status(http.StatusTooManyRequests, 3*time.Second)},
		{"401", cvsim.Status(http.StatusUnauthorized, 0)},
		{"redirects", cvsim.Redirect()},
		{"an HTML page", cvsim.HTMLPage()},
		{"no replies", cvsim.Hang()},
		{"endless replies", cvsim.EndlessBody()},
	}
	random := s.random(faultStream)
	// Every fault comes once before any comes again.
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for ; pause(ctx, seconds(random, 5, 30), until); s.faults++ {
		next, length := faults[s.faults%len(faults)], seconds(random, 2, 20)
		s.say("CloudVision gives %s for %s", next.name, length.Round(time.Second))
		s.cv.SetFault(next.fault)
		pause(ctx, length, until)
		s.cv.ClearFaults()
	}
}
