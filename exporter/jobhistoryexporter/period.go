package jobhistoryexporter

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	// shortRestart is the longest stop that leaves no gap. The processor catches up after it, and senders try again.
	shortRestart = 5 * time.Minute
	// longStop is the longest stop that is taken for the whole collector's. After it, records may have gone to the other exporters alone.
	longStop = time.Hour
)

// ending says how a period came to its end, or would if the process died now.
type ending string

const (
	// endingIdle has every record that arrived. Its until is the last write, as nothing is written to say that time has passed.
	endingIdle ending = "idle"
	// endingWriting has records in the queue.
	endingWriting ending = "writing"
	endingStopped ending = "stopped"
	endingLost    ending = "lost"
)

// period is a time during which every record was kept.
type period struct {
	span
	ending ending
}

func (p *period) columns() []any { return []any{&p.since, &p.until, &p.ending} }

// missedRecordsBy reports whether records may have been sent that an exporter which starts at that time will never get.
func (p period) missedRecordsBy(at instant) bool {
	return p.ending == endingWriting || p.ending == endingLost || p.ending == endingStopped && at > p.until.add(longStop)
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
// The period that began at present is still going on.
func (tx *txn) moment(window, kept span, present instant) (fabricapi.Moment, error) {
	at := window.until - 1
	moment := fabricapi.Moment{At: at.time()}
	horizon, err := tx.horizon()
	if err != nil {
		return moment, err
	}
	kept.since = max(kept.since, horizon)
	periods, err := selectAll(tx, (*period).columns, "SELECT since, until, ending FROM periods ORDER BY since")
	for _, p := range periods {
		if p.since == present && p.ending != endingLost {
			p.until = forever
		}
		if known := p.intersect(kept); !known.empty() && at < known.until {
			moment.Known, moment.KnownSince = known.since <= window.since, known.since.time()
			break
		}
	}
	return moment, err
}
