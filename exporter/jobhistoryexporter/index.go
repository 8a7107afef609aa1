package jobhistoryexporter

import (
	"fmt"
	"strings"
	"time"
)

// slot groups the runs of about the same start and length. A question about one time looks into two slots
// for each length and no others, so its cost does not grow with the history. New rows also stay together on disk.
type slot int64

// openSlot has the runs that have not ended, and those that lasted for years.
const openSlot slot = 0

const (
	shortestSlot = instant(4 * time.Hour)
	// slotLengths is the number of lengths, of which each is slotGrowth times the one before.
	slotLengths = 4
	slotGrowth  = 16
)

// inSlots is the condition for the slots that may have runs in the span from $1 until $2.
const inSlots = " slot IN (SELECT slot FROM slots WHERE until > $1 AND since < $2) "

// slotOf also gives a span that has all runs of the slot.
func slotOf(s span) (slot, span) {
	length := shortestSlot
	for level := range slot(slotLengths) {
		if number := s.since / length; s.until-s.since <= length && number < forever/length-2 {
			return 1 + level + slotLengths*slot(number), span{number * length, (number + 2) * length}
		}
		length *= slotGrowth
	}
	return openSlot, always()
}

// placeRun moves a run to the slot that its times call for. The caller saves it.
func (tx *txn) placeRun(r *run) error {
	target, bounds := slotOf(r.span)
	if err := tx.exec("INSERT INTO slots VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", target, bounds.since, bounds.until); err != nil {
		return err
	}
	if r.id != 0 && target != r.slot {
		condition, err := tx.holdersOf(r)
		if err == nil {
			err = tx.execOnce("UPDATE holders SET slot = $1 WHERE "+condition, target)
		}
		if err != nil {
			return err
		}
	}
	r.slot = target
	return nil
}

// holdersOf gives the condition for a run's rows of holders.
func (tx *txn) holdersOf(r *run) (string, error) {
	groups, err := tx.groups(r, always())
	keys := []itemKey{anywhereKey}
	for _, g := range groups {
		for _, i := range g.items {
			keys = append(keys, i.key(r.cluster))
		}
	}
	return fmt.Sprintf("slot = %d AND run = %d AND item IN (%s)", r.slot, r.id, commaSeparated(keys)), err
}

// addHolder notes that a run has held the items, and counts those that are new to it. The caller saves it.
func (tx *txn) addHolder(r *run, held []item) error {
	var nodes, macs []itemKey
	for _, i := range held {
		if !i.isNode() {
			macs = append(macs, macKey(i.mac))
			continue
		}
		nodes = append(nodes, i.key(r.cluster))
		if err := tx.addNode(node{r.cluster, i.node}); err != nil {
			return err
		}
	}
	newNodes, err := tx.insertHolders(r, nodes)
	if err != nil {
		return err
	}
	newMACs, err := tx.insertHolders(r, macs)
	r.nodes, r.nics = r.nodes+int(newNodes), r.nics+int(newMACs)
	return err
}

func (tx *txn) insertHolders(r *run, keys []itemKey) (added int64, err error) {
	if len(keys) == 0 {
		return 0, nil
	}
	result, err := tx.statements.exec("INSERT INTO holders (item, slot, run) VALUES "+valueRows(keys, int64(r.slot), r.id)+" ON CONFLICT DO NOTHING", false, nil)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// valueRows spells out a row for each key, in which the same other columns follow it.
func valueRows(keys []itemKey, others ...int64) string {
	rest := "," + commaSeparated(others) + ")"
	return "(" + strings.ReplaceAll(commaSeparated(keys), ",", rest+",(") + rest
}

// runsThatHeld gives the runs of the window that held one of the items at any time, newest first.
func (tx *txn) runsThatHeld(keys []itemKey, window span) ([]run, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return tx.runs("WHERE id IN (SELECT run FROM holders WHERE"+inSlots+"AND item IN ("+commaSeparated(keys)+")) AND until > $1 AND since < $2"+newestFirst,
		window.since, window.until)
}
