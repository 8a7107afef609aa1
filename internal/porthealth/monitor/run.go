package monitor

import (
	"context"
	"hash/crc32"
	"log/slog"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// requestTimeout keeps an API server that hangs from holding up the next sample, or the end of the process.
const requestTimeout = 5 * time.Second

// Store keeps a node's report.
type Store interface {
	// Read gives nil if there is none.
	Read(ctx context.Context) (*porthealth.Report, error)
	Write(ctx context.Context, report *porthealth.Report) error
}

// Run samples the ports and reports on them until ctx ends. It then reports that it has stopped.
func (m *Monitor) Run(ctx context.Context, ports func() []Port, store Store, logger *slog.Logger) {
	r := &reporter{store: store, logger: logger, growthPause: growthPause(m.bootID)}
	readCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	// Without the earlier report, the time that the collector has not yet had of it counts as not measured.
	if earlier, _ := store.Read(readCtx); earlier != nil {
		m.Restore(earlier)
	}
	cancel()
	for tick := time.Tick(porthealth.SampleInterval); ctx.Err() == nil; {
		if m.Sample(ports()); r.isDue(m.Report()) {
			r.write(ctx, m.Report())
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
	m.Sample(ports())
	last := m.Report()
	last.Stopped = true
	r.write(context.WithoutCancel(ctx), last)
}

// reporter decides when to write.
type reporter struct {
	store  Store
	logger *slog.Logger
	// written is the last report that the store took, and tried when the last write began.
	written *porthealth.Report
	tried   time.Time
	failing bool
	// growthPause is the least time between two reports, if episodes have only gone on.
	growthPause time.Duration
}

// growthPause is one to three minutes, and differs between nodes. Those that a storm hits together would else report together for as
// long as it lasts.
func growthPause(bootID string) time.Duration {
	const steps = uint32(2*porthealth.ReportPause/porthealth.SampleInterval) + 1
	return porthealth.ReportPause + time.Duration(crc32.ChecksumIEEE([]byte(bootID))%steps)*porthealth.SampleInterval
}

func (r *reporter) isDue(next *porthealth.Report) bool {
	// A tick may come a little sooner after the one before than the interval.
	const slack = time.Second
	since := time.Now().Add(slack).Sub(r.tried)
	return since >= porthealth.ReportPause && (r.failing || since >= porthealth.Heartbeat || hasNews(r.written, next, since >= r.growthPause))
}

func (r *reporter) write(ctx context.Context, report *porthealth.Report) {
	r.tried = time.Now()
	writeCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := r.store.Write(writeCtx, report)
	switch {
	case err == nil && r.failing:
		r.logger.Info("The ports' health is reported again")
	case err != nil && !r.failing && ctx.Err() == nil:
		r.logger.Warn("Cannot report the ports' health; it is tried again once a minute, and all else goes on", "error", err)
	}
	if r.failing = err != nil; err == nil {
		r.written = report
	}
}

// hasNews ignores that time has passed: a link that stays down, like one that stays well, is reported only with the heartbeat.
func hasNews(before, next *porthealth.Report, growthCounts bool) bool {
	for _, e := range next.Episodes {
		i := slices.IndexFunc(before.Episodes, e.Same)
		if i < 0 {
			return true
		}
		old := before.Episodes[i]
		wasOngoing := old.Until.Equal(before.Time)
		// The history knows that such an episode goes on, and at what rate.
		steady := wasOngoing && old.Until.Sub(old.Since) >= window
		if old.Open != e.Open || e.Open && wasOngoing != e.Until.Equal(next.Time) || old.Amount != e.Amount && (growthCounts || !steady) {
			return true
		}
	}
	for _, port := range next.Ports {
		i := slices.IndexFunc(before.Ports, func(old porthealth.Port) bool { return old.Name == port.Name })
		if i < 0 || measuredChanged(before.Ports[i], before.Time, port, next.Time) {
			return true
		}
	}
	return false
}

// measuredChanged reports whether the port has begun or ceased to be measured since the earlier report, even for a moment.
func measuredChanged(before porthealth.Port, beforeTime time.Time, next porthealth.Port, nextTime time.Time) bool {
	present := func(port porthealth.Port, at time.Time) (problem string, watched bool) {
		if n := len(port.Periods); n > 0 && port.Periods[n-1].Until.Equal(at) {
			return port.Periods[n-1].Problem, true
		}
		return "", false
	}
	problem, was := present(before, beforeTime)
	_, is := present(next, nextTime)
	return was != is || slices.ContainsFunc(next.Periods, func(period porthealth.Period) bool {
		return period.Until.After(beforeTime) && period.Problem != problem
	})
}
