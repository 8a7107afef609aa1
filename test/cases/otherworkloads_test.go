package cases

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const sweep = "example.com/v1 Sweep"

func TestADeploymentKeepsItsIDOverARolloutAndEndsByReleaseOrDeletion(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		vllm := s.object(deployment, "vllm", nil, "spec: {replicas: 1}")
		old := s.running("a", s.object(replicaSet, "vllm-1", vllm, ""), "gpu-1", 1)
		s.after(time.Second, "vllm running [1]")
		assert.Equal(t, record.Kind{Group: "apps", Name: "Deployment"}, s.last("vllm").Kind)

		s.evict(old)
		s.after(time.Minute, "vllm running [1]")
		next := s.object(replicaSet, "vllm-2", vllm, "")
		pod := s.running("b", next, "gpu-2", 2)
		s.after(stable, "vllm running [2]")

		s.stop()
		s.evict(pod)
		s.start("")
		s.after(time.Minute, "vllm running [2]")
		s.after(idle, "vllm cancelled [1 2]")
		assert.Equal(t, "released", s.last("vllm").Reason)

		s.running("c", next, "gpu-3", 3)
		s.after(time.Second, "vllm cancelled [1 2]", "vllm-2 running [3]")
		s.remove(vllm)
		s.after(time.Second, "vllm cancelled [1 2]", "vllm-2 cancelled [3]")
	})
}

func TestWhichJobAPodOfNoKnownKindIsIn(t *testing.T) {
	const gpu = "spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}"
	play(t, "exporters::cloudvision::allocation: node", nil, func(s *scene) {
		s.running("nccl-test", nil, "bare", 1)
		s.run(s.pending("on-host", nil, hostNetworkWith("nvidia.com/gpu")), "host")
		unknown := s.describe(sweep, "sweep", nil, "")
		s.running("trial-1", unknown, "sweep-1", 2)
		s.running("trial-2", unknown, "sweep-2", 3)
		s.running("coordinator", unknown, "without-nic")
		set := s.object(statefulSet, "vllm", nil, "")
		s.run(s.pending("vllm-0", set, "metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-vllm}}"), "set-0", 4)
		s.run(s.pending("vllm-1", set, "metadata: {labels: {kueue.x-k8s.io/pod-group-name: vllm-abc12}}"), "set-1", 5)

		s.running("exporter", s.describe(daemonSet, "exporter", nil, ""), "daemon", 6)
		s.run(s.pending("static", nil, "metadata: {annotations: {kubernetes.io/config.mirror: abc}}"), "static", 7)
		s.run(s.pending("notebook", nil, gpu), "gpu-only")
		web := s.object(replicaSet, "web-1", s.object(deployment, "web", nil, ""), "")
		s.run(s.pending("web", web, "metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-web-1}}"), "web")
		s.run(s.pending("meshed", web, "metadata: {annotations: {k8s.v1.cni.cncf.io/networks: default/istio-cni}}"), "mesh")
		s.run(s.pending("hidden", nil, "metadata: {annotations: {fabric-jobs/ignore: 'true'}}"), "ignored", 8)
		s.after(time.Minute, "nccl-test running [bare]", "on-host running [host]", "sweep running [sweep-1 sweep-2]", "vllm running [set-0 set-1]")
		assert.Equal(t, record.Workload{UID: "sweep", Name: "sweep", Namespace: "ml", Kind: record.Kind{Group: "example.com", Name: "Sweep"}}, s.last("sweep").Workload)

		s.restart("receivers::k8s_job::other_workloads: false, exporters::cloudvision::allocation: node")
		// vllm-1 is still reported, as its group's, and a pod stays in its run.
		s.after(time.Minute, "nccl-test cancelled [bare]", "on-host cancelled [host]", "sweep cancelled [sweep-1 sweep-2]", "vllm running [set-1]")
	})
}

func TestPodsGiveTheOutcomeOfABarePodAndOfAnUnknownOwner(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		unknown := s.describe(sweep, "sweep", nil, "")
		bare, lost, trial := s.running("bare", nil, "gpu-1", 1), s.running("lost", nil, "gpu-1", 2), s.running("trial", unknown, "gpu-2", 3)
		s.after(stable, "bare running [1]", "lost running [2]", "sweep running [3]")
		s.exit(trial, 1, 0)
		s.after(time.Second, "bare running [1]", "lost running [2]", "sweep failed [3]")
		s.stop()
		s.exit(bare, 0, 0)
		s.evict(lost)
		s.running("retry", unknown, "gpu-2", 4)
		s.start("")
		s.after(stable, "bare completed [1]", "lost cancelled [2]", "sweep failed [3]", "sweep-2 running [4]")
	})
}

func TestAnOwnerThatBecomesReadableTakesItsJobOver(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		s.stop()
		s.APIServer.SetForbidden(gvk(job), true)
		s.start("")
		s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
		s.after(stable, "train running [1]")
		s.APIServer.SetForbidden(gvk(job), false)
		s.running("b", s.object(job, "train", nil, ""), "gpu-2", 2)
		s.after(time.Minute, "train running [1 2]")
		s.object(job, "train", nil, "status: {conditions: [{type: Complete, status: 'True'}]}")
		s.after(time.Second, "train completed [1 2]")
	})
}

func TestAJobThatWasDeletedWhileUnreadableEndsOnceThatIsSeen(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		train := s.object(job, "train", nil, "")
		s.running("a", train, "gpu-1", 1)
		s.after(time.Second, "train running [1]")
		s.APIServer.SetForbidden(gvk(job), true)
		s.restart("")
		s.remove(train)
		s.after(time.Hour, "train running [1]")
		s.APIServer.SetForbidden(gvk(job), false)
		s.after(time.Minute, "train cancelled [1]")
		s.restart("")
		s.after(2*time.Hour, "train cancelled [1]")
	})
}

