package slurm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// scene is a played cluster with a collector that has yet to start.
type scene struct {
	*site
	*played
}

func inScene(t *testing.T, test func(t *testing.T, s scene)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cluster := &played{nodes: []playedNode{{Name: "gpu0"}, {Name: "gpu1"}}}
		test(t, scene{newSite(t, cluster, ""), cluster})
	})
}

// then changes the cluster between two polls, and waits for the change to be delivered.
func (s scene) then(change func()) {
	time.Sleep(time.Second)
	s.change(change)
	time.Sleep(44 * time.Second)
}

func (s scene) restart() {
	s.stop()
	s.start()
	time.Sleep(time.Minute)
}

// states gives CloudVision's state of each run, with the reason of its finish.
func (s scene) states() map[string]string {
	states := map[string]string{}
	for id, job := range s.cloudVision.Jobs() {
		states[id] = strings.TrimSpace(strings.TrimPrefix(job.State, "JOB_STATE_") + " " + s.finish(id).Reason)
	}
	return states
}

func TestEveryEndStateHasAnOutcome(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.start()
		want := map[string]string{}
		for i, end := range []string{
			"COMPLETED COMPLETED", "CANCELLED CANCELLED", "CANCELLED PREEMPTED", "FAILED FAILED", "FAILED TIMEOUT", "FAILED NODE_FAIL",
			"FAILED BOOT_FAIL", "FAILED DEADLINE", "FAILED OUT_OF_MEMORY",
		} {
			s.then(func() { s.run(i+1, "train", "gpu0").finish(strings.Fields(end)[1]) })
			want[fmt.Sprint(i+1, "@lab")] = end
		}
		assert.Equal(t, want, s.states())
	})
}

func TestARequeueHasItsCauseWhileSlurmShowsIt(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		preempted, broken := s.run(1, "a", "gpu0"), s.run(2, "b", "gpu1")
		s.start()
		s.then(func() {
			preempted.requeue()
			broken.requeue()
			preempted.preempt, broken.failedNode = time.Now(), "gpu1"
		})
		s.restart()
		assert.Equal(t, holders{known: true, possible: []string{"2@lab"}}, s.who("gpu1", time.Now().Add(-30*time.Second)), "it is still being cleaned up")
		s.then(func() {
			broken.clean()
			// A job that is cancelled before its nodes are clean keeps them in its record, with times of no run.
			preempted.start = time.Now()
			preempted.finish("CANCELLED")
		})
		s.then(preempted.clean)
		s.restart()
		assert.Equal(t, map[string]string{"1@lab": "CANCELLED PREEMPTED", "2@lab": "FAILED NODE_FAIL"}, s.states())
	})
}

func TestARequeueWhileTheCollectorIsDown(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		jobs := []*playedJob{s.run(1, "pending", "gpu0"), s.run(2, "running", "gpu0"), s.run(3, "ended", "gpu0")}
		s.start()
		time.Sleep(time.Minute)
		s.stop()
		for _, job := range jobs {
			s.then(job.requeue)
			s.then(job.clean)
		}
		s.then(func() { jobs[1].run("gpu1") })
		s.then(func() { jobs[2].run("gpu1") })
		s.then(func() { jobs[2].finish("FAILED") })
		s.start()
		time.Sleep(time.Minute)
		assert.Equal(t, map[string]string{
			"1@lab": "CANCELLED REQUEUED", "2@lab": "CANCELLED REQUEUED", "2@lab-2": "RUNNING", "3@lab": "CANCELLED REQUEUED", "3@lab-2": "FAILED FAILED",
		}, s.states())
		for _, job := range jobs {
			assert.WithinDuration(t, job.submit, s.finish(fmt.Sprint(job.id, "@lab")).End, 0, "the wait in the queue is no part of the run")
		}
	})
}

func TestAnIDThatHasWrappedRoundIsANewRun(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.start()
		for range 3 {
			// Each is first seen when it has ended, and only a tombstone is left of the one before.
			s.then(func() { s.run(1, "short", "gpu0").finish("COMPLETED") })
			s.then(func() { s.purge(s.jobs[0]) })
			time.Sleep(24 * time.Minute)
		}
		assert.Equal(t, map[string]string{"1@lab": "COMPLETED COMPLETED", "1@lab-2": "COMPLETED COMPLETED", "1@lab-3": "COMPLETED COMPLETED"}, s.states())
	})
}

