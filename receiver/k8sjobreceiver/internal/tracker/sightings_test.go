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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

const twoNICs = `[{"name":"a","mac":"02:00:00:00:00:01"},{"name":"b","mac":"02:00:00:00:00:02"}]`

// second counts from the start of the fake clock. A test on an empty cluster begins at second 1.
func second(n int) metav1.Time { return metav1.NewTime(time.Date(2000, 1, 1, 0, 0, n, 0, time.UTC)) }

// describeTime gives seconds, after a tilde if the time is only when the collector found out.
func describeTime(at time.Time, unseen bool) string {
	return flag(!at.IsZero(), flag(unseen, "~")+fmt.Sprint(at.Sub(second(0).Time).Seconds()))
}

// sightedUntil lets time pass, and gives in short the sightings that were accepted meanwhile.
func (r *rig) sightedUntil(n int) (lines []string) {
	r.after(time.Until(second(n).Time))
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, sightings := range r.sightings {
		for _, s := range sightings.Pods {
			words := []string{sightings.Key + "/" + s.Name, describeTime(s.Start, s.StartUnseen) + "-" + describeTime(s.End, s.EndUnseen)}
			for _, change := range s.Changes {
				var held []string
				for nic := range change.NICs.All() {
					held = append(held, flag(nic.Addressed(), fmt.Sprint(nic.MAC[5]))+flag(!nic.Addressed(), "?"+nic.Network))
				}
				words = append(words, fmt.Sprintf("%v@%s", held, describeTime(change.At, change.Unseen)))
			}
			lines = append(lines, strings.Join(words, " ")+flag(!s.Unconfirmed.IsZero(), " unconfirmed:"+describeTime(s.Unconfirmed, false))+flag(s.Last, " last"))
		}
	}
	r.sightings = nil
	return lines
}

func (r *rig) sights(until int, want ...string) {
	r.t.Helper()
	require.Equal(r.t, want, r.sightedUntil(until))
}

func runsSince(n int) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: second(n)}}}}
	}
}

func ran(from, to int) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: second(from), FinishedAt: second(to)}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: state}}
	}
}

func deletedAt(n int) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.DeletionTimestamp = new(second(n)) }
}

func TestWhenAPodBeginsToHold(t *testing.T) {
	hasNIC := withStatus(oneNIC)
	sandboxMade := func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue, LastTransitionTime: second(4)}}
	}
	inInit := func(pod *corev1.Pod) {
		pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = pod.Status.ContainerStatuses, nil
	}
	onHostNetwork := func(pod *corev1.Pod) { pod.Spec.HostNetwork = true }
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want []string
	}{
		"not while it is only scheduled": {pod: newPod("a", "job", corev1.PodPending)},
		"pending with a NIC":             {newPod("a", "job", corev1.PodPending, hasNIC), []string{"job/a 10- [1]@10"}},
		"pulling an image":               {newPod("a", "job", corev1.PodPending, hasNIC, sandboxMade), []string{"job/a 4- [1]@10"}},
		"in an init container":           {newPod("a", "job", corev1.PodPending, hasNIC, runsSince(6), inInit), []string{"job/a 6- [1]@10"}},
		"its sandbox came first":         {newPod("a", "job", running, hasNIC, sandboxMade, runsSince(6)), []string{"job/a 4- [1]@10"}},
		"its node's clock is ahead":      {newPod("a", "job", running, hasNIC, runsSince(500)), []string{"job/a 10- [1]@10"}},
		"its node alone":                 {newPod("a", "job", running, runsSince(6)), []string{"job/a 6- []@10"}},
		"an attachment with no address":  {newPod("a", "job", running, runsSince(6), namesAClaim), []string{"job/a 6- [?]@10"}},
		"the host network":               {newPod("a", "job", running, runsSince(6), namesAClaim, onHostNetwork), []string{"job/a 6- [?host]@10"}},
		"it has already ended":           {newPod("a", "job", corev1.PodSucceeded, hasNIC, ran(6, 8)), []string{"job/a 6-8 [1]@10"}},
		"never if its node rejected it":  {pod: newPod("a", "job", corev1.PodFailed)},
		"never in a DaemonSet":           {pod: newPod("a", "daemon", running, hasNIC)},
		"its owner never comes":          {newPod("a", "job-gone", running, hasNIC), []string{"job-gone/a 10- [1]@10"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEmptyCluster(t, func(_ *testing.T, r *rig) {
				r.jobs.put(r.object("job", "", ""))
				r.sights(10)
				r.pods.put(c.pod)
				r.sights(13, c.want...)
			})
		})
	}
}

