package jobhistoryexporter

import (
	"maps"
	"slices"
	"testing/synctest"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// sender plays a lifecycle processor: it numbers records, offers them until they are taken, sends coverage and repeats what is open.
type sender struct {
	r           *rig
	id, cluster string
	// remote is set for one that the exporter cannot ask for repeats.
	remote bool
	// since is when it began to watch, and zero while it does not.
	since       time.Time
	retraction  record.Retraction
	first, last map[record.Subject]uint64
	// open has the newest record of each node, run and holding that has not ended.
	open    map[string]record.Event
	refused []record.Event
	repeats int64
	// lose, if set, says which records never arrive.
	lose func(record.Event) bool
}

func newSender(r *rig) *sender {
	return &sender{
		r: r, id: "source-1", since: time.Now(), repeats: r.repeats.Load(), open: map[string]record.Event{},
		first: map[record.Subject]uint64{record.SubjectJobs: 1, record.SubjectNodes: 1}, last: map[record.Subject]uint64{},
	}
}

// send delivers each record at its timestamp.
func (s *sender) send(events ...record.Event) {
	for _, event := range events {
		s.runFor(time.Until(event.Time))
		s.note(event)
		s.emit(event)
	}
}

func (s *sender) note(event record.Event) {
	keep := func(key string, event record.Event, isOpen bool) {
		if delete(s.open, key); isOpen {
			s.open[key] = event
		}
	}
	for i, h := range event.Holdings {
		one := event
		one.Holdings = event.Holdings[i : i+1]
		keep("holding "+h.ID, one, h.End.IsZero())
	}
	if event.Node != nil {
		keep("node "+event.Node.Name, event, event.Name == record.NodeUpdated)
	} else if event.Name != record.JobHoldings {
		keep("job "+event.Job.ID, event, event.Name != record.JobFinished)
	}
}

func (s *sender) emit(event record.Event) {
	if event.Source, event.Time = s.id, time.Now(); event.Coverage == nil {
		s.last[event.Subject()]++
		event.Number = s.last[event.Subject()]
	}
	if s.cluster != "" {
		event = in(s.cluster, event)[0]
	}
	if s.lose == nil || !s.lose(event) {
		s.refused = append(s.refused, event)
	}
	for len(s.refused) > 0 && s.r.exporter != nil && s.r.offer(s.refused[0]) == nil {
		s.refused = s.refused[1:]
	}
	synctest.Wait()
}

// repeat sends all that is open, and vouches anew from now.
func (s *sender) repeat() {
	for subject := range s.first {
		s.first[subject] = s.last[subject] + 1
	}
	s.since = time.Now()
	for _, key := range slices.Sorted(maps.Keys(s.open)) {
		s.emit(s.open[key])
	}
}

func (s *sender) cover() {
	if asked := s.r.repeats.Load(); asked > s.repeats && !s.remote {
		s.repeats = asked
		s.repeat()
	}
	for _, subject := range []record.Subject{record.SubjectJobs, record.SubjectNodes} {
		coverage := &record.Coverage{Watermark: record.Watermark{Subject: subject, Retraction: s.retraction}, First: s.first[subject], Last: s.last[subject]}
		if !s.since.IsZero() {
			coverage.Since, coverage.Until, coverage.Open = s.since, time.Now(), true
		}
		s.emit(record.Event{Name: record.SourceCoverage, Coverage: coverage})
	}
}

func (s *sender) runUntil(at int) { s.runFor(time.Until(minute(at))) }

func (s *sender) runFor(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); s.cover() {
		time.Sleep(min(time.Until(end), record.CoverageInterval))
	}
}
