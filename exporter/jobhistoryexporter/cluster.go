package jobhistoryexporter

// addCluster notes a cluster's earliest record, as one may join a gateway long after the history began.
func (tx *txn) addCluster(name string, at instant) error {
	return tx.exec("INSERT INTO clusters VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET since = excluded.since WHERE excluded.since < clusters.since",
		name, at)
}

// allowForClusters makes the moment unknown if a cluster that the thing is in had yet to send its first record.
func (q *question) allowForClusters(t thing) error {
	clusters := map[string]bool{}
	for _, n := range t.nodes {
		clusters[n.cluster] = true
	}
	if len(clusters) == 0 {
		clusters[t.scope.Cluster] = true
	}
	for name := range clusters {
		var since instant
		if _, err := q.row("SELECT since FROM clusters WHERE name = $1", name).into(&since); err != nil {
			return err
		}
		q.allowFor(span{0, since})
	}
	return nil
}