func TestWhatBecomesOfAPodThatHolds(t *testing.T) {
	holder := func(phase corev1.PodPhase, changes ...func(*corev1.Pod)) *corev1.Pod {
		return newPod("a", "job", phase, append([]func(*corev1.Pod){withStatus(oneNIC), runsSince(1)}, changes...)...)
	}
	for name, play := range map[string]func(r *rig){
		"an update that changes no holding": func(r *rig) {
			r.pods.put(holder(running, func(pod *corev1.Pod) { pod.Labels = map[string]string{"step": "2"} }))
			r.pods.list(holder(running))
			r.sights(100)
		},
		"it ends at its container's time, and is forgotten when it goes": func(r *rig) {
			r.pods.put(holder(corev1.PodSucceeded, ran(1, 7), withStatus("")))
			r.sights(20, "job/a 1-7")
			r.pods.remove(holder(corev1.PodSucceeded, ran(1, 7)))
			r.sights(30, "job/a 1-7 last")
		},
		"a container that will be restarted ends nothing": func(r *rig) {
			r.pods.put(holder(running, ran(1, 7)))
			r.sights(100)
		},
		"it saves a checkpoint after its job was deleted": func(r *rig) {
			r.jobs.remove(r.object("job", "", ""))
			r.pods.put(holder(running, deletedAt(100)))
			r.sights(72, "job/a 1- unconfirmed:100")
			r.pods.remove(holder(corev1.PodFailed, deletedAt(100), ran(1, 70)))
			r.sights(200, "job/a 1-70 last")
			assert.Empty(r.t, r.tracker.jobs)
		},
		"its kubelet is dead": func(r *rig) {
			r.pods.put(holder(running, deletedAt(40)))
			r.sights(300, "job/a 1- unconfirmed:40")
			r.pods.put(holder(corev1.PodFailed, deletedAt(40)))
			r.sights(310)
			r.pods.remove(holder(corev1.PodFailed, deletedAt(40)))
			r.sights(320, "job/a 1-310 unconfirmed:40 last")
		},
		"a new list lacks it": func(r *rig) {
			r.pods.Interrupted(kube.Stale)
			r.sights(50)
			r.pods.list()
			r.sights(60, "job/a 1-~50 last")
		},
		"a new list has another NIC for it": func(r *rig) {
			r.pods.list(holder(running, withStatus(twoNICs)))
			r.sights(20, "job/a 1- [1 2]@~10")
		},
		"its changes keep their times while they are refused": func(r *rig) {
			r.refusing(true)
			r.pods.put(holder(running, withStatus(twoNICs)))
			r.sights(20)
			r.pods.put(holder(running))
			r.sights(30)
			r.pods.remove(holder(running))
			r.sights(40)
			r.refusing(false)
			r.sights(60, "job/a 1-30 [1 2]@10 [1]@20 last")
		},
		"its job's snapshot is held back": func(r *rig) {
			r.jobs.Interrupted(kube.Stale)
			r.pods.put(holder(corev1.PodSucceeded, ran(1, 7)))
			assert.NotContains(r.t, strings.Join(r.after(time.Second), "\n"), "a=")
			r.sights(11, "job/a 1-7")
		},
		"its job is ignored from now on": func(r *rig) {
			r.tracker.settings.Meta.HonorAnnotations = true
			job := r.object("job", "", "")
			job.SetAnnotations(map[string]string{"fabric-jobs/ignore": "true"})
			r.jobs.put(job)
			r.sights(20, "job/a 1-10.25 [1]@~10.25 last")
			r.pods.remove(holder(running))
			r.sights(30)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEmptyCluster(t, func(_ *testing.T, r *rig) {
				r.jobs.put(r.object("job", "", ""))
				r.pods.put(holder(running))
				r.sights(10, "job/a 1- [1]@1")
				play(r)
			})
		})
	}
}

func TestOnlyThePodThatChangedIsSighted(t *testing.T) {
	onEmptyCluster(t, func(t *testing.T, r *rig) {
		r.jobs.put(r.object("job", "", ""))
		for i := range 100 {
			r.pods.put(newPod(fmt.Sprint(i), "job", running, withStatus(oneNIC)))
		}
		assert.Len(t, r.sightedUntil(10), 100)
		r.pods.remove(newPod("7", "job", running, withStatus(oneNIC)))
		r.sights(20, "job/7 1-10 last")
	})
}

func TestAPodOfNoJobIsSightedOnlyIfItHasANIC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(s *Settings) { s.OtherWorkloads = false })
		r.listNothing()
		r.after(time.Second)
		r.pods.put(newPod("a", "web", running, withStatus(oneNIC)), newPod("b", "web", running))
		r.expect(time.Second)
		r.sights(10, "web/a 1- [1]@1")
		r.pods.remove(newPod("a", "web", running, withStatus(oneNIC)))
		r.sights(20, "web/a 1-10 last")
	})
}

func TestAPodIsSightedAgainOnceItsJobIsKnown(t *testing.T) {
	onEmptyCluster(t, func(_ *testing.T, r *rig) {
		r.jobs.put(r.object("job", "set", ""))
		r.pods.put(newPod("a", "job", running, withStatus(oneNIC)))
		r.sights(2)
		r.sights(5, "job/a 1- [1]@1")
		r.sets.put(r.object("set", "", ""))
		r.sights(10, "set/a 1- [1]@~5.05")
	})
}
