package lifecycleprocessor

import (
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// strays has the jobs whose pods a receiver now groups under other keys, as after a restart with more
// or fewer rights to read owners. A pod stays in its run for good, so such a job is pieced together
// from the snapshots that its pods turn up in. Those are all sent again after a restart, so this is not stored.
type strays map[key]*scatteredJob

type scatteredJob struct {
	// pieces has the job's pods, with the status of the workload that they came under, by that workload's key.
	pieces map[key]piece
	// complete is set by a marker, before which more pieces may be on their way.
	complete bool
}

type piece struct {
	status record.Status
	pods   []record.Pod
}

// observeJob gives each pod of a snapshot to the job that it already belongs to, or else to the snapshot's.
func (d *draft) observeJob(k key, snapshot *record.JobSnapshot) {
	own := *snapshot
	foreign := map[key][]record.Pod{}
	for i := range snapshot.Pods {
		if home, stray := d.homeElsewhere(k, snapshot, i); stray {
			foreign[home] = append(foreign[home], snapshot.Pods[i])
		}
	}
	if len(foreign) > 0 {
		own.Pods = nil
		for i := range snapshot.Pods {
			if _, stray := d.homeElsewhere(k, snapshot, i); !stray {
				own.Pods = append(own.Pods, snapshot.Pods[i])
			}
		}
	}

	for home := range foreign {
		if d.strays[home] == nil {
			d.strays[home] = &scatteredJob{pieces: map[key]piece{}}
		}
	}
	if d.strays[k] == nil {
		d.applyJob(k, &own)
	} else {
		foreign[k] = own.Pods
	}
	for home, scattered := range d.strays {
		_, had := scattered.pieces[k]
		if pods, has := foreign[home]; had || has {
			scattered.pieces[k] = piece{status: snapshot.Status, pods: pods}
			d.followStrays(home)
		}
	}
}

func (d *draft) homeElsewhere(k key, snapshot *record.JobSnapshot, pod int) (key, bool) {
	home, found := d.podHomes[snapshot.Pods[pod].UID]
	if !found || home == k {
		return "", false
	}
	// podHomes does not show what this draft has let go of. And a change of group_by is meant to move running pods.
	job := d.peek(home).Job
	return home, job.Has(&snapshot.Pods[pod]) && (job.Run == nil || job.GroupBy == snapshot.GroupBy)
}

func (d *draft) followStrays(k key) {
	scattered := d.strays[k]
	if !scattered.complete {
		return
	}
	e := d.peek(k)
	snapshot := &record.JobSnapshot{Workload: e.Job.Workload, GroupBy: e.Job.GroupBy}
	var statuses []record.Status
	for _, from := range slices.Sorted(maps.Keys(scattered.pieces)) {
		snapshot.Pods = append(snapshot.Pods, scattered.pieces[from].pods...)
		statuses = append(statuses, scattered.pieces[from].status)
	}
	own, hasOwn := scattered.pieces[k]
	if snapshot.Status = own.status; !hasOwn {
		snapshot.Status = commonStatus(statuses)
	}
	d.applyJob(k, snapshot)
	if !hasOwn && !slices.ContainsFunc(snapshot.Pods, func(pod record.Pod) bool { return !pod.Gone }) {
		d.vanishJob(k, jobrules.ReasonRegrouped)
	}
}

// commonStatus is active while any status is, and else the worst of them.
func commonStatus(statuses []record.Status) record.Status {
	rank := func(status record.Status) int {
		switch {
		case status.Active():
			return 3
		case status.Outcome == record.Failed:
			return 2
		case status.Outcome != record.Completed:
			return 1
		}
		return 0
	}
	status := slices.MaxFunc(statuses, func(a, b record.Status) int {
		if order := rank(a) - rank(b); order != 0 {
			return order
		}
		return a.End.Compare(b.End)
	})
	// These describe another workload, and would mislead.
	status.ExpectedPods, status.Activated = 0, time.Time{}
	return status
}
