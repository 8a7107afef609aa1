//go:build postgres

package postgresstorageextension

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgproxy"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

func TestABatchIsAppliedInOrder(t *testing.T) {
	c := newDatabase(t).takeOver("west", "first").open()
	require.NoError(t, c.Batch(t.Context(), set("a", "1"), set("b", "2"), set("\x00\xff", "\x00\xfe"), storage.SetOperation("empty", nil)))
	gets := []*storage.Operation{storage.GetOperation("a"), storage.GetOperation("a"), storage.GetOperation("b"), storage.GetOperation("none"), storage.GetOperation("empty")}
	require.NoError(t, c.Batch(t.Context(), gets[0], set("a", "3"), gets[1], storage.DeleteOperation("b"), gets[2], gets[3], gets[4],
		set("c", "4"), storage.DeleteOperation("c"), storage.DeleteOperation("d"), set("d", "5")))
	for i, want := range [][]byte{[]byte("1"), []byte("3"), nil, nil, {}} {
		assert.Equal(t, want, gets[i].Value, i)
	}
	assert.Equal(t, map[string]string{"a": "3", "d": "5", "\x00\xff": "\x00\xfe", "empty": ""}, contents(t, c))
}

func TestABatchThatIsRefusedLeavesNothing(t *testing.T) {
	db := newDatabase(t)
	c := db.takeOver("west", "first").open()
	require.NoError(t, c.Set(t.Context(), "a", []byte("1")))
	var tooLong strings.Builder
	for range 400 {
		tooLong.WriteString(rand.Text())
	}
	require.Error(t, c.Batch(t.Context(), storage.DeleteOperation("a"), set("b", "2"), set(tooLong.String(), "3")))
	assert.Equal(t, map[string]string{"a": "1"}, contents(t, c))

	db.exec(`CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER disk_full BEFORE INSERT ON postgres_storage.entries EXECUTE FUNCTION disk_full()`)
	assert.ErrorIs(t, c.Set(t.Context(), "b", nil), storage.ErrStorageFull)
}

func TestWalk(t *testing.T) {
	c := newDatabase(t).takeOver("west", "first").open()
	operations := []*storage.Operation{set("gone", ""), set("gone0", ""), set("\xff\xff", "")}
	for i := range 2 * entriesInAPage {
		operations = append(operations, set(fmt.Sprint("gone/", i), fmt.Sprint(i)))
	}
	require.NoError(t, c.Batch(t.Context(), operations...))
	for prefix, want := range map[string]int{"": len(operations), "gone/": 2 * entriesInAPage, "\xff": 1, "job/": 0} {
		visits := 0
		require.NoError(t, c.WalkPrefix(t.Context(), prefix, func(key string, value []byte) ([]*storage.Operation, error) {
			visits++
			assert.True(t, strings.HasPrefix(key, prefix) && strings.HasSuffix(key, string(value)), key)
			return nil, nil
		}))
		assert.Equal(t, want, visits, prefix)
	}

	deleteTwoThen := func(last error) error {
		visits := 0
		return c.Walk(t.Context(), func(key string, _ []byte) (operations []*storage.Operation, err error) {
			if visits++; visits == 2 {
				err = last
			}
			return []*storage.Operation{storage.DeleteOperation(key)}, err
		})
	}
	broken := errors.New("broken")
	assert.ErrorIs(t, deleteTwoThen(broken), broken)
	assert.Len(t, contents(t, c), len(operations))
	assert.NoError(t, deleteTwoThen(storage.SkipAll))
	assert.Len(t, contents(t, c), len(operations)-2)
}

func TestCollectorsAndComponentsAreKeptApart(t *testing.T) {
	db := newDatabase(t)
	west := db.takeOver("west", "first")
	require.NoError(t, west.open().Set(t.Context(), "a", []byte("1")))
	assert.Empty(t, contents(t, db.takeOver("east", "first").open()))
	for _, owner := range []stateOwner{{component.KindExporter, lifecycleID(), ""}, {component.KindProcessor, lifecycleID(), "logs"}} {
		other, err := west.GetClient(t.Context(), owner.kind, owner.id, owner.name)
		require.NoError(t, err)
		t.Cleanup(other.(*client).stopWatching)
		assert.Empty(t, contents(t, other.(storage.Walker)))
	}
	assert.Len(t, contents(t, db.takeOver("west", "second").open()), 1)
}

func TestAComponentThatDoesNotWaitForTheElectionIsRefused(t *testing.T) {
	_, err := newDatabase(t).connect("west", "first").GetClient(t.Context(), component.KindExporter, component.MustNewID("otlp_grpc"), "logs")
	assert.ErrorContains(t, err, "give otlp_grpc a file_storage")
}

