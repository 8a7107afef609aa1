package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"
)

// This file makes up for a failover to a replica that lags, which loses commits. A client keeps its recent writes, and makes them again.

// A journal is kept for much longer than a replica that is fit for promotion lags.
const (
	journalAge   = 15 * time.Minute
	journalBytes = 32 << 20
)

// behindError says that the database lacks writes that it had confirmed.
type behindError struct{ lastWrite int64 }

func (e behindError) Error() string {
	return fmt.Sprintf("PostgreSQL has lost the writes after number %d", e.lastWrite)
}

// loss is what a client has found missing.
type loss struct {
	// stored is the number of the last write that the database had, and confirmed that of the last which it had confirmed.
	stored, confirmed int64
	// mended is false if the journal did not go back that far.
	mended bool
}

// journal has the confirmed writes whose numbers are above after, oldest first.
type journal struct {
	after, confirmed int64
	writes           []journaled
	bytes            int
}

type journaled struct {
	number  int64
	time    time.Time
	changes changes
}

func (w journaled) size() (bytes int) {
	const overhead = 100
	for key, value := range w.changes {
		bytes += overhead + len(key) + len(value)
	}
	return bytes
}

func (j *journal) add(number int64, all changes) {
	write := journaled{number, time.Now(), all}
	j.confirmed, j.writes, j.bytes = number, append(j.writes, write), j.bytes+write.size()
	j.trim()
}

func (j *journal) trim() {
	for len(j.writes) > 0 && (j.bytes > journalBytes || time.Since(j.writes[0].time) > journalAge) {
		j.after, j.bytes = j.writes[0].number, j.bytes-j.writes[0].size()
		j.writes[0], j.writes = journaled{}, j.writes[1:]
	}
}

// check takes the number of the last write that the database has.
func (j *journal) check(lastWrite int64) error {
	if lastWrite < j.confirmed {
		return behindError{lastWrite}
	}
	return nil
}

// since joins the writes after the given one. It is false if some of them are no longer kept.
func (j *journal) since(number int64) (all changes, whole bool) {
	all = changes{}
	for _, write := range j.writes {
		if write.number > number {
			maps.Copy(all, write.changes)
		}
	}
	return all, number >= j.after
}

// withAllWrites runs a call again if it finds writes missing, once those have been made again. It needs mu held.
func (c *client) withAllWrites(ctx context.Context, call func() error) error {
	err := call()
	behind, isBehind := errors.AsType[behindError](err)
	if !isBehind {
		return err
	}
	missing, whole := c.journal.since(behind.lastWrite)
	found := loss{stored: behind.lastWrite, confirmed: c.journal.confirmed, mended: whole}
	if !whole {
		// What is stored would never again be what is in memory. The next term loads it, and goes on as after a restored volume.
		c.lostWrites(found)
		c.term.End()
		return err
	}
	if _, err := c.writeAfter(ctx, behind.lastWrite, missing); err != nil {
		return err
	}
	c.journal.confirmed = c.lastWrite
	c.lostWrites(found)
	return call()
}

// verify needs mu held.
func (c *client) verify(ctx context.Context) error {
	_, err := c.read(ctx, nil)
	return err
}

// startWatching finds a loss while the component writes nothing. If its replica then died, the next leader would load an old state.
func (c *client) startWatching(interval time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	c.stopWatching = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for sleep(ctx, interval) && !c.term.Ended() {
			// The next round tries again, and the lease tells of an outage.
			_ = c.exclusively(ctx, func() error {
				c.journal.trim()
				return c.verify(ctx)
			})
		}
	}()
}
