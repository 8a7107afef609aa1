package tracker

import (
	"cmp"
	"time"
)

// mayHold is for a job whose record cannot be read. It may have let go of its own nodes, and it may have taken
// these, which no other job has.
func (j *job) mayHold(nodes []string, poll *pollContext, lastPoll time.Time) {
	if r := j.newest(); r != nil {
		r.doubt(r.seen)
	}
	if j.possible == nil {
		j.possible = &run{submit: poll.Asked}
	}
	j.possible.workload, j.possible.forgotten = j.workload(), false
	since := cmp.Or(lastPoll, poll.Asked)
	j.possible.hold(nodes, since, poll.machines)
	j.possible.doubt(since)
	j.possible.letGo(nodes, period{since, poll.Answered})
}

// holdsNoMore ends what mayHold began.
func (j *job) holdsNoMore(by time.Time) {
	if j.possible != nil && !j.possible.forgotten {
		j.possible.letGo(nil, period{by, by})
		j.possible.forget()
	}
}
