// Package pgtest leads the components' own tests to the PostgreSQL that `make test-postgres` runs for them.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Variable has the URL of the server.
const Variable = "TEST_POSTGRES_DSN"

// DSN gives that URL.
func DSN(tb testing.TB) string {
	tb.Helper()
	dsn := os.Getenv(Variable)
	require.NotEmpty(tb, dsn, "%s is not set; run `make test-postgres`", Variable)
	return dsn
}

// NewDatabase gives the URL of an empty database.
func NewDatabase(tb testing.TB) *url.URL {
	tb.Helper()
	dsn, err := url.Parse(DSN(tb))
	require.NoError(tb, err)
	name := "test_" + strings.ToLower(rand.Text())
	Exec(tb, dsn.String(), "CREATE DATABASE "+name)
	dsn.Path = "/" + name
	return dsn
}

// Exec runs statements over a connection of their own.
func Exec(tb testing.TB, dsn, statements string) {
	tb.Helper()
	connection, err := pgx.Connect(context.Background(), dsn)
	require.NoError(tb, err)
	defer connection.Close(context.Background())
	_, err = connection.Exec(context.Background(), statements)
	require.NoError(tb, err)
}
