package testhost

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// Elector stands in for the election of postgres_storage. It works on the clock of synctest.
type Elector struct {
	component.StartFunc
	component.ShutdownFunc
	members []election.Member
	term    *election.Term
}

// Elect makes the host a standby, for the components that start from now on.
func Elect(host *Host) *Elector {
	elector := &Elector{}
	host.Extensions[component.MustNewID("elector")] = elector
	return elector
}

// Name implements election.Elector.
func (*Elector) Name() string { return "test" }

// Enlist implements election.Elector.
func (e *Elector) Enlist(member election.Member) error {
	e.members = append(e.members, member)
	return nil
}

// RequireCluster implements election.Elector.
func (*Elector) RequireCluster(election.ClusterFinder) {}

// Begin starts the members in a term whose lease lasts that long.
func (e *Elector) Begin(tb testing.TB, lease time.Duration) *election.Term {
	tb.Helper()
	e.term = election.NewTerm(time.Now().Add(lease))
	for _, member := range e.members {
		require.NoError(tb, member.BeginTerm(tb.Context(), e.term))
	}
	synctest.Wait()
	return e.term
}

// Depose ends the term as when another replica has taken the lease.
func (e *Elector) Depose(tb testing.TB) {
	tb.Helper()
	e.term.End()
	ended, cancel := context.WithCancel(tb.Context())
	cancel()
	for _, member := range slices.Backward(e.members) {
		require.NoError(tb, member.EndTerm(ended))
	}
}
