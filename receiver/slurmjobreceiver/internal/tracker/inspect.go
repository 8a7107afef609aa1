package tracker

import (
	"cmp"
	"iter"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// Status is how the last poll went.
type Status struct {
	// Err is set if it failed. All else is then from the last poll that did not.
	Err error
	// Version is empty until there has been one.
	Version       string
	Jobs, Running int
	Conf          *slurmrest.Conf
	Doubt         Doubt
	// UnexplainedNodes goes with NodesUnexplained.
	UnexplainedNodes []string
	NodesNotServed   bool
	// Unreadable has the keys of the records that cannot be read, and UnreadableErr says why for the first.
	Unreadable    []string
	UnreadableErr error
	// EndMissed is when a job was last found to have gone, between two polls in a row, without its end being listed.
	EndMissed time.Time

	// controllerMissed is set if a poll has failed since, for a cause that may have been the controller.
	controllerMissed bool
}

func (s *Status) noteUnreadable(key string, err error) {
	s.Unreadable, s.UnreadableErr = append(s.Unreadable, key), cmp.Or(s.UnreadableErr, err)
}

// Complete reports whether the last poll gave a list that lacks no job.
func (s *Status) Complete() bool { return s.Err == nil && s.Version != "" && s.Doubt == NoDoubt }

// KeepsJobsFor reports whether Slurm lists a job for that long after its end, as far as is known.
func (s *Status) KeepsJobsFor(gap time.Duration) bool { return keeps(s.Conf, gap) }

// Status gives a copy.
func (t *Tracker) Status() Status { return t.status }

// JobStatus is what the newest list has of a job.
type JobStatus struct {
	record.Workload
	// Record is the last that could be read, and Err is set if that is not the newest.
	Record   slurmrest.Job
	Err      error
	Excluded bool
}

// Jobs gives those that Slurm lists, in no order.
func (t *Tracker) Jobs() iter.Seq[JobStatus] {
	return func(yield func(JobStatus) bool) {
		for _, j := range t.jobs {
			if !j.gone && !yield(JobStatus{Workload: j.workload(), Record: j.last, Err: j.err, Excluded: j.excluded}) {
				return
			}
		}
	}
}
