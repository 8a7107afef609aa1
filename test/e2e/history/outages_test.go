package history_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// fault keeps the history from seeing the cluster, from strike until mend.
type fault struct{ strike, mend func() }

// relaunch does not wait, so that a churn goes on meanwhile.
func (s *scene) relaunch() { require.NoError(s.t, s.Collector.Launch()) }

func (s *scene) kill() fault { return fault{func() { s.Collector.Kill() }, s.relaunch} }

func (s *scene) stop() fault { return fault{s.StopCollector, s.relaunch} }

// cutOff must be called before the collector starts.
func (s *scene) cutOff() fault {
	proxy, err := lab.StartAPIProxy(s.t.Context(), s.Cluster.Config, nil)
	require.NoError(s.t, err)
	s.t.Cleanup(proxy.Close)
	s.Collector.Options.Kubeconfig = proxy.Kubeconfig
	return fault{proxy.Cut, func() { require.NoError(s.t, proxy.Restore(s.t.Context())) }}
}

func (s *scene) crashDatabase() fault {
	return fault{s.database.Crash, func() { require.NoError(s.t, s.database.Start(s.t.Context())) }}
}

func TestANICChangesHandsTwiceInAnOutage(t *testing.T) {
	t.Parallel()
	for name, makeFault := range map[string]func(*scene) fault{"killed": (*scene).kill, "stopped": (*scene).stop, "cut off": (*scene).cutOff} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			outage := makeFault(s)
			vfs := s.startOn(1)
			v, steady, abandoned := vfs[0], vfs[1], vfs[2]
			first, firstPod := s.runJob("first", v)
			s.runJob("steady", steady)
			vanishing, vanishingPod := s.runJob("vanishing", abandoned)
			s.expect(answers{v.mac(): {v.heldBy("first")}, abandoned.mac(): {abandoned.heldBy("vanishing")}})
			s.expectSamePast()

			outage.strike()
			ofFirst := plainMoment()
			s.Succeed(firstPod)
			s.complete(first)
			s.deleteWithGrace(vanishingPod, 0)
			s.Delete(vanishing, metav1.DeletePropagationBackground)
			second, secondPod := s.runJob("second", v)
			ofSecond := plainMoment()
			s.Succeed(secondPod)
			s.complete(second)
			s.runJob("third", v)
			ofThird := plainMoment()
			outage.mend()

			s.expectRecovery()
			s.expect(answers{v.mac(): {v.heldBy("third")}, steady.mac(): {steady.heldBy("steady")}, abandoned.mac(): nobody()})
			s.expectSamePast()
			for job, at := range map[string]time.Time{"first": ofFirst, "second": ofSecond, "third": ofThird} {
				holders := s.who(v.port(), at)
				assert.False(t, holders.Known, "the time of %s", job)
				assert.ElementsMatch(t, []string{v.heldBy(job), steady.heldBy("steady")}, lab.Holdings(holders), "the pods' own times prove these")
			}
			assert.Subset(t, []string{abandoned.heldBy("vanishing") + " approximate"}, lab.Holdings(s.who(abandoned.mac(), ofThird)))
		})
	}
}

// fillFabric runs a job on each VF, and gives a function that ends the nth.
func (s *scene) fillFabric(vfs []vf) (end func(n int)) {
	s.t.Helper()
	jobs, pods, want := make([]*batchv1.Job, len(vfs)), make([]*corev1.Pod, len(vfs)), answers{}
	for i, v := range vfs {
		jobs[i], pods[i] = s.runJob(fmt.Sprint("job-", i), v)
		want[v.mac()] = []string{v.heldBy(jobs[i].Name)}
	}
	s.expect(want)
	s.expectSamePast()
	return func(n int) {
		s.Succeed(pods[n])
		s.complete(jobs[n])
	}
}

// waitForEnds waits until CloudVision has the ends of so many jobs, which the processor thus has let go of.
func (s *scene) waitForEnds(want int) {
	s.t.Helper()
	s.WaitFor(func() error {
		ended := 0
		for _, job := range s.CloudVision.Jobs() {
			if job.Final() {
				ended++
			}
		}
		if ended < want {
			return fmt.Errorf("CloudVision has %d of %d ends", ended, want)
		}
		return nil
	})
}

// expectAllEnded expects that the jobs of fillFabric neither hold nor run.
func (s *scene) expectAllEnded() {
	s.t.Helper()
	s.expectRecovery()
	s.expect(answers{"leaf-0": nobody(), "leaf-1": nobody()})
	s.within(promptly, func() error {
		jobs, err := s.Collector.API().Jobs(s.t.Context(), fabricapi.Query{})
		if err == nil && len(jobs.Runs) > 0 {
			return fmt.Errorf("%d jobs still run, such as %+v", len(jobs.Runs), jobs.Runs[0])
		}
		return err
	})
	s.expectSamePast()
}

func TestAKillWhileSixtyJobsEnd(t *testing.T) {
	s := prepare(t)
	vfs := s.startOn(60 / (rails * vfsPerRail))
	end := s.fillFabric(vfs)

	// Frozen, the collector gets all the ends at once, and dies as the first of them reaches CloudVision.
	s.Collector.Freeze()
	s.t.Cleanup(s.Collector.Wake)
	for n := range vfs {
		end(n)
	}
	s.CloudVision.SetFault(cvsim.Late(s.Collector.Kill))
	s.Collector.Wake()
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		if s.Collector.Running() {
			return errors.New("no end has reached CloudVision")
		}
		return nil
	}))
	s.CloudVision.ClearFaults()

	s.start()
	s.waitForEnds(len(vfs))
	s.expectAllEnded()
}

func TestAGatewayDoesNotVouchForADeadSender(t *testing.T) {
	s := prepare(t)
	options := lab.Connect(s.Cluster, s.CloudVision)
	options.Namespaces, options.NoEvents = s.Collector.Options.Namespaces, true
	options.Overrides = []string{fmt.Sprintf(`
processors::transform/cluster::log_statements: ['set(resource.attributes["k8s.cluster.name"], "west")']
exporters::otlp_http::endpoint: %s
service::pipelines::logs: {processors: [lifecycle, transform/cluster], exporters: [otlp_http]}`, s.listenForOTLP())}
	sender, err := lab.NewCollector(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(sender.Close)

	vfs := s.addFabric(1)
	v := vfs[0]
	s.StartCollector("service::pipelines::logs: {receivers: [otlp], processors: []}")
	require.NoError(t, sender.Start(t.Context()))
	s.waitForFabric(vfs)
	_, first := s.runJob("first", v)
	s.expect(answers{v.port(): {v.heldBy("first")}})
	s.expectSamePast()

	sender.Kill()
	s.Succeed(first)
	s.runJob("second", v)
	unseen := plainMoment()
	s.expectAlarm(v.port())
	assert.False(t, s.who(v.port(), unseen).Known)

	require.NoError(t, sender.Start(t.Context()))
	s.expectRecovery()
	s.expect(answers{v.port(): {v.heldBy("second")}})
	s.expectSamePast()
	holders := s.who(v.port(), unseen)
	assert.False(t, holders.Known)
	assert.Equal(t, []string{v.heldBy("second")}, lab.Holdings(holders))
}
