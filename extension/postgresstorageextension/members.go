package postgresstorageextension

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// members are the components that run only in a term.
type members struct {
	// mu is held while they begin or end.
	mu  sync.Mutex
	all []election.Member
	// term is nil unless all of them run.
	term *election.Term
}

// enlist begins at once a member that comes during a term, as a receiver does whose settings are reloaded.
func (m *members) enlist(member election.Member) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.all = append(m.all, member); m.term == nil {
		return nil
	}
	return member.BeginTerm(context.Background(), m.term)
}

// begin stops at the first that fails. The caller then ends the others.
func (m *members) begin(ctx context.Context, term *election.Term) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, member := range m.all {
		if err := member.BeginTerm(ctx, term); err != nil {
			return err
		}
	}
	m.term = term
	return nil
}

func (m *members) end(ctx context.Context) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.term = nil
	for _, member := range slices.Backward(m.all) {
		err = errors.Join(err, member.EndTerm(ctx))
	}
	return err
}

// close waits for those that are beginning, and forgets all, so that none starts after the one that it feeds has been shut down.
func (m *members) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all = nil
}
