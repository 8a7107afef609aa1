package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

// This file keeps a replica from leading with another cluster's state, whose jobs it would all take for gone.

var (
	errOtherCluster   = errors.New("the state under its `name` is another cluster's")
	errClusterUnknown = errors.New("the state under its `name` is marked as one cluster's, and it may not get the namespace kube-system to see whether that is its own")
)

// ownCluster finds the cluster that this replica's receivers watch. A gateway has none.
type ownCluster struct {
	mu      sync.Mutex
	unasked []election.ClusterFinder
	// uids has more than one only if the receivers watch different clusters.
	uids []string
	// unchecked is set if a receiver may not ask.
	unchecked bool
}

func (o *ownCluster) add(find election.ClusterFinder) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unasked = append(o.unasked, find)
}

// find asks each receiver until it has answered once, so that a standby can take over while the API server is down.
func (o *ownCluster) find(ctx context.Context) (uids []string, unchecked bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for ; len(o.unasked) > 0; o.unasked = o.unasked[1:] {
		uid, err := o.unasked[0](ctx)
		if err != nil {
			return nil, false, fmt.Errorf("it cannot ask which cluster it is in: %w", err)
		}
		if o.unchecked = o.unchecked || uid == ""; uid != "" {
			o.uids = append(o.uids, uid)
		}
	}
	slices.Sort(o.uids)
	return slices.Clone(o.uids), o.unchecked && len(o.uids) == 0, nil
}

// checkCluster reports whether this replica may lead. It gives the UID to mark the state with, or "" if there is no need.
func (c *candidate) checkCluster() (mayLead bool, mark string, err error) {
	ctx, cancel := c.attempt(c.withdrawn)
	defer cancel()
	own, unchecked, refusal := c.cluster.find(ctx)
	if len(own) > 0 || unchecked {
		stored, err := c.lease.markedCluster(ctx)
		switch {
		case err != nil:
			return false, "", err
		case unchecked && stored != "":
			refusal = errClusterUnknown
		case unchecked:
		case stored == "":
			mark = own[0]
		case !slices.Contains(own, stored):
			refusal = fmt.Errorf("%w: that one's namespace kube-system has the UID %s, and this one's %s", errOtherCluster, stored, own[0])
		}
	}
	c.health.checkedCluster(unchecked, refusal)
	return refusal == nil, mark, nil
}

func (l *leaseTable) markedCluster(ctx context.Context) (uid string, err error) {
	err = l.pool.QueryRow(ctx, "SELECT uid FROM postgres_storage.clusters WHERE collector = $1", l.config.Name).Scan(&uid)
	if errors.Is(err, pgx.ErrNoRows) || postgres.HasState(err, postgres.UndefinedTable) {
		return "", nil
	}
	return uid, err
}

func (l *leaseTable) markCluster(ctx context.Context, uid string) error {
	if _, err := l.pool.Exec(ctx, createClusters); err != nil {
		return err
	}
	var stored string
	err := l.pool.QueryRow(ctx, `INSERT INTO postgres_storage.clusters VALUES ($1, $2)
		ON CONFLICT (collector) DO UPDATE SET uid = clusters.uid RETURNING uid`, l.config.Name, uid).Scan(&stored)
	if err == nil && stored != uid {
		return errOtherCluster
	}
	return err
}
