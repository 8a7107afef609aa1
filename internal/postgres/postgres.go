// Package postgres reads the settings that lead to a PostgreSQL database, for the components that can use one.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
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
	if err != nil || mayShowPassword(&config.ConnConfig.Config) {
		return nil, errors.New("dsn, or a PG* variable, is not valid; write postgres://user:password@host:5432/database " +
			"with special characters percent-encoded, or key=value pairs")
	}
	for _, key := range slices.Sorted(maps.Keys(config.ConnConfig.RuntimeParams)) {
		if onlyForLibpq(key) {
			return nil, fmt.Errorf("dsn has %s, which only libpq understands; leave it out", key)
		}
	}
	setDefaults(&config.ConnConfig.Config)
	return config, nil
}

// onlyForLibpq reports whether pgx would send one of libpq's own settings to the server, which then refuses the connection.
func onlyForLibpq(key string) bool {
	return slices.Contains([]string{
		"hostaddr", "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "load_balance_hosts", "fallback_application_name",
		"gssencmode", "gsslib", "gssdelegation", "requirepeer", "requiressl", "sslcompression", "sslcrl", "sslcrldir", "sslkeylogfile",
		"oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope", "scram_client_key", "scram_server_key",
		"ssl_min_protocol_version", "ssl_max_protocol_version",
	}, key)
}

// Reread gives a hook that reads the files which the DSN names before each connection, so that a renewed certificate needs no restart.
func Reread(dsn configopaque.String) func(context.Context, *pgx.ConnConfig) error {
	return func(_ context.Context, config *pgx.ConnConfig) error {
		fresh, err := ParseDSN(dsn)
		if err == nil {
			config.Config = fresh.ConnConfig.Config
		}
		return err
	}
}

// mayShowPassword finds a password that a typing mistake has moved into what errors of connecting quote.
func mayShowPassword(config *pgconn.Config) bool {
	return strings.ContainsAny(config.Host+config.Database, "@=;") || strings.ContainsAny(config.User, "=;")
}

// setDefaults lets connections find the new primary after a failover.
func setDefaults(config *pgconn.Config) {
	const readOnlyTransaction = "25006"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "otelcol-cloudvision")
	// A host that does not answer would otherwise keep the next from ever being tried.
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 3*time.Second)
	if config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	keepsConnection := config.OnPgError
	config.OnPgError = func(connection *pgconn.PgConn, err *pgconn.PgError) bool {
		return err.Code != readOnlyTransaction && keepsConnection(connection, err)
	}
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
