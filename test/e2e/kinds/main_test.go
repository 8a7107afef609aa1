// Package kinds_test drives the built collector through every kind of workload and every way of attaching a NIC.
// The API server and the garbage collector are real; the tests play the frameworks' controllers.
package kinds_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var (
	suite labtest.Suite

	crdsOnce sync.Once
	errCRDs  error
)

func TestMain(m *testing.M) { suite.Main(m) }

const (
	macA = "02:00:00:00:00:0a"
	macB = "02:00:00:00:00:0b"
	macC = "02:00:00:00:00:0c"
	macD = "02:00:00:00:00:0d"

	// byNode shows what a pod without a fabric NIC claims.
	byNode = "exporters::cloudvision::allocation: node"

	skippedByReceiver = "otelcol_receiver_k8s_job_skipped_jobs"
	skippedByExporter = "otelcol_exporter_cloudvision_skipped_jobs"
)

// scene is a test's part of the lab, with the means to play controllers.
type scene struct {
	*labtest.Env
	t *testing.T
	// made counts the objects, to give them names.
	made int
}

// prepare leaves the collector to be started. The cluster serves every kind.
func prepare(t *testing.T) *scene {
	t.Helper()
	env := suite.Prepare(t)
	crdsOnce.Do(func() { errCRDs = installCRDs(t.Context(), env.Cluster) })
	require.NoError(t, errCRDs)
	return &scene{Env: env, t: t}
}

// start returns when the collector has listed everything, so that it sees each step of the test as a change.
func start(t *testing.T, overrides ...string) *scene {
	t.Helper()
	s := prepare(t)
	s.StartCollector(overrides...)
	s.catchUp()
	return s
}

func installCRDs(ctx context.Context, cluster *lab.Cluster) error {
	var group errgroup.Group
	for _, k := range customKinds() {
		group.Go(func() error { return cluster.InstallSchemalessCRD(ctx, k.gvk()) })
	}
	return group.Wait()
}

func (s *scene) restart(overrides ...string) {
	s.t.Helper()
	s.StopCollector()
	s.StartCollector(overrides...)
	s.catchUp()
}

const clockName = "clock"

// catchUp returns when the collector has seen every earlier change to a pod, as it has reported a later Job.
func (s *scene) catchUp() {
	s.t.Helper()
	s.runClock(1)
}

// outlastStabilityDelay also waits out that timer, with Jobs that lack a pod: two in turn, since a tie could go either way.
func (s *scene) outlastStabilityDelay() {
	s.t.Helper()
	s.runClock(2)
	s.runClock(2)
}

func (s *scene) runClock(size int32) {
	s.t.Helper()
	clock := s.CreatePlayedJob(lab.NewJob(s.name(clockName), size))
	s.Run(s.pod(clock), "clock", labtest.MAC(1<<20+s.made))
	s.WaitFor(func() error {
		if len(s.History(labtest.ID(clock))) == 0 {
			return errors.New("the clock's Job has not started")
		}
		return nil
	})
}

// expectOnly expects that CloudVision has no other jobs, clocks apart.
func (s *scene) expectOnly(ids ...string) {
	s.t.Helper()
	s.outlastStabilityDelay()
	jobs := s.CloudVision.Jobs()
	for id, job := range jobs {
		if strings.HasPrefix(job.Name, clockName) {
			delete(jobs, id)
		}
	}
	assert.ElementsMatch(s.t, ids, slices.Collect(maps.Keys(jobs)))
}

// events gives the records so far that have the event name and are about the named job.
func (s *scene) events(name record.Name, job string) []lab.Event {
	s.t.Helper()
	all, err := s.Collector.Events()
	require.NoError(s.t, err)
	return slices.DeleteFunc(all, func(e lab.Event) bool { return e.Name != name || e.Attributes["fabric.job.name"] != job })
}

// event waits for the first of those, and gives its attributes.
func (s *scene) event(name record.Name, job string) map[string]any {
	s.t.Helper()
	s.WaitFor(func() error {
		if len(s.events(name, job)) == 0 {
			return fmt.Errorf("no %s for %s", name, job)
		}
		return nil
	})
	return s.events(name, job)[0].Attributes
}

// expectCount waits for a counter to reach a value for one reason, and expects no more.
func (s *scene) expectCount(want float64, metric, reason string) {
	s.t.Helper()
	s.WaitForMetric(want, metric, "reason", reason)
	metrics, err := s.Collector.Metrics(s.t.Context())
	require.NoError(s.t, err)
	assert.Equal(s.t, want, metrics.Sum(metric, "reason", reason), "%s for %s", metric, reason)
}

// kind is "group/version Kind".
type kind string

