package lifecycleprocessor

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// regroupedJob is a job whose pods the receiver now sends under other keys, as after a restart with more or
// fewer permissions to read owners. A pod stays in its run for good, so the job's snapshot is put together from
// the snapshots that have its pods. The receiver sends those again after a restart, so this is not stored.
type regroupedJob struct {
	// fragments is by the key of the snapshot.
	fragments map[key]jobrules.Fragment
	// ownerless has those of its pods that the receiver can put in no snapshot.
	ownerless []record.Pod
	// complete is set by a marker, before which more fragments may come.
	complete bool
}

// hasFragments is false if the job is not regrouped, or has only ownerless pods so far. Those say nothing of its status.
func (r *regroupedJob) hasFragments() bool { return r != nil && len(r.fragments) > 0 }

// regrouping gives a copy of the job's regroupedJob, or a new one.
func (e *entry) regrouping() regroupedJob {
	if e.regrouped == nil {
		return regroupedJob{fragments: map[key]jobrules.Fragment{}}
	}
	regrouped := *e.regrouped
	regrouped.fragments = maps.Clone(regrouped.fragments)
	return regrouped
}

// observeOwnerless keeps each of the pods with the job whose open run had it before the restart.
func (tx *txn) observeOwnerless(ownerless *record.OwnerlessPods) {
	// A run that is cancelled forgets its pods, and its job must still hear of their end.
	keptBy := map[string]key{}
	for k := range tx.store.entries {
		if regrouped := tx.get(k).regrouped; regrouped != nil {
			for _, pod := range regrouped.ownerless {
				keptBy[pod.UID] = k
			}
		}
	}
	byJob := map[key][]record.Pod{}
	for _, pod := range ownerless.Pods {
		k, kept := keptBy[pod.UID]
		if !kept {
			k = tx.jobOf(&pod, "", ownerless.GroupBy)
		}
		if job := tx.get(k).job(); kept || job != nil && job.Run != nil && !job.HasSnapshot() {
			byJob[k] = append(byJob[k], pod)
		}
	}
	for k, pods := range byJob {
		regrouped := tx.get(k).regrouping()
		regrouped.ownerless = pods
		tx.setRegrouped(k, regrouped)
	}
}

// observeJob gives each pod of a snapshot to the job that it already belongs to, or else to the snapshot's.
func (tx *txn) observeJob(k key, snapshot *record.JobSnapshot) {
	e := tx.edit(k)
	byJob := map[key][]record.Pod{k: make([]record.Pod, 0, len(snapshot.Pods))}
	for i := range snapshot.Pods {
		job := tx.jobOf(&snapshot.Pods[i], k, snapshot.GroupBy)
		if byJob[job] = append(byJob[job], snapshot.Pods[i]); job != k && !slices.Contains(e.fragmentOf, job) {
			e.fragmentOf = append(slices.Clip(e.fragmentOf), job)
		}
	}
	own := *snapshot
	own.Pods = byJob[k]
	tx.keepForTakeUp(k, &own)
	tx.takeUp(k, &own)
	tx.observeOwn(k, &own)
	for _, job := range e.fragmentOf {
		if other := tx.get(job); len(byJob[job]) > 0 || other != nil && other.regrouped != nil {
			tx.putFragment(job, k, jobrules.Fragment{Status: snapshot.Status, Pods: byJob[job]})
		}
	}
}

// observeOwn applies a snapshot that has no other job's pods.
func (tx *txn) observeOwn(k key, snapshot *record.JobSnapshot) {
	if e := tx.get(k); e.regrouped != nil {
		tx.putFragment(k, k, jobrules.Fragment{Status: snapshot.Status, Pods: snapshot.Pods, Own: true, Workload: snapshot.Workload})
	} else {
		tx.setJob(k, tx.store.rulesFor(e).Observe(*e.Job, snapshot, tx.now))
	}
}

// jobOf gives the job that has the pod in one of its runs, or else the nearest of its owners that has an open run,
// or else the job whose snapshot it came in. A change of group_by is meant to move running pods, so their runs do not count.
func (tx *txn) jobOf(pod *record.Pod, cameIn key, groupBy string) key {
	if k, found := tx.store.podJobs[pod.UID]; found {
		// The index does not show that this transaction has taken the pod out of that job.
		if job := tx.get(k).Job; k == cameIn || job.Has(pod) && (job.Run == nil || job.GroupBy == groupBy) {
			return k
		}
	}
	for _, uid := range pod.Parts {
		if e := tx.get(jobKey(uid)); e != nil && e.Job.Run != nil && e.Job.GroupBy == groupBy {
			return jobKey(uid)
		}
	}
	return cameIn
}

func (tx *txn) putFragment(k, from key, fragment jobrules.Fragment) {
	regrouped := tx.get(k).regrouping()
	regrouped.fragments[from] = fragment
	tx.setRegrouped(k, regrouped)
}

func (tx *txn) setRegrouped(k key, regrouped regroupedJob) {
	e := tx.edit(k)
	if e.regrouped = &regrouped; !regrouped.complete || !regrouped.hasFragments() {
		return
	}
	var fragments []jobrules.Fragment
	for _, from := range slices.Sorted(maps.Keys(regrouped.fragments)) {
		fragments = append(fragments, regrouped.fragments[from])
	}
	tx.setJob(k, tx.store.rulesFor(e).ObserveFragments(*e.Job, fragments, regrouped.ownerless, tx.now))
	if len(fragments) == 1 && fragments[0].Own && !slices.ContainsFunc(regrouped.ownerless, func(pod record.Pod) bool { return !pod.Gone }) {
		e.regrouped = nil
	}
}
