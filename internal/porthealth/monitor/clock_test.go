package monitor

import (
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

func TestNoPeriodOutlastsAStepForwardOfTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, ports, began := New(Hardware{Sysfs: fstest.MapFS{}}, nil, "boot"), []Port{{Name: "rail0"}}, time.Now()
		m.Sample(ports)
		time.Sleep(time.Hour)
		m.Sample(ports)
		assert.WithinDuration(t, began, m.Report().Ports[0].Periods[0].Since, 0, "a pause is no step")

		// The fake clock cannot step, so the last sample is dated back.
		m.time = m.time.Add(-5 * time.Minute)
		m.episodes = episodeLog{{Episode: porthealth.Episode{Port: "rail0", Since: m.time, Until: m.time}}}
		time.Sleep(porthealth.SampleInterval)
		m.Sample(ports)
		assert.WithinDuration(t, time.Now(), m.Report().Ports[0].Periods[0].Since, 0)
		assert.Len(t, m.Report().Episodes, 1)
	})
}
