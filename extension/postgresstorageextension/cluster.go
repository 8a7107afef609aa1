package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

// This file keeps a replica from leading with another cluster's state, whose jobs it would all take for gone.

var (
	errOtherCluster   = errors.New("the state under its `name` is another cluster's")
	errClusterUnknown = errors.New("the state under its `name` is marked as one cluster's, and it may not get the namespace kube-system to see whether that is its own")
)

// askAgainAfter is how soon a permission that has been granted takes effect.
const askAgainAfter = 10 * time.Second

// ownCluster finds the cluster that this replica's receivers watch. A gateway has none.
type ownCluster struct {
	mu      sync.Mutex
	unasked []election.ClusterFinder
	// uids has more than one only if the receivers watch different clusters.
	uids []string
	// asked is zero until each receiver has had an answer, if only a refusal.
	asked time.Time
}

func (o *ownCluster) add(find election.ClusterFinder) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unasked, o.asked = append(o.unasked, find), time.Time{}
}

// find asks each receiver until it has answered once, so that a standby can take over while the API server is down.
func (o *ownCluster) find(ctx context.Context) (uids []string, unchecked bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.asked) >= askAgainAfter {
		err = o.ask(ctx)
	}
	if err != nil && o.asked.IsZero() {
		return nil, false, fmt.Errorf("it cannot ask which cluster it is in: %w", err)
	}
	return slices.Sorted(slices.Values(o.uids)), len(o.unasked) > 0 && len(o.uids) == 0, nil
}

func (o *ownCluster) ask(ctx context.Context) (err error) {
	o.unasked = slices.DeleteFunc(o.unasked, func(find election.ClusterFinder) bool {
		uid, findErr := find(ctx)
		if err = errors.Join(err, findErr); uid != "" {
			o.uids = append(o.uids, uid)
		}
		return uid != ""
	})
	if err == nil || !o.asked.IsZero() {
		o.asked = time.Now()
	}
	return err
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
