package cloudvisionexporter

import (
	"cmp"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// refusalNotStored stands for the server's words where an earlier release got them.
const refusalNotStored = "only an earlier release's log has the reply"

// entry is all that is known of a key. Its JSON is the stored format.
type entry struct {
	origin
	// Time is the timestamp of the newest record.
	Time time.Time `json:"time"`
	// Final is set if that record finished the job or removed the node.
	Final bool `json:"final,omitempty"`
	// List is saved with a job's first payload, and so before its first POST. It never changes.
	List listKind `json:"list,omitempty"`
	// Accepted is the last list that CloudVision took.
	Accepted members `json:"accepted,omitzero"`
	// Rejected is the list of a running job's newest record, if CloudVision would not take that. Other settings may mend it.
	Rejected members `json:"rejected,omitzero"`
	// Skipped is set once the job has been counted as left out.
	Skipped bool `json:"skipped,omitempty"`
	// SkipReason is set while a job's newest record lacks the list that it needs.
	SkipReason skipReason `json:"skip_reason,omitempty"`
	// Outcome is CloudVision's last answer, but for those after which the call is repeated.
	Outcome outcome `json:"outcome,omitzero"`
	// Resend makes the next record cause a call, whatever it has.
	Resend bool `json:"-"`
	// Outdated is set from a change of the settings until the key is queued under the new ones.
	Outdated bool `json:"outdated,omitempty"`
	// Sums are those of a node's newest record.
	Sums nodeSums `json:"sums,omitzero"`
	// Pending is what is still to be sent. The key is "in the outbox" while it is set.
	Pending *payload `json:"pending,omitempty"`
	// Replaced is set while Pending stands for an earlier payload too, whose call may be in flight.
	Replaced bool `json:"replaced,omitempty"`
	// Repair is set after a takeover or a lapse of the lease, while a call from before that may still land.
	Repair repair `json:"repair,omitzero"`
	// Since is, by our own clock, when the key began to wait or, without Pending, when it last changed.
	Since time.Time `json:"since"`
}

// origin is what a person knows a key by. A node has only a cluster, and that only if its record named one.
type origin struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// outcome is kept to explain a key. Its time is zero if an earlier release made the call.
type outcome struct {
	Time time.Time `json:"time,omitzero"`
	// Refusal is what the server said of a record that it will never take.
	Refusal string `json:"refusal,omitempty"`
	// Shortened is set if it then took that finish with another list.
	Shortened bool `json:"shortened,omitempty"`
	// Reconciled is set if the job was cancelled on request, and not by a record.
	Reconciled bool `json:"reconciled,omitempty"`
	// Kept is set if CloudVision held the job as finished, so that the payload was not sent.
	Kept bool `json:"kept,omitempty"`
}

// after gives the outcome once a payload has been answered.
func (o outcome) after(sent *payload, answer reply, now time.Time) outcome {
	switch {
	case answer.result == resultRejected:
		return outcome{Time: now, Refusal: answer.detail}
	case sent.Fallback:
		return outcome{Time: now, Refusal: cmp.Or(o.Refusal, refusalNotStored), Shortened: true}
	}
	return outcome{Time: now, Kept: answer.outcomeKept}
}

// admission is what the outbox did with an update.
type admission int

const (
	queued admission = iota
	// stillSkipped and newlySkipped are for a job without the list that it needs, which causes no call.
	stillSkipped
	newlySkipped
	// unchanged is for a record that has no news for CloudVision and is not meant as a refresh, which causes no call either.
	unchanged
	stale
	fromTheFuture
	outboxFull
)

// changesEntry reports whether the update was taken.
func (v admission) changesEntry() bool {
	return v == queued || v == stillSkipped || v == newlySkipped || v == unchanged
}

// apply gives the entry after an update. latestClock is the latest that our clock has ever read:
// records that were stamped before it stepped back are not from the future.
func (e entry) apply(u *update, now, latestClock time.Time) (entry, admission) {
	at := u.time
	if at.IsZero() {
		at = later(now, e.Time.Add(time.Nanosecond))
	}
	// A sender with a coarse clock may give a finish the same timestamp as the record before it.
	newer := at.After(e.Time) || at.Equal(e.Time) && u.key.kind == jobKey && u.final && !e.Final
	switch {
	case !newer, u.key.kind == jobKey && e.Final && (!u.final || u.payload.Yields):
		return e, stale
	case at.After(latestClock.Add(record.MaxClockSkew)) && at.After(e.Time.Add(time.Second)):
		return e, fromTheFuture
	}
	e.Time = at
	return e.take(u, now)
}

// take makes an update the newest.
func (e entry) take(u *update, now time.Time) (entry, admission) {
	wasOpen, wasFinal := !e.Since.IsZero() && !e.Final, e.Final
	if e.Final = u.final; e.Pending == nil {
		e.Since = now
	}
	next, forced := u.payload, e.Outdated || e.Resend
	// An entry that was stored without an origin and sums cannot be compared, so a catch-up is taken at its word that it is no news.
	sameOrigin := e.origin == u.origin || e.origin == origin{}
	e.origin, e.Resend = u.origin, false
	if u.key.kind == jobKey {
		list := cmp.Or(e.List, u.prefers)
		next.members, next.Corrected = next.only(list), next.Corrected || wasFinal
		if e.SkipReason = ""; next.len() == 0 {
			e.SkipReason = u.skipReason(list)
		}
		if next.len() == 0 && (u.final || forced) {
			next.members = e.lastList(u.final)
		}
		if next.len() == 0 {
			e.Outdated = false
			return e.skip()
		}
		if u.event.CatchUp && !u.final && !forced && sameOrigin && next.equal(e.lastList(false)) {
			return e, unchanged
		}
		e.List = list
	} else {
		// A record that repeats the cables too is a refresh, which is meant to be sent.
		before := e.Sums
		e.Sums = u.nodeSums()
		sameSent := e.Sums.Sent == before.Sent || u.event.CatchUp && before.Sent == 0 && wasOpen
		if sameSent && (e.Sums.Cables != before.Cables || u.event.CatchUp) && !forced {
			return e, unchanged
		}
	}
	e.Pending, e.Replaced, e.Outdated = &next, e.Pending != nil, false
	if e.Repair.planned() {
		e.Repair.Payload = &next
	}
	return e, queued
}

func (e entry) lastList(forFinish bool) members {
	if e.Pending != nil {
		return e.Pending.members
	}
	if e.Rejected.len() > 0 && !forFinish {
		return e.Rejected
	}
	return e.Accepted
}

func (e entry) skip() (entry, admission) {
	if e.Skipped || e.List != "" {
		return e, stillSkipped
	}
	e.Skipped = true
	return e, newlySkipped
}

// fallback gives what to send in place of a rejected finish, so that the job still ends; or nil.
func (e entry) fallback(rejected *payload, tooLarge bool) *payload {
	next := *rejected
	next.Fallback = true
	switch {
	case !rejected.State.Final():
		return nil
	case !rejected.Fallback && e.Accepted.len() > 0:
		next.members = e.Accepted
	case tooLarge:
		next.members = rejected.shortened()
	default:
		return nil
	}
	if next.len() == 0 {
		return nil
	}
	return &next
}

// done reports whether all that is left to do for the key is to keep late records from reviving it.
func (e entry) done() bool { return e.Final && e.Pending == nil && !e.Repair.planned() }

// live reports whether the key is open, or has its end still to be sent.
func (e entry) live() bool { return !e.Time.IsZero() && !e.done() }

// neverQueued reports whether a job has been skipped in all of its records.
func (e entry) neverQueued(k key) bool { return k.kind == jobKey && e.List == "" }

func (e entry) priority(k key) priority {
	switch {
	case k.kind == nodeKey:
		return anyNode
	case e.Final && e.Accepted.len() == 0:
		return pastJob
	}
	return currentJob
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