func TestAnIDIsANewRunHoweverLateItComesBack(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		var err error
		s.Config, err = pipeline.ParseConfig("processors::lifecycle::retention: 1m")
		require.NoError(t, err)
		runOnce := func(outcome string, ids ...int) {
			for _, id := range ids {
				var job *playedJob
				s.then(func() { job = s.run(id, "short", "gpu0") })
				s.then(func() { job.finish(outcome) })
				s.then(func() { s.purge(job) })
			}
			time.Sleep(5 * time.Minute)
			s.restart()
		}
		s.start()
		runOnce("FAILED", 1, 1025, 67_043_328)
		runOnce("COMPLETED", 1, 2, 67_043_328)
		runOnce("TIMEOUT", 1, 1025)
		assert.Equal(t, map[string]string{
			"1@lab": "FAILED FAILED", "1@lab-2": "COMPLETED COMPLETED", "1@lab-3": "FAILED TIMEOUT", "2@lab": "COMPLETED COMPLETED",
			"1025@lab": "FAILED FAILED", "1025@lab-2": "FAILED TIMEOUT", "67043328@lab": "FAILED FAILED", "67043328@lab-2": "COMPLETED COMPLETED",
		}, s.states())
	})
}

func TestAJobWithAnOldIDComesAndGoesWhileStorageIsFull(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.start()
		for _, full := range []bool{false, true} {
			s.Storage.(*testhost.Disk).Broken.Store(full)
			s.then(func() { s.run(1, "short", "gpu0").finish("COMPLETED") })
			s.then(func() { s.purge(s.jobs[0]) })
			s.Storage.(*testhost.Disk).Broken.Store(false)
			time.Sleep(10 * time.Minute)
		}
		assert.Equal(t, map[string]string{"1@lab": "COMPLETED COMPLETED", "1@lab-2": "COMPLETED COMPLETED"}, s.states())
	})
}

func TestAJobThatAristasHookStartedIsTakenOver(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.nodes = []playedNode{{Name: "gpu008"}, {Name: "gpu009"}}
		job := s.run(7, "train", "gpu008", "gpu009")
		// The hook overwrites a requeued job's earlier run, and drops the padding.
		job.restarts = 2
		s.cloudVision.PutJob(cvsim.Job{
			ID: "7@lab", Name: "train@gpu", Location: pipeline.Location, State: cvsim.StateRunning, Start: job.start, Nodes: []string{"gpu8", "gpu9"},
		})
		s.start()
		time.Sleep(time.Minute)
		got, _ := s.cloudVision.Job("7@lab")
		assert.Equal(t, []string{"gpu008", "gpu009"}, got.Nodes)
		s.then(func() { job.finish("COMPLETED") })
		assert.Equal(t, map[string]string{"7@lab": "COMPLETED COMPLETED"}, s.states())
	})
}

func TestAJobInPodsIsOnTheKubernetesNodesBeneath(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.nodes = []playedNode{
			{Name: "slinky-0", Comment: `{"namespace":"slurm","podName":"worker-0","node":"kube-a"}`},
			{Name: "worker-0", Address: "worker-0.workers.soperator.svc.cluster.local", InstanceID: "kube-b"},
			{Name: "cloud-0", Address: "10.0.0.7", InstanceID: "i-0abc", Comment: "rack 7"},
		}
		s.run(1, "train", "slinky-0", "worker-0", "cloud-0")
		s.start()
		s.then(func() {
			s.jobs[0].finish("COMPLETED")
			s.nodes[0].Comment = strings.Replace(s.nodes[0].Comment, "kube-a", "kube-c", 1)
			s.run(2, "train", "slinky-0")
		})
		assert.Equal(t, []string{"cloud-0", "kube-a", "kube-b"}, s.cloudVision.Jobs()["1@lab"].Nodes)
		assert.Equal(t, []string{"kube-c"}, s.cloudVision.Jobs()["2@lab"].Nodes)
	})
}

