package tracker

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// access is how well one watch shows the truth.
type access int

const (
	unwatched access = iota
	// starting has neither listed nor failed yet.
	starting
	listed
	// stale is missing changes, for a reason that should pass.
	stale
	forbidden
)

// behind reports whether the watch is worth waiting for.
func (a access) behind() bool { return a == starting || a == stale }

// restarted is the access of a watch that takes over from another, whose list is getting old.
func (a access) restarted() access {
	if a == listed {
		return stale
	}
	return a
}

// denials tells a lasting 403 from the brief one of an API server that is starting, or of roles being applied again.
// Taking that for the truth would split jobs for good.
type denials struct {
	everListed bool
	since      time.Time
}

func (d *denials) listed() access {
	*d = denials{everListed: true}
	return listed
}

func (d *denials) failed(cause error, now time.Time) access {
	if !apierrors.IsForbidden(cause) {
		return stale
	}
	if d.since.IsZero() {
		d.since = now
	}
	if d.everListed && now.Sub(d.since) < patience {
		return stale
	}
	return forbidden
}
