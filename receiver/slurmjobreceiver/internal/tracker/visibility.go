package tracker

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// Doubt is why a list may lack jobs. With PrivateData, Slurm leaves out other users' jobs and gives no sign of that.
type Doubt struct {
	// BusyNodes have CPUs allocated, and no job that could be read.
	BusyNodes []string
	// NodesHidden is set if there is nothing to compare the list with.
	NodesHidden bool
	// With neither of those, jobs are private, and no list has shown since that the user may see them.
}

// visibility decides whether the user sees all jobs.
type visibility struct {
	// hidden is set once a list has lacked a job, and shown once a later one has had jobs and lacked none.
	hidden, shown bool
}

// judge gives nil for a complete list. unexplained has the busy nodes that no job in the list has.
func (v *visibility) judge(poll *slurmrest.Poll, unexplained sets.Set[string], hasUnreadable bool) *Doubt {
	switch {
	case poll.Conf != nil && !poll.Conf.PrivateJobs && !hasUnreadable:
		return nil
	case len(unexplained) > 0 || poll.NodesHidden:
		v.hidden, v.shown = true, false
		return &Doubt{BusyNodes: sets.List(unexplained), NodesHidden: poll.NodesHidden}
	}
	// An idle moment proves nothing, as hidden jobs may come and go between two polls.
	if v.shown = v.shown || len(poll.Jobs) > 0; !v.shown && (v.hidden || poll.Conf != nil) {
		return &Doubt{}
	}
	return nil
}