func TestPartitions(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.run(1, "train", "gpu0")
		s.run(2, "build", "gpu1").partition = "cpu"
		s.start()
		time.Sleep(time.Minute)
		s.stop()
		s.configure("partitions: [gpu]")
		s.start()
		s.then(func() { s.run(3, "build", "gpu1").partition = "cpu" })
		assert.Equal(t, map[string]string{"1@lab": "RUNNING", "2@lab": "CANCELLED ignored"}, s.states())
		assert.Equal(t, fabricapi.OK, s.check("slurmrestd").Status, "a job that is left out still explains why its node is busy")
		steps := s.Answerer("slurm_job").Stage.Explain(t.Context(), fabricapi.Subject{Type: fabricapi.SubjectJob, Kind: "SlurmJob", JobKey: "3@lab"})
		assert.Equal(t, []fabricapi.Step{{State: fabricapi.Skipped, Reason: "partition", Detail: "It is in cpu, which `partitions` leaves out"}}, steps)
	})
}

func TestABadJobSpoilsOnlyItself(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		spoilt := s.run(1, "spoilt", "gpu0")
		s.start()
		s.then(func() {
			s.purge(spoilt)
			s.nodes = append(s.nodes, playedNode{Name: "gpu2", AllocCPUs: 1})
			s.extra = []json.RawMessage{
				[]byte(`{"start_time": "soon", "job_id": 1, "cluster": "lab"}`), []byte(`null`), []byte(`[7]`),
				[]byte(`{"job_id": 2, "cluster": "lab", "job_state": "RUNNING", "start_time": 5, "nodes": "a[1-9999]b[1-9999]"}`),
				[]byte(`{"job_id": 3, "cluster": "lab", "job_state": ["TELEPORTING"]}`),
			}
			s.run(4, strings.Repeat("long", 1000), "gpu1")
		})
		assert.Equal(t, map[string]string{"1@lab": "RUNNING", "4@lab": "RUNNING"}, s.states())
		check := s.check("jobs")
		assert.Equal(t, fabricapi.Failed, check.Status)
		assert.Equal(t, []string{"1@lab", "without an id", "without an id", "2@lab", "3@lab"}, check.Names)
		during := time.Now().Add(-20 * time.Second)
		assert.Equal(t, holders{known: true, possible: []string{"1@lab"}}, s.who("gpu0", during))
		assert.Equal(t, holders{true, []string{"4@lab"}, []string{"4@lab"}}, s.who("gpu1", during))
		assert.ElementsMatch(t, []string{"1@lab", "2@lab", "3@lab"}, s.who("gpu2", during).possible, "one of them makes it busy")
		assert.Empty(t, s.who("gpu2", during).certain)

		s.then(func() { s.extra, s.jobs, s.nodes[2].AllocCPUs = nil, append(s.jobs, spoilt), 0 })
		after := time.Now().Add(-20 * time.Second)
		assert.Equal(t, map[string]string{"1@lab": "RUNNING", "4@lab": "RUNNING"}, s.states())
		assert.Equal(t, holders{true, []string{"1@lab"}, []string{"1@lab"}}, s.who("gpu0", after))
		assert.Equal(t, holders{known: true}, s.who("gpu2", after))
	})
}

func TestAPollThatChangesNothingSendsNoJob(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		var others atomic.Int64
		s.BeforeProcessor = func(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
			for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
				if observation, err := record.ReadObservation(log); assert.NoError(t, err) && observation.Watermark == nil {
					others.Add(1)
				}
			}
			return next.ConsumeLogs(ctx, logs)
		}
		running := s.run(1, "train", "gpu0")
		s.run(2, "ended", "gpu1").finish("COMPLETED")
		s.start()
		time.Sleep(time.Minute)
		require.Positive(t, others.Swap(0))
		s.then(func() { s.jobs = append(s.jobs, &playedJob{id: 3, state: "PENDING", submit: time.Now()}) })
		s.then(func() { running.end, s.jobs[2].start = time.Now().Add(time.Hour), time.Now().Add(time.Hour) })
		s.then(func() { running.state = "SUSPENDED" })
		assert.Zero(t, others.Load())
		assert.Equal(t, []string{"1@lab"}, s.who("gpu0", time.Now()).certain, "a suspended job keeps its nodes")
	})
}

