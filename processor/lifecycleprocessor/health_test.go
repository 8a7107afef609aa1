package lifecycleprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestALeftoverReportIsToldOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.config.Retention = time.Hour
		now := time.Now()
		leftover := record.Observation{Health: &record.Health{Node: "a", Report: &porthealth.Report{
			Time: now, Episodes: []porthealth.Episode{{Port: "eth0", Kind: porthealth.LinkDown, Since: now, Until: now}},
		}}}
		for _, away := range []time.Duration{0, 2 * time.Hour, 30 * 24 * time.Hour, 0} {
			r.stop()
			pass(away)
			r.restart()
			r.send(leftover)
			pass(2 * time.Minute)
			assert.Len(t, r.taken(), 2, "its opening and its end, after %s", away)
		}
	})
}
