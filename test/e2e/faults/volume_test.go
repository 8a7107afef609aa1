package faults_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// story is a Job of one pod at a time, whose controller the test plays, with the truth about its runs.
type story struct {
	env   *labtest.Env
	truth map[string]labtest.Held
	job   *batchv1.Job
	pod   *corev1.Pod
	runs  int
	// macs has those of the present run, oldest first.
	macs    []string
	nextMAC func() string
}

func (s *story) id() string {
	if s.runs == 1 {
		return labtest.ID(s.job)
	}
	return fmt.Sprint(labtest.ID(s.job), "-", s.runs)
}

func (s *story) run() {
	s.env.Patch(s.job, `{"spec": {"suspend": false}}`)
	s.runs, s.macs = s.runs+1, nil
	s.addPod()
}

func (s *story) addPod() {
	mac := s.nextMAC()
	s.macs, s.pod = append(s.macs, mac), s.env.AddPod(s.job, fmt.Sprint(s.job.Name, "-", s.runs, "-", len(s.macs)))
	s.env.Run(s.pod, "gpu-1", mac)
	s.truth[s.id()] = labtest.Running(mac)
}

func (s *story) replacePod() {
	s.env.DeletePod(s.pod)
	s.addPod()
}

func (s *story) suspend() {
	s.env.Patch(s.job, `{"spec": {"suspend": true}}`)
	s.env.DeletePod(s.pod)
	s.truth[s.id()] = labtest.Cancelled(s.macs...)
}

func (s *story) complete() {
	s.env.Succeed(s.pod)
	complete(s.env, s.job)
	s.truth[s.id()] = labtest.Completed(s.macs...)
}

func (s *story) failWithoutPods() {
	s.env.DeletePod(s.pod)
	s.env.Patch(s.job, fmt.Sprintf(`{"status": {"startTime": %q, "conditions": [{"type": "FailureTarget", "status": "True"}, {"type": "Failed", "status": "True"}]}}`,
		s.job.CreationTimestamp.UTC().Format(time.RFC3339)), "status")
	s.truth[s.id()] = labtest.Failed(s.macs...)
}

func (s *story) remove() { remove(s.env, s.job) }

func TestAVolumeIsLostOrRestored(t *testing.T) {
	t.Parallel()
	type steps []func(*story)
	run, suspend, done := (*story).run, (*story).suspend, (*story).complete
	// The backup is made after the first part, and the volume goes after the second. The collector is down for the third.
	plots := map[string][4]steps{
		"runs-on":            {{run}, nil, nil, {done}},
		"replaces-its-pod":   {{run}, {(*story).replacePod}, nil, nil},
		"starts-later":       {nil, {run}, nil, {done}},
		"had-completed":      {{run, done}, nil, nil, nil},
		"completes":          {{run}, {done}, nil, nil},
		"completes-and-goes": {{run}, {done, (*story).remove}, nil, nil},
		"completes-unseen":   {{run}, nil, {done}, nil},
		"fails-unseen":       {{run}, nil, {(*story).failWithoutPods}, nil},
		"suspended-unseen":   {{run}, nil, {suspend}, {run}},
		"resumes":            {{run}, {suspend, run}, nil, {done}},
		"resumes-and-ends":   {{run}, {suspend, run, done}, nil, nil},
		"resumes-unseen":     {{run}, {suspend}, {run}, nil},
		"resumes-afterwards": {nil, {run, suspend}, nil, {run}},
		"second-run-fails":   {{run, suspend}, {run}, {(*story).failWithoutPods}, nil},
	}
	for name, restored := range map[string]bool{"lost": false, "restored": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env, truth, stories, macs := suite.Start(t), map[string]labtest.Held{}, map[string]*story{}, 0
			for name := range plots {
				stories[name] = &story{env: env, truth: truth, job: env.CreatePlayedJob(lab.NewJob(name, 1)), nextMAC: func() string {
					macs++
					return labtest.MAC(0x100 + macs)
				}}
			}
			expectTruth := func() {
				for id, held := range truth {
					env.WaitForJob(id, held)
				}
			}
			play := func(part int) {
				for step := range 3 {
					// Kubernetes has only whole seconds, and a run must be seen to start after the last one has ended.
					time.Sleep(time.Second)
					for name, plot := range plots {
						if step < len(plot[part]) {
							plot[part][step](stories[name])
						}
					}
					if env.Collector.Running() {
						expectTruth()
					}
				}
			}

			play(0)
			goes := startJob(env, "goes-unseen", macA)
			reportNode(env, "gpu-1", macA)
			// The backup has a call that is still to be made.
			env.CloudVision.SetKeyFault(stories["completes"].id(), cvsim.Down())
			_, err := env.Collector.Fabricctl(t.Context(), "resend")
			require.NoError(t, err)
			env.WaitForMetric(1, callsMetric, "result", "retry")
			env.StopCollector()
			env.CloudVision.ClearFaults()
			backup := t.TempDir()
			require.NoError(t, os.CopyFS(backup, os.DirFS(env.Collector.StorageDir())))
			env.StartCollector()
			play(1)

			env.Collector.Kill()
			before, nodeCalls := env.CloudVision.Jobs(), len(env.CloudVision.CallsFor("gpu-1"))
			require.NoError(t, os.RemoveAll(env.Collector.StorageDir()))
			if restored {
				require.NoError(t, os.CopyFS(env.Collector.StorageDir(), os.DirFS(backup)))
			}
			remove(env, goes)
			play(2)
			env.StartCollector()
			expectTruth()
			play(3)

			if restored {
				env.WaitForJob(labtest.ID(goes), labtest.Cancelled(macA))
			} else {
				// Nothing in the cluster proves this job ours any longer.
				env.WaitForAnswer(env.Collector, []string{"check"}, labtest.Answer{
					Patterns: []string{`unknown_jobs .*: goes-unseen\n.*fabricctl reconcile`}, Secret: env.CloudVision.Token,
				})
			}
			assert.Len(t, env.CloudVision.Jobs(), len(truth)+1)
			catchUp(t, env)
			expectTruth()
			for id, job := range before {
				if now, _ := env.CloudVision.Job(id); job.Final() {
					assert.Equal(t, job, now)
				}
			}
			if !restored {
				assert.Len(t, env.CloudVision.CallsFor("gpu-1"), nodeCalls+1)
			}
		})
	}
}
