package postgresstorageextension

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// leaseRow is the table leases on the clock of synctest, which a real server cannot follow. lease_test.go tries the statements.
type leaseRow struct {
	mu         sync.Mutex
	term       int64
	holder     string
	expires    time.Time
	clusterUID string
}

// replica is a candidate with one member, and its way to the leaseRow.
type replica struct {
	*candidate
	answerer
	name string
	row  *leaseRow
	// refused fails its requests at once, and cutOff leaves them unanswered.
	refused, cutOff, cannotStart atomic.Bool
	terms                        atomic.Int64
	term                         atomic.Pointer[election.Term]
}

func startReplica(t *testing.T, row *leaseRow, name string, clusters ...election.ClusterFinder) *replica {
	telemetry, err := metadata.NewTelemetryBuilder(componenttest.NewNopTelemetrySettings())
	require.NoError(t, err)
	r := &replica{name: name, row: row}
	r.candidate = newCandidate(r, createDefaultConfig().(*Config).LeaseDuration, newHealth(testhost.New(), zap.NewNop(), telemetry))
	r.answerer = answerer{&Config{Name: "west", Replica: name}, r.candidate.health}
	require.NoError(t, r.members.enlist(r))
	for _, find := range clusters {
		r.cluster.add(find)
	}
	r.start()
	t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

func (r *replica) BeginTerm(_ context.Context, term *election.Term) error {
	if r.cannotStart.Load() {
		return errors.New("broken")
	}
	r.terms.Add(1)
	r.term.Store(term)
	return nil
}

func (r *replica) EndTerm(context.Context) error {
	r.term.Store(nil)
	return nil
}

func (r *replica) mayCall() bool { return r.term.Load() != nil && r.term.Load().HoldsLease() }

func (r *replica) checks() (all []string) {
	for _, check := range r.Check(context.Background()) {
		all = append(all, check.Name+" "+string(check.Status))
	}
	return all
}

func (r *replica) request(ctx context.Context, statement func(*leaseRow) error) error {
	if r.refused.Load() {
		return errors.New("connection refused")
	}
	if r.cutOff.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	r.row.mu.Lock()
	defer r.row.mu.Unlock()
	return statement(r.row)
}

func (r *replica) claim(ctx context.Context, evenIfExpired bool) (result claim, err error) {
	err = r.request(ctx, func(row *leaseRow) error {
		switch expired := row.expires.Before(time.Now()); {
		case row.expires.IsZero(), row.holder == r.name, expired && evenIfExpired:
			row.term++
			row.holder, row.expires, result.term = r.name, time.Now().Add(r.duration), row.term
		case !expired:
			result.leader = row.holder
		}
		return nil
	})
	return result, err
}

func (r *replica) renew(ctx context.Context, term int64) error {
	return r.request(ctx, func(row *leaseRow) error {
		if row.term != term {
			return errDeposed
		}
		row.expires = time.Now().Add(r.duration)
		return nil
	})
}

func (r *replica) release(ctx context.Context, term int64) error {
	return r.request(ctx, func(row *leaseRow) error {
		if row.term == term {
			row.expires = time.Time{}
		}
		return nil
	})
}

func (r *replica) markedCluster(ctx context.Context) (uid string, err error) {
	err = r.request(ctx, func(row *leaseRow) error {
		uid = row.clusterUID
		return nil
	})
	return uid, err
}

func (r *replica) markCluster(ctx context.Context, uid string) error {
	return r.request(ctx, func(row *leaseRow) error {
		row.clusterUID = uid
		return nil
	})
}

// withPair runs a test on two replicas that have been up for a while, and poll out of step.
func withPair(t *testing.T, test func(t *testing.T, leader, standby *replica)) {
	synctest.Test(t, func(t *testing.T) {
		row := &leaseRow{}
		leader := startReplica(t, row, "first")
		time.Sleep(300 * time.Millisecond)
		standby := startReplica(t, row, "second")
		time.Sleep(time.Minute + 100*time.Millisecond)
		require.True(t, leader.mayCall())
		require.Zero(t, standby.terms.Load())
		test(t, leader, standby)
	})
}

// timeUntil gives the time that passes before the condition holds.
func timeUntil(t *testing.T, condition func() bool) time.Duration {
	began := time.Now()
	for synctest.Wait(); !condition(); synctest.Wait() {
		time.Sleep(10 * time.Millisecond)
		require.Less(t, time.Since(began), time.Hour)
	}
	return time.Since(began)
}

func TestAStandbyNamesTheLeader(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		assert.Empty(t, leader.Standby())
		assert.Equal(t, []string{"lease ok"}, leader.checks())
		assert.Equal(t, "this replica is a standby; ask the leader, first", standby.Standby())
		assert.Equal(t, []string{"lease ok", "components " + string(fabricapi.NotVerified)}, standby.checks())
	})
}

