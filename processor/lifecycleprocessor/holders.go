package lifecycleprocessor

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// holderIndex finds the jobs on a node, for the two rules that depend on other keys: an idle run ends when
// another job holds its NICs, and a node keeps a PF that a job holds. It has no entry for a NIC, of which there are far more.
type holderIndex struct {
	// byNode has the open runs that hold each node, and the idle ones that last did.
	byNode map[string][]key
	// While these counts are 0, a change to a job concerns no other key.
	idleRuns, unlistedPFs int
}

func (x *holderIndex) replace(k key, before, after *entry) {
	x.count(before, -1)
	x.count(after, +1)
	if slices.Equal(before.nodes(), after.nodes()) {
		return
	}
	for _, node := range before.nodes() {
		if x.byNode[node] = slices.DeleteFunc(x.byNode[node], func(other key) bool { return other == k }); len(x.byNode[node]) == 0 {
			delete(x.byNode, node)
		}
	}
	for _, node := range after.nodes() {
		x.byNode[node] = append(x.byNode[node], k)
	}
}

func (x *holderIndex) count(e *entry, sign int) {
	switch {
	case e == nil:
	case e.Node != nil:
		x.unlistedPFs += sign * len(e.Node.Unlisted)
	case e.Job.Idle():
		x.idleRuns += sign
	}
}

func (e *entry) nodes() []string {
	if e == nil || e.Job == nil {
		return nil
	}
	return e.Job.Nodes()
}

// jobsOn gives at least the jobs on the nodes. The index lacks this transaction's edits, so every edited job with a node is among them.
func (tx *txn) jobsOn(nodes ...string) map[key]*entry {
	jobs := map[key]*entry{}
	for _, node := range nodes {
		for _, k := range tx.store.holders.byNode[node] {
			jobs[k] = tx.get(k)
		}
	}
	for k, e := range tx.edited {
		if len(e.nodes()) > 0 {
			jobs[k] = e
		}
	}
	return jobs
}

func (tx *txn) heldOn(node string) noderules.Held {
	return func(addr mac.Addr) bool {
		for _, e := range tx.jobsOn(node) {
			if _, onNode := slices.BinarySearch(e.nodes(), node); onNode && e.Job.HoldsMAC(addr) {
				return true
			}
		}
		return false
	}
}

// applyHolderChanges carries the edits to jobs over to the idle runs and the nodes that they concern.
func (tx *txn) applyHolderChanges() {
	counts := holderIndex{idleRuns: tx.store.holders.idleRuns, unlistedPFs: tx.store.holders.unlistedPFs}
	for _, e := range tx.edited {
		counts.count(e, +1)
	}
	for _, k := range slices.Collect(maps.Keys(tx.edited)) {
		nodes := tx.get(k).nodes()
		if counts.idleRuns > 0 && len(nodes) > 0 {
			for other := range tx.jobsOn(nodes...) {
				tx.releaseIfTakenOver(k, other)
				tx.releaseIfTakenOver(other, k)
			}
		}
		if counts.unlistedPFs > 0 {
			for _, node := range slices.Concat(tx.store.entries[k].nodes(), nodes) {
				if e := tx.get(nodeKey(node)); e != nil && len(e.Node.Unlisted) > 0 {
					tx.setNode(nodeKey(node), tx.store.nodeRules.Tick(*e.Node, tx.heldOn(node), tx.now))
				}
			}
		}
	}
}

func (tx *txn) releaseIfTakenOver(idle, holder key) {
	if job := tx.get(idle).Job; job.TakenOverBy(tx.get(holder).Job) {
		tx.setJob(idle, tx.store.jobRules.Release(*job, tx.now))
	}
}
