package postgresstorageextension

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// All of the election's times are parts of lease_duration.
const (
	// pollsInALease is how often the lease is renewed, or asked for.
	pollsInALease = 10
	// attemptsInALease is how many attempts that get no answer fit into it.
	attemptsInALease = 3
	// marginsInALease gives the time between a leader's last call and the earliest takeover.
	marginsInALease = 5
)

// candidate stands for election, and runs the members in each term that it wins.
type candidate struct {
	lease    lease
	duration time.Duration
	health   *health
	members  members
	cluster  ownCluster

	// withdrawn ends when the Collector begins to shut down, and stopped when its components have.
	withdrawn, stopped         context.Context
	markWithdrawn, markStopped context.CancelFunc
	loop                       sync.WaitGroup
}

func newCandidate(lease lease, duration time.Duration, health *health) *candidate {
	c := &candidate{lease: lease, duration: duration, health: health}
	c.stopped, c.markStopped = context.WithCancel(context.Background())
	c.withdrawn, c.markWithdrawn = context.WithCancel(c.stopped)
	return c
}

func (c *candidate) start() { c.loop.Go(c.run) }

// withdraw leaves the members to the Collector, which shuts them down while the lease is still renewed.
func (c *candidate) withdraw() {
	c.markWithdrawn()
	c.members.close()
}

// stop hands the lease over, if this replica has it.
func (c *candidate) stop() {
	c.markStopped()
	c.loop.Wait()
}

func (c *candidate) run() {
	deferUntil := time.Now().Add(c.grace())
	for c.withdrawn.Err() == nil {
		pause := c.duration / pollsInALease
		mayLead, mark, err := c.checkCluster()
		asked := time.Now()
		var result claim
		if mayLead {
			// A claim that is cut short by the shutdown could not be released.
			ctx, cancel := c.attempt(context.Background())
			result, err = c.lease.claim(ctx, !asked.Before(deferUntil))
			cancel()
		}
		if err != nil || result.newServer || !mayLead {
			deferUntil = time.Now().Add(pause + c.grace())
		}
		switch {
		case err != nil && c.withdrawn.Err() == nil:
			c.health.leaseFailed(err)
		case err != nil || !mayLead:
		case result.term == 0:
			c.health.standsBy(result.leader)
		case !c.lead(result.term, asked, mark):
			// What kept the components from starting may be this replica's alone, so the others get their turn.
			pause = c.duration
			deferUntil = time.Now().Add(pause + c.grace())
		}
		sleep(c.withdrawn, pause)
	}
}

// grace is how long a replica that has just reached the database leaves an expired lease alone. After an outage the leader, in
// whose memory changes wait, may need one attempt to time out and two polls to renew.
func (c *candidate) grace() time.Duration {
	return c.duration/attemptsInALease + 2*c.duration/pollsInALease
}

// lead returns when the term is over, and reports whether the members had started.
func (c *candidate) lead(number int64, asked time.Time, clusterMark string) (started bool) {
	term := election.NewTerm(c.sureUntil(asked))
	c.health.elected(term, number)
	leading, resign := context.WithCancel(c.stopped)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		defer resign()
		defer term.End()
		c.renew(leading, term, number)
	})

	err := c.begin(term, clusterMark)
	if err == nil {
		c.health.started()
	} else if c.withdrawn.Err() == nil {
		c.health.startFailed(err)
		resign()
	}
	renewing.Wait()
	c.health.termEnded()
	// The ended context keeps the members from sending their last records, which are now another replica's to send.
	c.health.membersEnded(c.members.end(leading))

	ctx, cancel := c.attempt(context.Background())
	defer cancel()
	c.health.released(c.lease.release(ctx, number))
	return err == nil
}

// begin marks the state only once this replica leads, or one of another cluster could shut out the leader that has it.
func (c *candidate) begin(term *election.Term, clusterMark string) error {
	if clusterMark != "" {
		ctx, cancel := c.attempt(c.withdrawn)
		defer cancel()
		if err := c.lease.markCluster(ctx, clusterMark); err != nil {
			return err
		}
	}
	return c.members.begin(c.withdrawn, term)
}

// renew returns when ctx ends, or when another replica has the lease. An outage alone does not end it.
func (c *candidate) renew(ctx context.Context, term *election.Term, number int64) {
	for sleep(ctx, c.duration/pollsInALease) {
		asked := time.Now()
		// A renewal that is cut short would cost the connection over which the lease is then released.
		attempt, cancel := c.attempt(context.WithoutCancel(ctx))
		err := c.lease.renew(attempt, number)
		cancel()
		switch {
		case errors.Is(err, errDeposed), term.Ended():
			c.health.deposed()
			return
		case err == nil:
			term.Renew(c.sureUntil(asked))
			c.health.renewed()
		default:
			c.health.leaseFailed(err)
		}
	}
}

// sureUntil counts from before the request, as the database counts from some time after it.
func (c *candidate) sureUntil(asked time.Time) time.Time {
	return asked.Add(c.duration - c.duration/marginsInALease)
}

func (c *candidate) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.duration/attemptsInALease)
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
