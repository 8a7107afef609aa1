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
		"2026-01-31T02:10:00.5-08:00":         "2026-01-31 02:10:01 UTC-08:00",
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
		"2hago":                               "2026-02-01 01:00:00 CET (UTC+01:00)",
		"02:10 America/Chicago":               "2026-01-31 02:10:00 CST (UTC-06:00)",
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
	for text, want := range map[string]string{"02:10": "2026-01-30 02:10:00", "02:10 Africa/Lagos": "2026-01-30 02:10:00", "72h ago": "2026-01-29 03:00:00"} {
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
	for _, text := range []string{
		"yesterday", "25:00", "-2h ago", "ago", "2h", "2026-01-31", "1970-01-01T00:00:00Z", "d ago",
		"02:10 XYZ", "02:10 UTC or so", "13:10 PM", "0:10 AM", "02:100", "02:10:61", "2026-02-30 02:10", "Mon Jan 31 02:10", "02:10 +0200 JST", "02:10 03:10",
		"2025-03-30 02:30", "1 2h ago", "31/01/26 02:10", "02:10 Local", "Jan 31 02:10 leaf-7",
		"02:10 foo (UTC+01:00)", "02:10 PST (UTC+01:00)", "02:10 CET (UTC)",
	} {
		_, err := Parse(text, berlinNow(t))
		assert.ErrorContains(t, err, "is no time: ", text)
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

func TestTimesAsLogsWriteThem(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-01-31T20:35:00Z": {
			"2026-01-31 8:35 PM UTC", "2026-01-31\t8:35\u202fp.m.\u00a0utc", "Jan 31, 2026, 9:35 PM", "January 31st, 2026 at 9:35pm", "yesterday 21:35",
			"31.01.2026 21:35", "1/31/2026 9:35 PM", "31/1/2026 21:35", "2026-01-31 21:35 CET", "2026-01-31 21:35 UTC+1", "2026-01-31 21:35 europe/berlin",
			"2026-01-31 12:35 PM PST", "2026-02-01 02:05 GMT+5:30", "2026-01-31 15:35 AMERICA/NEW_YORK", "2026-01-31 15:35\u221205", "20:35Z",
			"20:35 yesterday (UTC)", "21:35 UTC +1", "Saturday 21:35", "Jan. 31, 2026, 9:35 p.m.",
		},
		"2026-01-31T20:35:07Z": {
			"Jan 31 21:35:07", "*Jan 31 21:35:07:", "2026 Jan 31 21:35:07", "Sat Jan 31 21:35:07 CET 2026", "Sat, 31 Jan 2026 20:35:07 GMT",
			"[31/Jan/2026:21:35:07 +0100]", "[Sat Jan 31 21:35:07 2026]", "2026/01/31 21:35:07", "2026-01-31 21:35:07 +0100 CET", "20260131T203507Z",
			"1769891707", "2026-02-01 03:35:07 WIB (UTC+07:00)", "Sat Jan 31 2026 21:35:07 GMT+0100 (CET)", "2026-01-31 14:35:07 -0600 CST",
		},
		"2026-01-31T20:35:07.123Z": {"2026-01-31 21:35:07,123", "Jan 31 21:35:07:123 2026", "E0131 21:35:07.123000", "1769891707123", "1769891707.123", `"2026-01-31T20:35:07.123Z",`},
		"2026-01-30T23:10:00Z":     {"Jan 31 12:10 AM"},
		"2025-09-03T18:35:00Z":     {"Sept 3 20:35"},
		"2026-01-25T03:00:00Z":     {"Sun 04:00"},
		"2026-01-31T20:00:00Z":     {"9pm"},
		"2025-02-01T03:00:00Z":     {"Feb  1 04:00:00"},
		"2024-02-29T11:00:00Z":     {"Feb 29 12:00"},
	} {
		for _, text := range texts {
			at, err := Parse(text, berlinNow(t))
			if assert.NoError(t, err, text) {
				assert.Equal(t, want, at.UTC().Format(time.RFC3339Nano), text)
			}
		}
	}
}

func TestAnAmbiguousTimeGetsItsReadings(t *testing.T) {
	for text, want := range map[string]string{
		"01/02/2025 10:00":     "2025-01-02T10:00:00+01:00 or 2025-02-01T10:00:00+01:00",
		"2025-10-26 02:30":     "2025-10-26T02:30:00+02:00 or 2025-10-26T02:30:00+01:00",
		"2026-01-31 10:00 CST": "2026-01-31T10:00:00+08:00 or 2026-01-31T10:00:00-06:00",
		"2025-07-01 10:00 PST": "2025-07-01T10:00:00-07:00 or 2025-07-01T10:00:00-08:00",
		"2025-07-01 10:00 CET": "2025-07-01T10:00:00+02:00 or 2025-07-01T10:00:00+01:00",
	} {
		_, err := Parse(text, berlinNow(t))
		assert.ErrorContains(t, err, "is ambiguous; write "+want)
	}
}

func TestZone(t *testing.T) {
	for name, want := range map[string]string{
		"": "UTC", "utc": "UTC", "europe/berlin": "Europe/Berlin", "america/port_of_spain": "America/Port_of_Spain", "us/pacific": "US/Pacific",
		"cet": "CET", "UTC+1": "UTC+01:00", "-0330": "UTC-03:30", "pdt": "PDT",
	} {
		zone, err := Zone(name)
		require.NoError(t, err, name)
		assert.Equal(t, want, zone.String())
		again, err := Zone(want)
		require.NoError(t, err, name)
		at := berlinNow(t).Add(-time.Hour)
		assert.Equal(t, Format(at.In(zone)), Format(at.In(again)), "a link has the zone by its name")
		read, err := Parse(Format(at.In(zone)), berlinNow(t))
		require.NoError(t, err, name)
		assert.True(t, read.Equal(at), name)
	}
	for _, name := range []string{"Local", "local", "CST", "Mars/Olympus", "UTC+25"} {
		_, err := Zone(name)
		assert.Error(t, err, name)
	}
}
