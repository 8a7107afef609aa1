package monitor

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/linkstate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file compares each reading of a port with the one before it.

const (
	// window is the time within which a counter must rise by its threshold.
	window = time.Minute
	// failuresBeforeRest is how often in a row a source may fail before it is left alone for restTime.
	failuresBeforeRest = 3
	restTime           = time.Hour
)

// watchedPort is what is remembered of a port.
type watchedPort struct {
	Port
	// last is nil before the first reading, and after one that did not finish.
	last   *reading
	lastAt time.Time
	// pending is set while a read has not returned.
	pending chan *reading
	series  map[seriesKey]*series
	// wasUp and fastest are of the time since it last came to the host, or left it.
	wasUp   bool
	fastest int64

	failures     map[source]int
	restingUntil map[source]time.Time

	periods  []porthealth.Period
	checksum string
}

type series struct {
	// settled is false just after a fall. A driver that once reads 0 by mistake would else seem to count all its errors again.
	settled bool
	// foundAt is the time of the last sample whose rise is in an episode.
	foundAt time.Time
	// rises has those within the window that are in no episode.
	rises []rise
}

type rise struct {
	since  time.Time
	amount int64
}

// finding is something that was wrong between two readings.
type finding struct {
	kind              porthealth.Kind
	since             time.Time
	key               seriesKey
	amount, threshold int64
}

func newWatchedPort(port Port) *watchedPort {
	return &watchedPort{Port: port, series: map[seriesKey]*series{}, failures: map[source]int{}, restingUntil: map[source]time.Time{}}
}

func (p *watchedPort) resting(now time.Time) map[source]bool {
	resting := map[source]bool{}
	for from, until := range p.restingUntil {
		resting[from] = now.Before(until)
	}
	return resting
}

func (p *watchedPort) noteFailures(r *reading, now time.Time) {
	for _, source := range sources() {
		if !slices.Contains(r.failed, source) {
			delete(p.failures, source)
		} else if p.failures[source]++; p.failures[source] == failuresBeforeRest {
			p.restingUntil[source] = now.Add(restTime)
		}
	}
}

// compare takes the next reading, and the speed of the ports that are like this one, or 0. It gives what was wrong since the last
// reading, and what can be said of that time.
func (p *watchedPort) compare(r *reading, likeSpeed int64, now time.Time) (findings []finding, period porthealth.Period) {
	before, since := cmp.Or(p.last, r), cmp.Or(p.lastAt, now)
	moved := before.onHost != r.onHost
	if moved {
		p.wasUp, p.fastest = false, 0
	}
	p.wasUp, p.fastest = r.link != linkstate.SetDown && (p.wasUp || r.link == linkstate.Up), max(p.fastest, r.speed)
	findings, reset, lacksVF := p.compareCounters(before, r, now)
	// A link that is set down is lost on purpose, and what counts its losses cannot tell.
	if before.link == linkstate.SetDown || r.link == linkstate.SetDown {
		findings = slices.DeleteFunc(findings, func(f finding) bool { return f.kind == porthealth.LinkDown })
	}
	lostLink := r.link == linkstate.Down && (p.wasUp || r.hadLink && !moved && before.link != linkstate.SetDown)
	if lostLink {
		findings = append(findings, finding{kind: porthealth.LinkDown, since: since})
	}
	if due := max(p.fastest, likeSpeed); r.speed > 0 && r.speed < due {
		findings = append(findings, finding{kind: porthealth.SlowLink, since: since, amount: r.speed, threshold: due})
	}

	hasNoLink := func(r *reading) bool {
		return r.onHost && (r.link == linkstate.SetDown || r.link == linkstate.Down && !lostLink)
	}
	switch period.Problem = cmp.Or(p.problemOf(r), p.problemOf(before), reset); {
	case hasNoLink(before) && hasNoLink(r):
		period.Problem = porthealth.NoLink
	case period.Problem == "" && (before.link == linkstate.SetDown || r.link == linkstate.SetDown):
		period.Problem = "its link was being turned on or off"
	case period.Problem == "":
		period.Lacks = p.lacksOf(r, lacksVF)
	}
	period.Since, period.Until, p.last, p.lastAt = since, now, r, now
	return findings, period
}

