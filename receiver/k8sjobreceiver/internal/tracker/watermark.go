package tracker

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/watermark"
)

// StartWatermarks has the first watermark sent, which says that nothing is being watched yet.
func (t *Tracker) StartWatermarks() {
	if !t.GaugesOnly {
		t.settings.Schedule(Key{watermark: true}, 0)
	}
}

// Stop calls flush with what has not been accepted, and then with the last watermark. It is called once the watches have stopped.
func (t *Tracker) Stop(stoppedAt time.Time, flush func([]Key)) {
	t.mu.Lock()
	t.stopped = true
	t.mu.Unlock()
	flush(t.Unacked())

	t.mu.Lock()
	t.watermark.Next(t.progress(), stoppedAt)
	t.watermark.Stop(stoppedAt)
	t.mu.Unlock()
	flush([]Key{{watermark: true}})
}

func (t *Tracker) breakWatermark(missedSince time.Time) {
	if t.watermark.Break(missedSince); t.watermark.Open() {
		t.settings.Schedule(Key{watermark: true}, 0)
	}
}

func (t *Tracker) collectWatermark(batch *record.Batch, now time.Time) {
	if mark := t.watermark.Next(t.progress(), now); mark != nil && !t.GaugesOnly {
		t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Watermark: mark}, now)
	}
}

// progress goes by the watches of pods alone. Any other can only leave open which run a holding belongs to.
func (t *Tracker) progress() watermark.Progress {
	for _, s := range t.scopes {
		if !s.ready || s.pods != kube.Synced {
			return watermark.Progress{}
		}
	}
	progress := watermark.Progress{InStep: true}
	note := func(sighted *sightedPods) {
		for p := range sighted.pods {
			progress.Waits(time.Unix(0, p.holding.news.since))
		}
	}
	note(&t.jobless)
	for _, j := range t.jobs {
		note(&j.sighted)
	}
	return progress
}
