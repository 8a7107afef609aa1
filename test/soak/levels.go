package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	sampleInterval = 5 * time.Second
	// Without any forgetting, the files would grow by half in the last third.
	fileGrowth   = 0.25
	memoryGrowth = 0.10
)

// sample has sizes in KiB.
type sample struct {
	rss float64
	// state is by file or table.
	state map[string]float64
}

func (s *soak) sampleUntil(ctx context.Context, end time.Time) error {
	for pause(ctx, sampleInterval, end) {
		if !s.collector.Running() {
			return errCollectorDied
		}
		metrics, scrapeErr := s.collector.Metrics(ctx)
		state, stateErr := s.usedKiB(ctx)
		if err := errors.Join(scrapeErr, stateErr); err != nil {
			return err
		}
		now := sample{metrics.Sum("otelcol_process_memory_rss") / 1024, state}
		if now.rss == 0 {
			return errors.New("the collector does not report its memory")
		}
		if len(s.samples)%6 == 0 {
			s.say("RSS %.0f KiB, state %v KiB", now.rss, now.state)
		}
		s.samples = append(s.samples, now)
	}
	return nil
}

// usedKiB leaves out the part that was never written: bbolt doubles a file's length, which would hide slow growth.
func (s *soak) usedKiB(ctx context.Context) (map[string]float64, error) {
	if s.database != nil {
		size, err := s.database.StateSize(ctx)
		return map[string]float64{"postgres_storage.entries": float64(size) / 1024}, err
	}
	used := map[string]float64{}
	for _, file := range []lab.StateFile{lab.ProcessorState, lab.ExporterState} {
		content, err := os.ReadFile(s.collector.StatePath(file))
		if err != nil {
			return nil, err
		}
		used[string(file)] = float64(len(bytes.TrimRight(content, "\x00"))) / 1024
	}
	return used, nil
}

func (s *soak) checkLevels() error {
	if calm := s.duration / 3; calm < 2*time.Minute || len(s.samples) < 4 {
		fmt.Printf("Levels:   not judged, as %s without faults is too short\n", calm.Round(time.Second))
		return nil
	}
	// The process may be new when the faults stop, so its first quarter is left out.
	quarter := len(s.samples) / 4
	peakRSS := func(samples []sample) float64 {
		return slices.MaxFunc(samples, func(a, b sample) int { return int(a.rss - b.rss) }).rss
	}
	err := checkLevel("RSS", peakRSS(s.samples[quarter:2*quarter]), peakRSS(s.samples[3*quarter:]), memoryGrowth)
	if !s.outlastsRetention() {
		return err
	}
	first, last := s.samples[0], s.samples[len(s.samples)-1]
	for name, before := range first.state {
		err = errors.Join(err, checkLevel(name, before, last.state[name], fileGrowth))
	}
	return err
}

func checkLevel(what string, before, after, allowed float64) error {
	fmt.Printf("Level:    %s went from %.0f to %.0f KiB\n", what, before, after)
	if after > before*(1+allowed) {
		return fmt.Errorf("%s has not levelled off: it grew by over %.0f%%", what, 100*allowed)
	}
	return nil
}
