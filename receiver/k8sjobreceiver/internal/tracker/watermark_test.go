package tracker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

// vouches lets time pass, and checks the watermarks that were accepted meanwhile.
func (r *rig) vouches(until int, want ...string) {
	r.t.Helper()
	r.after(time.Until(second(until).Time))
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, mark := range r.watermarks {
		got = append(got, describeTime(mark.Since, false)+"-"+describeTime(mark.Until, false)+flag(mark.Open, " open"))
	}
	r.watermarks = nil
	require.Equal(r.t, want, got)
}

func TestWhatEndsAWatermark(t *testing.T) {
	for name, play := range map[string]func(r *rig){
		"not changes that are accepted": func(r *rig) {
			r.pods.put(newPod("a", "", running, withStatus(oneNIC)))
			r.vouches(35, "1-21 open", "1-31 open")
		},
		"not another kind that cannot be read": func(r *rig) {
			r.sets.Interrupted(kube.Forbidden)
			r.jobs.Interrupted(kube.Stale)
			r.pods.put(newPod("a", "job", running, withStatus(oneNIC)))
			r.vouches(35, "1-21 open", "1-31 open")
		},
		"a new list": func(r *rig) {
			r.pods.list()
			r.vouches(20, "15-15 open")
		},
		"a new list, until what it found is accepted": func(r *rig) {
			r.jobs.put(r.object("job", "", ""))
			r.pods.list(newPod("a", "job", running, withStatus(oneNIC)))
			r.vouches(15, "1-11")
			r.after(time.Second)
			assert.WithinRange(r.t, r.watermarks[0].Since, second(15).Add(keyqueue.CoalesceDelay), second(16).Time)
		},
		"a watch that fails": func(r *rig) {
			r.pods.Interrupted(kube.Stale)
			r.pods.Missing(second(8).Time)
			r.vouches(30, "1-8", "1-8")
			r.pods.list()
			r.vouches(31, "30.25-30.25 open")
		},
		"a stop": func(r *rig) {
			r.tracker.Stop(time.Now(), func(keys []Key) { r.queue.Flush(r.t.Context(), keys) })
			r.vouches(15, "1-15")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				time.Sleep(900 * time.Millisecond)
				r.listNothing()
				r.vouches(15, "-", "1-1 open", "1-11 open")
				play(r)
			})
		})
	}
}

func TestARefusalEndsTheWatermarkAndIsRetriedAtLeisure(t *testing.T) {
	for name, change := range map[string]func(r *rig){
		"of a snapshot":          func(r *rig) { r.pods.put(newPod("a", "", running, withStatus(oneNIC))) },
		"of the watermark alone": func(*rig) {},
	} {
		t.Run(name, func(t *testing.T) {
			onEmptyCluster(t, func(t *testing.T, r *rig) {
				r.refusing(true)
				change(r)
				r.after(time.Minute)
				r.refusing(false)
				mended := time.Now()
				r.after(time.Minute)

				r.mu.Lock()
				defer r.mu.Unlock()
				assert.Less(t, r.refusals, 50)
				last := r.watermarks[len(r.watermarks)-1]
				assert.True(t, last.Open)
				assert.WithinRange(t, last.Since, mended, mended.Add(11*time.Second))
			})
		})
	}
}
