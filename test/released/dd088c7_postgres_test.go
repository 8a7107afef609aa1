//go:build postgres

package released

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func TestHistoryInPostgres(t *testing.T) {
	database := startPostgres(t)
	u := prepareHistoryUpgrade(t, "history-postgres")
	dump, err := os.ReadFile(filepath.Join(u.folder, dumpFile))
	require.NoError(t, err)
	require.NoError(t, database.Exec(t.Context(), string(dump)))
	u.run(lab.OnPostgres(database.DSN(), "upgraded"))
}

func TestHistoryInSQLiteMovesToPostgres(t *testing.T) {
	database := startPostgres(t)
	u := prepareHistoryUpgrade(t, "history")
	u.unpackStorage()
	u.run(lab.OnPostgres(database.DSN(), "upgraded"), "extensions::postgres_storage::import_from: file_storage")
}

func startPostgres(t *testing.T) *lab.Postgres {
	t.Helper()
	database, err := lab.StartPostgres(t.Context())
	require.NoError(t, err)
	t.Cleanup(database.Close)
	return database
}
