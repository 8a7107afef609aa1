//go:build slurm

package slurm_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// outcome is a run's state in CloudVision, and its state and reason in the history.
type outcome struct{ cloudVision, state, reason string }

func running() outcome   { return outcome{cvsim.StateRunning, "running", ""} }
func completed() outcome { return outcome{cvsim.StateCompleted, "completed", "COMPLETED"} }
func failed() outcome    { return outcome{cvsim.StateFailed, "failed", "FAILED"} }

func cancelled(reason string) outcome { return outcome{cvsim.StateCancelled, "cancelled", reason} }

func (s *scene) expectRunning(r *run) {
	s.t.Helper()
	s.expect(r, running())
}

// expect waits until CloudVision and the history have a run in a state, and compares both with the truth.
func (s *scene) expect(r *run, want outcome) {
	s.t.Helper()
	sent := s.waitForCloudVision(r.id(), want.cloudVision)
	assert.Equal(s.t, cvsim.Job{
		ID: r.id(), Name: r.fullName(), Location: lab.Location, State: want.cloudVision, Nodes: r.Nodes,
		Type: sent.Type, Start: sent.Start, End: sent.End,
	}, sent)
	assert.WithinRange(s.t, sent.Start, r.started.from, r.started.until, "the start of %s", r.id())
	assert.WithinRange(s.t, sent.End, r.ended.from, r.ended.until, "the end of %s", r.id())

	var kept fabricapi.JobHistory
	require.NoError(s.t, json.Unmarshal([]byte(s.says(
		command("job", r.id(), "--at", r.Start.Format(time.RFC3339Nano), "-o", "json"),
		fmt.Sprintf(`"run": \{\s+"id": %q,[^}]*"state": %q`, r.id(), want.state),
	)), &kept))
	assert.Equal(s.t, r.fullName(), kept.Run.Name)
	assert.Equal(s.t, want.reason, kept.Run.Reason)
	assert.WithinDuration(s.t, sent.Start, kept.Run.Start, time.Millisecond)
	assert.WithinDuration(s.t, sent.End, kept.Run.End, time.Millisecond)
	for _, node := range r.Nodes {
		s.says(who(node, r.Start), fmt.Sprintf(`^%s .*\b%s +%s .*\b%s\b`, r.fullName(), r.id(), want.state, node))
	}
}

func (s *scene) waitForCloudVision(id, state string) (sent cvsim.Job) {
	s.t.Helper()
	s.waitFor(func() error {
		if sent, _ = s.cv.Job(id); sent.State != state && !sent.Final() {
			return fmt.Errorf("CloudVision has %s as %q, not %s", id, sent.State, state)
		}
		return nil
	})
	require.Equal(s.t, state, sent.State, id)
	return sent
}

// expectOnly checks that neither CloudVision nor the history has any other run than these.
func (s *scene) expectOnly(runs ...*run) {
	s.t.Helper()
	var list fabricapi.JobList
	require.NoError(s.t, json.Unmarshal([]byte(s.says(command("jobs", "--since", "1h", "-o", "json"))), &list))
	var want, kept []string
	for _, r := range runs {
		want = append(want, r.id())
	}
	for _, r := range list.Runs {
		kept = append(kept, r.ID)
	}
	assert.ElementsMatch(s.t, want, kept, "the runs in the history")
	assert.ElementsMatch(s.t, want, slices.Collect(maps.Keys(s.cv.Jobs())), "the runs in CloudVision")
}
