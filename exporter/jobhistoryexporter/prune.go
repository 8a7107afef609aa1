package jobhistoryexporter

// rowsInAStep keeps a transaction of housekeeping short, as records wait for it.
const rowsInAStep = 32

// removeOldest removes the few runs, holdings and inventories that ended first, if that was by the given time.
func (tx *txn) removeOldest(endedBy instant) (removed bool, err error) {
	ends, err := selectAll(tx, oneColumn[instant],
		`SELECT until FROM runs WHERE until <= $1 UNION ALL SELECT until FROM inventories WHERE until <= $1
		UNION ALL SELECT until FROM holdings WHERE until <= $1 AND `+hasEnded+" ORDER BY until LIMIT $2", endedBy, rowsInAStep)
	if err != nil || len(ends) == 0 {
		return false, err
	}
	horizon := ends[len(ends)-1]
	runs, err := tx.runs("WHERE until <= $1 ORDER BY until LIMIT $2", horizon, rowsInAStep)
	if err != nil {
		return false, err
	}
	for i := range runs {
		if err := tx.deleteRun(&runs[i]); err != nil {
			return false, err
		}
	}
	if runs, err = tx.runs("WHERE id IN (SELECT run FROM holdings WHERE until <= $1 AND "+hasEnded+" ORDER BY until LIMIT $2)", horizon, rowsInAStep); err != nil {
		return false, err
	}
	for i := range runs {
		if err := tx.trimRun(&runs[i], horizon); err != nil {
			return false, err
		}
	}
	inventories, err := selectAll(tx, (*storedInventory).columns,
		"SELECT node, since, until, nics FROM inventories WHERE until <= $1 ORDER BY until LIMIT $2", horizon, rowsInAStep)
	if err != nil {
		return false, err
	}
	for _, s := range inventories {
		if err := tx.deleteInventory(s); err != nil {
			return false, err
		}
	}
	return true, tx.exec("UPDATE horizon SET removed_until = $1 WHERE removed_until < $1", horizon)
}

// trimRun removes what a run had let go of by then. Without it, one that never ends and keeps changing would fill the database.
func (tx *txn) trimRun(r *run, horizon instant) error {
	groups, err := tx.groups(r, always())
	if err != nil {
		return err
	}
	kept := map[itemKey]bool{}
	for _, g := range groups {
		for _, i := range g.items {
			key := i.key(r.cluster)
			kept[key] = kept[key] || g.until > horizon
		}
	}
	var gone []itemKey
	r.nodes, r.nics = 0, 0
	for key, isKept := range kept {
		switch {
		case !isKept:
			gone = append(gone, key)
		case key < 0:
			r.nodes++
		default:
			r.nics++
		}
	}
	if len(gone) > 0 {
		if err := tx.execOnce("DELETE FROM holders WHERE slot = $1 AND run = $2 AND item IN ("+commaSeparated(gone)+")", r.slot, r.id); err != nil {
			return err
		}
	}
	if err := tx.exec("DELETE FROM holdings WHERE run = $1 AND until <= $2", r.id, horizon); err != nil {
		return err
	}
	r.firstReport, r.firstIsStart = horizon, false
	return tx.saveRun(r)
}

func (tx *txn) deleteRun(r *run) error {
	condition, err := tx.holdersOf(r)
	if err != nil {
		return err
	}
	if err := tx.execOnce("DELETE FROM holders WHERE " + condition); err != nil {
		return err
	}
	if err := tx.exec("DELETE FROM holdings WHERE run = $1", r.id); err != nil {
		return err
	}
	return tx.exec("DELETE FROM runs WHERE id = $1", r.id)
}

// removeUnused removes the slots, nodes, clusters and periods that nothing is left of.
func (tx *txn) removeUnused() error {
	return tx.execOnce(`
		DELETE FROM slots WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.slot = slots.slot);
		DELETE FROM nodes WHERE NOT EXISTS (SELECT 1 FROM inventories WHERE node = nodes.id)
			AND NOT EXISTS (SELECT 1 FROM holders WHERE slot IN (SELECT slot FROM slots) AND item = nodes.id);
		DELETE FROM clusters WHERE name NOT IN (SELECT cluster FROM nodes) AND NOT EXISTS (SELECT 1 FROM runs WHERE cluster = clusters.name);
		DELETE FROM periods WHERE until < (SELECT removed_until FROM horizon) AND since < (SELECT MAX(since) FROM periods)`)
}
