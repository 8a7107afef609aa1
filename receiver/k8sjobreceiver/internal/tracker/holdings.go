package tracker

import (
	"time"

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
		// Collect expires pods too, but a slow logs pipeline can hold it up.
		t.expirePods(j, now)
		holding := Holding{Key: j.key}
		for _, p := range j.pods {
			holding.add(p)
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

func (h *Holding) add(p *pod) {
	if p.gone {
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
		if held := p.snapshot(); held.Holds() {
			h.Pods = append(h.Pods, HeldPod{UID: held.UID, Name: held.Name, Node: held.Node, HostNetwork: held.HostNetwork, NICs: held.NICs})
		}
	}
}
