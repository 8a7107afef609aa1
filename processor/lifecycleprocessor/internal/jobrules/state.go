// Package jobrules decides which events one job has. Each rule is a pure function of the
// job's state, an observation or a timer, and the time.
//
// The JSON tags of State and all that it holds are part of the stored format.
package jobrules

import (
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Rules are the timers that the user set.
type Rules struct {
	StabilityDelay   time.Duration
	MaxWait          time.Duration
	PendingTimeout   time.Duration
	IdleTimeout      time.Duration
	ImagePullTimeout time.Duration
	Retention        time.Duration
}

// The values of fabric.job.reason for a run that was ended by something other than its own status.
const (
	ReasonSuspended      = "suspended"
	ReasonDeleted        = "deleted"
	ReasonIgnored        = "ignored"
	ReasonVanished       = record.ReasonVanished
	ReasonGroupByChanged = "group_by_changed"
	ReasonReleased       = "released"
	ReasonRegrouped      = "regrouped"
)

// State is all that is remembered of a job. What it points to is never changed in place,
// so a copy can be edited and then dropped.
type State struct {
	Workload record.Workload `json:"workload"`
	GroupBy  string          `json:"group_by,omitempty"`
	// Runs counts the runs that took their ids from BaseID.
	BaseID string `json:"base_id,omitempty"`
	Runs   int    `json:"runs,omitempty"`
	// Run is nil between runs.
	Run *Run `json:"run,omitempty"`
	// EarlierPods has the UIDs, sorted, of the pods of earlier runs that still exist.
	EarlierPods []string `json:"spent,omitempty"`
	LastStop    Stop     `json:"pause,omitzero"`
	// LastRun is kept for a while after its finish, which pods that are seen late may correct.
	LastRun *FinishedRun `json:"last_run,omitempty"`
	// NICsReleased is the end of a released run that had held NICs. Until the next run opens, pods without NICs open none.
	NICsReleased time.Time `json:"nics_released,omitzero"`
	// EndsWithPods is that of the last snapshot. Such a job exists only as long as its pods, whatever its kind.
	EndsWithPods bool `json:"ends_with_pods,omitempty"`
	// MayReturn is set if the key can come back long after it is Gone.
	MayReturn bool `json:"may_return,omitempty"`
	// Numbered is set if the key is a number that is given to another job in time.
	Numbered bool `json:"numbered,omitempty"`
	// Leader is that of the last snapshot.
	Leader string `json:"leader,omitempty"`
	// Blocked has the reasons that were reported for the coming or open run.
	Blocked []record.BlockReason `json:"blocked,omitempty"`
	// Gone is when the workload and its pods ceased to exist.
	Gone time.Time `json:"gone,omitzero"`
	// PodsMayExist is set if the job may be gone only by a change of settings, so that its pods can come back.
	PodsMayExist bool `json:"-"`

	// hasSnapshot is set once the job has had a snapshot since the last restart.
	hasSnapshot bool
	observed    observed
}

// Run lasts from a first running pod to a finish.
type Run struct {
	ID    string    `json:"id"`
	Start time.Time `json:"start"`
	// StartFixed is set if pods from before a release are in the run, and must not move its start.
	StartFixed bool `json:"start_fixed,omitempty"`
	// WorkloadStart is the workload's own start time for this run, once it is known.
	WorkloadStart time.Time `json:"activated,omitzero"`
	// Live and Ended have the UIDs, sorted, of its pods in the last snapshot, with those that it left out as settled.
	Live  []string `json:"live,omitempty"`
	Ended []string `json:"ended,omitempty"`
	// Terminating has those of Live that were being deleted.
	Terminating []string `json:"terminating,omitempty"`
	// LastEnd is the latest end of a pod; LastRemoved says that this pod was deleted rather than ending by itself.
	LastEnd     time.Time `json:"last_end,omitzero"`
	LastRemoved bool      `json:"last_removed,omitempty"`
	PodFailed   bool      `json:"pod_failed,omitempty"`
	// Reported is the allocation in the last record. It is empty until the start has been sent.
	Reported     Allocation      `json:"reported,omitzero"`
	EverHeld     Allocation      `json:"ever"`
	EverHeldNICs []record.PodNIC `json:"ever_nics,omitempty"`
	// NICsTruncated is set once EverHeldNICs has had no room for a NIC.
	NICsTruncated  bool `json:"nics_truncated,omitempty"`
	Overflowed     bool `json:"overflowed,omitempty"`
	UnresolvedNICs int  `json:"unresolved_nics,omitempty"`
	HostNetwork    bool `json:"host_network,omitempty"`
	// EarlyOutcome is that of the last snapshot. It is stored, as the workload may be deleted while the collector is down.
	EarlyOutcome record.State `json:"early_outcome,omitempty"`
	Suspension   Suspension   `json:"suspension,omitzero"`
	LetGo        LetGo        `json:"let_go,omitzero"`
}

func (r *Run) started() bool { return r != nil && !r.Reported.empty() }

func (r *Run) has(pod *record.Pod) bool {
	return contains(r.Live, pod.UID) || contains(r.Ended, pod.UID)
}

// Stop is the workload's status when it last had an outcome or was suspended.
// Pods that run before the workload has been active again are the old run's clean-up, and open no run.
type Stop struct {
	Suspended     bool      `json:"suspended,omitempty"`
	End           time.Time `json:"end,omitzero"`
	WorkloadStart time.Time `json:"activated,omitzero"`
	// ActiveSince is set once the workload is known to have been active again.
	ActiveSince bool `json:"over,omitempty"`
}

// resumed reports whether the status shows that the workload is, or has been, active since.
func (s Stop) resumed(status record.Status) bool {
	return s.ActiveSince || status.Active() || s.Suspended && !status.Suspended ||
		!s.WorkloadStart.IsZero() && status.StartTime.After(s.WorkloadStart)
}

// endMoved is true after a whole unseen run, but also when a final condition follows an early one.
func (s Stop) endMoved(status record.Status) bool { return !s.End.IsZero() && status.End.After(s.End) }

// Result is what one step gives. Its events still need a time and a resource.
type Result struct {
	State  State
	Events []record.Event
	// Members has the later of two last, if a pod is in both.
	Members []Membership
	// Overflowed is set by the step in which a run first holds more than its finish has room for.
	Overflowed bool
}

// Stage is where a job stands, for counting.
type Stage string

// The stages of a job.
const (
	StageWaiting  Stage = "waiting"
	StageRunning  Stage = "running"
	StageFinished Stage = "finished"
)

// Stage tells whether the job waits for its start, has started, or is over.
func (s *State) Stage() Stage {
	switch {
	case s.Run.started():
		return StageRunning
	case s.Run != nil || s.observed.active:
		return StageWaiting
	}
	return StageFinished
}

// RunID gives the id of the open run, else that of the last, else "".
func (s *State) RunID() string {
	if s.Run != nil {
		return s.Run.ID
	}
	return record.RunID(s.BaseID, s.Runs)
}

// ComingID gives the id of the open run, or of the one that an active job would open.
func (s *State) ComingID() string {
	if s.Run != nil {
		return s.Run.ID
	}
	return s.observed.nextID
}

// Holds reports whether the last snapshot has the NIC.
func (s *State) Holds(addr mac.Addr) bool {
	_, found := slices.BinarySearchFunc(s.observed.held.MACs, addr, mac.Compare)
	return found
}

// HasSnapshot reports whether the job has had a snapshot since the last restart.
func (s *State) HasSnapshot() bool { return s.hasSnapshot }

// HasOnlyPods reports whether the job is known only by its pods: a group, a bare pod, or an owner that is unreadable or has orphaned them.
func (s *State) HasOnlyPods() bool { return s.EndsWithPods || s.Workload.UID == "" }

// NeedsSaving reports whether a restart would need the state.
func (s *State) NeedsSaving() bool { return s.Runs > 0 || len(s.Blocked) > 0 }

// PodsSince gives the UIDs of the pods that have left its runs since it was as before, and of those that have joined them.
// A pod that has moved within them is in both. Either state may be nil.
func (s *State) PodsSince(before *State) (left, joined []string) {
	was, is := before.podLists(), s.podLists()
	for i := range was {
		gone, added := difference(was[i], is[i], strings.Compare)
		left, joined = append(left, gone...), append(joined, added...)
	}
	return left, joined
}

func (s *State) podLists() (lists [3][]string) {
	if s != nil {
		if lists[0] = s.EarlierPods; s.Run != nil {
			lists[1], lists[2] = s.Run.Live, s.Run.Ended
		}
	}
	return lists
}

// Has reports whether the pod belongs to one of its runs.
func (s *State) Has(pod *record.Pod) bool {
	return contains(s.EarlierPods, pod.UID) || s.Run != nil && s.Run.has(pod)
}
