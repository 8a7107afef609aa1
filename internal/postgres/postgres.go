// Package postgres reads the settings that lead to a PostgreSQL database, for the components that can use one.
package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/collector/config/configopaque"
)

// DefaultName is that of a collector that has a database to itself.
const DefaultName = "default"

// UndefinedTable is the SQLSTATE of a statement that comes before its schema, or after that was dropped.
const UndefinedTable = "42P01"

// CheckName fails on a name that could not be part of a schema's. An empty one stands for a default.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[a-z0-9_-]{0,40}$`).MatchString(name) {
		return fmt.Errorf("name must be at most 40 lower-case letters, digits, - and _, but is %q", name)
	}
	return nil
}

// ParseDSN fills in what the DSN lacks from the PG* variables. Its errors quote neither, as pgx cannot find the password in
// a text that it cannot parse.
func ParseDSN(dsn configopaque.String) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(string(dsn)))
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("dsn, or a PG* variable, names a file that cannot be read: %w", unreadable)
	}
	// A slash or @ in a URL's password can move the rest of it into these, which errors of connecting do quote.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errors.New("dsn, or a PG* variable, is not valid; write postgres://user:password@host:5432/database " +
			"with special characters percent-encoded, or key=value pairs")
	}
	parameters := config.ConnConfig.RuntimeParams
	parameters["application_name"] = cmp.Or(parameters["application_name"], "otelcol-cloudvision")
	return config, nil
}

// HasState reports whether the server refused a statement with an SQLSTATE that begins with one of the prefixes.
func HasState(err error, prefixes ...string) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, prefix := range prefixes {
			if strings.HasPrefix(refusal.Code, prefix) {
				return true
			}
		}
	}
	return false
}

// RolledBack reports whether the server has said that a statement failed. One that it ends with the connection may have been committed.
func RolledBack(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.SeverityUnlocalized == "ERROR"
}
