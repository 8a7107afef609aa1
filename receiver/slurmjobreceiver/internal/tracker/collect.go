package tracker

import (
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// This file hands what has changed to the processor.

// Unsent gives the keys that have changes which the processor has not accepted.
func (t *Tracker) Unsent() []string { return slices.Sorted(maps.Keys(t.unsent)) }

// Collect gives a key's observations, without their origin.
func (t *Tracker) Collect(key string) []record.Observation {
	if key == MarkerKey {
		return t.marker()
	}
	if j := t.jobs[key]; j != nil {
		return j.collect(t.polls)
	}
	return nil
}

// Accepted says that the processor has what was last collected for the key. It reports whether there is more.
func (t *Tracker) Accepted(key string) (more bool) {
	if j := t.jobs[key]; j != nil {
		j.accept()
		if j.unsent() {
			return true
		}
		if j.gone {
			delete(t.jobs, key)
		}
	}
	delete(t.unsent, key)
	return false
}

// marker first cancels the jobs that `partitions` leaves out, as they would otherwise seem to have vanished if they were reported before.
func (t *Tracker) marker() (observations []record.Observation) {
	marker := &record.Marker{Subject: record.SubjectJobs, Scope: record.Scope{Kinds: []record.Kind{Kind()}}}
	for key, j := range t.jobs {
		if len(j.runs) > 0 || j.err != nil {
			marker.Keys = append(marker.Keys, key)
		} else if j.excluded && j.last.State != slurmrest.Pending {
			observations = append(observations, record.Observation{Job: &record.JobSnapshot{
				Key: key, Workload: workloadOf(&j.last), Status: record.Status{Ignored: true, Deleted: true},
			}})
		}
	}
	return append(observations, record.Observation{Marker: marker})
}

// Watermark says until when the processor has accepted all that happened. It is open only if keepsUp is set.
func (t *Tracker) Watermark(now time.Time, keepsUp bool) *record.Watermark {
	until := t.coverage.polled
	for _, complete := range t.unsent {
		if complete.Before(until) {
			until = complete
		}
	}
	return t.coverage.watermark(until, now, keepsUp)
}

// CaughtUp reports whether the processor has accepted every change.
func (t *Tracker) CaughtUp() bool { return len(t.unsent) == 0 }

func (j *job) unsent() bool { return slices.ContainsFunc(j.runs, (*run).unsent) || j.possible.unsent() }

// collect gives only the oldest run, as a repeat of an earlier run's end would end the next.
func (j *job) collect(serial uint64) (all []record.Observation) {
	if len(j.runs) > 0 && j.runs[0].unsent() {
		all = append(all, record.Observation{Job: j.runs[0].snapshot(j.gone && len(j.runs) == 1)})
		all = append(all, j.runs[0].collect(serial)...)
	}
	if j.possible.unsent() {
		all = append(all, j.possible.collect(serial)...)
	}
	return all
}

// accept says that the processor has what was collected.
func (j *job) accept() {
	if j.possible != nil {
		j.possible.accepted = j.possible.collected
	}
	if len(j.runs) > 0 {
		j.runs[0].accepted = j.runs[0].collected
	}
	if len(j.runs) > 1 && !j.runs[0].unsent() {
		j.runs = j.runs[1:]
	}
}
