package jobrules

import (
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// maxRecentBytes is how much of a job's past is written again with each change.
	maxRecentBytes = 48 << 10
	// minPastItems leaves out the short lists, from which pods are often removed.
	minPastItems = 256
)

// Past has most of the items of a state's long lists, which grow with all that the job ever had.
// It is stored apart and seldom written, so that one more pod does not write them all again.
type Past struct {
	EarlierPods []string `json:"earlier,omitempty"`
	Run         pastRun  `json:"run,omitzero"`
	LastRun     pastRun  `json:"last_run,omitzero"`
}

type pastRun struct {
	Ended []string `json:"ended,omitempty"`
	Allocation
	NICs []record.PodNIC `json:"nics,omitempty"`
}

// Split gives the state without the items of a past, and that past: the given one if it still serves, a new one, or nil.
func (s State) Split(past *Past) (State, *Past) {
	if past != nil {
		if recent, m := s.apply(subtract, past); !m.lacksItems && m.bytes <= maxRecentBytes {
			return recent, past
		}
	}
	if _, m := s.apply(subtract, &Past{}); m.bytes <= maxRecentBytes {
		return s, nil
	}
	past = &Past{}
	recent, _ := s.apply(moveOut, past)
	return recent, past
}

// Join undoes Split.
func (s State) Join(past *Past) State {
	whole, _ := s.apply(add, past)
	return whole
}

// listOperation is done to each long list of a state, with its counterpart in a past.
type listOperation int

const (
	subtract listOperation = iota
	moveOut
	add
)

// listMeasure sums up the lists that an operation has left.
type listMeasure struct {
	bytes int
	// lacksItems is set if the past has items that the state no longer has.
	lacksItems bool
}

func (s State) apply(operation listOperation, past *Past) (State, listMeasure) {
	// These are about what an item takes in JSON.
	const uidBytes, nodeBytes, macBytes, nicBytes = 40, 24, 8, 180
	var m listMeasure
	applyToRun := func(run Run, past *pastRun) Run {
		applyToList(operation, &run.Ended, &past.Ended, strings.Compare, uidBytes, &m)
		applyToList(operation, &run.EverHeld.Nodes, &past.Nodes, strings.Compare, nodeBytes, &m)
		applyToList(operation, &run.EverHeld.MACs, &past.MACs, mac.Compare, macBytes, &m)
		applyToList(operation, &run.EverHeldNICs, &past.NICs, compareNICs, nicBytes, &m)
		return run
	}
	applyToList(operation, &s.EarlierPods, &past.EarlierPods, strings.Compare, uidBytes, &m)
	if s.Run != nil {
		s.Run = new(applyToRun(*s.Run, &past.Run))
	} else {
		applyToRun(Run{}, &past.Run)
	}
	if s.LastRun != nil {
		s.LastRun = new(*s.LastRun)
		s.LastRun.Run = applyToRun(s.LastRun.Run, &past.LastRun)
	} else {
		applyToRun(Run{}, &past.LastRun)
	}
	return s, m
}

func applyToList[S ~[]T, T any](operation listOperation, list, past *S, compare func(a, b T) int, itemBytes int, m *listMeasure) {
	switch {
	case operation == add:
		*list = merge(*past, *list, compare)
	case operation == moveOut && len(*list) >= minPastItems:
		*list, *past = nil, *list
	case operation == subtract && len(*past) > 0:
		var removed S
		*list, removed = difference(*list, *past, compare)
		m.lacksItems = m.lacksItems || len(removed) > 0
	}
	if len(*list) >= minPastItems {
		m.bytes += len(*list) * itemBytes
	}
}
