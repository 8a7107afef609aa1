// Package model tests the promise that once faults stop, CloudVision holds the truth. It has only tests.
//
// # Method
//
// Rapid draws histories of some 100 steps. In them pods run, end and change NICs; workloads are suspended, resumed,
// finished, reopened and deleted; nodes change and go; and time passes. Meanwhile the collector is stopped, or killed
// just before or after any write to storage; the disk fills; the pipeline refuses records; snapshots come twice; and
// CloudVision fails, hangs, loses replies or refuses the token. Each history is played on a fake clock:
//
//	cluster ─> receiver ─> lifecycle ─> tap ─> cloudvision ─> cvsim
//	              │            └───── disk ────────┘
//	              └─> model
//
// The processor and the exporter are the real ones, made by their public factories. The cluster, the receiver and the
// disk are played. The model shares no code with the processor. It hears of exactly the snapshots and markers that the
// processor accepted, and has no stability timers, storage or delivery, so no fault can touch it.
//
// At the end, and at random points before it, all faults stop and all timers run out. Then:
//
//   - CloudVision holds exactly the model's runs, each with its id, state, start, end and list: what an open run holds,
//     and all that a finished one ever held. It holds exactly the model's nodes and inventories.
//   - No job runs in CloudVision whose workload is over, judged by the cluster alone.
//   - Neither CloudVision nor any other backend ever saw running after a final state, or a start time that moved.
//   - Each key's records had strictly rising timestamps, but for exact repeats, and each finished run had one finish.
//   - A last restart, with nothing new, gives no record and no call.
//
// The model allows more than one answer in two cases, where timing decides: an open run that holds nothing may have
// any list that it once held, or be absent; and a node whose state object came back after the grace period may have
// been removed in between. The test also fails if too few histories reach each of the cases that it exists for.
//
// It does not cover when a record is sent, groups of pods without an owner, ignored jobs, changes of the
// configuration, a clock that steps back, or the real receivers.
//
// # Running it
//
//	go -C test test ./model -v                                   # 2,000 histories from seed 1, and what they reached
//	go -C test test ./model -rapid.seed=0 -rapid.checks=20000    # a random seed
//
// A failure prints the shortest history that rapid could find, with every snapshot, record and call, and then the rule
// that it broke. A seed fixes the histories, but not the order of goroutines or the jitter of back-offs, so a failure
// that depends on those may take several runs to come back.
package model
