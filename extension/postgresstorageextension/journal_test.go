//go:build postgres

package postgresstorageextension

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// backUp gives a function that brings the state back to what it is now. test/e2e/standby does that with a real replica.
func (db *database) backUp() (restore func()) {
	db.exec("CREATE TABLE old_stores AS TABLE postgres_storage.stores; CREATE TABLE old_entries AS TABLE postgres_storage.entries")
	return func() {
		db.exec(`UPDATE postgres_storage.stores SET last_write = old.last_write FROM old_stores old WHERE old.id = stores.id;
			DELETE FROM postgres_storage.entries; INSERT INTO postgres_storage.entries TABLE old_entries`)
	}
}

func (c connected) failoverCheck() (found fabricapi.Check) {
	for _, check := range (answerer{c.config, c.candidate.health}).Check(c.t.Context()) {
		if check.Name == "failover" {
			found = check
		}
	}
	return found
}

func TestLostCommitsAreMadeAgainByWhicheverCallComesNext(t *testing.T) {
	for name, call := range map[string]func(*testing.T, *client){
		"a read": func(t *testing.T, c *client) {
			value, err := c.Get(t.Context(), "changed")
			require.NoError(t, err)
			assert.Equal(t, "3", string(value))
		},
		"a write between whose read and whose statement they are lost": func(t *testing.T, c *client) {
			_, err := c.write(t.Context(), changes{"kept": []byte("1")})
			require.NoError(t, err)
		},
		"a walk":  func(t *testing.T, c *client) { assert.Len(t, contents(t, c), 3) },
		"a close": func(t *testing.T, c *client) { require.NoError(t, c.Close(t.Context())) },
	} {
		t.Run(name, func(t *testing.T) {
			db := newDatabase(t)
			leader := db.takeOver("west", "first")
			c := leader.open()
			require.NoError(t, c.Batch(t.Context(), set("kept", "1"), set("changed", "1"), set("deleted", "1")))
			restore := db.backUp()
			require.NoError(t, c.Batch(t.Context(), set("changed", "2"), storage.DeleteOperation("deleted")))
			require.NoError(t, c.Batch(t.Context(), set("changed", "3"), set("new", "")))
			require.Zero(t, leader.failoverCheck())

			for range 2 {
				restore()
				call(t, c)
			}
			assert.Contains(t, leader.failoverCheck().Detail, "was written again")
			assert.Equal(t, map[string]string{"kept": "1", "changed": "3", "new": ""}, contents(t, db.takeOver("west", "second").open()))
		})
	}
}

func TestALossThatGoesBackBeyondTheJournalEndsTheTerm(t *testing.T) {
	db := newDatabase(t)
	leader := db.takeOver("west", "first")
	c, restore := leader.open(), db.backUp()
	for range 3 {
		require.NoError(t, c.Batch(t.Context(), set("large", strings.Repeat("x", journalBytes/3))))
	}
	restore()
	require.ErrorContains(t, c.Set(t.Context(), "next", nil), "lost")
	assert.True(t, c.term.Ended())
	assert.Contains(t, leader.failoverCheck().Detail, "too many")
}

func TestTheFirstClusterToMarkTheStateKeepsIt(t *testing.T) {
	db := newDatabase(t)
	lease := db.takeOver("west", "first").candidate.lease
	uid, err := lease.markedCluster(t.Context())
	require.NoError(t, err)
	assert.Empty(t, uid)
	require.NoError(t, lease.markCluster(t.Context(), "a"))
	require.ErrorIs(t, lease.markCluster(t.Context(), "b"), errOtherCluster)
	require.NoError(t, db.lease("east", "other").markCluster(t.Context(), "b"))
	uid, err = lease.markedCluster(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "a", uid)
}
