package kinds_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	account     = "collector"
	jobSetGroup = "jobset.x-k8s.io"
	claimGroup  = "resource.k8s.io"
)

// prepareWithout gives the collector an account that may read everything in its namespace but some API groups.
func prepareWithout(t *testing.T, groups ...string) *scene {
	t.Helper()
	s := prepare(t)
	var err error
	s.Collector.Options.Kubeconfig, err = s.Cluster.ServiceAccountKubeconfig(t.Context(), s.Namespace, account, nil)
	require.NoError(t, err)
	s.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s}]`, account))
	s.forbidOnly(groups...)
	return s
}

// forbidOnly rewrites the account's Role, and waits until the API server goes by it.
func (s *scene) forbidOnly(forbidden ...string) {
	s.t.Helper()
	groups := []string{"", "apps", "batch", claimGroup}
	for _, k := range customKinds() {
		groups = append(groups, k.gvk().Group)
	}
	groups = slices.Compact(groups)
	allowed := slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return slices.Contains(forbidden, group) })
	s.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %s}
rules: [{apiGroups: ["%s"], resources: ["*"], verbs: [list, watch]}]`, account, strings.Join(allowed, `", "`)))

	for _, group := range groups {
		require.NoError(s.t, lab.WaitFor(s.t.Context(), func(ctx context.Context) error {
			review, err := s.Cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:" + s.Namespace + ":" + account,
					ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.Namespace, Verb: "list", Group: group, Resource: "any"},
				},
			}, metav1.CreateOptions{})
			if err == nil && review.Status.Allowed == slices.Contains(forbidden, group) {
				return fmt.Errorf("the rights on %q are still the old ones", group)
			}
			return err
		}))
	}
}

func TestForbiddenOwnerLeavesTheHighestReadableOne(t *testing.T) {
	t.Parallel()
	s := prepareWithout(t, "trainer.kubeflow.org", "kubeflow.org")
	s.StartCollector()
	set := s.create(jobSet, s.create(trainJob, nil))
	s.runPod(s.create(batchJob, set), "gpu-1", macA)
	unreadable := s.create(pyTorchJob, nil)
	s.runPod(unreadable, "gpu-2", macB)
	s.runPod(unreadable, "gpu-3", macC)
	withoutNICs := s.create(tfJob, nil)
	s.runPod(withoutNICs, "cpu-1", "")
	s.runPod(withoutNICs, "cpu-2", "")
	other := s.create(volcanoJob, nil)
	s.runPod(other, "gpu-4", macD)

	s.WaitForJob(labtest.ID(unreadable), labtest.Running(macB, macC))
	s.expectOnly(labtest.ID(set), labtest.ID(other), labtest.ID(unreadable))
	s.setStatus(set, condition("Failed"))
	s.WaitForHistory(labtest.ID(set), labtest.Running(macA), labtest.Failed(macA))
	s.WaitForLog(`Forbidden to read.*trainjobs`)
	s.WaitForLog(`A job is left out.*"forbidden_kind".*TFJob`)
	s.expectCount(1, skippedByReceiver, "forbidden_kind")

	s.forbidOnly()
	s.setStatus(unreadable, condition("Succeeded"))
	s.WaitForJob(labtest.ID(unreadable), labtest.Completed(macB, macC))
	s.event(record.JobStarted, withoutNICs.GetName())
}

func TestPodsStayInTheirRunWhenARightIsGranted(t *testing.T) {
	t.Parallel()
	for name, takeEffect := range map[string]func(*scene){
		"live":           func(s *scene) { s.WaitForLog(`Reading from the API server again.*jobsets`) },
		"over a restart": func(s *scene) { s.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := prepareWithout(t, jobSetGroup)
			s.StartCollector()
			set := s.create(jobSet, nil)
			job := s.create(batchJob, set)
			pod := s.runPod(job, "gpu-1", macA)
			s.WaitForJob(labtest.ID(job), labtest.Running(macA))

			s.forbidOnly()
			takeEffect(s)
			next := s.create(jobSet, nil)
			s.runPod(s.create(batchJob, next), "gpu-2", macB)
			s.expectOnly(labtest.ID(job), labtest.ID(next))

			s.Succeed(pod)
			s.setStatus(job, jobComplete)
			s.setStatus(set, condition("Completed"))
			s.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
			s.expectOnly(labtest.ID(job), labtest.ID(next))
		})
	}
}

func TestPodsStayInTheirRunWhenARightIsTakenAway(t *testing.T) {
	t.Parallel()
	for name, live := range map[string]bool{"live": true, "over a restart": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := prepareWithout(t)
			relay := s.useRelay("")
			s.StartCollector()
			set := s.createWith(jobSet, nil, "", "{replicatedJobs: [{name: node, replicas: 2, template: {spec: {}}}]}")
			left, right := s.create(batchJob, set), s.create(batchJob, set)
			leftPod, rightPod := s.pod(left), s.pod(right)
			s.Run(leftPod, "gpu-1", macA)
			s.Run(rightPod, "gpu-2", macB)
			s.WaitForJob(labtest.ID(set), labtest.Running(macA, macB))

			s.forbidOnly(jobSetGroup)
			if live {
				relay.CloseClientConnections() // Rights are checked only when a watch begins.
			} else {
				s.restart()
			}
			s.WaitForLog(`Forbidden to read.*jobsets`)
			s.expectOnly(labtest.ID(set))

			s.Succeed(leftPod)
			s.setStatus(left, jobComplete)
			s.WaitForJob(labtest.ID(set), labtest.Running(macB))
			s.Succeed(rightPod)
			s.setStatus(right, jobComplete)
			s.setStatus(set, condition("Completed"))
			if live {
				s.forbidOnly() // Its outcome is in the object that cannot be read.
			}
			s.WaitForHistory(labtest.ID(set), labtest.Running(macA, macB), labtest.Running(macB), labtest.Completed(macA, macB))
			s.expectOnly(labtest.ID(set))
		})
	}
}
