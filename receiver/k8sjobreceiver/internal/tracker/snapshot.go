package tracker

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// OpenJobs gives, for the gauges, a snapshot of each job that has not ended, or that still has a pod that has not.
// While a watch is down, it gives what was last known.
func (t *Tracker) OpenJobs() []*record.JobSnapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	var snapshots []*record.JobSnapshot
	for _, j := range t.jobs {
		// Collect expires pods too, but a slow logs pipeline can hold it up.
		t.expirePods(j, time.Now())
		podsEnded := !slices.ContainsFunc(j.pods, func(p *pod) bool { return !p.Phase.Ended() })
		if podsEnded && (j.root == nil || j.root.status.Outcome != "" || j.root.status.Deleted) {
			continue
		}
		if snapshot := t.snapshot(j, true); !snapshot.Status.Ignored {
			snapshots = append(snapshots, snapshot)
		}
	}
	return snapshots
}

// snapshot shares its maps and NICs with the tracker, which never changes them in place.
func (t *Tracker) snapshot(j *job, nicDetails bool) *record.JobSnapshot {
	workload, status := j.describe()
	return t.snapshotAs(j, workload, status, nicDetails)
}

func (t *Tracker) snapshotAs(j *job, workload record.Workload, status record.Status, nicDetails bool) *record.JobSnapshot {
	snapshot := &record.JobSnapshot{Key: j.key, GroupBy: t.settings.GroupBy, Workload: workload, Status: status, Pods: make([]record.Pod, len(j.pods))}
	for i, p := range j.pods {
		if snapshot.Pods[i] = p.snapshot(); !nicDetails {
			snapshot.Pods[i].NICs = nil
		}
	}
	return snapshot
}

func (p *pod) snapshot() record.Pod {
	attachments, extra := p.attachments(), p.Extras()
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
		Terminating:    p.DeletionTime != 0,
		Gone:           p.gone,
	}
	// A pod that was deleted while it was stuck no longer blocks the job.
	if p.Phase != record.PodRemoved {
		snapshot.Problem = extra.Problem
	}
	if p.job.root == nil {
		snapshot.Created, snapshot.Leader = extra.Group.Created.Time(), extra.Group.Leader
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
	if w.kind.HasExpectedPods() || depth == 0 {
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
	group := newest.Extra.Group
	description := record.Workload{
		Name:      cmp.Or(group.Meta.Name, group.Name),
		Namespace: newest.Namespace,
		Kind:      group.Kind,
		Queue:     newest.Queue,
		Labels:    group.Meta.Labels,
	}
	status := record.Status{ExpectedPods: group.Size, Ignored: group.Meta.Ignored, Deleted: true}
	for _, p := range j.pods {
		status.Deleted = status.Deleted && p.gone
		if own := p.Extra.Group.Meta; !p.Phase.Ended() {
			status.Ignored = status.Ignored || own.Ignored
			description.Name = cmp.Or(own.Name, description.Name)
		}
	}
	return description, status
}

func compareAge(a, b *pod) int {
	return cmp.Or(cmp.Compare(a.Extra.Group.Created, b.Extra.Group.Created), cmp.Compare(a.UID, b.UID))
}
