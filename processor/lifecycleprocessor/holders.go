package lifecycleprocessor

import (
	"maps"
	"slices"
)

// holderIndex finds the jobs on a node, since an idle run ends when another job holds its NICs.
// It has no entry for a NIC, of which there are far more.
type holderIndex struct {
	// byNode has the open runs that hold each node, and the idle ones that last did.
	byNode map[string][]key
	// While idleRuns is 0, a change to a job concerns no other.
	idleRuns int
}

func (x *holderIndex) replace(k key, before, after *entry) {
	if before.idle() {
		x.idleRuns--
	}
	if after.idle() {
		x.idleRuns++
	}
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

func (e *entry) idle() bool { return e != nil && e.Job != nil && e.Job.Idle() }

func (e *entry) nodes() []string {
	if e == nil || e.Job == nil {
		return nil
	}
	return e.Job.Nodes()
}

// releaseTakenOver ends the idle runs whose NICs another job holds, if the transaction has changed either of the two.
func (tx *txn) releaseTakenOver() {
	if tx.store.holders.idleRuns == 0 && !slices.ContainsFunc(slices.Collect(maps.Values(tx.edited)), (*entry).idle) {
		return
	}
	// The index lacks this transaction's edits.
	edited := map[string][]key{}
	for k, e := range tx.edited {
		for _, node := range e.nodes() {
			edited[node] = append(edited[node], k)
		}
	}
	pairs := map[[2]key]bool{}
	for node, keys := range edited {
		for _, k := range keys {
			for _, other := range slices.Concat(keys, tx.store.holders.byNode[node]) {
				if tx.get(k).idle() {
					pairs[[2]key{k, other}] = true
				} else if tx.get(other).idle() {
					pairs[[2]key{other, k}] = true
				}
			}
		}
	}
	for pair := range pairs {
		if idle := tx.get(pair[0]).Job; idle.TakenOverBy(tx.get(pair[1]).Job) {
			tx.setJob(pair[0], tx.store.jobRules.Release(*idle, tx.now))
		}
	}
}
