package tracker

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// Doubt is why a list may lack jobs. With PrivateData, Slurm leaves out other users' jobs and gives no sign of that.
type Doubt int

// The doubts about a list.
const (
	NoDoubt Doubt = iota
	// NodesUnexplained is set if nodes are in use, and no listed job has them.
	NodesUnexplained
	// NodesHidden leaves nothing to compare the list with.
	NodesHidden
	// JobsPrivate is set if jobs are or were private, and no list has had another user's since. An idle moment proves nothing,
	// as hidden jobs may come and go between two polls.
	JobsPrivate
)

// visibility decides whether the user sees all jobs.
type visibility struct {
	// hidden is set once a list has lacked a job, and shown once a later one has had another user's job and lacked none.
	hidden, shown bool
}

// judge takes the busy nodes that no listed job has, and the nodes of suspended jobs that have left the list.
func (v *visibility) judge(poll *slurmrest.Poll, busy, suspended sets.Set[string]) (Doubt, []string) {
	if poll.Conf != nil && (!poll.Conf.PrivateJobs || poll.User == "root" || poll.User != "" && poll.User == poll.Conf.SlurmUser) {
		return NoDoubt, nil
	}
	hasOthers := hasOtherUsersJobs(poll)
	if !hasOthers {
		// A suspended job makes no node busy, so nothing else would tell that it has become hidden.
		busy = busy.Union(suspended)
	}
	switch {
	case poll.NodesHidden:
		v.hidden, v.shown = true, false
		return NodesHidden, nil
	case len(busy) > 0:
		v.hidden, v.shown = true, false
		return NodesUnexplained, sets.List(busy)
	}
	v.shown = v.shown || hasOthers
	if !v.shown && (v.hidden || poll.Conf != nil) {
		return JobsPrivate, nil
	}
	return NoDoubt, nil
}

// hasOtherUsersJobs needs the jobs of two users if the poll's own user is not known, as either may be that one.
func hasOtherUsersJobs(poll *slurmrest.Poll) bool {
	users := sets.New(poll.User)
	for i := range poll.Jobs {
		if job := &poll.Jobs[i]; job.Err == nil {
			users.Insert(job.User)
		}
	}
	return users.Delete("").Len() > 1
}
