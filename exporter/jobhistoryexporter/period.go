package jobhistoryexporter

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	// heartbeat is how long the database goes without a write at most. It bounds what a crash leaves unknown.
	heartbeat = 5 * time.Minute
	// shortRestart is the longest stop that leaves no gap. The processor catches up after it, and senders try again.
	shortRestart = 5 * time.Minute
)

// ending says how a period came to its end.
type ending string

const (
	// endingNone is that of the present period, and of one that a crash ended.
	endingNone    ending = ""
	endingStopped ending = "stopped"
	endingLost    ending = "lost"
)

// period is a time during which every record was kept.
type period struct {
	span
	ending ending
}

func (p *period) columns() []any { return []any{&p.since, &p.until, &p.ending} }

// continuesAt reports whether an exporter that starts at that time can have missed nothing.
func (p period) continuesAt(at instant) bool {
	switch p.ending {
	case endingNone:
		return at <= p.until.add(heartbeat+shortRestart)
	case endingStopped:
		return at <= p.until.add(shortRestart)
	default:
		return false
	}
}

func (tx *txn) lastPeriod() (p period, found bool, err error) {
	found, err = tx.row("SELECT since, until, ending FROM periods ORDER BY since DESC LIMIT 1").into(p.columns()...)
	return p, found, err
}

func (tx *txn) savePeriod(p period) error {
	return tx.exec("INSERT INTO periods VALUES ($1, $2, $3) ON CONFLICT (since) DO UPDATE SET until = excluded.until, ending = excluded.ending",
		p.since, p.until, p.ending)
}

func (tx *txn) horizon() (horizon instant, err error) {
	_, err = tx.row("SELECT removed_until FROM horizon").into(&horizon)
	return horizon, err
}

// moment says whether the whole window lies in one period. Of those, only what lies in the kept span counts.
func (tx *txn) moment(window, kept span) (fabricapi.Moment, error) {
	at := window.until - 1
	moment := fabricapi.Moment{At: at.time()}
	horizon, err := tx.horizon()
	if err != nil {
		return moment, err
	}
	kept.since = max(kept.since, horizon)
	periods, err := selectAll(tx, (*period).columns, "SELECT since, until, ending FROM periods ORDER BY since")
	for i, p := range periods {
		if i == len(periods)-1 && p.ending == endingNone {
			p.until = forever
		}
		if known := p.intersect(kept); !known.empty() && at < known.until {
			moment.Known, moment.KnownSince = known.since <= window.since, known.since.time()
			break
		}
	}
	return moment, err
}
