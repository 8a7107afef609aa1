package kinds

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func kindNamed(catalogue *Catalogue, id string) *Kind {
	name, group, _ := strings.Cut(id, ".")
	return catalogue.byID[record.Kind{Group: group, Name: name}]
}

func ownedBy(apiVersion, kind string, controller bool) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, UID: "uid-of-owner", Controller: &controller}
}

func TestOverrideReplacesOnlyWhatItSets(t *testing.T) {
	catalogue := mustConfigure(t, `[{group: kubeflow.org, kind: MPIJob, queue: metadata.name, suspended: "", helper_pods: [role=boss], part_of: []}]`)
	object := parseObject(t, `{metadata: {name: fast}, spec: {runPolicy: {suspend: true}, mpiReplicaSpecs: {Worker: {replicas: 2}}}}`)
	wrapper := []metav1.OwnerReference{ownedBy("workload.codeflare.dev/v1beta2", "AppWrapper", true)}

	changed := kindNamed(catalogue, "MPIJob.kubeflow.org")
	assert.Equal(t, verdict{Queue: "fast", Pods: 3}, verdictOf(changed.Read(object)))
	assert.Equal(t, changed.Helpers, catalogue.HelperOf(labels.Set{"role": "boss"}))
	assert.Zero(t, catalogue.HelperOf(labels.Set{"training.kubeflow.org/job-role": "launcher"}))
	assert.False(t, catalogue.OwnerOf(changed, wrapper).Known())

	sibling := kindNamed(catalogue, "PyTorchJob.kubeflow.org")
	assert.Equal(t, verdict{Suspended: true}, verdictOf(sibling.Read(object)))
	assert.True(t, catalogue.OwnerOf(sibling, wrapper).Known())
}

func TestOwnOutcomeDropsTheBuiltInEarlyOne(t *testing.T) {
	object := parseObject(t, `{spec: {backoffLimit: 1}, status: {jobDeploymentStatus: Running, jobStatus: SUCCEEDED}}`)
	for keys, want := range map[string]record.State{
		`queue: "''"`:                  record.Completed,
		`outcome: "''"`:                "",
		`outcome: ""`:                  "",
		`early_outcome: ""`:            "",
		`early_outcome: "'cancelled'"`: record.Cancelled,
		`outcome: "''", early_outcome: "'cancelled'"`: record.Cancelled,
	} {
		catalogue := mustConfigure(t, "[{group: ray.io, kind: RayJob, "+keys+"}]")
		assert.Equal(t, verdict{Early: want}, verdictOf(kindNamed(catalogue, "RayJob.ray.io").Read(object)), keys)
	}
}

func TestAFurtherKindCanOwnABuiltInOne(t *testing.T) {
	catalogue := mustConfigure(t, `[{group: example.com, kind: Sweep, outcome: status.result}, {group: batch, kind: Job, part_of: [Sweep.example.com]}]`)
	sweep := kindNamed(catalogue, "Sweep.example.com")
	assert.Equal(t, verdict{Outcome: record.Failed}, verdictOf(sweep.Read(parseObject(t, `status: {result: failed}`))))
	assert.False(t, sweep.HasExpectedPods())
	owner := catalogue.OwnerOf(kindNamed(catalogue, "Job.batch"), []metav1.OwnerReference{ownedBy("example.com/v7", "Sweep", true)})
	assert.Same(t, sweep, owner.Kind)
}

func TestAnEntryKeepsTheBuiltInKeysThatItDoesNotSet(t *testing.T) {
	catalogue := mustConfigure(t, `[{group: kubevirt.io, kind: VirtualMachineInstance, queue: "'mine'"}]`)
	kind := kindNamed(catalogue, "VirtualMachineInstance.kubevirt.io")
	read := verdictOf(kind.Read(parseObject(t, `status: {phase: Failed}`)))
	assert.Equal(t, []string{"failed", "mine"}, []string{string(read.Outcome), read.Queue})
	assert.NotZero(t, catalogue.HelperOf(labels.Set{"kubevirt.io": "hotplug-disk"}))
	assert.True(t, catalogue.OwnerOf(kind, []metav1.OwnerReference{ownedBy("run.ai/v1alpha1", "WorkloadRunner", true)}).Known())
}

func TestAnEntryCanMakeAJobALinkThatKeepsItsParts(t *testing.T) {
	catalogue := mustConfigure(t, `[{group: example.com, kind: Sweep}, {group: grove.io, kind: PodCliqueSet, link: true, part_of: [Sweep.example.com], expected_pods: ""}]`)
	kind := kindNamed(catalogue, "PodCliqueSet.grove.io")
	assert.True(t, kind.Link)
	assert.False(t, kind.HasExpectedPods())
	assert.False(t, catalogue.OwnerOf(kind, []metav1.OwnerReference{ownedBy("nvidia.com/v1alpha1", "DynamoGraphDeployment", true)}).Known())
	assert.Subset(t, kindNamed(catalogue, "Sweep.example.com").Descendants, []*Kind{kind, kindNamed(catalogue, "PodClique.grove.io")})
}

func TestAnEntryCanMakeALinkAJobOfItsOwn(t *testing.T) {
	catalogue := mustConfigure(t, `[{group: grove.io, kind: PodClique, link: false, part_of: []}]`)
	kind := kindNamed(catalogue, "PodClique.grove.io")
	assert.False(t, kind.Link)
	assert.False(t, catalogue.OwnerOf(kind, []metav1.OwnerReference{ownedBy("grove.io/v1alpha1", "PodCliqueSet", true)}).Known())
}