func TestADeposedLeaderThatDoesNotKnowItCannotWrite(t *testing.T) {
	db := newDatabase(t)
	first := db.takeOver("west", "first")
	c := first.open()
	require.NoError(t, c.Set(t.Context(), "a", []byte("1")))

	second := db.takeOver("west", "second")
	assert.ErrorIs(t, c.Set(t.Context(), "a", []byte("2")), errDeposed)
	_, err := first.tryOpen()
	assert.ErrorIs(t, err, election.ErrNoLease, "the refusal has ended its term")
	assert.Equal(t, map[string]string{"a": "1"}, contents(t, second.open()))
}

// changeUnder makes one write under a fault, on a store that held a=1 and b=2.
func changeUnder(t *testing.T, r connected, fault pgproxy.Fault, thenCut bool) (*client, *pgproxy.Trap, error) {
	c := r.open()
	require.NoError(t, c.Batch(t.Context(), set("a", "1"), set("b", "2")))
	trap := r.proxy.Set(pgproxy.Trap{Texts: []string{"WITH allowed"}, Fault: fault, ThenCut: thenCut})
	err := c.Batch(t.Context(), set("a", "3"), storage.DeleteOperation("b"), set("c", "4"))
	<-trap.Sprung()
	return c, trap, err
}

func faults() map[string]pgproxy.Fault {
	return map[string]pgproxy.Fault{"request lost": pgproxy.LoseRequest, "reply lost": pgproxy.LoseReply, "request late": pgproxy.Delay}
}

func TestAWriteWhoseConnectionDropsIsSettled(t *testing.T) {
	for name, fault := range faults() {
		t.Run(name, func(t *testing.T) {
			c, trap, err := changeUnder(t, newDatabase(t).takeOver("west", "first"), fault, false)
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"a": "3", "c": "4"}, contents(t, c))

			require.NoError(t, c.Set(t.Context(), "a", []byte("5")))
			trap.Deliver()
			assert.Equal(t, map[string]string{"a": "5", "c": "4"}, contents(t, c))
		})
	}
}

func TestAWriteThatCannotBeSettledInTimeIsTakenBack(t *testing.T) {
	for name, fault := range faults() {
		t.Run(name, func(t *testing.T) {
			db := newDatabase(t)
			r := db.takeOver("west", "first", settings{"timeout": "2s"})
			c, trap, err := changeUnder(t, r, fault, true)
			require.ErrorContains(t, err, "did not answer within `timeout`")

			r.proxy.Restore()
			before := map[string]string{"a": "1", "b": "2"}
			assert.Equal(t, before, contents(t, c))
			trap.Deliver()
			assert.Equal(t, before, contents(t, db.takeOver("west", "second").open()))
		})
	}
}

func TestALateWriteOfTheLastTermIsRefused(t *testing.T) {
	db := newDatabase(t)
	_, trap, err := changeUnder(t, db.takeOver("west", "first", settings{"timeout": "2s"}), pgproxy.Delay, true)
	require.Error(t, err)
	second := db.takeOver("west", "second").open()
	trap.Deliver()
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, contents(t, second))
}

func TestStateIsImportedOnceAndWhole(t *testing.T) {
	db, importing := newDatabase(t), settings{"import_from": testhost.DiskID().String()}
	_, err := db.takeOver("west", "without-volume", importing).tryOpen()
	assert.ErrorContains(t, err, "disk has no state of lifecycle; run the replica that has the volume")

	want := map[string]string{}
	db.host.Disk.WithFile(t, component.KindProcessor, lifecycleID(), func(file storage.Client) {
		for i := range 30 {
			want[fmt.Sprint("job/", i)] = strings.Repeat(fmt.Sprint(i%10), 100_000)
			require.NoError(t, file.Set(t.Context(), fmt.Sprint("job/", i), []byte(want[fmt.Sprint("job/", i)])))
		}
	})
	interrupted := db.takeOver("west", "interrupted", importing)
	interrupted.proxy.Set(pgproxy.Trap{Texts: []string{"job/9"}, Fault: pgproxy.LoseReply})
	_, err = interrupted.tryOpen()
	require.ErrorContains(t, err, "cannot copy the state of lifecycle")

	c := db.takeOver("west", "with-volume", importing).open()
	assert.Equal(t, want, contents(t, c))
	require.NoError(t, c.Delete(t.Context(), "job/0"))
	assert.Len(t, contents(t, db.takeOver("west", "again", importing).open()), len(want)-1)
}

func TestAnImportIsNotPassedOverForOtherState(t *testing.T) {
	db := newDatabase(t)
	require.NoError(t, db.takeOver("west", "other").open().Set(t.Context(), "a", nil))
	_, err := db.takeOver("west", "moving", settings{"import_from": testhost.DiskID().String()}).tryOpen()
	assert.ErrorContains(t, err, `already has other state of lifecycle under the name "west"`)
}
