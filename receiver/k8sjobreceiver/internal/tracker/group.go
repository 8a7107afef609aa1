package tracker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// leaderTimeout is how long a group without pods waits for a leader that was never seen, and may not exist.
const leaderTimeout = time.Hour

// leader is the pod that owns a group's pods, as a Spark driver does. In client mode it has no label, and is no member.
type leader struct {
	uid string
	// phase is empty until it has been seen. A pod of no job is not kept, so that may take until its next change.
	phase record.Phase
	// deadline is set once the group has no pods left.
	deadline time.Time
}

func (l *leader) runs() bool { return l != nil && (l.phase == "" || !l.phase.Ended()) }

func (l *leader) outcome() record.State {
	if l == nil || l.runs() {
		return ""
	}
	return outcomeOf(l.phase)
}

func outcomeOf(ended record.Phase) record.State {
	return cmp.Or(map[record.Phase]record.State{record.PodSucceeded: record.Completed, record.PodFailed: record.Failed}[ended], record.Cancelled)
}

// possibleLeaders gives the states of the pods that may have led a group whose pods are gone. The pods that a workload's pod owns
// are that workload's, and form no group. A pod that runs in a group is left out too, as it keeps that group in the marker.
func (t *Tracker) possibleLeaders(s *watchScope, departed []*pod) map[string]record.State {
	states := map[string]record.State{}
	for _, p := range slices.AppendSeq(departed, maps.Values(t.pods)) {
		switch {
		case !p.MayLead || t.scopeOf(p.Namespace) != s || p.job != nil && p.job.root != nil:
		case p.Phase.Ended():
			states[p.UID] = outcomeOf(p.Phase)
		case !p.InGroup():
			states[p.UID] = record.Running
		}
	}
	return states
}

// forgetIfOnlyLeader drops an ended pod that was kept only as it may lead a group, once any such group has its result.
// Controllers such as Tekton leave thousands of those.
func (t *Tracker) forgetIfOnlyLeader(p *pod) {
	onlyLeads := p.job == nil && p.Extras().UnknownOwner != nil && !p.Owner.IsPod && !p.InGroup() && !p.WantsFabric()
	if s := t.scopeOf(p.Namespace); onlyLeads && p.Phase.Ended() && s.ready && s.pods == kube.Synced {
		delete(t.pods, p.UID)
	}
}

func groupKey(p *pod) string {
	return p.Extra.Group.Kind + "/" + p.Namespace + "/" + p.Extra.Group.Name
}

func describeGroup(p *pod) record.Workload {
	return record.Workload{Name: p.Extra.Group.Name, Namespace: p.Namespace, Kind: record.Kind{Name: p.Extra.Group.Kind}}
}

func (j *job) isGroup() bool { return j.root == nil && j.workload.UID == "" }

// joinGroup is called before the pod is added to its job.
func (t *Tracker) joinGroup(p *pod) {
	j := p.job
	// A list is in no order, so it cannot show which pods ran side by side.
	p.overlaps = p.fromEvent && slices.ContainsFunc(j.pods, func(other *pod) bool { return !other.Phase.Ended() })
	switch {
	case !p.Extra.Group.OwnerLeads:
	case !p.Owner.IsPod:
		if j.leader != nil && j.leader.uid != p.UID && !j.leader.runs() {
			t.dropLeader(j) // The name is used again.
		}
	case j.leader == nil || j.leader.uid != p.Owner.UID:
		t.dropLeader(j)
		if other := t.leaders[p.Owner.UID]; other != nil {
			// A driver that starts a second session has ended the first, whose pods then give its outcome.
			t.dropLeader(other)
			t.jobChanged(other)
		}
		j.leader, t.leaders[p.Owner.UID] = &leader{uid: p.Owner.UID}, j
		if owner := t.pods[p.Owner.UID]; owner != nil {
			j.leader.phase = owner.Phase
		}
	default:
		j.leader.deadline = time.Time{}
	}
}

// leaderChanged is called for every pod that changes.
func (t *Tracker) leaderChanged(p *pod) {
	if j := t.leaders[p.UID]; j != nil && j.leader.phase != p.Phase {
		j.leader.phase = p.Phase
		t.jobChanged(j)
	}
	// Only the processor knows whether the pod led a group before the start, so a marker has to tell its end.
	if s := t.scopeOf(p.Namespace); p.Phase.Ended() && s.earlierLeaders[p.UID] == record.Running {
		s.earlierLeaders[p.UID], s.markerOutdated = outcomeOf(p.Phase), true
		t.checkTimeoutsAfter(time.Second)
	}
}

// awaitsLeader reports whether a job without pods must be kept, and gives up on a leader that is never seen.
func (t *Tracker) awaitsLeader(j *job, now time.Time) bool {
	if !j.leader.runs() {
		return false
	}
	if j.leader.deadline.IsZero() {
		j.leader.deadline = now.Add(leaderTimeout)
	}
	if j.leader.phase != "" {
		return true
	}
	if now.Before(j.leader.deadline) {
		t.settings.Schedule(Key{job: j}, j.leader.deadline.Sub(now))
	} else {
		j.leader.phase = record.PodRemoved
		t.jobChanged(j)
	}
	return true
}

func (t *Tracker) dropLeader(j *job) {
	if j.leader != nil {
		delete(t.leaders, j.leader.uid)
		j.leader = nil
	}
}
