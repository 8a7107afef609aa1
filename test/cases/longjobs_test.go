package cases

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

// From 256 ended pods on, snapshots leave them out and the processor stores them apart.
func TestAJobWithManyEndedPodsFinishesWithThemAll(t *testing.T) {
	const ended = 1500
	for name, between := range map[string]func(s *scene, pods []*corev1.Pod){
		"which it keeps": func(*scene, []*corev1.Pod) {},
		"over a restart": func(s *scene, _ []*corev1.Pod) { s.restart("") },
		"which are deleted one by one": func(s *scene, pods []*corev1.Pod) {
			for _, pod := range pods {
				s.remove(pod)
				time.Sleep(20 * time.Millisecond)
			}
			s.restart("")
		},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, "", nil, func(s *scene) {
				sweep := s.object(job, "sweep", nil, "spec: {parallelism: 2}")
				first := s.running("first", sweep, "gpu-a", 1)
				var pods []*corev1.Pod
				for i := range ended {
					pods = append(pods, s.running(fmt.Sprint("trial-", i), sweep, fmt.Sprint("gpu-", i), 2))
					s.exit(pods[i], 0, 0)
					time.Sleep(20 * time.Millisecond)
				}
				between(s, pods)
				last := s.running("last", sweep, "gpu-b", 3)
				s.after(stable, "sweep running [1 3]")

				s.object(job, "sweep", nil, "spec: {parallelism: 2, suspend: true}, status: {conditions: [{type: Suspended, status: 'True'}]}")
				s.evict(first, last)
				s.after(stable, "sweep cancelled [1 2 3]")
				assert.Len(t, s.last("sweep").Nodes, ended+2)

				s.object(job, "sweep", nil, "spec: {parallelism: 2}")
				s.after(stable, "sweep cancelled [1 2 3]")
				s.running("resumed", sweep, "gpu-c", 4)
				s.after(stable, "sweep cancelled [1 2 3]", "sweep-2 running [4]")
				s.object(job, "sweep", nil, "status: {conditions: [{type: Complete, status: 'True'}]}")
				s.after(stable, "sweep cancelled [1 2 3]", "sweep-2 completed [4]")
			})
		})
	}
}
