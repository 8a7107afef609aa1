package outbox

import (
	"cmp"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// Entry is all that is known of a key. Its JSON is the stored format.
type Entry struct {
	Origin
	// Time is the timestamp of the newest record.
	Time time.Time `json:"time"`
	// Final is set if that record finished the job or removed the node.
	Final bool `json:"final,omitempty"`
	// List is saved with a job's first payload, and so before its first POST. It never changes.
	List ListKind `json:"list,omitempty"`
	// Accepted is the last list that CloudVision took.
	Accepted Members `json:"accepted,omitzero"`
	// Rejected is the list of a running job's newest record, if CloudVision would not take that. Other settings may mend it.
	Rejected Members `json:"rejected,omitzero"`
	// SkipReason is set while a job's newest record lacks the list that it needs.
	SkipReason SkipReason `json:"skip_reason,omitempty"`
	// Outcome is CloudVision's last answer, but for those after which the call is repeated.
	Outcome Outcome `json:"outcome,omitzero"`
	// Outdated is set from a change of the settings until the key is queued under the new ones.
	Outdated bool `json:"outdated,omitempty"`
	// Sums are those of the newest record that had its list.
	Sums sums `json:"sums,omitzero"`
	// Pending is what is still to be sent. The key is "in the outbox" while it is set.
	Pending *Payload `json:"pending,omitempty"`
	// Replaced is set while Pending stands for an earlier payload too, whose call may be in flight.
	Replaced bool `json:"replaced,omitempty"`
	// Repair is set after a takeover or a lapse of the lease, while a call from before that may still land.
	Repair repair `json:"repair,omitzero"`
	// Since is, by our own clock, when the key began to wait or, without Pending, when it last changed.
	Since time.Time `json:"since"`
}

// Origin is what a person knows a key by. A node has only a cluster, and that only if its record named one.
type Origin struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Outcome is kept to explain a key.
type Outcome struct {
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

// Admission is what the outbox did with an update.
type Admission int

// The admissions.
const (
	Queued Admission = iota
	// StillSkipped and NewlySkipped are for a job without the list that it needs, which causes no call.
	StillSkipped
	NewlySkipped
	// Unchanged is for a record that has no news for CloudVision and is not meant as a refresh, which causes no call either.
	Unchanged
	Stale
	FromTheFuture
	Full
)

// changesEntry reports whether the update was taken.
func (v Admission) changesEntry() bool {
	return v == Queued || v == StillSkipped || v == NewlySkipped || v == Unchanged
}

// apply gives the entry after an update. latestClock is the latest that our clock has ever read:
// records that were stamped before it stepped back are not from the future.
func (e Entry) apply(u *Update, now, latestClock time.Time) (Entry, Admission) {
	at := u.Time
	if at.IsZero() {
		at = times.Later(now, e.Time.Add(time.Nanosecond))
	}
	isJob := u.Key.Kind == KindJob
	// A sender with a coarse clock may give a finish the same timestamp as the record before it.
	newer := at.After(e.Time) || at.Equal(e.Time) && (u.replayed || isJob && u.final && !e.Final)
	switch {
	case !newer, isJob && e.Final && (!u.final || u.payload.Yields):
		return e, Stale
	case at.After(latestClock.Add(record.MaxClockSkew)) && at.After(e.Time.Add(time.Second)):
		return e, FromTheFuture
	}

	next, p := e, u.payload
	next.Origin, next.Time, next.Final, next.Outdated = u.Origin, at, u.final, false
	if e.Pending == nil {
		next.Since = now
	}
	if isJob {
		list := cmp.Or(e.List, u.prefers)
		p.Members, next.SkipReason = e.listToSend(u, list)
		switch {
		case p.Len() == 0 && e.Time.IsZero():
			return next, NewlySkipped
		case p.Len() == 0:
			return next, StillSkipped
		}
		next.List, p.Corrected = list, p.Corrected || e.Final
	}
	if next.Sums = (sums{p.sum(), u.unsentSums}); !e.needsCall(u, p.Members, next.Sums) {
		return next, Unchanged
	}
	next.Pending, next.Replaced = &p, e.Pending != nil
	if e.Repair.planned() {
		next.Repair.Payload = &p
	}
	return next, Queued
}

// mustBeSent reports whether an update causes a call whatever it has.
func (e Entry) mustBeSent(u *Update) bool { return u.final || u.replayed || e.Outdated }

// listToSend also says why the record lacks its list, if it does. A call that must be made then has the last list.
func (e Entry) listToSend(u *Update, list ListKind) (Members, SkipReason) {
	own := u.payload.only(list)
	switch {
	case own.Len() > 0:
		return own, ""
	case e.mustBeSent(u):
		return e.lastList(u.final), u.skipReason(list)
	}
	return Members{}, u.skipReason(list)
}

// needsCall is false for a catch-up that has no news, and for a node's record in which only cables have changed.
// Any other record that repeats the last is a refresh or a resend, which is meant to reach CloudVision.
func (e Entry) needsCall(u *Update, list Members, next sums) bool {
	switch {
	case e.mustBeSent(u), e.Time.IsZero(), e.Final, e.NeverQueued(u.Key):
		return true
	case u.event.CatchUp:
		// An entry that was stored without a sum has only its list to compare.
		return !list.Equal(e.lastList(false)) || e.Sums.Sent != 0 && next.Sent != e.Sums.Sent
	}
	return next.Sent != e.Sums.Sent || next.repeats(e.Sums.unsentSums)
}

func (e Entry) lastList(forFinish bool) Members {
	if e.Pending != nil {
		return e.Pending.Members
	}
	if e.Rejected.Len() > 0 && !forFinish {
		return e.Rejected
	}
	return e.Accepted
}

// Fallback gives what to send in place of a rejected finish, so that the job still ends; or nil.
func (e Entry) Fallback(rejected *Payload, tooLarge bool) *Payload {
	next := *rejected
	next.Fallback = true
	switch {
	case !rejected.State.Final():
		return nil
	case !rejected.Fallback && e.Accepted.Len() > 0:
		next.Members = e.Accepted
	case tooLarge:
		next.Members = rejected.shortened()
	default:
		return nil
	}
	if next.Len() == 0 {
		return nil
	}
	return &next
}

// done reports whether all that is left to do for the key is to keep late records from reviving it.
func (e Entry) done() bool { return e.Final && e.Pending == nil && !e.Repair.planned() }

// Live reports whether the key is open, or has its end still to be sent.
func (e Entry) Live() bool { return !e.Time.IsZero() && !e.done() }

// NeverQueued reports whether a job has been skipped in all of its records.
func (e Entry) NeverQueued(k Key) bool { return k.Kind == KindJob && e.List == "" }
