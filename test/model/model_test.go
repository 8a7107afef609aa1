package model

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
)

// model says what CloudVision must hold once all faults have stopped and all timers have run out.
type model struct {
	// byNode is set if jobs are sent with node names, not MACs.
	byNode  bool
	jobs    map[string]*jobModel
	nodes   map[string]*nodeModel
	reached cases
}

// observe takes an observation that the processor accepted.
func (m *model) observe(o record.Observation) {
	switch {
	case o.Job != nil:
		if m.jobs[o.Job.Key] == nil {
			m.jobs[o.Job.Key] = &jobModel{workload: o.Job.Workload, leftover: map[string]bool{}, reached: m.reached}
		}
		m.jobs[o.Job.Key].observe(o.Job)
	case o.Node != nil:
		if m.nodes[o.Node.Name] == nil {
			m.nodes[o.Node.Name] = &nodeModel{inventories: [][]record.Interface{nil}, reached: m.reached}
		}
		m.nodes[o.Node.Name].observe(o.Node)
	case o.Marker != nil:
		m.mark(o.Marker)
	}
}

func (m *model) mark(marker *record.Marker) {
	if marker.Subject == record.SubjectJobs {
		for key, job := range m.jobs {
			switch {
			case slices.Contains(marker.Keys, key):
			case slices.Contains(marker.Scope.Kinds, job.workload.Kind):
				job.vanish()
			case job.open != nil:
				m.reached.note(openJobNotListed)
			}
		}
		return
	}
	for name, node := range m.nodes {
		if listed := slices.Contains(marker.Keys, name); marker.Subject == record.SubjectNodes {
			node.listNode(listed)
		} else if !listed {
			node.loseState()
		}
	}
}

func (m *model) list(a allocation) []string {
	if m.byNode {
		return a.nodes
	}
	return a.macs
}

func (m *model) checkJobs(held map[string]cvsim.Job) error {
	for _, key := range slices.Sorted(maps.Keys(m.jobs)) {
		for _, r := range m.jobs[key].runs {
			job, found := held[r.id]
			delete(held, r.id)
			if err := m.checkRun(m.jobs[key].workload, r, job, found); err != nil {
				return err
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(held)) {
		return broke("no job is made up", "CloudVision holds %+v", held[id])
	}
	return nil
}

func (m *model) checkRun(workload record.Workload, r *run, got cvsim.Job, found bool) error {
	want, gotList := m.list(r.ever), slices.Concat(got.Interfaces, got.Nodes)
	if r.state == record.Running {
		want = m.list(r.held)
	}
	if len(want) == 0 {
		// An empty allocation is not sent. Whether an earlier one lasted long enough is the timers' affair.
		if !found {
			return nil
		}
		if slices.ContainsFunc(r.past, func(a allocation) bool { return slices.Equal(m.list(a), gotList) }) {
			want = gotList
		}
	}
	state := map[record.State]string{
		record.Running: cvsim.StateRunning, record.Completed: cvsim.StateCompleted,
		record.Failed: cvsim.StateFailed, record.Cancelled: cvsim.StateCancelled,
	}[r.state]
	switch {
	case !found:
		return broke("no run is lost", "%s is missing, and should be %s", r.id, r.state)
	case got.State != state:
		return broke("a run has its true state", "%s is %s, and should be %s", r.id, got.State, state)
	case got.Name != workload.Name || got.Location != location:
		return broke("a run has its name and location", "%s is %q in %q", r.id, got.Name, got.Location)
	case !got.Start.Equal(r.start):
		return broke("a run starts with its first pod", "%s starts at %s, not %s", r.id, clock(got.Start), clock(r.start))
	case !got.End.Truncate(time.Second).Equal(r.end.Truncate(time.Second)):
		return broke("a run has its true end", "%s ends at %s, not %s", r.id, clock(got.End), clock(r.end))
	case r.state == record.Running && !slices.Equal(gotList, want):
		return broke("an open run lists what it holds", "%s has %v, not %v", r.id, gotList, want)
	case !slices.Equal(gotList, want):
		return broke("a finish lists all that was ever held", "%s has %v, not %v", r.id, gotList, want)
	}
	if r.state == record.Running {
		m.reached.note(openRunChecked)
	} else if len(want) > len(m.list(r.held)) {
		m.reached.note(finishWithLostNICs)
	}
	return nil
}

func (m *model) checkNodes(held map[string]cvsim.Node) error {
	for _, name := range slices.Sorted(maps.Keys(m.nodes)) {
		node := m.nodes[name]
		if !node.stateGone.IsZero() {
			node.remove()
		}
		var got []string
		for _, nic := range held[name].Interfaces {
			got = union(got, fmt.Sprintf("%s %s %s", nic.Name, nic.MAC, nic.IPs))
		}
		delete(held, name)
		matches := func(inventory []record.Interface) bool {
			var want []string
			for _, nic := range inventory {
				want = union(want, fmt.Sprintf("%s %s %s", nic.Name, nic.MAC, nic.IPs))
			}
			return slices.Equal(got, want)
		}
		if !slices.ContainsFunc(node.inventories, matches) {
			return broke("a node has its last inventory", "%s has %v, not one of %v", name, got, node.inventories)
		}
	}
	if len(held) > 0 {
		return broke("no node is made up", "CloudVision holds %v", held)
	}
	return nil
}

// breach is a rule that a history broke.
type breach struct{ rule, detail string }

func (b *breach) Error() string { return b.rule + ": " + b.detail }

func broke(rule, format string, args ...any) error {
	return &breach{rule, fmt.Sprintf(format, args...)}
}

func clock(at time.Time) string { return at.UTC().Format("15:04:05.999999999") }
