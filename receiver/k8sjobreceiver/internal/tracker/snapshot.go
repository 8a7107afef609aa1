package tracker

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
)

// OpenJob is a job as the gauges need it.
type OpenJob struct {
	*record.JobSnapshot
	// Held has, for each of the pods, what a history is told that it holds.
	Held []record.PackedNICs
}

// OpenJobs gives each job that has not ended, or that still has a pod that has not.
// While a watch is down, it gives what was last known.
func (t *Tracker) OpenJobs() (open []OpenJob) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		// Collect expires pods too, but a slow logs pipeline can hold it up.
		t.expirePods(j, time.Now())
		if !j.hasLivePods() && (j.root == nil || j.root.status().Outcome != "" || j.root.deleted) {
			continue
		}
		if workload, status := j.describe(); !status.Ignored {
			pods := j.allPods()
			job := OpenJob{t.snapshot(j, workload, status, pods, false), make([]record.PackedNICs, len(pods))}
			for i, p := range pods {
				job.Held[i] = t.nicsOf(p).NICs
			}
			open = append(open, job)
		}
	}
	return open
}

func (t *Tracker) snapshotToSend(j *job, workload record.Workload, status record.Status) *record.JobSnapshot {
	pods := j.podsToSend(&status)
	return t.snapshot(j, workload, status, pods, t.settings.NICDetails)
}

// snapshot shares its maps and NICs with the tracker, which never changes them in place.
func (t *Tracker) snapshot(j *job, workload record.Workload, status record.Status, pods []*pod, nicDetails bool) *record.JobSnapshot {
	snapshot := &record.JobSnapshot{Key: j.key, GroupBy: t.settings.GroupBy, Workload: workload, Status: status, Pods: make([]record.Pod, len(pods))}
	var parts []string
	for i, p := range pods {
		if len(j.parts) > 0 && (i == 0 || p.Owner != pods[i-1].Owner) {
			parts = t.partsAbove(p.Owner, j)
		}
		snapshot.Pods[i] = t.podSnapshot(p, nicDetails)
		snapshot.Pods[i].Parts = parts
	}
	return snapshot
}

func (t *Tracker) podSnapshot(p *pod, nicDetails bool) record.Pod {
	attachments, extra := p.attachments(t.scopeOf(p.Namespace).claims == kube.Synced), p.Extras()
	snapshot := record.Pod{
		UID:             p.UID,
		Name:            p.Name,
		Node:            p.Node,
		Phase:           p.Phase,
		Start:           p.Start.Time(),
		End:             p.End.Time(),
		MACs:            attachments.MACs,
		SharedMACs:      t.networks.SharedMACs(p.Multus.NICs),
		UnresolvedNICs:  int(attachments.Unresolved),
		NonEthernetNICs: int(attachments.NonEthernet),
		Created:         p.Created.Time(),
		Leader:          p.job != nil && p.job.isGroup() && extra.Group.Leader,
		Overlaps:        p.overlaps,
		HostNetwork:     p.HostNetwork && p.Accelerator,
		Helper:          p.job != nil && p.isHelper(attachments),
		Terminating:     p.DeletionTime != 0,
		Gone:            p.gone,
	}
	if nicDetails {
		snapshot.NICs = p.attachments(false).Details()
	}
	// A pod that was deleted while it was stuck no longer blocks the job.
	if p.Phase != record.PodRemoved {
		snapshot.Problem = extra.Problem
	}
	return snapshot
}

// isHelper is also true of a pod that joined its owner's job for a network which turned out to make no interface.
func (p *pod) isHelper(attachments nics.Attachments) bool {
	return (p.HelperOf&p.helpers != 0 || p.job.root == nil && !p.job.isGroup()) && !p.Accelerator && p.RDMADevices == 0 && !attachments.Any()
}

func (j *job) describe() (record.Workload, record.Status) {
	if j.root == nil {
		return j.describeByPods()
	}
	description, status := j.root.describe(), j.root.status()
	status.Noticed = valueOf(j.root.progress).noticed
	if j.scope.kinds[j.root.kind] == kube.Forbidden && !status.Deleted {
		// The last status may no longer be true, so the job goes by what its pods hold.
		status = record.Status{Ignored: status.Ignored}
	}
	if status.Active() && slices.ContainsFunc(j.parts, (*Workload).failed) {
		// A JobSet does not act on a Job that is stuck between FailureTarget and Failed.
		status.EarlyOutcome = cmp.Or(status.EarlyOutcome, record.Failed)
	}
	status.ExpectedPods = j.expectedPods(j.root, len(j.parts))
	status.PodsHidden = j.podsHidden()
	if (status.Deleting || status.Deleted) && (j.root.orphaning || j.lostOwner) {
		status.EndsWithPods, status.ExpectedPods, status.Deleting, status.Deleted = true, 0, false, status.Deleted && j.podsGone()
	}
	for i := 0; i < len(j.pods) && description.Queue == ""; i++ {
		description.Queue = j.pods[i].Queue
	}
	return description, status
}

// expectedPods is the workload's own count, or else the sum over its active parts. It is 0 if unknown.
func (j *job) expectedPods(w *Workload, depth int) int {
	if w.kind.HasExpectedPods() || depth == 0 {
		return int(w.expectedPods)
	}
	total := 0
	for _, part := range j.parts {
		if part.owner.UID == w.uid && part.status().Active() {
			count := j.expectedPods(part, depth-1)
			if count == 0 {
				return 0
			}
			total += count
		}
	}
	return total
}

func (j *job) podsHidden() bool {
	return j.root != nil && slices.ContainsFunc(j.root.kind.Descendants, func(kind *kinds.Kind) bool { return j.scope.hidesPods[kind] })
}

func (j *job) podsGone() bool {
	return len(j.settled) == 0 && !slices.ContainsFunc(j.pods, func(p *pod) bool { return !p.gone })
}

// describeByPods goes by the newest pod, since older ones may be left from an earlier use of a group's name.
func (j *job) describeByPods() (record.Workload, record.Status) {
	status := record.Status{EndsWithPods: !j.isGroup() && !j.ownerDeleted, Outcome: j.leader.outcome()}
	if j.leader != nil {
		status.Leader = j.leader.uid
	}
	status.MayReturn = status.EndsWithPods && j.workload.Kind != record.Kind{Name: "Pod"}
	status.Deleted = j.ownerDeleted || (j.podsGone() && !j.leader.runs())
	if len(j.pods) == 0 {
		return j.workload, status
	}
	newest := slices.MaxFunc(j.pods, func(a, b *pod) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.UID, b.UID)) })
	description, extra := j.workload, newest.Extras()
	description.Name, description.Queue, description.Labels = cmp.Or(extra.Meta.Name, description.Name), newest.Queue, extra.Meta.Labels
	status.Ignored = extra.Meta.Ignored
	if j.isGroup() {
		status.ExpectedPods = extra.Group.Size
	} else if j.key == newest.UID {
		status.ExpectedPods = 1
		// The pod may be deleted while the collector is down.
		status.EarlyOutcome = map[record.Phase]record.State{record.PodSucceeded: record.Completed, record.PodFailed: record.Failed}[newest.PhaseOnceDeleted()]
	}
	for _, p := range j.pods {
		if p.Extra != nil && !p.Phase.Ended() {
			status.Ignored = status.Ignored || p.Extra.Meta.Ignored
			description.Name = cmp.Or(p.Extra.Meta.Name, description.Name)
		}
	}
	return description, status
}
