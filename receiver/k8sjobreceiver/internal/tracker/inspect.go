package tracker

import (
	"cmp"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// Inspection is how a job or a pod stands. It is zero for one that is not kept.
type Inspection struct {
	// Job is nil unless it is a job, or a pod of one.
	Job *JobStatus
	// NoJob says why there is none, once for each pod, or else for the workload.
	NoJob []NoJob
	// Pods has the job's pods, or the one pod.
	Pods []PodStatus
}

// JobStatus is how a job stands.
type JobStatus struct {
	record.Status
	Key      Key
	Workload record.Workload
	// AwaitedWatch names a watch that holds its changes back.
	AwaitedWatch string
}

// PodStatus is how a pod stands.
type PodStatus struct {
	Namespace, Name, Node string
	Phase                 record.Phase
	Problem               record.Problem
	// Active is set until it has ended or its run has let it go. Terminating lasts until its node says that it has stopped.
	Active, Terminating bool
	SandboxMade         bool
	// Deadline is the end of its grace period.
	Created, Deadline time.Time

	// These are set for a pod of a job. Leftover is set if it outlives the job.
	Helper, Leftover     bool
	NICs, UnresolvedNICs int
}

// NoJob says why a pod or a workload is in no job.
type NoJob struct {
	Case NoJobCase
	// Awaited names the watch or the owner's kind that it waits for. Until is when the wait for an owner ends.
	Awaited string
	Until   time.Time
	// These are for LeftOut. They are those of the log.
	Reason     SkipReason
	Cause, Fix string
}

// NoJobCase is one way to be in no job.
type NoJobCase int

// The ways to be in no job.
const (
	LeftOut NoJobCase = iota
	AwaitsWatch
	AwaitsOwner
	// AwaitsNIC is a pending pod of no known kind.
	AwaitsNIC
	// OutlivesOwner is a running pod whose owner does not exist.
	OutlivesOwner
	// NoFabricPod is a workload that is a job only if a pod of it has a fabric NIC.
	NoFabricPod
	// OnlyALink is a workload whose kind links pods to a job, with no job above it.
	OnlyALink
)

// InspectPod takes a pod's UID.
func (t *Tracker) InspectPod(uid string) Inspection {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch p := t.pods[uid]; {
	case p == nil:
		return Inspection{}
	case p.job == nil:
		return Inspection{NoJob: []NoJob{t.whyNoJob(p, new(t.walkFromPod(p, time.Now())))}, Pods: []PodStatus{p.status()}}
	default:
		return t.inspectMembers(p.job, []*pod{p})
	}
}

// InspectUnkept is for a pod that was dropped as it was read, since nothing suggests that it is in a job.
func (t *Tracker) InspectUnkept(unkept *pods.Pod) NoJob {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &pod{Pod: unkept}
	return t.whyNoJob(p, new(t.walkFromPod(p, time.Now())))
}

// InspectJob takes the key that Find gives, also for a workload that is no job.
func (t *Tracker) InspectJob(key string) (found Inspection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.jobs[key]; j != nil {
		return t.inspectMembers(j, j.allPods())
	}
	now := time.Now()
	for p, walk := range t.podsWithoutJob(now) {
		if walk.wouldBeJob(p).UID == key {
			found.NoJob, found.Pods = append(found.NoJob, t.whyNoJob(p, walk)), append(found.Pods, p.status())
		}
	}
	if w := t.workloads[key]; found.NoJob == nil && w != nil && !w.deleted {
		found.NoJob = []NoJob{t.whyWorkloadIsNoJob(w, now)}
	}
	return found
}

func (t *Tracker) inspectMembers(j *job, members []*pod) Inspection {
	workload, status := j.describe()
	found := Inspection{Job: &JobStatus{Status: status, Key: Key{job: j}, Workload: workload, AwaitedWatch: j.scope.awaitedBy(j)}}
	for _, p := range members {
		s, state := p.status(), t.podSnapshot(p, false)
		s.Problem, s.Helper, s.Leftover, s.NICs, s.UnresolvedNICs = state.Problem, state.Helper, p.outlives(status), len(state.MACs)+state.NonEthernetNICs, state.UnresolvedNICs
		found.Pods = append(found.Pods, s)
	}
	return found
}

func (p *pod) status() PodStatus {
	return PodStatus{
		Namespace: p.Namespace, Name: p.Name, Node: p.Node, Phase: p.Phase, Problem: p.Extras().Problem,
		Active: p.Active(), Terminating: p.DeletionTime != 0 && !p.gone && !p.Sandbox.Stopped, SandboxMade: p.Sandbox.Made || p.Multus.Reported,
		Created: cmp.Or(p.Created.Time(), p.firstSeen), Deadline: p.DeletionTime.Time(),
	}
}

// outlives is false for a pod that is being deleted, as any job's are for a moment after its end.
func (p *pod) outlives(job record.Status) bool {
	return (job.Outcome != "" || job.Deleted) && p.Phase == record.PodRunning && p.Active() && !p.isHelper(p.attachments(false))
}

func (t *Tracker) whyNoJob(p *pod, walk *ownerWalk) NoJob {
	if why, waits := t.whyUndecided(walk, p.firstSeen); waits {
		return why
	}
	reason, cause, fix := t.explainSkip(p, walk, walk.wouldBeJob(p))
	switch {
	case reason == SkipMissingOwner && p.Phase == record.PodRunning && p.Active():
		return NoJob{Case: OutlivesOwner}
	case reason == SkipUnknownOwner && p.Phase == record.PodPending && p.WantsFabric():
		return NoJob{Case: AwaitsNIC}
	}
	return NoJob{Case: LeftOut, Reason: reason, Cause: cause, Fix: fix}
}

func (t *Tracker) whyWorkloadIsNoJob(w *Workload, now time.Time) NoJob {
	walk := ownerWalk{namespace: w.namespace, chain: []*Workload{w}}
	t.walkOwners(&walk, w.owner, w.firstSeen, now)
	if why, waits := t.whyUndecided(&walk, w.firstSeen); waits {
		return why
	}
	if t.settings.OtherWorkloads && w.kind.Standalone() {
		return NoJob{Case: NoFabricPod}
	}
	return NoJob{Case: OnlyALink}
}

// whyUndecided reports whether it is still open which job a walk leads to.
func (t *Tracker) whyUndecided(walk *ownerWalk, firstSeen time.Time) (NoJob, bool) {
	switch watch := t.scopeOf(walk.namespace).awaitedByAll(); {
	case watch != "":
		return NoJob{Case: AwaitsWatch, Awaited: watch}, true
	case walk.behind:
		return NoJob{Case: AwaitsWatch, Awaited: walk.missing.Kind.ID.String()}, true
	case !walk.undecided:
		return NoJob{}, false
	}
	if len(walk.chain) > 0 {
		firstSeen = walk.chain[len(walk.chain)-1].firstSeen
	}
	if time.Since(firstSeen) >= ownerTimeout {
		return NoJob{Case: AwaitsWatch, Awaited: walk.missing.Kind.ID.String()}, true // The owner exists, so its watch lags.
	}
	return NoJob{Case: AwaitsOwner, Awaited: walk.missing.Kind.ID.String(), Until: firstSeen.Add(ownerTimeout)}, true
}
