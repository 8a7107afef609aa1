package postgresstorageextension

import (
	"context"
	"errors"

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
}

// claim is the result of an attempt to take the lease.
type claim struct {
	// term is 0 if the attempt was lost.
	term int64
	// leader is then the replica that has the lease, or "" if that has expired.
	leader string
}

// leaseTable times the lease by the database's clock alone. Each step is one statement, so a frozen replica holds no lock.
type leaseTable struct {
	pool   *pgxpool.Pool
	config *Config
	holder string
}

func (l *leaseTable) claim(ctx context.Context, evenIfExpired bool) (result claim, err error) {
	if err := migrate(ctx, l.pool); err != nil {
		return claim{}, err
	}
	// A replica that finds itself the holder has lost the reply to its last claim, or failed to release.
	// Terms go on rising if someone deletes the lease, or the stores would refuse them.
	err = l.pool.QueryRow(ctx, `
		WITH created AS (
			INSERT INTO postgres_storage.leases
			SELECT $1, coalesce(max(term), 0) + 1, $2, $3, clock_timestamp() + $4 FROM postgres_storage.stores WHERE collector = $1
			ON CONFLICT DO NOTHING RETURNING term
		), taken AS (
			UPDATE postgres_storage.leases SET term = term + 1, holder = $2, replica = $3, expires = clock_timestamp() + $4
			WHERE collector = $1 AND (expires IS NULL OR holder = $2 OR $5 AND expires < clock_timestamp()) RETURNING term
		)
		SELECT coalesce((TABLE created), (TABLE taken), 0),
			coalesce((SELECT replica FROM postgres_storage.leases WHERE collector = $1 AND expires >= clock_timestamp()), '')`,
		l.config.Name, l.holder, l.config.Replica, l.config.LeaseDuration, evenIfExpired).Scan(&result.term, &result.leader)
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
