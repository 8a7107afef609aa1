//go:build postgres

package jobhistoryexporter

import (
	"crypto/rand"
	"fmt"
	"hash/fnv"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgtest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

const (
	// settingToCheck is what the fix for a full disk names.
	settingToCheck = "`dsn`"
	// smallMiB holds about 30 of wideJob.
	smallMiB = 3
)

// engineSettings give each rig a name of its own, so all tests share one database.
func (r *rig) engineSettings() settings {
	return settings{"directory": r.directory, "dsn": pgtest.DSN(r.t), "name": r.name()}
}

func (r *rig) name() string {
	sum := fnv.New64a()
	fmt.Fprint(sum, r.directory)
	return fmt.Sprintf("%x", sum.Sum64())
}

func (r *rig) executeOnServer(statements string) {
	pgtest.Exec(r.t, pgtest.DSN(r.t), "SET search_path = job_history_"+r.name()+"; "+statements)
}

// crash is a stop, which writes nothing.
func (r *rig) crash() { r.stop() }

// fillDisk has the server fail as on a full disk whenever a run gets holdings.
func (r *rig) fillDisk() (makeRoom func()) {
	r.executeOnServer(`CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full USING MESSAGE = 'the disk is full'; END $$;
		CREATE TRIGGER disk_full BEFORE INSERT ON holdings EXECUTE FUNCTION disk_full()`)
	return func() { r.executeOnServer("DROP FUNCTION disk_full CASCADE") }
}

// storedSize is what the rows and their indexes take once the free space is out of the files.
func (r *rig) storedSize() (size int64) {
	pgtest.Exec(r.t, pgtest.DSN(r.t), fmt.Sprintf("VACUUM FULL job_history_%s.addresses, job_history_%[1]s.holdings, job_history_%[1]s.runs", r.name()))
	require.NoError(r.t, r.writer.db.View(r.t.Context(), func(tx *database.Tx) error {
		_, err := tx.Row("SELECT pg_total_relation_size('addresses') + pg_total_relation_size('holdings') + pg_total_relation_size('runs')").Into(&size)
		return err
	}))
	return size
}

func jobWithEndlessID() testJob {
	job := newJob("endless", 0).holding(vf(1, 0, 1))
	for range 200 {
		job.ID += rand.Text() // An index would take a text that compresses.
	}
	return job
}

func TestTextThatPostgreSQLRefusesCostsNoOtherRecord(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		odd := newJob("odd", 0).holding(vf(1, 0, 0))
		odd.Name = "a\x00b\xff"
		swelling := newJob("swelling", 0).holding(vf(1, 1, 1))
		swelling.Name = jobWithEndlessID().ID[:2000] + strings.Repeat("\x00", 400)
		r.consume(nodeAt(0, 1), odd.started(0), swelling.started(0), jobWithEndlessID().started(0), newJob("plain", 0).holding(vf(1, 1, 0)).started(0))
		assert.ElementsMatch(t, []string{"id-odd", "id-plain"}, r.holders("gpu-1", time.Time{}))
		assert.Equal(t, "a\uFFFDb\uFFFD", r.job("a\x00b\xff", time.Time{}).Run.Name)
		assert.EqualValues(t, 2, r.counted(resultInvalid))
		assert.True(t, r.Healthy())
	})
}

func TestAWriterIsShutOutByTheNext(t *testing.T) {
	withRig(t, nil, func(t *testing.T, first *rig) {
		second := newRig(t, nil)
		second.directory = first.directory
		second.start()
		require.Error(t, first.offer(nodeAt(0, 1)))
		assert.Zero(t, second.rows("nodes"))
		assert.Contains(t, first.Check(t.Context())[0].Detail, "give each its own `name`")
	})
}

