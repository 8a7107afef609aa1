package monitor

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// quietTime is how long a port must be well before its episode closes, so that a link which flaps is one episode.
const quietTime = time.Minute

// episode is one that is being counted, or has been.
type episode struct {
	porthealth.Episode
	// totals has, while it is open, how much each series has risen. Several counters may count the same frame, so they are not added up.
	totals map[seriesKey]int64
}

// episodeLog has the oldest first.
type episodeLog []*episode

func (l *episodeLog) add(port string, f finding, now time.Time) {
	i := slices.IndexFunc(*l, func(e *episode) bool { return e.Open && e.Port == port && e.Kind == f.kind })
	if i < 0 {
		i, *l = len(*l), append(*l, &episode{Episode: porthealth.Episode{Port: port, Kind: f.kind, Since: f.since, Open: true}})
	}
	e := (*l)[i]
	switch e.Until = now; {
	case f.kind == porthealth.SlowLink:
		e.Amount, e.Threshold = f.amount, f.threshold
	case f.key.counter == nil:
		// The link is down, which it has gone at least once.
		e.Amount = max(e.Amount, 1)
	default:
		if e.totals == nil {
			e.totals = map[seriesKey]int64{}
		}
		// An episode from before a restart has only its largest total.
		if _, counted := e.totals[f.key]; !counted && f.key.name == e.Counter && f.key.vf == "" {
			e.totals[f.key] = e.Amount
		}
		e.totals[f.key] += f.amount
		total := e.totals[f.key]
		if e.Threshold == 0 || float64(total)/float64(f.threshold) > float64(e.Amount)/float64(e.Threshold) {
			e.Counter, e.Amount, e.Threshold = f.key.name, max(total, 1), f.threshold
		}
	}
}

func (l episodeLog) closeQuiet(now time.Time) {
	for _, e := range l {
		if e.Open && now.Sub(e.Until) >= quietTime {
			e.Open, e.totals = false, nil
		}
	}
}

// forget drops those that ended before the given time, and more if there are too many: the oldest that are closed first.
// It gives the time until which each port has lost some.
func (l *episodeLog) forget(before time.Time) (lostUntil map[string]time.Time) {
	lostUntil, excess := map[string]time.Time{}, len(*l)-porthealth.MaxEpisodes
	for _, open := range []bool{false, true} {
		*l = slices.DeleteFunc(*l, func(e *episode) bool {
			if e.Open != open || excess <= 0 && !e.Until.Before(before) {
				return false
			}
			if excess--; e.Until.After(lostUntil[e.Port]) {
				lostUntil[e.Port] = e.Until
			}
			return true
		})
	}
	return lostUntil
}
