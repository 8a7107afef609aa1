package jobhistoryexporter

import (
	"database/sql"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// execute runs SQL on the SQLite file of an exporter that is not running.
func (r *rig) execute(statements string) {
	db, err := sql.Open("sqlite", r.path())
	require.NoError(r.t, err)
	_, err = db.ExecContext(r.t.Context(), statements)
	require.NoError(r.t, err)
	require.NoError(r.t, db.Close())
}

// The dump stands for the databases that users have. If this test fails, add a migration and leave the dump as it is.
// On PostgreSQL it is imported first.
func TestAVersion1DatabaseIsReadAndContinued(t *testing.T) {
	withVersion1(t, nil, "", func(t *testing.T, r *rig) {
		assert.Zero(t, r.repeats.Load())
		assert.Equal(t, fabricapi.Moment{At: minute(15), Known: true, KnownSince: minute(0)}, r.who("gpu-1@west", minute(15)).Moment)
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-9:Et7", minute(25)))
		assert.Equal(t, []string{
			"gpu-1/rail0v0 leaf-0:Ethernet1/1 10-11 approximate", "gpu-1/rail0v0 leaf-0:Ethernet1/1 11-20", "gpu-1/rail0v0 leaf-9:Ethernet7 20-30",
			"gpu-2/rail0v0 leaf-0:Ethernet2/1 10-11 approximate", "gpu-2/rail0v0 leaf-0:Ethernet2/1 11-15", "gpu-2/rail1v0 leaf-1:Ethernet2/1 10-30 approximate",
		}, spell(r.job("ml/llama", time.Time{}).Holdings))

		bert := newJob("bert", 40).holding(vf(2, 1, 1))
		assert.Equal(t, []string{"id-bert"}, r.holders(pf(2, 1).String(), time.Time{}))
		r.send(in("west", bert.finished(42, 42))...)
		assert.Equal(t, []string{"gpu-2/rail1v1 leaf-1:Ethernet2/1 40-42"}, spell(r.job("bert", time.Time{}).Holdings))
		assert.True(t, r.who("leaf-1:Et2/1", time.Time{}).Known, "its sender still sends no coverage")
	})
}

// withVersion1 opens the dump at minute 41, once the statements have changed it.
func withVersion1(t *testing.T, changes settings, statements string, test func(*testing.T, *rig)) {
	dump, err := os.ReadFile("testdata/version1.sql")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, changes)
		r.execute(string(dump) + statements)
		sleepUntil(minute(41))
		r.start()
		test(t, r)
	})
}

func TestTheTimeBeforeAVersion1RunsFirstUpdateStaysUnknown(t *testing.T) {
	withVersion1(t, nil, "UPDATE runs SET first_is_start = 0 WHERE name = 'llama'", func(t *testing.T, r *rig) {
		assert.Equal(t, []bool{true, false, true}, r.knownAt(9, 10, 11))
	})
}

func TestAVersion1RunThatWasInDoubtEndsAfterRetention(t *testing.T) {
	withVersion1(t, settings{"retention": "2h"}, fmt.Sprintf("INSERT INTO unconfirmed VALUES (2, %d, 0)", minute(41).UnixNano()), func(t *testing.T, r *rig) {
		sleepUntil(minute(150))
		assert.Equal(t, "running", r.job("bert", time.Time{}).Run.State)
		sleepUntil(minute(300))
		assert.Empty(t, r.holders("gpu-2", time.Time{}))
		assert.Empty(t, r.jobs(fabricapi.Query{}).Runs)
	})
}

func TestAVersion1BondKeepsTheCablesOfMembersThatAreNotListed(t *testing.T) {
	const bond = "020000020201\tbond0\t\t\tleaf-7,leaf-8\tEthernet1,Ethernet2\tbond\n"
	withVersion1(t, nil, "UPDATE inventories SET nics = nics || '"+bond+"' WHERE nics LIKE '020000020900%'", func(t *testing.T, r *rig) {
		r.send(in("west", newJob("bonded", 42).holding(mac.Addr{2, 0, 0, 2, 2, 1}).started(42))...)
		assert.Equal(t, []string{"id-bonded"}, r.holders("leaf-7:Et1", time.Time{}))
		assert.Equal(t, []string{"id-bonded"}, r.holders("leaf-8:Et2", time.Time{}))
	})
}
