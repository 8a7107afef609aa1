package tracker

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

// explain gives in short the one subject of that name, and its steps.
func (r *rig) explain(name string) string {
	r.t.Helper()
	found := r.tracker.Find(fabricapi.ParseName(name))
	require.Len(r.t, found, 1)
	steps, key := r.tracker.Explain(found[0])
	if key != nil {
		steps = append(steps, r.queue.Explain(*key)...)
	}
	var words []string
	for _, step := range steps {
		require.NotEmpty(r.t, step.Detail)
		words = append(words, strings.TrimSpace(fmt.Sprint(step.State, " ", step.Reason, flag(!step.Until.IsZero(), " for "+time.Until(step.Until).String()))))
	}
	return fmt.Sprintf("%s %s: %s", found[0].Type, found[0].Name, strings.Join(words, ", "))
}

func TestExplain(t *testing.T) {
	withNIC := withStatus(oneNIC)
	for name, c := range map[string]struct {
		play      func(r *rig)
		ask, want string
	}{
		"a part gives its job":     {func(r *rig) { r.sets.put(r.object("set", "", "")); r.jobs.put(r.object("job", "set", "")) }, "ml/job", "job set: seen"},
		"a bare pod is only a job": {func(r *rig) { r.pods.put(newPod("solo", "", running, withNIC)) }, "solo", "job solo: seen"},
		"a pod without a MAC": {func(r *rig) {
			r.jobs.put(r.object("job", "", ""))
			r.pods.put(newPod("a", "job", running, withStatus(`[{"name":"a","mac":"nonsense"}]`)))
		}, "ml/a", "pod a: seen, waiting unresolved_nics"},
		"a pending pod":                  {func(r *rig) { r.jobs.put(r.object("job", "", "")); r.pods.put(newPod("a", "job", corev1.PodPending)) }, "job", "job job: seen, waiting pod_pending"},
		"a broken watch":                 {func(r *rig) { r.jobs.put(r.object("job", "", "")); r.jobs.Interrupted(kube.Stale) }, "job", "job job: seen, held_back watch"},
		"a refusal":                      {func(r *rig) { r.refusing(true); r.jobs.put(r.object("job", "", "")) }, "job", "job job: seen, held_back next_component"},
		"an owner that may yet come":     {func(r *rig) { r.pods.put(newPod("a", "job", running)) }, "job", "job job: waiting missing_owner for 29s"},
		"a part whose owner may":         {func(r *rig) { r.jobs.put(r.object("job", "set", "")) }, "job", "job job: waiting missing_owner for 29s"},
		"an owner whose watch is behind": {func(r *rig) { r.jobs.Interrupted(kube.Stale); r.pods.put(newPod("a", "job", running)) }, "a", "pod a: held_back watch"},
		"a forbidden owner": {func(r *rig) {
			r.jobs.Interrupted(kube.Forbidden)
			r.pods.put(newPod("a", "job", running), newPod("b", "job", running))
		}, "job", "job job: skipped forbidden_kind"},
		"a DaemonSet": {func(r *rig) { r.pods.put(newPod("a", "daemon", running, withNIC)) }, "daemon", "job daemon: skipped daemon_pod"},
		"pods that outlive an outcome": {func(r *rig) {
			r.jobs.put(r.object("job", "", complete))
			r.pods.put(newPod("a", "job", running), newPod("b", "job", corev1.PodSucceeded))
		}, "job", "job job: seen, leftover"},
		"pods that outlive their owner": {func(r *rig) { r.pods.put(newPod("a", "job", running, withNIC)); r.after(time.Minute) }, "job", "job job: leftover missing_owner"},
	} {
		t.Run(name, func(t *testing.T) {
			onEmptyCluster(t, func(t *testing.T, r *rig) {
				c.play(r)
				r.after(time.Second)
				assert.Equal(t, c.want, r.explain(c.ask))
			})
		})
	}
}

func TestSurveyNamesEveryJobThatIsLeftOut(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.sets.Interrupted(kube.Forbidden)
		r.jobs.put(r.object("job", "", complete))
		r.pods.put(newPod("a", "job", running), newPod("b", "daemon", running, withStatus(oneNIC)))
		for i := range 100 {
			r.pods.put(newPod(fmt.Sprint("c", i), fmt.Sprint("set", i), running))
		}
		survey := r.tracker.Survey()
		assert.Len(t, survey.LeftOut, 100)
		assert.Equal(t, []string{"ml/job"}, survey.WithLeftovers.UnsortedList())
		assert.Equal(t, []string{"the watch of JobSet.jobset.x-k8s.io is forbidden"}, r.tracker.WatchesOutOfStep("ml"))
	})
}

func TestAListedJobIsUndeliveredUntilItIsAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		assert.True(t, r.tracker.Undelivered())
		r.refusing(true)
		r.listNothing()
		r.jobs.list(r.object("job", "", ""))
		r.after(time.Minute)
		assert.Empty(t, r.tracker.WatchesOutOfStep(""))
		assert.True(t, r.tracker.Undelivered())
		r.refusing(false)
		r.after(time.Minute)
		assert.False(t, r.tracker.Undelivered())
	})
}
