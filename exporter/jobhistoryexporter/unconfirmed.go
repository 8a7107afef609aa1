package jobhistoryexporter

import (
	"time"
)

// confirmationWait is how long a cluster that has begun to repeat its records has for the rest. refresh_interval spreads them out.
const confirmationWait = time.Hour

// doubtOpenRuns follows a gap, in which any of them may have finished.
func (tx *txn) doubtOpenRuns(lastKnown, deadline instant) error {
	return tx.exec("INSERT INTO unconfirmed SELECT id, $1, $2 FROM runs WHERE until = $3 ON CONFLICT DO NOTHING", lastKnown, deadline, forever)
}

func (tx *txn) confirm(r *run) error { return tx.exec("DELETE FROM unconfirmed WHERE run = $1", r.id) }

// expectRepeats brings the deadline forward for a cluster that repeats what is open. Tenants' allocations have other senders.
func (tx *txn) expectRepeats(cluster string, deadline instant) error {
	return tx.exec("UPDATE unconfirmed SET deadline = $1 WHERE deadline > $1 AND EXISTS (SELECT 1 FROM runs WHERE id = run AND cluster = $2 AND NOT tenant)",
		deadline, cluster)
}

// endOverdueRuns ends some unconfirmed runs where the gap began. Any newer record of one overrules that.
func (tx *txn) endOverdueRuns(at instant) (ended int, err error) {
	runs, err := tx.runs("WHERE id IN (SELECT run FROM unconfirmed WHERE deadline <= $1 LIMIT $2)", at, rowsInAStep)
	if err != nil {
		return 0, err
	}
	for i := range runs {
		r := &runs[i]
		var lastKnown instant
		if _, err := tx.row("DELETE FROM unconfirmed WHERE run = $1 RETURNING last_known", r.id).into(&lastKnown); err != nil {
			return 0, err
		}
		r.state, r.reason = stateUnknown, reasonFinishMissed
		r.endAt(max(lastKnown, r.described+1))
		if err := tx.placeRun(r); err != nil {
			return 0, err
		}
		if err := tx.saveRun(r); err != nil {
			return 0, err
		}
	}
	return len(runs), nil
}
