//go:build postgres

package postgresstorageextension

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLeaseHasOneHolder(t *testing.T) {
	db := newDatabase(t)
	first, second := db.lease("west", "first"), db.lease("west", "second")
	expect := func(l *leaseTable, evenIfExpired bool, want claim) {
		t.Helper()
		got, err := l.claim(t.Context(), evenIfExpired)
		require.NoError(t, err)
		if got.term != 0 {
			got.leader = ""
		}
		assert.Equal(t, want, got)
	}
	expect(first, false, claim{term: 1})
	expect(second, true, claim{leader: "first"})
	expect(db.lease("east", "second"), false, claim{term: 1})

	db.expireLeases()
	expect(second, false, claim{})
	require.NoError(t, first.renew(t.Context(), 1))
	expect(second, true, claim{leader: "first"})

	db.expireLeases()
	expect(second, true, claim{term: 2})
	assert.ErrorIs(t, first.renew(t.Context(), 1), errDeposed)
	require.NoError(t, first.release(t.Context(), 1))
	expect(first, true, claim{leader: "second"})
	expect(second, false, claim{term: 3})

	require.NoError(t, second.release(t.Context(), 3))
	assert.ErrorIs(t, second.renew(t.Context(), 3), errDeposed, "a renewal that arrives after the release")
	expect(first, false, claim{term: 4})

	db.exec("DROP SCHEMA postgres_storage CASCADE")
	assert.ErrorIs(t, first.renew(t.Context(), 4), errDeposed)
}

func TestReplicasThatStartTogetherMakeOneSchemaAndOneLeader(t *testing.T) {
	db := newDatabase(t)
	var (
		claiming sync.WaitGroup
		winners  atomic.Int64
	)
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		l := db.lease("west", name)
		claiming.Go(func() {
			result, err := l.claim(t.Context(), true)
			assert.NoError(t, err)
			winners.Add(min(result.term, 1))
		})
	}
	claiming.Wait()
	assert.EqualValues(t, 1, winners.Load())
}

func TestANewerSchemaIsLeftAlone(t *testing.T) {
	db := newDatabase(t)
	db.takeOver("west", "first")
	db.exec("UPDATE postgres_storage.schema_version SET version = 2")
	db.expireLeases()
	_, err := db.lease("west", "second").claim(t.Context(), true)
	assert.ErrorContains(t, err, "has version 2, and this release reads up to 1")
}

func TestAConnectionToAServerThatHasBecomeReadOnlyIsNotKept(t *testing.T) {
	l := newDatabase(t).lease("west", "first")
	_, err := l.pool.Exec(t.Context(), "SET default_transaction_read_only = on")
	require.NoError(t, err)
	_, err = l.claim(t.Context(), false)
	require.ErrorContains(t, err, "read-only")
	won, err := l.claim(t.Context(), false)
	require.NoError(t, err)
	assert.EqualValues(t, 1, won.term)
}
