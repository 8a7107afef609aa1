package database

import (
	"errors"
	"fmt"
)

// ErrNewerSchema is the result of opening a database that this release does not understand.
var ErrNewerSchema = errors.New("a newer release wrote it")

// Schema describes the tables.
type Schema struct {
	// Migrations has the one that leads to version 1 first.
	Migrations []Migration
	// HasRecords is a query of the newest version for whether anything was ever stored.
	HasRecords string
	// AfterImport is a statement of the newest version that works out what only PostgreSQL keeps.
	AfterImport string
}

// Migration leads from one version to the next.
type Migration struct {
	SQLite, PostgreSQL string
	// Convert, if set, runs after those statements.
	Convert func(*Tx) error
}

// version is 0 for a database without tables.
func (tx *Tx) version(schema Schema) (version int, err error) {
	if _, err = tx.Row("SELECT version FROM schema_version").Into(&version); err == nil && version > len(schema.Migrations) {
		err = fmt.Errorf("%w, with schema version %d where this one knows %d; run that release, or set another `directory` or `name`",
			ErrNewerSchema, version, len(schema.Migrations))
	}
	return version, err
}

// ensureVersion is version for a transaction that may write.
func (tx *Tx) ensureVersion(schema Schema) (int, error) {
	if err := tx.ExecOnce("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)"); err != nil {
		return 0, err
	}
	return tx.version(schema)
}

// migrate brings the database to the target version. It is one transaction, so a failure leaves what the last release can open.
func (tx *Tx) migrate(schema Schema, target int) error {
	version, err := tx.ensureVersion(schema)
	if err != nil || version >= target {
		return err
	}
	for i, migration := range schema.Migrations[version:target] {
		if err = tx.ExecOnce(tx.statementsOf(migration)); err == nil && migration.Convert != nil {
			err = migration.Convert(tx)
		}
		if err != nil {
			return fmt.Errorf("migrating to schema version %d: %w", version+i+1, err)
		}
	}
	return tx.ExecOnce(fmt.Sprintf("DELETE FROM schema_version; INSERT INTO schema_version VALUES (%d)", target))
}
