package postgresstorageextension

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

const schemaVersion = 1

// createSchema is one message and so one transaction, in which a replica that freezes cannot keep the lock.
// A role that owns the schema need not be allowed to create one.
const createSchema = `DO $$ BEGIN
	PERFORM pg_advisory_xact_lock(hashtext('postgres_storage'));
	IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'postgres_storage') THEN
		CREATE SCHEMA postgres_storage;
	END IF;
	IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'postgres_storage' AND tablename = 'schema_version') THEN
		RETURN;
	END IF;

	CREATE TABLE postgres_storage.schema_version (version bigint PRIMARY KEY);
	INSERT INTO postgres_storage.schema_version VALUES (1);

	-- A lease that was handed over has no expiry.
	CREATE TABLE postgres_storage.leases (
		collector text PRIMARY KEY, term bigint NOT NULL, holder text NOT NULL, replica text NOT NULL, expires timestamptz
	);

	-- One row for each component. Each of its writes locks the row, and leaves its number in last_write.
	CREATE TABLE postgres_storage.stores (
		id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		collector text NOT NULL, component text NOT NULL, term bigint NOT NULL, last_write bigint NOT NULL,
		imported boolean NOT NULL DEFAULT false,
		UNIQUE (collector, component)
	);

	CREATE TABLE postgres_storage.entries (store bigint NOT NULL, key bytea NOT NULL, value bytea NOT NULL, PRIMARY KEY (store, key));
END $$`

// createClusters does not raise the version, as a release that lacks the table is not harmed by it.
const createClusters = `DO $$ BEGIN
	PERFORM pg_advisory_xact_lock(hashtext('postgres_storage'));
	CREATE TABLE IF NOT EXISTS postgres_storage.clusters (collector text PRIMARY KEY, uid text NOT NULL);
END $$`

// migrate makes the tables of a new database, and refuses one that this release does not understand.
func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	var version int
	err := pool.QueryRow(ctx, "SELECT version FROM postgres_storage.schema_version").Scan(&version)
	if postgres.HasState(err, postgres.UndefinedTable) {
		_, err = pool.Exec(ctx, createSchema)
	}
	if version > schemaVersion {
		return fmt.Errorf("the schema postgres_storage has version %d, and this release reads up to %d; "+
			"it was left as it is: run the newer release that wrote it", version, schemaVersion)
	}
	return err
}
