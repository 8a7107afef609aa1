package faults_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestAPIServerOutageEndsNothing(t *testing.T) {
	t.Parallel()
	env := suite.PrepareAlone(t, lab.ClusterOptions{})
	require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), lab.NodeInterfaceState))
	env.StartCollector(noGrace)
	job := startJob(env, "train", macA)
	reportNode(env, "gpu-1", macA)
	before := calls(env)
	outlastOutage := func() {
		env.WaitForMetric(1, "otelcol_receiver_k8s_job_watch_errors")
		env.WaitForMetric(1, "otelcol_receiver_node_state_watch_errors")
		env.WaitForLog("Cannot read from the API server")
		expectAlive(t, env)
		require.NoError(t, env.Cluster.StartAPIServer(t.Context()))
		expectSilence(t, env, before)
	}

	t.Log("The API server restarts under the collector")
	env.Cluster.StopAPIServer()
	outlastOutage()

	t.Log("The API server is down when the collector starts")
	env.StopCollector()
	env.Cluster.StopAPIServer()
	env.StartCollector()
	outlastOutage()

	complete(env, job)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
}

func TestExpiredWatchEndsOnlyWhatIsGone(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	proxy := startWatchProxy(t, env.Cluster)
	env.Collector.Options.Kubeconfig = proxy.Kubeconfig
	env.StartCollector(noGrace)
	stays, goes := startJob(env, "stays", macA), startJob(env, "goes", macB)
	reportNode(env, "stays", macA)
	reportNode(env, "goes", macB)
	catchUp(t, env) // A watch that has had no event yet is not resumed, but listed again.

	proxy.expireWatches(func() {
		remove(env, goes)
		env.DeleteNodeState(lab.NodeInterfaceState, "goes")
	})
	env.WaitForJob(labtest.ID(goes), labtest.Cancelled(macB))
	env.WaitForNode("goes")
	catchUp(t, env)
	for _, resource := range []string{"pods", "jobs", "nodeinterfacestates"} {
		_, expired := proxy.expired.Load(resource)
		require.True(t, expired, "the watch of %s got no 410", resource)
	}
	require.Len(t, env.CloudVision.CallsFor(labtest.ID(stays)), 1)
	require.Len(t, env.CloudVision.CallsFor("stays"), 1)
}

const (
	account = "collector"
	// builtInGroups leaves out Trainers.
	builtInGroups = `["", apps, batch, resource.k8s.io, cloudvision.arista.io]`
)

// useAccount has the collector run as a service account, which may read what grant says.
func useAccount(t *testing.T, env *labtest.Env) {
	t.Helper()
	kubeconfig, err := env.Cluster.ServiceAccountKubeconfig(t.Context(), env.Namespace, account, nil)
	require.NoError(t, err)
	env.Collector.Options.Kubeconfig = kubeconfig
}

// grant sets the API groups that the account may read in a namespace.
func grant(t *testing.T, env *labtest.Env, namespace, groups string) {
	t.Helper()
	// The API server takes up a Role a moment later. A resource of each grant's own shows when.
	proof := "proof-" + rand.Text()
	_, err := env.Cluster.Apply(t.Context(), namespace, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules:
  - {apiGroups: %s, resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [proof], resources: [%s], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: %s, namespace: %s}]`, groups, proof, account, env.Namespace))
	require.NoError(t, err)
	env.WaitFor(func() error {
		review, err := env.Cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + env.Namespace + ":" + account,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "list", Group: "proof", Resource: proof},
			},
		}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("the Role in %s is not in force", namespace)
		}
		return err
	})
}

// twoNamespaces has a Trainer in the test's namespace, and a Job and a node in another. CloudVision has all three.
type twoNamespaces struct {
	other        string
	trainer, job labtest.Object
	calls        []cvsim.Call
}

// fillTwoNamespaces leaves the collector stopped.
func fillTwoNamespaces(t *testing.T, env *labtest.Env) twoNamespaces {
	t.Helper()
	s := twoNamespaces{other: env.AddNamespace(), trainer: createTrainer(t, env)}
	env.StartCollector(noGrace, withTrainers)
	s.job = runJobIn(env, s.other, "elsewhere", macA)
	env.Run(env.AddPod(s.trainer, "worker"), "gpu-2", macB)
	require.NoError(t, env.Cluster.SetNodeState(t.Context(), lab.NodeInterfaceState, s.other, "gpu-1", []lab.NIC{{Name: "ens1", MAC: macA}}))
	env.WaitForJob(labtest.ID(s.job), labtest.Running(macA))
	env.WaitForJob(labtest.ID(s.trainer), labtest.Running(macB))
	env.WaitForNode("gpu-1", cvsim.Interface{Name: "ens1", MAC: macA})
	waitForValue(t, env, 0, outboxMetric)
	env.StopCollector()
	s.calls = calls(env)
	return s
}

// endUnseen ends all three, and expects CloudVision to follow once seeAgain has been called.
func (s twoNamespaces) endUnseen(t *testing.T, env *labtest.Env, seeAgain func()) {
	t.Helper()
	remove(env, s.job)
	env.Patch(s.trainer, `{"status": {"outcome": "failed"}}`, "status")
	require.NoError(t, env.Cluster.DeleteNodeState(t.Context(), lab.NodeInterfaceState, s.other, "gpu-1"))
	seeAgain()
	env.WaitForJob(labtest.ID(s.job), labtest.Cancelled(macA))
	env.WaitForJob(labtest.ID(s.trainer), labtest.Failed(macB))
	env.WaitForNode("gpu-1")
}

func TestDeniedKindAndNamespaceEndNothing(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	s := fillTwoNamespaces(t, env)
	useAccount(t, env)
	grant(t, env, env.Namespace, builtInGroups)
	env.StartCollector()
	env.WaitForLog("Forbidden to read a resource.*trainers.example.com in namespace " + env.Namespace)
	env.WaitForLog("Forbidden to read a resource.*pods in namespace " + s.other)
	expectSilence(t, env, s.calls)

	s.endUnseen(t, env, func() {
		grant(t, env, env.Namespace, `["*"]`)
		grant(t, env, s.other, `["*"]`)
	})
}

func TestNarrowedSettingsEndNothing(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	s := fillTwoNamespaces(t, env)
	wide := env.Collector.Options
	env.Collector.Options.Namespaces = []string{env.Namespace}
	// With other_workloads, the trainer's pod would keep its job watched.
	env.StartCollector(strings.Replace(withTrainers, "kind: Trainer", "kind: Trainer, enabled: false", 1), "receivers::k8s_job::other_workloads: false")
	env.WaitForLog(`\twarn\t.*Jobs are left open.*` + s.other + `/elsewhere \(` + labtest.ID(s.job))
	env.WaitForLog(`\twarn\t.*Jobs are left open.*` + env.Namespace + `/trainer \(` + labtest.ID(s.trainer))
	expectSilence(t, env, s.calls)

	s.endUnseen(t, env, func() {
		env.StopCollector()
		env.Collector.Options = wide
		env.StartCollector()
	})
}