func TestKindThatIsTurnedOffOwnsNothing(t *testing.T) {
	catalogue := mustConfigure(t, `[{group: jobset.x-k8s.io, kind: JobSet, enabled: false}]`)
	assert.Len(t, catalogue.All(), len(mustConfigure(t, "[]").All())-1)
	owners := []metav1.OwnerReference{ownedBy("jobset.x-k8s.io/v1alpha2", "JobSet", true)}
	assert.False(t, catalogue.OwnerOf(kindNamed(catalogue, "Job.batch"), owners).Known())
	assert.False(t, catalogue.OwnerOfPod(owners).Known())
}

func TestBadSettingIsNamed(t *testing.T) {
	var crowd []string
	for i := range 65 {
		crowd = append(crowd, fmt.Sprintf("{group: example.com, kind: K%d, helper_pods: [a]}", i))
	}
	for name, test := range map[string]struct {
		setting string
		want    []string
	}{
		"syntax":           {`[{group: example.com, kind: Sweep, outcome: "status.phase == == 1"}]`, []string{"kinds: Sweep.example.com: outcome: ", ":1:17: Syntax error"}},
		"second line":      {`[{group: batch, kind: Job, suspended: "true &&\n  sepc.suspend"}]`, []string{"kinds: Job.batch: suspended: ", ":2:3: undeclared reference to 'sepc'"}},
		"type":             {`[{group: batch, kind: Job, expected_pods: "'four'"}]`, []string{"kinds: Job.batch: expected_pods: it gives string, but must give int"}},
		"several":          {`[{group: a.io, kind: A, queue: "(", end_time: "1"}, {group: b.io, kind: B, reason: ")"}]`, []string{"A.a.io: queue: ", "A.a.io: end_time: ", "B.b.io: reason: "}},
		"no group":         {`[{kind: Sweep}]`, []string{"kinds[0]: group and kind are required"}},
		"version in group": {`[{group: example.com/v1, kind: Sweep}]`, []string{`kinds[0]: group "example.com/v1" must have no version`}},
		"twice":            {`[{group: batch, kind: Job}, {group: batch, kind: Job}]`, []string{"kinds[1]: Job.batch is listed twice"}},
		"misspelt off":     {`[{group: ray.io, kind: Rayjob, enabled: false}]`, []string{"kinds[0]: Rayjob.ray.io cannot be turned off"}},
		"unknown owner":    {`[{group: batch, kind: Job, part_of: [JobSet]}]`, []string{`Job.batch: part_of: "JobSet" is not in the catalogue`}},
		"selector":         {`[{group: batch, kind: Job, helper_pods: ["role in"]}]`, []string{`Job.batch: helper_pods: "role in"`}},
		"empty selector":   {`[{group: batch, kind: Job, helper_pods: [""]}]`, []string{"it would match every pod"}},
		"too many helpers": {"[" + strings.Join(crowd, ",") + "]", []string{"K64.example.com: helper_pods: at most 64 kinds"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := configured(t, test.setting)
			for _, fragment := range test.want {
				assert.ErrorContains(t, err, fragment)
			}
		})
	}
}

func TestLinksAreNeededOnlyBelowAServedKind(t *testing.T) {
	catalogue := mustConfigure(t, "[]")
	builtIntoKubernetes := []string{"Job.batch", "StatefulSet.apps", "ReplicaSet.apps", "Deployment.apps"}
	knative := []string{"Revision.serving.knative.dev", "Configuration.serving.knative.dev", "Service.serving.knative.dev"}
	for name, test := range map[string]struct{ installed, want []string }{
		"nothing":       {nil, []string{"Job.batch"}},
		"Knative alone": {knative, []string{"Job.batch"}},
		"LeaderWorkerSet": {
			[]string{"LeaderWorkerSet.leaderworkerset.x-k8s.io"},
			[]string{"Job.batch", "LeaderWorkerSet.leaderworkerset.x-k8s.io", "StatefulSet.apps"},
		},
		"Grove": {
			[]string{"PodCliqueSet.grove.io", "PodCliqueScalingGroup.grove.io", "PodClique.grove.io"},
			[]string{"Job.batch", "PodCliqueSet.grove.io", "PodCliqueScalingGroup.grove.io", "PodClique.grove.io"},
		},
		"Knative under Run:ai": {
			append([]string{"InferenceWorkload.run.ai"}, knative...),
			append([]string{"Job.batch", "InferenceWorkload.run.ai", "ReplicaSet.apps", "Deployment.apps"}, knative...),
		},
	} {
		t.Run(name, func(t *testing.T) {
			served := slices.Concat(builtIntoKubernetes, test.installed)
			var got []string
			for _, kind := range catalogue.Needed(func(id record.Kind) bool { return slices.Contains(served, id.String()) }, false) {
				got = append(got, kind.ID.String())
			}
			assert.ElementsMatch(t, test.want, got)
		})
	}
}

func TestOwnerOfPod(t *testing.T) {
	catalogue := mustConfigure(t, "[]")
	spark := ownedBy("sparkoperator.k8s.io/v1beta2", "SparkApplication", false)
	for name, test := range map[string]struct {
		owners []metav1.OwnerReference
		want   string
	}{
		"the group tells kinds of one name apart": {[]metav1.OwnerReference{ownedBy("batch.volcano.sh/v1alpha1", "Job", true)}, "Job.batch.volcano.sh"},
		"the controller, wherever it stands":      {[]metav1.OwnerReference{spark, ownedBy("batch/v1", "Job", true)}, "Job.batch"},
		"a known owner over an unknown one":       {[]metav1.OwnerReference{ownedBy("example.com/v1", "Job", true), spark}, "SparkApplication.sparkoperator.k8s.io"},
	} {
		t.Run(name, func(t *testing.T) {
			owner := catalogue.OwnerOfPod(test.owners)
			require.NotNil(t, owner.Kind)
			assert.Equal(t, test.want, owner.Kind.ID.String())
		})
	}
}
