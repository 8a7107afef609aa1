// Package model tests two promises: once faults stop, CloudVision holds the truth; and job_history is never confidently
// wrong. It has only tests. Here a history is the steps that a seed gives, and the exporter is always called job_history.
//
// # Method
//
// Each seed gives a history of some 100 steps, which is played on a fake clock through the real receivers, processor
// and exporters:
//
//	                                                ┌─── disk ────┐
//	cluster ─> apisim ─> k8s_job, node_state ─> lifecycle ─┬─> cloudvision ─> cvsim
//	                                                       └─> (link) ─> job_history ─> SQLite file
//
// The cluster writes Kubernetes objects: pods, Jobs, JobSets with their Jobs, a user-defined kind whose status has no
// times, Nodes and NodeInterfaceStates. Pods take VFs from their node, some while Pending. They run, end and are
// evicted, and may outlive their job and their deletionTimestamp. Workloads are suspended, resumed, concluded, retried
// and deleted; nodes change and go. A third of the histories also have idle_timeout and other_workloads, with
// Deployments, unknown owners and bare pods: workloads are preempted without a suspension, scale to zero and orphan
// their pods, and VFs go from an open run to another job. Meanwhile:
//
//   - The collector is stopped, killed, or killed just before or after a write to storage. The disk fills.
//   - Watches expire, or lag by 40 ms or until the faults end. A kind is forbidden, or the API server is unreachable.
//   - Records are refused before the processor, before the exporter or after it. Old snapshots arrive again.
//   - A pod runs without its network status, so that nothing says which VF it has.
//   - CloudVision fails, hangs, loses replies or refuses the token.
//
// The cluster remembers each workload's true runs, with their pods, NICs, outcomes and times, and each version of a
// node. The oracles judge by that and by the times of the faults. They never see a snapshot.
//
// # CloudVision
//
// A fact is witnessed if one process could see it, and then lived until it could save. Only what was not witnessed is
// excused, in the ways that docs/guarantees.md lists under "What cannot be promised". At the end of a history, and at
// random points before it, all faults stop and all timers run out. Then:
//
//   - Each NIC in use is in one running job, its pod's, unless that pod outlives its finished job. With idle_timeout, no
//     running job lists any other NIC. Nothing is excused here.
//   - Every witnessed run has records, with its state, start and end. The end is exact where the status names it, and
//     otherwise lies between the true one and the time by which the collector had to notice.
//   - A finish lists all that was witnessed, an open run exactly what it holds, and no record anything that the run
//     never held. No run is made up, and the ids are the UID, then -2, -3 and so on.
//   - From a workload's first release on, or from when its owner cannot be read or a watch lags for long, its runs are
//     judged by what they held instead. Each witnessed NIC is in a run of its time, or in some finish if a watch lagged.
//     A release comes only after idle_timeout or another holder,
//     and has the end and the state of the last holders.
//   - Each node has its last inventory, with the last names and MACs of its busy VFs, or is removed.
//   - CloudVision holds the last record of each run and node, and nothing else.
//   - No backend ever saw running after a final state, a second finish but for a correction, or a start time that
//     moved. Each key's timestamps rose strictly, but for exact repeats.
//   - A last restart, with nothing new, gives no call, and no record but coverage.
//
// # job_history
//
// A quarter of the histories also have job_history, on a real file. Two in five of those have it in a gateway, which
// outlives the collector's restarts and has no processor to ask. One in five has no fault at all. The rest add these:
//
//   - Its writes fail, at times for longer than the minute after which it drops records.
//   - Its process is stopped or killed. After a kill, the next one gets the files as they were before the shutdown.
//   - The link to the gateway delays, reorders, duplicates and loses single records.
//
// Between steps and at each check, it is asked who held a MAC, a node/nic, a switch port or a node, now or at a past
// time. A pod holds a VF from when it gets it until it gives it up, its containers finish or its object is removed.
// These answers are confidently wrong, and fail the test:
//
//   - One that is known, and lacks a holder.
//   - One that lists a pod as neither approximate nor inferred, which did not hold the thing.
//   - One with a pod that was never on the node, or a run that is not of the pod's workload. Where the rules for
//     CloudVision leave no doubt of the run's id, it must be that one.
//
// Only these are excused:
//
//   - The second on either side of a holding's edges, as Kubernetes has whole seconds.
//   - A change after the answer's ConfirmedUntil, if a fault was active then.
//   - A time at which a watch lagged without any sign.
//   - In an answer that is not known, a NIC that a pod got unseen, and that is taken to date from the pod's start.
//   - A NIC that was erased from a terminating pod's annotation before the collector could see it there.
//
// Doubt is no way out. An answer is plainly right if it is known and exact, approximate only for a pod past its
// deletionTimestamp, and inferred only for one whose NIC is unresolved. "Not found" is doubt. With no fault, 99% must be
// plainly right, from the collector's first 2 s on and until a node first loses its Node or its inventory. In the other
// histories 40% must be. At each check the present must be known for each node that has both, and for its
// switch port. A gateway that may have lost records gets a resend first.
//
// # Coverage
//
// The test also fails if too few histories reach each of the cases that it exists for, or if too few runs are judged
// with no excuse. It judges those shares from 1,000 histories on, and those of job_history from 150 that have it.
//
// # Limits
//
// The histories have no long lag of a kind without times, no suspension that stops no pod, and no groups of pods, helpers,
// ResourceClaims, ignored jobs, change of the configuration, or clock that steps back. But for a release, neither the
// time of a record nor its reason is checked. Without idle_timeout, an open run that holds nothing may have any list
// that it once held, or no record. job_history is asked only Who, about one moment, and never on PostgreSQL.
//
// # Running it
//
//	go -C test test ./model -v                              # 3,000 histories from seed 1, and what they reached
//	go -C test test ./model -seed=50000 -histories=20000    # others
//	go -C test test ./model -job-history-percent=100        # all with job_history
//
// Under the race detector it plays 150, a fifth of them with job_history. A failure prints its flags, the history with
// as many steps left out as possible, every record, call and answer, and the rule that was broken. The flags fix the
// history, but not the order of goroutines or the jitter of back-offs, so a failure that depends on those may take
// several runs to come back.
//
// # Extending it
//
// A new kind goes in kinds_test.go and history.kinds. A new event is a method of cluster that writes the objects and
// records what became true, with an entry in actions_test.go. A fault that keeps the collector from seeing or saving
// must begin an outage, and one that keeps records from job_history a hold-up.
package model
