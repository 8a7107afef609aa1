package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

func TestTheAttributesOfHealth(t *testing.T) {
	report := &porthealth.Report{
		Time:  at(9),
		Ports: []porthealth.Port{{Name: "rail0", Periods: []porthealth.Period{{Since: at(1), Until: at(9), Lacks: []porthealth.Kind{porthealth.Discards, porthealth.Paused}}}}},
		Episodes: []porthealth.Episode{
			{Port: "rail0", Kind: porthealth.CorruptFrames, Since: at(2), Until: at(3), Counter: "crc", Amount: 7, Threshold: 5},
			{Port: "rail0", Kind: porthealth.LinkDown, Since: at(8), Until: at(9), Open: true, Amount: 1},
		},
	}
	resource, log := encode(Event{Name: NodeHealth, Time: at(9), Source: "s", Health: &Health{Node: "gpu-1", Report: report}})
	read, err := ReadForHistory(resource, log)
	require.NoError(t, err)
	assert.Equal(t, report, read.Health.Report)
	assert.Subset(t, log.Attributes().AsRaw(), map[string]any{
		"fabric.health.periods": []any{
			map[string]any{"port": "rail0", "start_time": "2026-01-31T02:01:00Z", "end_time": "2026-01-31T02:09:00Z", "lacks": []any{"discards", "paused"}},
		},
		"fabric.health.episodes": []any{
			map[string]any{
				"port": "rail0", "class": "fault", "kind": "corrupt_frames", "state": "closed", "start_time": "2026-01-31T02:02:00Z", "end_time": "2026-01-31T02:03:00Z",
				"counter": "crc", "amount": int64(7), "threshold": int64(5),
			},
			map[string]any{
				"port": "rail0", "class": "fault", "kind": "link_down", "state": "open", "start_time": "2026-01-31T02:08:00Z", "last_seen_time": "2026-01-31T02:09:00Z",
				"amount": int64(1),
			},
		},
	})
}
