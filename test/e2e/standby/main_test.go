//go:build postgres

// Package standby_test checks docs/standby.md on two built collectors and a real PostgreSQL.
package standby_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgproxy"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// scene is a test's part of the lab, and a database of its own.
type scene struct {
	*labtest.Env
	t        *testing.T
	database *lab.Postgres
	// dsn, if set, leads the replicas to the database in place of their proxies.
	dsn  string
	macs int
}

func prepare(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{Env: suite.Prepare(t), t: t}
	var err error
	s.database, err = lab.StartPostgres(t.Context())
	require.NoError(t, err)
	t.Cleanup(s.database.Close)
	return s
}

// replica is a collector that reaches the database through a proxy.
type replica struct {
	*lab.Collector
	proxy *pgproxy.Proxy
}

// startReplica returns once the replica has passed its probe.
func (s *scene) startReplica(name string, overrides ...string) replica {
	s.t.Helper()
	proxy, err := pgproxy.Start(s.t.Context(), s.database.Address())
	require.NoError(s.t, err)
	options := s.Collector.Options
	options.Overrides = slices.Concat(options.Overrides, []string{lab.OnPostgres(cmp.Or(s.dsn, s.database.DSNThrough(proxy.Address())), name)}, overrides)
	collector, err := lab.NewCollector(s.t.Context(), options)
	require.NoError(s.t, err)
	require.NoError(s.t, collector.Start(s.t.Context()))
	s.t.Cleanup(func() {
		if collector.Running() {
			assert.NoError(s.t, collector.Terminate())
		}
		assert.NotContains(s.t, collector.Log(), s.database.Password)
		if s.t.Failed() {
			s.t.Logf("The log of %s:\n%s", name, collector.Log())
		}
		collector.Close()
		proxy.Close()
	})
	return replica{collector, proxy}
}

func (s *scene) startPair() (leader, standby replica) {
	s.t.Helper()
	leader = s.startReplica("first")
	s.waitForLeader(leader)
	standby = s.startReplica("second")
	s.waitForStandby(standby, "first")
	return leader, standby
}

func (s *scene) waitForLeader(r replica) {
	s.t.Helper()
	s.WaitFor(func() error {
		if !r.Leads(s.t.Context()) {
			return errors.New("the replica does not lead")
		}
		return nil
	})
}

func (s *scene) waitForStandby(r replica, leader string) {
	s.t.Helper()
	s.fails(r, "this replica is a standby; ask the leader, "+leader, "jobs")
}

// says waits until fabricctl succeeds with an answer that matches the pattern.
func (s *scene) says(r replica, pattern string, args ...string) {
	s.t.Helper()
	s.WaitForAnswer(r.Collector, args, labtest.Answer{Patterns: []string{pattern}, Secret: s.database.Password})
}

// fails is says for an exit status of 1.
func (s *scene) fails(r replica, pattern string, args ...string) {
	s.t.Helper()
	s.WaitForAnswer(r.Collector, args, labtest.Answer{Fails: true, Patterns: []string{pattern}, Secret: s.database.Password})
}

func (s *scene) expectReady(replicas ...replica) {
	s.t.Helper()
	for _, r := range replicas {
		_, err := lab.Get(s.t.Context(), r.HealthURL())
		assert.NoError(s.t, err, "the probes")
	}
}

// waitForRest waits until the leader has saved the replies to all of its calls.
func (s *scene) waitForRest(leader replica) {
	s.t.Helper()
	s.WaitFor(func() error {
		waiting, err := s.database.Undelivered(s.t.Context())
		if err == nil && (waiting > 0 || !leader.Leads(s.t.Context())) {
			return fmt.Errorf("%d keys are not delivered, or the replica does not lead", waiting)
		}
		return err
	})
}
