package lifecycleprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestARunWhoseSnapshotCouldNotBeSavedIsNotReleased(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("j", "a"))
		r.send(job("j"))
		r.expect("j running [a]")
		r.Disk.Broken.Store(true)
		require.Error(t, r.offer(job("j", "b")))
		pass(time.Hour)
		r.Disk.Broken.Store(false)
		pass(2 * timerRetry)
		r.send(job("j", "b"))
		pass(time.Minute)
		r.expect("j running [b]")
	})
}

func TestABlindNamespaceHoldsBackOnlyItsOwnReleases(t *testing.T) {
	elsewhere := func(s *record.JobSnapshot) { s.Workload.Namespace = "other" }
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("here", "a"), changed(job("there", "b"), elsewhere))
		r.send(job("here"), changed(job("there"), elsewhere), record.Observation{Sight: &record.Sight{Namespace: "ml", Blind: true}})
		pass(time.Hour)
		r.expect("here running [a]", "there running [b]", "there cancelled released [b]")
		steps := r.answerer().explain(t.Context(), jobKey("here"))
		assert.Equal(t, "out_of_sight", steps[len(steps)-1].Reason)
		r.send(record.Observation{Sight: &record.Sight{Namespace: "ml"}})
		r.expect("here cancelled released [a]")
	})
}
