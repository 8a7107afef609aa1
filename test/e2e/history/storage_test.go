package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// fillTables has PostgreSQL answer each write to some tables as on a full disk. The pattern is for LIKE, and matches schema.table.
func (s *scene) fillTables(pattern string) (makeRoom func()) {
	s.t.Helper()
	onWrite := func(statement string) {
		require.NoError(s.t, s.database.Exec(s.t.Context(),
			"CREATE OR REPLACE FUNCTION public.no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "+statement+"; END $$"))
	}
	onWrite("RAISE disk_full")
	// Each trigger is committed alone, since holding the locks of several tables could deadlock with the collector.
	require.NoError(s.t, s.database.Exec(s.t.Context(), fmt.Sprintf(`DO $$ DECLARE t record; BEGIN
		FOR t IN SELECT * FROM pg_tables WHERE schemaname || '.' || tablename LIKE '%s' LOOP
			EXECUTE format('CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON %%I.%%I EXECUTE FUNCTION public.no_room()', t.schemaname, t.tablename);
			COMMIT;
		END LOOP; END $$`, pattern)))
	return func() { onWrite("RETURN NULL") }
}

// blockHistory keeps the history from committing, while the other components can still save.
func (s *scene) blockHistory() (unblock func()) {
	s.t.Helper()
	if onPostgres {
		return s.fillTables("job_history%")
	}
	// A small volume would take root to mount, so this takes the writer's lock: https://sqlite.org/walformat.html#wal_locks
	const writeLockOffset = 120
	index, err := os.OpenFile(filepath.Join(s.Collector.StorageDir(), "job_history.db-shm"), os.O_RDWR, 0)
	require.NoError(s.t, err)
	unblock = func() { _ = index.Close() }
	s.t.Cleanup(unblock)
	s.WaitFor(func() error {
		return syscall.FcntlFlock(index.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: writeLockOffset, Len: 1})
	})
	return unblock
}

func TestJobsEndWhileTheHistoryCannotCommit(t *testing.T) {
	t.Parallel()
	// The exporter refuses records for a minute, and then takes and drops them.
	for name, blocked := range map[string]time.Duration{"refusing": 0, "dropping": 65 * time.Second} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			vfs := s.startOn(1)
			end := s.fillFabric(vfs)

			unblock, until := s.blockHistory(), time.Now().Add(blocked)
			for n := range vfs {
				end(n)
			}
			s.waitForEnds(len(vfs))
			ended := plainMoment()
			if blocked > 0 {
				s.expectAlarm(vfs[0].port())
				time.Sleep(time.Until(until))
			}
			s.Collector.Kill()
			unblock()

			s.start()
			s.expectAllEnded()
			for n, v := range vfs {
				assert.NotContains(t, lab.Holdings(s.who(v.mac(), ended)), v.heldBy(fmt.Sprint("job-", n)), "it may be listed only as approximate")
			}
		})
	}
}

// fillState keeps the processor from saving. On SQLite the history shares its volume, and so its fate.
func (s *scene) fillState() (makeRoom func()) {
	s.t.Helper()
	if onPostgres {
		return s.fillTables("postgres_storage.entries")
	}
	restore, err := s.Collector.FillDisk()
	require.NoError(s.t, err)
	return func() { require.NoError(s.t, restore()) }
}

func TestThePresentIsNotKnownWhileTheProcessorCannotSave(t *testing.T) {
	s := prepare(t)
	v := s.startOn(1)[0]
	_, first := s.runJob("first", v)
	s.expect(answers{v.port(): {v.heldBy("first")}})
	s.expectSamePast()

	makeRoom := s.fillState()
	s.Succeed(first)
	s.runJob("second", v)
	unsaved := plainMoment()
	s.expectAlarm(v.port())

	makeRoom()
	s.expectRecovery()
	s.expect(answers{v.port(): {v.heldBy("second")}})
	s.expectSamePast()
	assert.Equal(t, []string{v.heldBy("second")}, lab.Holdings(s.who(v.port(), unsaved)))
}
