//go:build !postgres

package jobhistoryexporter

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	// settingToCheck is what the fix for a full disk names.
	settingToCheck = "`directory`"
	// smallMiB holds about 30 of wideJob.
	smallMiB = 1
)

func (r *rig) engineSettings() settings { return settings{"directory": r.directory} }

// crash leaves the files as they are now, without what a shutdown writes.
func (r *rig) crash() {
	left := r.t.TempDir()
	require.NoError(r.t, os.CopyFS(left, os.DirFS(r.directory)))
	r.stop()
	r.directory = left
}

// fillDisk has SQLite fail as on a full disk whenever the file would grow.
func (r *rig) fillDisk() (makeRoom func()) {
	limit := func(pages int) {
		require.NoError(r.t, r.writer.db.Update(r.t.Context(), func(tx *database.Tx) error { return tx.ExecOnce(fmt.Sprint("PRAGMA max_page_count = ", pages)) }))
	}
	limit(1)
	return func() { limit(1 << 30) }
}

func (r *rig) storedSize() int64 {
	r.stop()
	file, err := os.Stat(r.path())
	require.NoError(r.t, err)
	r.start()
	return file.Size()
}

func TestAnUnusableFileStopsNothing(t *testing.T) {
	for name, spoil := range map[string]func(r *rig) (path string){
		"damaged": (*rig).path,
		"no folder": func(r *rig) string {
			r.directory = filepath.Join(r.directory, "state")
			return r.directory
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, nil)
				path, content := spoil(r), strings.Repeat("not a database ", 1000)
				require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
				r.start()
				s := newSender(r)
				s.send(nodeAt(0, 1))
				s.runUntil(2)
				assert.False(t, r.Healthy())
				assert.Equal(t, []fabricapi.Status{fabricapi.Failed}, r.statuses())
				assert.Positive(t, r.counted(resultLost))
				_, err := r.Jobs(t.Context(), fabricapi.Query{})
				requireCode(t, err, fabricapi.Unavailable)
				assert.ErrorContains(t, err, r.path())
				left, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.Equal(t, content, string(left))

				require.NoError(t, os.Remove(path))
				s.runUntil(3)
				assert.True(t, r.Healthy())
				assert.EqualValues(t, 1, r.repeats.Load())
				assert.Equal(t, []bool{false, true}, []bool{r.known(minute(1)), r.known(minute(3))})
			})
		})
	}
}

func TestAFileThatIsDeletedWhileOpenIsMadeAgain(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s := newSender(r)
		s.send(nodeAt(0, 1), newJob("llama", 1).holdings(1, podOn("llama-0", 1, vf(1, 0, 0))))
		s.runUntil(2)
		require.NoError(t, os.RemoveAll(r.directory))
		s.runUntil(3)
		assert.FileExists(t, r.path())
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-0:Et1/1", time.Time{}))
		assert.Equal(t, []bool{false, true}, []bool{r.known(minute(1)), r.known(minute(3))})
	})
}

func TestSQLiteNeedsNoFolderForTemporaryFiles(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		const inMemory = 2
		check := func(tx *database.Tx) error {
			var store int
			_, err := tx.Row("PRAGMA temp_store").Into(&store)
			assert.Equal(t, inMemory, store)
			return err
		}
		require.NoError(t, r.writer.db.Update(t.Context(), check))
		require.NoError(t, r.writer.db.View(t.Context(), check))
	})
}

func TestANewerDatabaseIsRefusedAndLeftUntouched(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.stop()
		r.execute("UPDATE schema_version SET version = 3")
		before, err := os.ReadFile(r.path())
		require.NoError(t, err)

		err = r.tryStart()
		assert.ErrorContains(t, err, r.path()+": a newer release wrote it, with schema version 3 where this one knows 2")
		r.stop()
		after, err := os.ReadFile(r.path())
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(before, after), "the file has changed")
	})
}

func TestACopyThatVacuumHasMadeIsOpenedWithWAL(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1))
		r.stop()
		copied := t.TempDir()
		r.execute("VACUUM INTO '" + filepath.Join(copied, filepath.Base(r.path())) + "'")
		r.directory = copied
		r.start()
		var mode string
		require.NoError(t, r.writer.db.View(t.Context(), func(tx *database.Tx) error {
			_, err := tx.Row("PRAGMA journal_mode").Into(&mode)
			return err
		}))
		assert.Equal(t, "wal", mode)
		assert.Equal(t, 1, r.rows("nodes"))
	})
}
