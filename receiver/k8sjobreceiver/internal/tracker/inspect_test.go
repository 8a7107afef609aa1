package tracker

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// inspect gives in short the one job or pod of that name, and how it stands.
func (r *rig) inspect(wanted string) string {
	r.t.Helper()
	found := r.tracker.Find(func(_, name string, _ ...string) bool { return name == wanted })
	require.Equal(r.t, 1, len(found.Jobs)+len(found.Pods))
	var subject string
	var seen Inspection
	for key, job := range found.Jobs {
		subject, seen = "job "+job.Name, r.tracker.InspectJob(key)
	}
	for _, p := range found.Pods {
		subject, seen = "pod "+p.Name, r.tracker.InspectPod(p.UID)
	}
	var words []string
	if job := seen.Job; job != nil {
		words = append(words, "seen", flag(job.AwaitedWatch != "", "awaits watch"), flag(r.queue.Refusal(job.Key) != nil, "refused"))
	}
	cases := map[NoJobCase]string{LeftOut: "left out as ", AwaitsWatch: "awaits watch", AwaitsOwner: "awaits owner", OutlivesOwner: "outlives owner"}
	for _, why := range slices.Compact(seen.NoJob) {
		words = append(words, cases[why.Case]+string(why.Reason)+flag(!why.Until.IsZero(), " for "+time.Until(why.Until).String()))
	}
	for _, p := range seen.Pods {
		words = append(words, flag(p.Phase == record.PodPending, p.Name+" pending"), flag(p.UnresolvedNICs > 0, p.Name+" unresolved"), flag(p.Leftover, p.Name+" leftover"))
	}
	return subject + ": " + strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

func TestInspect(t *testing.T) {
	withNIC := withStatus(oneNIC)
	for name, c := range map[string]struct {
		play      func(r *rig)
		ask, want string
	}{
		"a part gives its job":     {func(r *rig) { r.sets.put(r.object("set", "", "")); r.jobs.put(r.object("job", "set", "")) }, "job", "job set: seen"},
		"a bare pod is only a job": {func(r *rig) { r.pods.put(newPod("solo", "", running, withNIC)) }, "solo", "job solo: seen"},
		"a pod without a MAC": {func(r *rig) {
			r.jobs.put(r.object("job", "", ""))
			r.pods.put(newPod("a", "job", running, withStatus(`[{"name":"a","mac":"nonsense"}]`)))
		}, "a", "pod a: seen, a unresolved"},
		"a pending pod":                  {func(r *rig) { r.jobs.put(r.object("job", "", "")); r.pods.put(newPod("a", "job", corev1.PodPending)) }, "job", "job job: seen, a pending"},
		"a broken watch":                 {func(r *rig) { r.jobs.put(r.object("job", "", "")); r.jobs.Interrupted(kube.Stale) }, "job", "job job: seen, awaits watch"},
		"a refusal":                      {func(r *rig) { r.refusing(true); r.jobs.put(r.object("job", "", "")) }, "job", "job job: seen, refused"},
		"an owner that may yet come":     {func(r *rig) { r.pods.put(newPod("a", "job", running)) }, "job", "job job: awaits owner for 29s"},
		"a part whose owner may":         {func(r *rig) { r.jobs.put(r.object("job", "set", "")) }, "job", "job job: awaits owner for 29s"},
		"an owner whose watch is behind": {func(r *rig) { r.jobs.Interrupted(kube.Stale); r.pods.put(newPod("a", "job", running)) }, "a", "pod a: awaits watch"},
		"a forbidden owner": {func(r *rig) {
			r.jobs.Interrupted(kube.Forbidden)
			r.pods.put(newPod("a", "job", running), newPod("b", "job", running))
		}, "job", "job job: left out as forbidden_kind"},
		"a DaemonSet": {func(r *rig) { r.pods.put(newPod("a", "daemon", running, withNIC)) }, "daemon", "job daemon: left out as daemon_pod"},
		"pods that outlive an outcome": {func(r *rig) {
			r.jobs.put(r.object("job", "", complete))
			r.pods.put(newPod("a", "job", running), newPod("b", "job", corev1.PodSucceeded))
		}, "job", "job job: seen, a leftover"},
		"pods that outlive their owner": {func(r *rig) { r.pods.put(newPod("a", "job", running, withNIC)); r.after(time.Minute) }, "job", "job job: outlives owner"},
	} {
		t.Run(name, func(t *testing.T) {
			onEmptyCluster(t, func(t *testing.T, r *rig) {
				c.play(r)
				r.after(time.Second)
				assert.Equal(t, c.want, r.inspect(c.ask))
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
