package model

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

const (
	// timeToSave covers a watch's lag and the receivers' coalescing.
	timeToSave = 600 * time.Millisecond
	// timeToList is allowed for a new process to list the cluster.
	timeToList = 50 * time.Millisecond
	// timeToRewatch and timeToResend cover the longest back-off of a watch, and of a snapshot that was refused.
	timeToRewatch = 16 * time.Second
	timeToResend  = 11 * time.Second
	// timeToFailWatch covers the next request of a watch that was cut off.
	timeToFailWatch = 2 * time.Second
	// timeToBelieve403 is how long a kind that was readable must be forbidden.
	timeToBelieve403 = 30 * time.Second
	// timeToAwaitOwner is how long an owner may be missing before what it owns is reported on its own.
	timeToAwaitOwner = 30 * time.Second
)

type outageCause int

const (
	// processDown also loses all that was seen and not saved.
	processDown outageCause = iota
	watchBroken
	cannotSave
	// cannotDeliver is between the processor and the database of job_history. It excuses nothing for CloudVision.
	cannotDeliver
)

// outage is a time in which the collector could not see, or could not save. It includes the time to recover.
type outage struct {
	interval
	cause outageCause
	// watch is the only one that is broken. If it is empty, all are.
	watch schema.GroupVersionKind
	// forbidden is set if that is by a 403, and lag if the watch is only behind.
	forbidden, lag bool
}

// outages is the only source of excuses. It is kept from the faults that were injected, not from what the collector did.
type outages []*outage

// end closes the open outages of a cause.
func (all outages) end(cause outageCause, recovery time.Duration) {
	for _, o := range all {
		if o.cause == cause && o.open() {
			o.until = time.Now().Add(recovery)
		}
	}
}

// affecting leaves out the outages of other watches.
func (all outages) affecting(watches ...schema.GroupVersionKind) outages {
	return filter(all, func(o *outage) bool { return o.watch.Empty() || slices.Contains(watches, o.watch) })
}

func (all outages) overlap(i interval) bool {
	return slices.ContainsFunc(all, func(o *outage) bool { return o.until.After(i.from) && !o.from.After(i.until) })
}

// blindToPods reports whether the watch of pods had failed by then, and could not yet be back.
func (all outages) blindToPods(at time.Time) bool {
	return slices.ContainsFunc(all.affecting(apisim.PodKind()), func(o *outage) bool {
		return o.cause == watchBroken && !o.lag && at.Sub(o.from) > timeToFailWatch && o.until.Sub(at) > timeToRewatch
	})
}

// firstGap gives the first time, no earlier than from, that begins a stretch of the given length without an outage.
func (all outages) firstGap(from time.Time, length time.Duration, counts func(*outage) bool) time.Time {
	for {
		i := slices.IndexFunc(all, func(o *outage) bool { return counts(o) && o.until.After(from) && !o.from.After(from.Add(length)) })
		if i < 0 {
			return from
		}
		from = all[i].until
	}
}

func anyOutage(*outage) bool { return true }

// seenFrom gives the first time at which the collector must have seen what has been true since from.
func (all outages) seenFrom(from time.Time) time.Time {
	return all.firstGap(from, maxLag, func(o *outage) bool { return o.cause != cannotSave })
}

// savedBy gives the time by which the collector must have saved a fact that its receivers keep until it is accepted,
// or never. One process has to see the fact, and then live until it can save.
func (all outages) savedBy(fact interval) time.Time {
	for from := fact.from; ; {
		seen := all.seenFrom(from)
		if seen.After(fact.until) || !seen.Before(never) || seen.Equal(fact.until) && !seen.Equal(fact.from) {
			return never
		}
		saved := all.firstGap(seen, timeToSave, anyOutage).Add(timeToSave)
		i := slices.IndexFunc(all, func(o *outage) bool { return o.cause == processDown && o.from.After(seen) && !o.from.After(saved) })
		if i < 0 {
			return earlier(saved, never)
		}
		from = all[i].until
	}
}

func (all outages) witnessed(fact interval) bool { return all.savedBy(fact).Before(never) }

// savedWhileTrue is for a fact that the receivers replace with the next, such as a node's inventory.
func (all outages) savedWhileTrue(fact interval) bool { return all.savedBy(fact).Before(fact.until) }

// noticedBy gives the time by which the collector must have caught up with a change.
func (all outages) noticedBy(change time.Time) time.Time { return all.savedBy(interval{change, never}) }