func TestMinJobAge(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		job := s.run(1, "train", "gpu0")
		s.start()
		time.Sleep(time.Minute)
		assert.Equal(t, fabricapi.NotVerified, s.check("min_job_age").Status)

		purged := time.Now().Add(time.Second)
		s.then(func() { s.purge(job) })
		assert.Equal(t, map[string]string{"1@lab": "CANCELLED vanished"}, s.states())
		assert.Equal(t, fabricapi.Warning, s.check("min_job_age").Status)
		assert.False(t, s.knows(purged), "another job may have come and gone")
		assert.True(t, s.knows(time.Now()))

		s.then(func() { s.minJobAge = 2 })
		assert.Equal(t, fabricapi.Failed, s.check("min_job_age").Status)
		assert.False(t, s.knows(time.Now()))
		assert.False(t, s.knows(time.Now().Add(-20*time.Second)))
	})
}

func TestAnIdleClusterProvesNothingToAUserWhoMayBeShownNoJobs(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.configure("user: monitor")
		s.private, s.minJobAge = true, 300
		s.start()
		time.Sleep(time.Minute)
		assert.Contains(t, s.check("slurmrestd").Detail, "PrivateData may hide jobs")
		assert.False(t, s.knows(time.Now()))

		// Before v0.0.45 only a busy node shows it, and that is remembered.
		s.then(func() { s.old = true; s.run(1, "hidden", "gpu0") })
		s.then(func() {
			s.jobs[0].finish("COMPLETED")
			s.jobs[0].clean()
		})
		assert.False(t, s.knows(time.Now()))
		s.then(func() { s.private = false })
		assert.True(t, s.knows(time.Now()))
		assert.Equal(t, []string{"1@lab"}, slices.Collect(maps.Keys(s.states())))
	})
}

func TestTheUsersOwnJobsProveNothing(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.configure("user: monitor")
		s.private, s.minJobAge = true, 300
		own := s.run(1, "own", "gpu0")
		own.user = "monitor"
		s.start()
		s.then(func() {
			own.finish("COMPLETED")
			own.clean()
		})
		assert.Contains(t, s.check("slurmrestd").Detail, "PrivateData may hide jobs")
		s.then(func() { s.run(2, "hidden", "gpu0") })
		assert.Equal(t, []string{"gpu0"}, s.check("slurmrestd").Names, "a job that has ended makes no node busy")

		s.then(func() { s.purge(own) })
		assert.Empty(t, s.Answerer("slurm_job").Stage.Names(t.Context()), "a job that has ended is forgotten though the list is incomplete")
		assert.Equal(t, map[string]string{"1@lab": "COMPLETED COMPLETED"}, s.states())
	})
}

func TestOneUsersJobsProveNothingToAUserWhoIsNotKnown(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.private, s.minJobAge = true, 300
		pending := func(id int, user string) json.RawMessage {
			return fmt.Appendf(nil, `{"job_id": %d, "cluster": "lab", "user_name": %q, "job_state": "PENDING"}`, id, user)
		}
		s.extra = append(s.extra, pending(1, "monitor"))
		s.start()
		s.then(func() { s.extra = append(s.extra, pending(2, "monitor")) })
		assert.Contains(t, s.check("slurmrestd").Detail, "PrivateData may hide jobs")
		s.then(func() { s.extra = append(s.extra, pending(3, "ada")) })
		assert.Equal(t, fabricapi.OK, s.check("slurmrestd").Status)
	})
}

func TestASuspendedJobThatBecomesHiddenDoesNotEnd(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.run(1, "train", "gpu0").state = "SUSPENDED"
		s.start()
		s.then(func() { s.private = true })
		assert.Equal(t, map[string]string{"1@lab": "RUNNING"}, s.states())
		assert.False(t, s.knows(time.Now()))
	})
}

func TestCoverageKeepsUpWithAProcessorThatIsSlowerThanThePolls(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		s.configure("collection_interval: 1s")
		s.BeforeProcessor = func(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
			time.Sleep(1500 * time.Millisecond)
			return next.ConsumeLogs(ctx, logs)
		}
		s.start()
		s.then(func() { s.run(1, "train", "gpu0") })
		assert.True(t, s.knows(time.Now()))
	})
}

func TestAnEndWhileTheControllerWasDownIsNotCertain(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		job := s.run(1, "train", "gpu0")
		s.start()
		s.then(func() { s.status = http.StatusBadGateway })
		during := time.Now()
		s.then(func() {
			s.status = 0
			job.finish("COMPLETED")
			job.clean()
		})
		assert.Equal(t, holders{possible: []string{"1@lab"}}, s.who("gpu0", during))
	})
}