func TestAHistoryIsWrittenOnlyUnderTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		elector := testhost.Elect(r.Host)
		require.NoError(t, r.tryStart())
		term := elector.Begin(t, time.Minute)
		r.connect()
		r.send(nodeAt(0, 1))
		sleepUntil(minute(2))
		require.Error(t, r.offer(nodeAt(2, 2)))
		assert.Equal(t, 1, r.rows("nodes"))

		term.Renew(minute(100))
		r.send(nodeAt(3, 2))
		assert.Equal(t, 2, r.rows("nodes"))
	})
}

func TestADroppedSchemaIsMadeAgain(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1))
		r.executeOnServer("DROP SCHEMA job_history_" + r.name() + " CASCADE")
		r.send(nodeAt(2, 2))
		assert.Equal(t, 1, r.rows("nodes"))
		assert.False(t, r.known(minute(0)))
		assert.True(t, r.Healthy())
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.stop()
		r.executeOnServer("UPDATE schema_version SET version = 3")
		assert.ErrorContains(t, r.tryStart(), "job_history_"+r.name()+": a newer release wrote it, with schema version 3")
	})
}

func TestAFileIsImportedOnceAndWhole(t *testing.T) {
	withRig(t, settings{"dsn": ""}, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1))
		for at := 1; at <= 5; at++ {
			r.send(wideJob(fmt.Sprint("job-", at), at-1).finished(at, at))
		}
		open := wideJob("open", 5)
		r.send(open.started(5))
		before, holdings := r.job("job-2", minute(1)), r.rows("holdings")

		r.stop()
		r.settings = nil
		r.start()
		assert.Equal(t, before, r.job("job-2", minute(1)))
		assert.Equal(t, holdings, r.rows("holdings"))
		assert.EqualValues(t, 1, r.repeats.Load(), "the move leaves no gap")
		r.send(open.finished(6, 6), wideJob("next", 6).started(6))

		r.stop()
		r.start()
		assert.Equal(t, []string{"id-next"}, r.holders("gpu-1", minute(6)))
	})
}

func TestAFileThatComesTooLateIsNotPassedOver(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(newJob("a", 0).holding(vf(1, 0, 0)).started(0))
		for _, dsn := range []string{"", pgtest.DSN(t)} {
			r.stop()
			r.settings = settings{"dsn": dsn}
			r.start()
			r.send(newJob("a", 0).holding(vf(1, 0, 0)).started(0))
		}
		assert.Equal(t, []fabricapi.Status{fabricapi.OK, fabricapi.Failed}, r.statuses())

		r.executeOnServer("DROP SCHEMA job_history_" + r.name() + " CASCADE")
		sleepUntil(minute(3))
		assert.Equal(t, []fabricapi.Status{fabricapi.OK}, r.statuses())
		assert.Equal(t, 1, r.logs.FilterMessage("The history has been imported").Len())
	})
}

func TestANewLeaderAsksForTheRepeatsThatTheLastNeverGot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		elector := testhost.Elect(r.Host)
		require.NoError(t, r.tryStart())
		for _, want := range []int64{1, 2, 2} {
			elector.Begin(t, time.Hour)
			if r.connect(); want == 2 {
				r.send(nodeAt(0, 1))
			}
			assert.Equal(t, want, r.repeats.Load())
			elector.Depose(t)
		}
	})
}

func TestAFileThatCannotBeImportedIsNotPassedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		require.NoError(t, os.WriteFile(r.path(), []byte(strings.Repeat("not a database ", 1000)), 0o600))
		r.start()
		check := r.Check(t.Context())[0]
		assert.Equal(t, fabricapi.Failed, check.Status)
		assert.Contains(t, check.Detail, "cannot import "+r.path())
	})
}

func TestTheSizeOfAnImportedFileComesDownToNothing(t *testing.T) {
	withRig(t, settings{"dsn": ""}, func(t *testing.T, r *rig) {
		r.send(wideJob("job", 0).finished(1, 1))
		r.stop()
		r.settings = settings{"retention": "1h"}
		r.start()
		sleepUntil(minute(200))
		require.Zero(t, r.rows("addresses"))
		assert.Equal(t, 1, r.rows("estimated_size WHERE bytes = 0 AND addresses = 0"))
	})
}
