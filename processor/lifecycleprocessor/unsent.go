package lifecycleprocessor

import (
	"fmt"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Past the first bounds, a key's waiting records that later ones replace are dropped, so that its newest state still reaches the
// exporters that work. Past the second, its snapshots are refused, and the receiver coalesces them.
const (
	trimmedCount = 64
	trimmedSize  = record.MaxSize
	maxCount     = 8 * trimmedCount
	maxSize      = 8 * trimmedSize
)

// unsent is the records of a key that the next component has not accepted, oldest first. It is never changed in place.
type unsent []record.Event

func (u unsent) size() (size int) {
	for _, event := range u {
		size += event.Size()
	}
	return size
}

// after gives a fresh slice, so that the earlier events can be freed.
func (u unsent) after(at time.Time) (later unsent) {
	for _, event := range u {
		if event.Time.After(at) {
			later = append(later, event)
		}
	}
	return later
}

func (u unsent) checkRoom(k key) error {
	if len(u) >= maxCount || u.size() >= maxSize {
		return fmt.Errorf("%s has %d records that the next component has not accepted", k, len(u))
	}
	return nil
}

// trim drops only records that were offered by the given time, and updates before starts.
func (u unsent) trim(offered time.Time) unsent {
	for _, name := range []record.Name{record.JobUpdated, record.NodeUpdated, record.NodeRemoved, record.JobStarted, record.JobFinished} {
		for i := 0; i < len(u) && (len(u) > trimmedCount || u.size() > trimmedSize); i++ {
			if u[i].Name == name && !u[i].Time.After(offered) && slices.ContainsFunc(u[i+1:], func(later record.Event) bool { return replaces(later, u[i]) }) {
				u = slices.Concat(u[:i], u[i+1:])
				i--
			}
		}
	}
	return u
}

func replaces(later, earlier record.Event) bool {
	return later.Node != nil || (later.Name != record.JobBlocked && later.Job.ID == earlier.Job.ID)
}
