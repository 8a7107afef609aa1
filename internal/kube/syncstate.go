package kube

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// forbiddenGrace outlasts the 403s of an API server that is starting, and of roles that are being applied again.
// Taking one of those for a lost permission would split a job into its parts for good.
const forbiddenGrace = 30 * time.Second

// SyncState says how far a watch can be trusted. Only a Synced one proves that an object does not exist.
type SyncState int

// The states of a watch.
const (
	Unwatched SyncState = iota
	// Starting has neither listed nor failed yet.
	Starting
	Synced
	// Stale is missing changes, for a reason that should pass.
	Stale
	// Forbidden may not read its resource, so waiting for it is of no use.
	Forbidden
)

// String gives what a sentence says of a watch in that state.
func (s SyncState) String() string {
	return [...]string{Unwatched: "has not begun", Starting: "has not listed yet", Synced: "is in step", Stale: "is missing changes", Forbidden: "is forbidden"}[s]
}

// Syncing reports whether the watch is behind, and is expected to catch up.
func (s SyncState) Syncing() bool { return s == Starting || s == Stale }

// Restarted is the state of a watch that takes over from one in state s. Changes are missed until it has listed.
func (s SyncState) Restarted() SyncState {
	if s == Synced {
		return Stale
	}
	return s
}

// syncHistory is what a watch's state depends on besides its last error.
type syncHistory struct {
	everSynced     bool
	forbiddenSince time.Time
}

func (h *syncHistory) synced() { *h = syncHistory{everSynced: true} }

func (h *syncHistory) failed(err error) SyncState {
	if !apierrors.IsForbidden(err) {
		return Stale
	}
	if h.forbiddenSince.IsZero() {
		h.forbiddenSince = time.Now()
	}
	if h.everSynced && time.Since(h.forbiddenSince) < forbiddenGrace {
		return Stale
	}
	return Forbidden
}
