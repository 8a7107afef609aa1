package noderules

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Explain says what was last reported of the node, with the record at lastRecord, and what it waits for.
func (r Rules) Explain(s *State, lastRecord time.Time) []fabricapi.Step {
	if len(s.Interfaces) == 0 {
		return []fabricapi.Step{{State: fabricapi.Reported, Since: s.Removed, Detail: "It has been removed"}}
	}
	steps := []fabricapi.Step{{State: fabricapi.Reported, Since: lastRecord, Detail: "Its inventory has " + fabricapi.Count(len(s.Interfaces), "NIC")}}
	switch {
	case !s.observed:
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: "no_snapshot", Fix: fabricapi.FixByCheck,
			Detail: "Its receiver has said nothing of it since the collector started, so that inventory stands",
		})
	case !s.StateGone.IsZero():
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Waiting, Reason: "node_grace_period", Since: s.StateGone, Until: r.Due(s),
			Detail: "Its state object is gone. It is removed after `node_grace_period`, or once its Node is gone too",
		})
	}
	return steps
}

// Observed reports whether a state object that still exists has confirmed the inventory since the last restart.
func (s *State) Observed() bool { return s.observed && s.StateGone.IsZero() && len(s.Interfaces) > 0 }