func TestALeaderThatIsCutOffStopsBeforeTheStandbyBegins(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		leader.cutOff.Store(true)
		stopped := timeUntil(t, func() bool { return !leader.mayCall() })
		margin := timeUntil(t, standby.mayCall)
		assert.GreaterOrEqual(t, margin, 2*time.Second)
		assert.LessOrEqual(t, stopped+margin, 11*time.Second)
		assert.Equal(t, []string{"lease failed"}, leader.checks())

		leader.cutOff.Store(false)
		timeUntil(t, func() bool { return leader.Standby() == "this replica is a standby; ask the leader, second" })
		assert.Nil(t, leader.term.Load())
	})
}

func TestAShutdownKeepsTheLeaseUntilItsEndAndThenHandsOver(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		leader.withdraw()
		time.Sleep(time.Minute)
		assert.True(t, leader.mayCall())
		leader.stop()
		assert.LessOrEqual(t, timeUntil(t, standby.mayCall), time.Second)
	})
}

func TestALeaderKeepsItsTermOverAnOutageOfTheDatabase(t *testing.T) {
	for name, fault := range map[string]func(*replica) *atomic.Bool{
		"refused":    func(r *replica) *atomic.Bool { return &r.refused },
		"unanswered": func(r *replica) *atomic.Bool { return &r.cutOff },
	} {
		t.Run(name, func(t *testing.T) {
			// The outage ends at each moment of the replicas' attempts, and first for the standby.
			for outage := time.Minute; outage < time.Minute+5*time.Second; outage += 100 * time.Millisecond {
				withPair(t, func(t *testing.T, leader, standby *replica) {
					fault(leader).Store(true)
					fault(standby).Store(true)
					time.Sleep(outage)
					assert.False(t, leader.mayCall())
					fault(standby).Store(false)
					time.Sleep(500 * time.Millisecond)
					fault(leader).Store(false)
					time.Sleep(time.Minute)
					assert.True(t, leader.mayCall())
					assert.Equal(t, []int64{1, 0}, []int64{leader.terms.Load(), standby.terms.Load()}, outage)
				})
			}
		})
	}
}

func TestAStandbyTakesOverFromALeaderThatDiedInAnOutage(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		leader.refused.Store(true)
		standby.refused.Store(true)
		time.Sleep(time.Minute)
		standby.refused.Store(false)
		assert.LessOrEqual(t, timeUntil(t, standby.mayCall), 7*time.Second)
	})
}

func TestAReplicaThatCannotStartSaysSoAndTriesAgain(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		standby.cannotStart.Store(true)
		leader.stop()
		time.Sleep(2 * time.Second)
		assert.Contains(t, standby.checks(), "start failed")

		third := startReplica(t, leader.row, "third")
		assert.True(t, third.mayCall(), "the lease was given up")
		time.Sleep(time.Minute)
		assert.Contains(t, standby.checks(), "start warning")
		standby.cannotStart.Store(false)
		third.stop()
		timeUntil(t, standby.mayCall)
		assert.Equal(t, []string{"lease ok"}, standby.checks())
	})
}

func TestATermThatAWriteFindsOverEnds(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		leader.term.Load().End()
		timeUntil(t, func() bool { return leader.mayCall() || standby.mayCall() })
		assert.EqualValues(t, 2, leader.terms.Load()+standby.terms.Load())
	})
}

func TestOnlyAReplicaOfTheStatesClusterLeads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var apiServerDown atomic.Bool
		in := func(uid string) election.ClusterFinder {
			return func(context.Context) (string, error) {
				if apiServerDown.Load() {
					return "", errors.New("connection refused")
				}
				return uid, nil
			}
		}
		row := &leaseRow{}
		leader := startReplica(t, row, "first", in("west"))
		foreign, standby := startReplica(t, row, "foreign", in("east")), startReplica(t, row, "second", in("west"))
		apiServerDown.Store(true)
		blind := startReplica(t, row, "blind", in("east"))
		leader.stop()
		time.Sleep(time.Minute)
		assert.True(t, standby.mayCall(), "it knows its cluster from before the outage")

		standby.stop()
		time.Sleep(time.Minute)
		assert.Zero(t, foreign.terms.Load()+blind.terms.Load())
		assert.Contains(t, foreign.Standby(), "another cluster's")
		assert.Contains(t, blind.Standby(), "cannot ask which cluster")
		assert.Equal(t, []string{"lease failed", "components not_verified"}, foreign.checks())

		apiServerDown.Store(false)
		var granted atomic.Bool
		forbidden := startReplica(t, row, "forbidden", func(context.Context) (string, error) {
			return map[bool]string{true: "west"}[granted.Load()], nil
		})
		assert.Equal(t, []string{"lease failed", "cluster not_verified", "components not_verified"}, forbidden.checks())
		granted.Store(true)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"lease ok"}, forbidden.checks())

		unmarked := startReplica(t, &leaseRow{}, "unmarked", in(""))
		assert.Equal(t, []string{"lease ok", "cluster not_verified"}, unmarked.checks())
	})
}
