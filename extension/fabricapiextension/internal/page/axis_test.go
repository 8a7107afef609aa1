package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func TestTicksAreRoundInTheZone(t *testing.T) {
	kolkata, err := time.LoadLocation("Asia/Kolkata")
	require.NoError(t, err)
	for length, want := range map[time.Duration][]string{
		0:                nil,
		20 * time.Second: {"08:29:45", "08:29:50", "08:29:55"},
		3 * time.Hour:    {"06:00", "06:30", "07:00", "07:30", "08:00"},
		day:              {"12:00", "16:00", "20:00", "Jan 31", "04:00"},
		30 * day:         {"Jan 6", "Jan 11", "Jan 16", "Jan 21", "Jan 26"},
	} {
		var got []string
		for _, tick := range newAxis(now().Add(-length), now(), kolkata).Ticks {
			got = append(got, tick.Label)
		}
		assert.Equal(t, want, got, length)
	}
}

func TestHoldingBars(t *testing.T) {
	bars := newAxis(at(1, 0), at(2, 40), time.UTC).holdingBars([]fabricapi.Holding{
		{From: at(2, 30)},
		{From: at(0, 0), Until: at(1, 20)},
		{From: at(1, 5), Until: at(1, 10)},
		{From: at(1, 15), Until: at(1, 30)},
		{From: at(1, 0), Until: at(1, 50), Inferred: true},
		{From: at(2, 0), Until: at(2, 0).Add(time.Second)},
	})
	var got []string
	for _, b := range bars {
		got = append(got, fmt.Sprint(b.X, b.Width, b.Uncertain))
	}
	assert.Equal(t, []string{"0.00% 50.00% true", "0.00% 30.00% false", "60.00% 0.40% false", "90.00% 10.00% false"}, got)
}
