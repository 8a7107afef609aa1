package election_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

func TestAHoldEndsWithTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		term := election.NewTerm(began.Add(8 * time.Second))
		held, cancel, err := term.Hold(t.Context())
		require.NoError(t, err)
		defer cancel()

		time.Sleep(5 * time.Second)
		term.Renew(began.Add(13 * time.Second))
		<-held.Done()
		assert.Equal(t, 13*time.Second, time.Since(began))
		assert.ErrorIs(t, context.Cause(held), election.ErrNoLease)
		_, _, err = term.Hold(t.Context())
		assert.ErrorIs(t, err, election.ErrNoLease)

		time.AfterFunc(time.Minute, func() { term.Renew(time.Now().Add(8 * time.Second)) })
		held, cancel, err = term.Await(t.Context())
		require.NoError(t, err)
		defer cancel()
		assert.Equal(t, 73*time.Second, time.Since(began))
		assert.NoError(t, held.Err())

		term.End()
		term.Renew(time.Now().Add(time.Hour))
		synctest.Wait()
		assert.Error(t, held.Err())
		assert.False(t, term.HoldsLease())
	})
}

// spy notes what happens to the instances of one follower.
type spy struct {
	calls               []string
	made                int
	startErr, verifyErr error
}

type instance struct {
	*spy
	number int
}

func (i instance) Verify(context.Context, component.Host) error { return i.verifyErr }

func (i instance) Start(_ context.Context, _ component.Host, term *election.Term) error {
	i.calls = append(i.calls, fmt.Sprint("start ", i.number, " ", term != nil))
	return i.startErr
}

func (i instance) Shutdown(context.Context) error {
	i.calls = append(i.calls, fmt.Sprint("shutdown ", i.number))
	return nil
}

func (s *spy) follower(t *testing.T) *election.Follower[instance] {
	follower, err := election.NewFollower(component.MustNewID("spy"), func() (instance, error) {
		s.made++
		return instance{s, s.made}, nil
	})
	require.NoError(t, err)
	return follower
}

func TestWithoutAnElectorOneInstanceRuns(t *testing.T) {
	var s spy
	follower := s.follower(t)
	require.NoError(t, errors.Join(follower.Start(t.Context(), testhost.New()), follower.Shutdown(t.Context()), follower.Shutdown(t.Context())))
	assert.Equal(t, []string{"start 1 false", "shutdown 1"}, s.calls)
}

func TestEachTermHasItsOwnInstance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s spy
		host, follower := testhost.New(), s.follower(t)
		elector := testhost.Elect(host)
		require.NoError(t, follower.Start(t.Context(), host))
		for term := 1; term <= 2; term++ {
			_, err := follower.Running()
			assert.ErrorIs(t, err, election.ErrStandby)
			elector.Begin(t, time.Minute)
			running, err := follower.Running()
			require.NoError(t, err)
			assert.Equal(t, term, running.number)
			elector.Depose(t)
		}
		s.startErr = errors.New("broken")
		assert.EqualError(t, follower.BeginTerm(t.Context(), election.NewTerm(time.Now())), "spy: broken")

		require.NoError(t, follower.Shutdown(t.Context()))
		elector.Begin(t, time.Minute)
		assert.Equal(t, []string{"start 1 true", "shutdown 1", "start 2 true", "shutdown 2", "start 3 true", "shutdown 3"}, s.calls)
	})
}

func TestAStandbyThatCouldNotLeadDoesNotStart(t *testing.T) {
	s, host := spy{verifyErr: errors.New("no such file")}, testhost.New()
	testhost.Elect(host)
	assert.ErrorIs(t, s.follower(t).Start(t.Context(), host), s.verifyErr)

	host.Extensions[component.MustNewID("second")] = &testhost.Elector{}
	assert.ErrorContains(t, s.follower(t).Start(t.Context(), host), "keep one")
}
