package cases

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// ownerless is a job of two parts. The part that has the NIC 1 was deleted while the collector was down, and its pod has 2 minutes left.
type ownerless struct {
	*scene
	top, newPart   *unstructured.Unstructured
	oldPod, newPod *corev1.Pod
}

func playOwnerless(t *testing.T, story func(s ownerless)) {
	for top, part := range map[string]string{deployment: replicaSet, jobSet: job} {
		t.Run(top, func(t *testing.T) {
			play(t, "", []string{jobSet}, func(scene *scene) {
				s := ownerless{scene: scene, top: scene.object(top, "top", nil, "")}
				oldPart := s.object(part, "old-part", s.top, "")
				s.newPart = s.object(part, "new-part", s.top, "")
				s.oldPod, s.newPod = s.running("old", oldPart, "gpu-1", 1), s.running("new", s.newPart, "gpu-2", 2)
				s.after(stable, "top running [1 2]")
				s.stop()
				s.remove(oldPart)
				s.oldPod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(2 * time.Minute)))
				s.put(s.oldPod)
				story(s)
			})
		})
	}
}

func TestATerminatingPodWhoseOwnerIsGoneStaysInItsRunOverARestart(t *testing.T) {
	for name, end := range map[string]func(s ownerless){
		"it is removed":   func(s ownerless) { s.remove(s.oldPod) },
		"it ends":         func(s ownerless) { s.exit(s.oldPod, 143, 0) },
		"its time passes": func(ownerless) { time.Sleep(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			playOwnerless(t, func(s ownerless) {
				s.start("")
				s.after(45*time.Second, "top running [1 2]")
				s.restart("")
				s.running("more", s.newPart, "gpu-3", 3)
				s.after(20*time.Second, "top running [1 2 3]")
				end(s)
				s.after(stable, "top running [2 3]")
				s.evict(s.newPod)
				s.after(stable, "top running [3]")
				s.remove(s.top)
				s.after(time.Second, "top cancelled [1 2 3]")
			})
		})
	}
}

func TestATerminatingPodWhoseOwnerIsGoneMayBeTheLastOfItsRun(t *testing.T) {
	playOwnerless(t, func(s ownerless) {
		s.evict(s.newPod)
		s.start("")
		s.after(time.Minute, "top running [1]")
		s.remove(s.oldPod)
		s.running("next", s.newPart, "gpu-3", 3)
		s.after(stable, "top running [3]")
	})
}

func TestATerminatingPodDoesNotKeepADeletedJobOpen(t *testing.T) {
	playOwnerless(t, func(s ownerless) {
		s.evict(s.newPod)
		s.remove(s.newPart, s.top)
		s.start("")
		s.after(time.Second, "top cancelled [1 2]")
		assert.Equal(s.t, "vanished", s.last("top").Reason)
		s.after(time.Hour, "top cancelled [1 2]")
	})
}

func TestTheEndOfAnOwnerlessPodIsNotMissedWhileItsJobIsIgnored(t *testing.T) {
	playOwnerless(t, func(s ownerless) {
		s.start("")
		s.top.SetAnnotations(map[string]string{"fabric-jobs/ignore": "true"})
		s.put(s.top)
		s.after(time.Second, "top cancelled [1 2]")
		s.remove(s.oldPod)
		time.Sleep(time.Second)
		s.top.SetAnnotations(nil)
		s.put(s.top)
		s.after(stable, "top cancelled [1 2]", "top-2 running [2]")
	})
}

func TestAnOwnerlessPodStaysInItsRunBeforeItTerminates(t *testing.T) {
	playOwnerless(t, func(s ownerless) {
		s.oldPod.DeletionTimestamp = nil
		s.put(s.oldPod)
		s.start("")
		s.after(2*time.Minute, "top running [1 2]")
		s.evict(s.oldPod)
		s.after(stable, "top running [2]")
	})
}

func TestAnOwnerlessPodWithoutANICKeepsItsNodeInItsRun(t *testing.T) {
	const byNode = "exporters::cloudvision::allocation: node"
	play(t, byNode, []string{jobSet}, func(s *scene) {
		top := s.object(jobSet, "top", nil, "")
		part := s.object(job, "part", top, "")
		pod := s.running("a", part, "cpu-1")
		s.running("b", s.object(job, "other-part", top, ""), "cpu-2")
		s.after(stable, "top running [cpu-1 cpu-2]")
		s.stop()
		s.remove(part)
		s.terminate(pod)
		s.start(byNode)
		s.after(20*time.Second, "top running [cpu-1 cpu-2]")
		s.after(10*time.Second+stable, "top running [cpu-2]")
	})
}

func TestAJobWithAnOwnerlessPodCanBeRenamed(t *testing.T) {
	playOwnerless(t, func(s ownerless) {
		s.start("")
		s.top.SetAnnotations(map[string]string{"fabric-jobs/name": "llama"})
		s.put(s.top)
		s.running("more", s.newPart, "gpu-3", 3)
		s.after(stable, "top running [1 2 3]")
		assert.Equal(s.t, "llama", s.last("top").Name)
	})
}

func TestAnOwnerlessPodLeavesOtherJobsHoldingsInTheirRuns(t *testing.T) {
	playOwnerless(t, func(s ownerless) {
		const member = "metadata: {labels: {skypilot-cluster: sky}}"
		s.run(s.pending("first", nil, member), "gpu-4", 4)
		time.Sleep(2 * time.Second)
		s.exit(s.run(s.pending("second", nil, member), "gpu-5", 5), 0, 0)
		s.HistoryDirectory = s.t.TempDir()
		s.start("")
		s.after(stable, "top running [1 2]", "first running [4]")
		all, err := s.History().Jobs(s.t.Context(), fabricapi.Query{Since: time.Now().Add(-time.Hour)})
		require.NoError(s.t, err)
		var runs []string
		for _, run := range all.Runs {
			runs = append(runs, run.ID)
		}
		assert.ElementsMatch(s.t, []string{"top", "first"}, runs)
	})
}
