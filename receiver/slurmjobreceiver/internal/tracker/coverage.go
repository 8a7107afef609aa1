package tracker

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// defaultMinJobAge is Slurm's own, and is assumed where the API does not show the setting.
const defaultMinJobAge = 300 * time.Second

// coverage is the time over which complete lists have followed each other closely enough to show every run.
type coverage struct {
	interval time.Duration
	// since is when the first of those lists was asked for, and polled the last.
	since, polled time.Time
	// unbroken is set if the last poll gave one, and keptInTime if jobs stay in the list until the next poll.
	unbroken, keptInTime bool
	// last is the newest watermark that vouched for any time.
	last record.Watermark
}

func (c *coverage) interrupt() { c.unbroken = false }

// extend takes a complete list. missed is set if that list shows that something happened which no poll saw.
func (c *coverage) extend(poll *slurmrest.Poll, missed bool) {
	if !c.unbroken || missed || !keeps(poll.Conf, poll.Answered.Sub(c.polled)) {
		c.since = poll.Asked
	}
	c.polled, c.unbroken, c.keptInTime = poll.Asked, true, keeps(poll.Conf, c.interval)
}

// keeps reports whether a job stays in the list for that long after its end.
func keeps(conf *slurmrest.Conf, gap time.Duration) bool {
	if conf == nil {
		return gap <= defaultMinJobAge
	}
	return conf.MinJobAge == 0 || gap <= conf.MinJobAge
}

func (c *coverage) watermark(until, now time.Time, keepsUp bool) *record.Watermark {
	c.last.Subject, c.last.Open = record.SubjectJobs, false
	if !c.since.IsZero() && !until.Before(c.since) {
		c.last.Since, c.last.Until = c.since, until
		c.last.Open = keepsUp && c.unbroken && c.keptInTime && now.Sub(until) <= c.interval+record.CoverageLifetime
	}
	return new(c.last)
}