// compareCounters also says if one of the port's own counters has fallen or gone, and whether that of a VF has.
func (p *watchedPort) compareCounters(before, r *reading, now time.Time) (findings []finding, problem string, lacksVF bool) {
	doubt := func(key seriesKey, why string) {
		if key.vf != "" {
			lacksVF = true
		} else if text := key.name + why; problem == "" || text < problem {
			problem = text
		}
	}
	for key := range p.series {
		if _, found := r.values[key]; !found {
			// A VF's counters go whenever its pod ends.
			if delete(p.series, key); key.vf == "" {
				doubt(key, " is gone")
			}
		}
	}
	for key, value := range r.values {
		s, old := p.series[key], before.values[key]
		switch {
		case s == nil:
			p.series[key] = &series{settled: true}
		case value < old || !s.settled:
			doubt(key, " was reset, or wrapped round")
			s.settled, s.rises = value >= old, nil
		case value > old:
			threshold := *key.counter.PerMinute
			if key.counter.PerGbps {
				threshold *= r.speed / 1000
			}
			if since, amount := s.add(rise{p.lastAt, int64(value - old)}, threshold, now); amount > 0 && threshold > 0 {
				findings = append(findings, finding{key.counter.Kind, since, key, amount, threshold})
			}
		}
	}
	return findings, problem, lacksVF
}

// add gives the start and the sum of the latest rises that reach the threshold or continue an episode, or 0.
func (s *series) add(newest rise, threshold int64, now time.Time) (since time.Time, amount int64) {
	s.rises = append(slices.DeleteFunc(s.rises, func(r rise) bool { return now.Sub(r.since) > window }), newest)
	took := now.Sub(newest.since)
	fastEnough := float64(newest.amount)*float64(window) >= float64(threshold)*float64(took)
	// After a pause of the process, one rise may have taken far longer than the window.
	if took > window && !fastEnough {
		return time.Time{}, 0
	}
	// Trouble that keeps up its rate would else seem to stop at each sample that does not reach the threshold by itself.
	goesOn := fastEnough && s.foundAt.Equal(newest.since)
	for _, r := range slices.Backward(s.rises) {
		if amount += r.amount; amount >= threshold || goesOn {
			s.rises, s.foundAt = s.rises[:0], now
			return r.since, amount
		}
	}
	return time.Time{}, 0
}

// problemOf says why a reading cannot show the port to be well.
func (p *watchedPort) problemOf(r *reading) string {
	switch {
	case !r.onHost && !p.RDMAOnly:
		return "it is not on the host, as when a pod has it whole"
	case r.problem != "":
		return r.problem
	case p.RDMAOnly && len(r.values) == 0:
		return "it has no counter that is known"
	case p.RDMAOnly:
		return ""
	case r.link == linkstate.Unknown:
		return "its driver does not give the state of its link"
	}
	for _, kind := range []porthealth.Kind{porthealth.LinkDown, porthealth.CorruptFrames} {
		if !r.counts(kind) {
			return "it has no counter of " + kind.Noun()
		}
	}
	return ""
}

// lacksOf leaves out the kinds that few NICs can show, and those of RDMA for a NIC that has none.
func (p *watchedPort) lacksOf(r *reading, lacksVF bool) (lacks []porthealth.Kind) {
	for _, kind := range []porthealth.Kind{porthealth.LinkDown, porthealth.CorruptFrames, porthealth.Discards} {
		if !r.counts(kind) {
			lacks = append(lacks, kind)
		}
	}
	if r.hasRDMA && (lacksVF || r.hiddenVFs || !r.counts(porthealth.Retransmits) && !r.counts(porthealth.Timeouts)) {
		lacks = append(lacks, porthealth.Retransmits)
	}
	if r.hasRDMA && !r.counts(porthealth.Paused) {
		lacks = append(lacks, porthealth.Paused)
	}
	return lacks
}

// addPeriod extends the last period if it can.
func (p *watchedPort) addPeriod(next porthealth.Period) {
	if n := len(p.periods); n > 0 {
		last := &p.periods[n-1]
		if last.Until.Equal(next.Since) && last.Problem == next.Problem && slices.Equal(last.Lacks, next.Lacks) {
			last.Until = next.Until
			return
		}
		if last.Since.Equal(last.Until) {
			p.periods = p.periods[:n-1]
		}
	}
	p.periods = append(p.periods, next)
	p.periods = p.periods[max(len(p.periods)-porthealth.MaxPeriods, 0):]
}

// checksumOf is "" for a port that is not measured, or not up.
func (p *watchedPort) checksumOf(r *reading, bootID string) string {
	if bootID == "" || p.RDMAOnly || r.link != linkstate.Up || p.problemOf(r) != "" {
		return ""
	}
	parts := []string{fmt.Sprint(bootID, r.speed)}
	for key, value := range r.values {
		// FEC corrects bits all the time.
		if kind := key.counter.Kind; kind.Class() == porthealth.Fault && kind != porthealth.FECCorrections {
			parts = append(parts, fmt.Sprint(key.name, " ", value))
		}
	}
	slices.Sort(parts)
	sum := fnv.New64a()
	fmt.Fprint(sum, parts)
	return fmt.Sprintf("%x", sum.Sum64())
}
