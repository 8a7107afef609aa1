package moment

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func berlinNow(t *testing.T) time.Time {
	t.Helper()
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	return time.Date(2026, time.February, 1, 3, 0, 0, 0, berlin)
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"2026-01-31T02:10:00Z":                "2026-01-31 02:10:00 UTC",
		"2026-01-31T02:10:00.5-08:00":         "2026-01-31 02:10:00 UTC-08:00",
		"2026-01-31 02:10:07Z":                "2026-01-31 02:10:07 UTC",
		"2026-01-31 02:10":                    "2026-01-31 02:10:00 CET (UTC+01:00)",
		"2025-07-31T02:10":                    "2025-07-31 02:10:00 CEST (UTC+02:00)",
		" 02:10 ":                             "2026-02-01 02:10:00 CET (UTC+01:00)",
		"2:10:30":                             "2026-02-01 02:10:30 CET (UTC+01:00)",
		"23:50":                               "2026-01-31 23:50:00 CET (UTC+01:00)",
		"2026-01-31 02:10:00 UTC":             "2026-01-31 02:10:00 UTC",
		"2026-01-31 02:10:00 JST (UTC+09:00)": "2026-01-31 02:10:00 UTC+09:00",
		"2026-01-31T02:10:00+0530":            "2026-01-31 02:10:00 UTC+05:30",
		"01:10 utc":                           "2026-02-01 01:10:00 UTC",
		"2 hours ago":                         "2026-02-01 01:00:00 CET (UTC+01:00)",
		"2h ago":                              "2026-02-01 01:00:00 CET (UTC+01:00)",
		"1h 30m Ago":                          "2026-02-01 01:30:00 CET (UTC+01:00)",
		"2d ago":                              "2026-01-30 03:00:00 CET (UTC+01:00)",
		"1d12h ago":                           "2026-01-30 15:00:00 CET (UTC+01:00)",
	} {
		at, err := Parse(text, berlinNow(t))
		require.NoError(t, err, text)
		assert.Equal(t, want, Format(at), text)
	}
}

func TestATimeOfDayIsBeforeTheEnd(t *testing.T) {
	now := berlinNow(t)
	for text, want := range map[string]string{"02:10": "2026-01-30 02:10:00", "72h ago": "2026-01-29 03:00:00"} {
		since, err := ParseSince(text, now.Add(-48*time.Hour), now)
		require.NoError(t, err)
		assert.Equal(t, want, since.Format(time.DateTime))
	}
}

func TestNowIsZero(t *testing.T) {
	for _, text := range []string{"", " Now"} {
		at, err := Parse(text, berlinNow(t))
		require.NoError(t, err)
		assert.Zero(t, at)
	}
}

func TestBadTimes(t *testing.T) {
	for _, text := range []string{"yesterday", "25:00", "-2h ago", "ago", "2h", "2026-01-31", "1970-01-01T00:00:00Z", "d ago", "02:10 PST"} {
		_, err := Parse(text, berlinNow(t))
		assert.ErrorContains(t, err, "is no time; write", text)
	}
	_, err := Parse("2026-02-01 04:00", berlinNow(t))
	assert.ErrorContains(t, err, "is in the future; it is now 2026-02-01 03:00:00 CET")
}

func TestABareDurationIsTheLengthOfASpan(t *testing.T) {
	now := berlinNow(t)
	since, err := ParseSince("720h", time.Time{}, now)
	require.NoError(t, err)
	assert.Equal(t, 720*time.Hour, now.Sub(since))
	since, err = ParseSince("1d", now.Add(-time.Hour), now)
	require.NoError(t, err)
	assert.Equal(t, 25*time.Hour, now.Sub(since))
}