func TestAnUnknownOwnersRunWaitsForItsPendingPods(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		unknown := s.describe(sweep, "sweep", nil, "")
		next := s.pending("b", unknown, "metadata: {annotations: {k8s.v1.cni.cncf.io/networks: rail}}")
		first := s.running("a", unknown, "gpu-1", 1)
		s.after(time.Minute)
		s.exit(first, 0, 0)
		s.after(time.Second)
		s.restart("")
		s.run(next, "gpu-2", 2)
		s.after(stable, "sweep running [2]")
	})
}

func TestForbiddenLinksShareOneWarning(t *testing.T) {
	const inferenceService, vmi = "serving.kserve.io/v1beta1 InferenceService", "kubevirt.io/v1 VirtualMachineInstance"
	play(t, "", []string{inferenceService, vmi}, func(s *scene) {
		s.stop()
		for _, kind := range []string{deployment, replicaSet, statefulSet, inferenceService, vmi} {
			s.APIServer.SetForbidden(gvk(kind), true)
		}
		s.logs.TakeAll()
		s.start("")
		s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
		s.running("b", s.object(statefulSet, "vllm", nil, ""), "gpu-2", 2)
		s.running("c", s.object(vmi, "vm", nil, ""), "gpu-3", 3)
		s.after(time.Hour, "train running [1]", "vllm running [2]", "vm running [3]")
		assert.Len(t, s.logs.FilterLevelExact(zap.WarnLevel).All(), 3, "one for the three links, and one for each other kind")
	})
}

func TestAJobInFlightKeepsItsIDWhenAKindAboveItIsAdded(t *testing.T) {
	const service, lws = "serving.kserve.io/v1alpha1 LLMInferenceService", "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet"
	play(t, "receivers::k8s_job::kinds: [{group: serving.kserve.io, kind: LLMInferenceService, enabled: false}]", []string{service, lws}, func(s *scene) {
		top := s.object(service, "llm", nil, "")
		set := s.object(statefulSet, "leaders", s.object(lws, "lws", top, ""), "")
		s.running("a", set, "gpu-1", 1)
		s.after(time.Second, "lws running [1]")
		s.restart("")
		s.running("b", set, "gpu-2", 2)
		s.after(time.Hour, "lws running [1 2]")
		s.remove(top)
		s.after(time.Second, "lws cancelled [1 2]")
	})
}

func TestSkyPilotPodsAreOneJob(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		fields := "metadata: {labels: {skypilot-cluster-name: tune}}, " + hostNetworkWith("nvidia.com/gpu")
		s.run(s.pending("head", nil, fields), "gpu-a")
		s.run(s.pending("worker", nil, fields), "gpu-b")
		s.after(stable, "head running [gpu-a gpu-b]")
		assert.Equal(t, "tune", s.last("head").Name)
	})
}

func TestAdviceWorksWhenFollowed(t *testing.T) {
	const byNode = "exporters::cloudvision::allocation: node, "
	const gpu = "metadata: {labels: {app: x}}, spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}"
	const groups = "receivers::k8s_job::pod_groups: [{kind: App, label: app}]"
	for name, c := range map[string]struct {
		before, ownerKind string
		nics              []int
		// advice is a pattern, whose first group replaces $1 in after.
		advice, after, want string
	}{
		"a bare pod":       {advice: "name a label .* under `pod_groups`", after: groups, want: "pod"},
		"a StatefulSet":    {ownerKind: statefulSet, advice: "name a label .* under `pod_groups`", after: groups, want: "pod"},
		"an unknown kind":  {ownerKind: sweep, advice: "add (.*) under `kinds`", after: "receivers::k8s_job::kinds: [$1]", want: "owner"},
		"the rule was off": {before: "receivers::k8s_job::other_workloads: false", ownerKind: statefulSet, nics: []int{1}, advice: "set `(.*)`", after: "receivers::k8s_job::$1", want: "owner"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, byNode+c.before, []string{sweep}, func(s *scene) {
				if c.ownerKind == "" {
					s.run(s.pending("pod", nil, gpu), "gpu-1", c.nics...)
				} else {
					s.run(s.pending("pod", s.object(c.ownerKind, "owner", nil, ""), gpu), "gpu-1", c.nics...)
				}
				s.after(time.Minute)
				lines := s.logs.FilterMessageSnippet("A job is left out").All()
				require.Len(t, lines, 1)
				advice := regexp.MustCompile(".*" + c.advice + ".*")
				require.Regexp(t, advice, lines[0].Message)
				s.restart(byNode + advice.ReplaceAllString(lines[0].Message, c.after))
				s.after(time.Minute, c.want+" running [gpu-1]")
			})
		})
	}
}

func TestAnUnknownOwnerKeepsItsNumberingBeyondTheRetention(t *testing.T) {
	const settings = "processors::lifecycle::retention: 10m"
	play(t, settings, nil, func(s *scene) {
		unknown := s.describe(sweep, "sweep", nil, "")
		pod := s.running("a", unknown, "gpu-1", 1)
		s.after(stable, "sweep running [1]")
		s.evict(pod)
		s.after(time.Hour, "sweep cancelled [1]")
		pod = s.running("b", unknown, "gpu-2", 2)
		s.after(stable, "sweep cancelled [1]", "sweep-2 running [2]")
		s.stop()
		s.evict(pod)
		s.start(settings)
		time.Sleep(time.Hour)
		s.running("c", unknown, "gpu-3", 3)
		s.after(stable, "sweep cancelled [1]", "sweep-2 cancelled [2]", "sweep-3 running [3]")
	})
}
