package postgresstorageextension

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

// errDeposed says that the term is over for good.
var errDeposed = errors.New("another replica has taken the lease")

// lease is one collector's, as one replica sees it.
type lease interface {
	// claim takes the lease if nobody has it, or if it has expired and evenIfExpired is set.
	claim(ctx context.Context, evenIfExpired bool) (claim, error)
	// renew works on an expired lease too, as long as the term is the last.
	renew(ctx context.Context, term int64) error
	release(ctx context.Context, term int64) error
	// markedCluster gives the UID that markCluster has stored, or "".
	markedCluster(ctx context.Context) (string, error)
	markCluster(ctx context.Context, uid string) error
}

// claim is the result of an attempt to take the lease.
type claim struct {
	// term is 0 if the attempt was lost.
	term int64
	// leader is then the replica that has the lease, or "" if that has expired.
	leader string
	// newServer is set if another server has answered than the last time. An expired lease is then not taken.
	newServer bool
}

// leaseTable times the lease by the database's clock alone. Each step is one statement, so a frozen replica holds no lock.
type leaseTable struct {
	pool   *pgxpool.Pool
	config *Config
	holder string
	// server is the start time of the one that answered the last claim.
	server *time.Time
}

func (l *leaseTable) claim(ctx context.Context, evenIfExpired bool) (result claim, err error) {
	if err := migrate(ctx, l.pool); err != nil {
		return claim{}, err
	}
	// A replica that finds itself the holder has lost the reply to its last claim, or failed to release.
	// Terms go on rising if someone deletes the lease, or the stores would refuse them.
	// A replica that was promoted may have missed the last renewals, and the leader be alive.
	var server time.Time
	err = l.pool.QueryRow(ctx, `
		WITH created AS (
			INSERT INTO postgres_storage.leases
			SELECT $1, coalesce(max(term), 0) + 1, $2, $3, clock_timestamp() + $4 FROM postgres_storage.stores WHERE collector = $1
			ON CONFLICT DO NOTHING RETURNING term
		), taken AS (
			UPDATE postgres_storage.leases SET term = term + 1, holder = $2, replica = $3, expires = clock_timestamp() + $4
			WHERE collector = $1 AND (expires IS NULL OR holder = $2
				OR $5 AND expires < clock_timestamp() AND coalesce($6 = pg_postmaster_start_time(), true)) RETURNING term
		)
		SELECT coalesce((TABLE created), (TABLE taken), 0),
			coalesce((SELECT replica FROM postgres_storage.leases WHERE collector = $1 AND expires >= clock_timestamp()), ''),
			pg_postmaster_start_time()`,
		l.config.Name, l.holder, l.config.Replica, l.config.LeaseDuration, evenIfExpired, l.server).Scan(&result.term, &result.leader, &server)
	if err == nil {
		result.newServer, l.server = l.server != nil && !l.server.Equal(server), &server
	}
	return result, err
}

func (l *leaseTable) renew(ctx context.Context, term int64) error {
	err := l.pool.QueryRow(ctx, `UPDATE postgres_storage.leases SET expires = clock_timestamp() + $4
		WHERE collector = $1 AND holder = $2 AND term = $3 AND expires IS NOT NULL RETURNING term`,
		l.config.Name, l.holder, term, l.config.LeaseDuration).Scan(&term)
	if errors.Is(err, pgx.ErrNoRows) || postgres.HasState(err, postgres.UndefinedTable) {
		return errDeposed
	}
	return err
}

func (l *leaseTable) release(ctx context.Context, term int64) error {
	_, err := l.pool.Exec(ctx, "UPDATE postgres_storage.leases SET expires = NULL WHERE collector = $1 AND holder = $2 AND term = $3",
		l.config.Name, l.holder, term)
	return err
}