const (
	batchJob    kind = "batch/v1 Job"
	cronJob     kind = "batch/v1 CronJob"
	statefulSet kind = "apps/v1 StatefulSet"
	replicaSet  kind = "apps/v1 ReplicaSet"
	deployment  kind = "apps/v1 Deployment"
	plainPod    kind = "v1 Pod"

	jobSet               kind = "jobset.x-k8s.io/v1alpha2 JobSet"
	trainJob             kind = "trainer.kubeflow.org/v1alpha1 TrainJob"
	pyTorchJob           kind = "kubeflow.org/v1 PyTorchJob"
	tfJob                kind = "kubeflow.org/v1 TFJob"
	xgBoostJob           kind = "kubeflow.org/v1 XGBoostJob"
	paddleJob            kind = "kubeflow.org/v1 PaddleJob"
	jaxJob               kind = "kubeflow.org/v1 JAXJob"
	mpiJob               kind = "kubeflow.org/v2beta1 MPIJob"
	volcanoJob           kind = "batch.volcano.sh/v1alpha1 Job"
	rayJob               kind = "ray.io/v1 RayJob"
	rayCluster           kind = "ray.io/v1 RayCluster"
	rayService           kind = "ray.io/v1 RayService"
	workflow             kind = "argoproj.io/v1alpha1 Workflow"
	cronWorkflow         kind = "argoproj.io/v1alpha1 CronWorkflow"
	sparkApplication     kind = "sparkoperator.k8s.io/v1beta2 SparkApplication"
	scheduledSpark       kind = "sparkoperator.k8s.io/v1beta2 ScheduledSparkApplication"
	leaderWorkerSet      kind = "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet"
	appWrapper           kind = "workload.codeflare.dev/v1beta2 AppWrapper"
	runaiJob             kind = "run.ai/v1 RunaiJob"
	trainingWorkload     kind = "run.ai/v2alpha1 TrainingWorkload"
	interactiveWorkload  kind = "run.ai/v2alpha1 InteractiveWorkload"
	distributedWorkload  kind = "run.ai/v2alpha1 DistributedWorkload"
	inferenceWorkload    kind = "run.ai/v2alpha1 InferenceWorkload"
	distributedInference kind = "run.ai/v1alpha1 DistributedInferenceWorkload"
	knativeRevision      kind = "serving.knative.dev/v1 Revision"
	knativeConfiguration kind = "serving.knative.dev/v1 Configuration"
	knativeService       kind = "serving.knative.dev/v1 Service"
	workloadRunner       kind = "run.ai/v1alpha1 WorkloadRunner"
	externalWorkload     kind = "run.ai/v1alpha1 ExternalWorkload"
	dynamoGraph          kind = "nvidia.com/v1alpha1 DynamoGraphDeployment"
	dynamoComponent      kind = "nvidia.com/v1alpha1 DynamoComponentDeployment"
	podCliqueSet         kind = "grove.io/v1alpha1 PodCliqueSet"
	podGangSet           kind = "grove.io/v1alpha1 PodGangSet"
	scalingGroup         kind = "grove.io/v1alpha1 PodCliqueScalingGroup"
	podClique            kind = "grove.io/v1alpha1 PodClique"
	disaggregatedSet     kind = "disaggregatedset.x-k8s.io/v1 DisaggregatedSet"
	inferenceService     kind = "serving.kserve.io/v1beta1 InferenceService"
	llmInferenceService  kind = "serving.kserve.io/v1alpha1 LLMInferenceService"
	nimService           kind = "apps.nvidia.com/v1alpha1 NIMService"
	virtualMachine       kind = "kubevirt.io/v1 VirtualMachine"
	machineInstance      kind = "kubevirt.io/v1 VirtualMachineInstance"
	// sweep is invented.
	sweep kind = "example.com/v1 Sweep"

	// mpiJobV1 cannot be served beside mpiJob.
	mpiJobV1 kind = "kubeflow.org/v1 MPIJob"
)

func customKinds() []kind {
	return []kind{
		jobSet, trainJob, pyTorchJob, tfJob, xgBoostJob, paddleJob, jaxJob, mpiJob, volcanoJob, rayJob, rayCluster, rayService,
		workflow, cronWorkflow, sparkApplication, scheduledSpark, leaderWorkerSet, appWrapper, runaiJob, trainingWorkload,
		interactiveWorkload, distributedWorkload, inferenceWorkload, distributedInference, workloadRunner, externalWorkload,
		dynamoGraph, dynamoComponent, podCliqueSet, podGangSet, scalingGroup, podClique, disaggregatedSet,
		inferenceService, llmInferenceService, nimService, virtualMachine, machineInstance,
		knativeRevision, knativeConfiguration, knativeService, sweep,
	}
}

func (k kind) gvk() schema.GroupVersionKind {
	apiVersion, name, _ := strings.Cut(string(k), " ")
	return schema.FromAPIVersionAndKind(apiVersion, name)
}
