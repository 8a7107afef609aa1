package model

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing/synctest"

	_ "modernc.org/sqlite" // The exporter's own driver.
)

// failedWrite is in the error of each write that the model makes fail.
const failedWrite = "the model fails this write"

// database is the SQLite file of job_history, which outlives the processes.
type database struct {
	// root has a directory for the first start, and one for each kill.
	root, directory string
	failing         bool
}

func newDatabase(root string) *database {
	return &database{root: root, directory: filepath.Join(root, "first")}
}

// keepAsKilled leaves a process that is about to be shut down with files that nothing will read again. The next one
// gets them as they are now, so nothing that a shutdown writes can make up for a kill.
func (d *database) keepAsKilled() error {
	synctest.Wait()
	next, err := os.MkdirTemp(d.root, "killed")
	if err != nil {
		return err
	}
	before := d.directory
	d.directory = next
	return os.CopyFS(next, os.DirFS(before))
}

// setFailing has triggers abort every change of a row, in whatever tables there are, while reads go on as on a full volume.
// Holding a lock would not do, as SQLite waits for one on the real clock.
func (d *database) setFailing(ctx context.Context, failing bool) (err error) {
	if d.failing == failing {
		return nil
	}
	d.failing = failing
	synctest.Wait()
	files, err := filepath.Glob(filepath.Join(d.directory, "*.db"))
	if len(files) != 1 {
		return errors.Join(err, fmt.Errorf("%s has the databases %v", d.directory, files))
	}
	db, err := sql.Open("sqlite", files[0]+"?_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	statement := `format('DROP TRIGGER "fail %w %w"', change, name)`
	if failing {
		statement = `format('CREATE TRIGGER "fail %w %w" BEFORE %s ON "%w" BEGIN SELECT RAISE(ABORT, %Q); END', change, name, change, name, '` + failedWrite + `')`
	}
	var script string
	if err := db.QueryRowContext(ctx, `SELECT group_concat(`+statement+`, ';')
		FROM pragma_table_list, (SELECT 'INSERT' AS change UNION SELECT 'UPDATE' UNION SELECT 'DELETE')
		WHERE type = 'table' AND name NOT LIKE 'sqlite%'`).Scan(&script); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "BEGIN;"+script+";COMMIT")
	return err
}
