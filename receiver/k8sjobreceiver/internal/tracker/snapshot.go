package tracker

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func (t *Tracker) snapshot(j *job) *record.JobSnapshot {
	snapshot := &record.JobSnapshot{Key: j.key, GroupBy: t.settings.GroupBy, Pods: make([]record.Pod, len(j.pods))}
	snapshot.Workload, snapshot.Status = j.describe()
	for i, p := range j.pods {
		snapshot.Pods[i] = p.snapshot()
		if !t.settings.NICDetails {
			snapshot.Pods[i].NICs = nil
		}
	}
	return snapshot
}

func (p *pod) snapshot() record.Pod {
	attachments, rare := p.attachments(), p.Details()
	snapshot := record.Pod{
		UID:            p.UID,
		Name:           p.Name,
		Node:           p.Node,
		Phase:          p.Phase,
		Start:          p.Start.Time(),
		End:            p.End.Time(),
		MACs:           attachments.MACs,
		NICs:           attachments.Details,
		UnresolvedNICs: attachments.Unresolved,
		HostNetwork:    p.HostNetwork && p.Accelerator,
		Helper:         p.HelperOf&p.helpers != 0 && !p.Accelerator && !attachments.Any(),
		Terminating:    p.DeleteBy != 0,
		Gone:           p.gone,
	}
	// A pod that was deleted while it was stuck is no obstacle any more.
	if p.Phase != record.PodRemoved {
		snapshot.Problem = rare.Problem
	}
	if p.job.root == nil {
		snapshot.Created, snapshot.Leader = rare.Group.Created.Time(), rare.Group.Leader
	}
	return snapshot
}

func (j *job) describe() (record.Workload, record.Status) {
	if j.root == nil {
		return j.describeGroup()
	}
	description, status := j.root.description, j.root.status
	status.ExpectedPods = j.expectedPods(j.root, len(j.parts))
	for i := 0; i < len(j.pods) && description.Queue == ""; i++ {
		description.Queue = j.pods[i].Queue
	}
	return description, status
}

// expectedPods is the workload's own count, or else the sum over its active parts. It is 0 if unknown.
func (j *job) expectedPods(w *workload, depth int) int {
	if w.kind.Sized() || depth == 0 {
		return w.status.ExpectedPods
	}
	total := 0
	for _, part := range j.parts {
		if part.owner.UID == w.description.UID && part.status.Active() {
			count := j.expectedPods(part, depth-1)
			if count == 0 {
				return 0
			}
			total += count
		}
	}
	return total
}

// describeGroup goes by the newest pod, since older ones may be left from an earlier use of the name.
func (j *job) describeGroup() (record.Workload, record.Status) {
	newest := slices.MaxFunc(j.pods, compareAge)
	group := newest.Rare.Group
	description := record.Workload{
		Name:      cmp.Or(group.Traits.Name, group.Name),
		Namespace: newest.Namespace,
		Kind:      group.Kind,
		Queue:     newest.Queue,
		Labels:    group.Traits.Labels,
	}
	status := record.Status{ExpectedPods: group.Size, Ignored: group.Traits.Ignored, Deleted: true}
	for _, p := range j.pods {
		status.Deleted = status.Deleted && p.gone
		if own := p.Rare.Group.Traits; !p.Phase.Ended() {
			status.Ignored = status.Ignored || own.Ignored
			description.Name = cmp.Or(own.Name, description.Name)
		}
	}
	return description, status
}
