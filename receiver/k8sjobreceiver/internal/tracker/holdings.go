package tracker

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/pump"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Holding is what one job holds now. Its maps and NICs are shared with the tracker, which never changes them in place.
type Holding struct {
	// Key is that of the job's snapshots.
	Key      string
	Workload record.Workload
	// These count the pods that exist, by phase.
	Pending, Running, Succeeded, Failed int
	// Pods are those that hold their node.
	Pods []HeldPod
}

// HeldPod is a pod that holds its node and NICs.
type HeldPod struct {
	UID, Name, Node string
	HostNetwork     bool
	// NICs is empty unless the pods' reader is asked for details.
	NICs []record.Interface
}

// Holdings gives the jobs that have not ended, or that still have a pod that has not. While a watch is down, it gives what was last known.
func (t *Tracker) Holdings() []Holding {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	var holdings []Holding
	for _, j := range t.jobs {
		if j.root == nil && len(j.pods) == 0 {
			continue
		}
		holding := Holding{Key: j.key}
		for _, p := range j.pods {
			holding.add(p, now)
		}
		// Clusters keep finished jobs by the thousand.
		if holding.Pending+holding.Running == 0 && (j.root == nil || j.root.status.Outcome != "" || j.root.status.Deleted) {
			continue
		}
		var status record.Status
		if holding.Workload, status = j.describe(); !status.Ignored {
			holdings = append(holdings, holding)
		}
	}
	return holdings
}

func (h *Holding) add(p *pod, now time.Time) {
	// The pump expires pods too, but it may be held up by the logs pipeline.
	if p.gone || p.Overdue(now) {
		return
	}
	switch p.Phase {
	case record.PodPending:
		h.Pending++
	case record.PodSucceeded:
		h.Succeeded++
	case record.PodFailed:
		h.Failed++
	case record.PodRunning:
		h.Running++
		if held := p.snapshot(); !held.Helper && held.Node != "" {
			h.Pods = append(h.Pods, HeldPod{UID: held.UID, Name: held.Name, Node: held.Node, HostNetwork: held.HostNetwork, NICs: held.NICs})
		}
	}
}

// Silent is the pump's source where only Holdings is read. It writes no record,
// but lets go of departed pods and jobs as if their snapshots had been accepted.
func (t *Tracker) Silent() pump.Source[Task] { return silent{t} }

type silent struct{ *Tracker }

func (s silent) Collect(task Task, _ *record.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := time.Now(); {
	case task.job != nil:
		s.expirePods(task.job, now)
		if task.job.sending = (sending{}); task.job.dirty() {
			s.beginSending(task.job)
		}
	case task.chores:
		s.doChores(now)
	}
}
